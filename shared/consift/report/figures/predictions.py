"""Predicted curves with their intervals, and predicted chances of classes."""

from collections.abc import Mapping

from consift.data.curves.panels import Panel
from consift.prediction.goals import as_percent
from consift.prediction.predicting import Prediction
from consift.report.figures import style
from consift.report.figures.style import Figure
from consift.results.record import Record

MOST_FIGURES = 12
_MOST_BANDS = 3


def prediction_figures(
    result: Record, prediction: Prediction, names: Mapping[int, str]
) -> list[tuple[Panel, Figure]]:
    """Draw the rows that have `names`: a figure for each curve, or for each target of classes."""
    panels = prediction.panels[:MOST_FIGURES]
    if result.dataset.classes:
        return [(panel, _chances(prediction, names, panel.targets[0])) for panel in panels]
    return [
        (panel, _curves(result, prediction, names, panel)) for panel in panels if panel.is_curve
    ]


def _curves(
    result: Record, prediction: Prediction, names: Mapping[int, str], panel: Panel
) -> Figure:
    """With more than a few rows, an interval is shown on hover only."""
    x, x_axis = style.time_axis(result, panel)
    at, bands, traces = list(panel.targets), [], []
    for position, (row, name) in enumerate(names.items()):
        colour = style.colour(position)
        lower, upper = prediction.lower[row, at], prediction.upper[row, at]
        bands.append(style.band(x, lower, upper, name, colour))
        intervals = [f"{low:.4g} to {high:.4g}" for low, high in zip(lower, upper, strict=True)]
        on_hover = {"text": intervals, "hovertemplate": style.hover(name, "%{y:.4g} (%{text})")}
        traces.append(style.line(x, prediction.values[row, at], name, colour) | on_hover)
    if similarity := prediction.similarity:
        marker = {"color": style.INK, "size": 8, "symbol": "diamond"}
        look = {"line": {"dash": "dash"}, "marker": marker, "connectgaps": True}
        traces.append(style.line(x, similarity.reference[at], "Reference", style.INK, **look))
    shown = bands if len(names) <= _MOST_BANDS else []
    return style.figure([*shown, *traces], x_axis, panel.name or "Predicted", 380, showlegend=True)


def _chances(prediction: Prediction, names: Mapping[int, str], target: int) -> Figure:
    dataset = prediction.dataset
    chances = prediction.values[list(names), dataset.class_blocks[target]].T
    look = {"textposition": "inside", "insidetextanchor": "middle", "textangle": 0}
    traces = [
        style.bars(chances[at], name, style.colour(at), **look)
        | {
            "text": list(map(as_percent, chances[at])),
            "hovertemplate": style.hover(name, "%{text}"),
        }
        for at, name in enumerate(dataset.classes[target])
    ]
    x_axis = style.axis("Predicted chance", tickformat=".0%", range=[0, 1])
    y_axis = style.named_axis(list(names.values()), autorange="reversed")
    return style.figure(traces, x_axis, y_axis, 180 + 30 * len(names), barmode="stack")
