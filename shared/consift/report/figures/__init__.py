"""Every figure, written once for the dashboard, the report and `Result.plot`."""

from collections.abc import Callable
from typing import Any

from consift.errors import InputError
from consift.report.figures import comparison_figures, effect_figures, held_out, selection_figures
from consift.report.figures.style import Figure, one_of
from consift.report.figures.surfaces import contour, residuals
from consift.results.record import Record

# The first of a kind is its default. A figure is None where the result has nothing to show in it.
_OF_A_SELECTION: list[Callable[..., Figure | None]] = [
    selection_figures.consensus,
    selection_figures.front,
    selection_figures.reduction,
    selection_figures.performance,
    selection_figures.baseline,
    effect_figures.effects,
    effect_figures.interactions,
    effect_figures.spectrum,
    selection_figures.paths,
    selection_figures.generations,
    residuals,
]
_OF_A_COMPARISON = [comparison_figures.models, comparison_figures.error_per_time]
FIGURES: dict[str, dict[str, Callable[..., Figure | None]]] = {
    kind: {draw.__name__: draw for draw in [*drawings, held_out.held_out, held_out.curves, contour]}
    for kind, drawings in (("select", _OF_A_SELECTION), ("compare", _OF_A_COMPARISON))
}


def plot(result: Record, name: str | None = None, **options: Any) -> Any:
    """Return a figure of the report as a `plotly.graph_objects.Figure`.

    docs/dashboard.md lists the names and their options.
    """
    from plotly.graph_objects import Figure as PlotlyFigure

    known = FIGURES[result["spec"]["kind"]]
    name = one_of(known, name, "figure")
    if (figure := known[name](result, **options)) is None:
        drawable = ", ".join(repr(other) for other, draw in known.items() if draw(result))
        raise InputError(
            f"This result has nothing to show in {name!r}. It has {drawable or 'none'}."
        )
    return PlotlyFigure(figure)
