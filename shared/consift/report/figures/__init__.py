"""Every figure, written once for the dashboard, the report and `Result.plot`."""

from typing import Any, Protocol

from consift.errors import InputError, suggestion
from consift.report.figures import comparison, effects, held_out, searches, selection
from consift.report.figures.style import Figure
from consift.results.record import Record


class _Drawing(Protocol):
    def __call__(self, result: Any, /) -> Figure | None:
        """Some also take options of their own."""


# The first of a kind is its default. A figure is None where the result has nothing to show in it.
FIGURES: dict[str, dict[str, _Drawing]] = {
    "select": {
        "consensus": selection.consensus,
        "effects": effects.effects,
        "interactions": effects.interactions,
        "spectrum": effects.spectrum,
        "front": selection.front,
        "reduction": selection.reduction,
        "performance": selection.performance,
        "baseline": selection.baseline,
        "paths": searches.paths,
        "generations": searches.generations,
        "held_out": held_out.held_out,
        "curves": held_out.curves,
    },
    "compare": {
        "models": comparison.models,
        "error_per_time": comparison.error_per_time,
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
