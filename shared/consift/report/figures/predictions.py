"""Predicted curves with their intervals, and predicted chances of classes."""

from collections.abc import Sequence
from typing import NamedTuple

from consift.arrays import Floats
from consift.data.curves.panels import Panel
from consift.report.figures import style
from consift.report.figures.style import Figure

_MOST_BANDS = 3


class Predicted(NamedTuple):
    """One new row. Each array has a value per output."""

    name: str
    values: Floats
    lower: Floats
    upper: Floats


def predicted_curves(
    rows: Sequence[Predicted], panel: Panel, targets: Sequence[str], reference: Floats | None
) -> Figure:
    """With more than a few rows, an interval is shown on hover only."""
    x, x_axis = style.time_axis(panel, targets)
    at, bands, traces = list(panel.targets), [], []
    for position, row in enumerate(rows):
        colour, lower, upper = style.colour(position), row.lower[at], row.upper[at]
        bands.append(style.band(x, lower, upper, row.name, colour))
        intervals = [f"{low:.4g} to {high:.4g}" for low, high in zip(lower, upper, strict=True)]
        template = style.hover(row.name, "%{y:.4g} (%{text})")
        traces.append(
            style.line(x, row.values[at], row.name, colour, text=intervals, hovertemplate=template)
        )
    if reference is not None:
        marker = {"color": style.INK, "size": 8, "symbol": "diamond"}
        look = {"line": {"dash": "dash"}, "marker": marker, "connectgaps": True}
        traces.append(style.line(x, reference[at], "Reference", style.INK, **look))
    shown = bands if len(rows) <= _MOST_BANDS else []
    return style.figure([*shown, *traces], x_axis, panel.name or "Predicted", 380, showlegend=True)


def class_chances(rows: Sequence[Predicted], classes: Sequence[str], outputs: slice) -> Figure:
    """`outputs` are those of the target that has these classes."""
    names = [row.name for row in rows]
    traces = [
        {
            "type": "bar",
            "orientation": "h",
            "name": style.text(name),
            "x": style.values([row.values[outputs][at] for row in rows]),
            "y": list(range(len(names))),
            "marker": {"color": style.colour(at)},
            "texttemplate": "%{x:.0%}",
            "textposition": "inside",
            "insidetextanchor": "middle",
            "textangle": 0,
            "hovertemplate": style.hover(name, "%{x:.0%}"),
        }
        for at, name in enumerate(classes)
    ]
    chance = style.axis("Predicted chance", tickformat=".0%", range=[0, 1])
    y_axis = style.named_axis(names, autorange="reversed")
    return style.figure(traces, chance, y_axis, 180 + 30 * len(names), barmode="stack")
