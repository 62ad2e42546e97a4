"""Every figure, written once for the dashboard, the report and `Result.plot`."""

from typing import Any, Protocol

from consift.errors import InputError, suggestion
from consift.report.figures import (
    comparison_figures,
    effect_figures,
    held_out,
    searches,
    selection_figures,
)
from consift.report.figures.style import Figure
from consift.results.record import Record


class _Drawing(Protocol):
    def __call__(self, result: Any, /) -> Figure | None:
        """Some also take options of their own."""


# The first of a kind is its default. A figure is None where the result has nothing to show in it.
FIGURES: dict[str, dict[str, _Drawing]] = {
    "select": {
        "consensus": selection_figures.consensus,
        "effects": effect_figures.effects,
        "interactions": effect_figures.interactions,
        "spectrum": effect_figures.spectrum,
        "front": selection_figures.front,
        "reduction": selection_figures.reduction,
        "performance": selection_figures.performance,
        "baseline": selection_figures.baseline,
        "paths": searches.paths,
        "generations": searches.generations,
        "held_out": held_out.held_out,
        "curves": held_out.curves,
    },
    "compare": {
        "models": comparison_figures.models,
        "error_per_time": comparison_figures.error_per_time,
        "held_out": held_out.held_out,
        "curves": held_out.curves,
    },
}


def plot(result: Record, name: str | None = None, **options: Any) -> Any:
    """Return a figure of the report as a `plotly.graph_objects.Figure`.

    docs/dashboard.md lists the names and their options.
    """
    from plotly.graph_objects import Figure as PlotlyFigure

    known = FIGURES[result["spec"]["kind"]]
    name = next(iter(known)) if name is None else name
    if name not in known:
        raise InputError(f"This result has no figure {name!r}. {suggestion(str(name), known)}")
    if (figure := known[name](result, **options)) is None:
        drawable = ", ".join(repr(other) for other, draw in known.items() if draw(result))
        raise InputError(
            f"This result has nothing to show in {name!r}. It has {drawable or 'none'}."
        )
    return PlotlyFigure(figure)
