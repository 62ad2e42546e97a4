"""Measured values against the predictions of a model that was not fitted on them."""

import math
from collections.abc import Sequence

import numpy as np

from consift.arrays import Floats, Ints
from consift.data.curves.panels import Panel, panel_for
from consift.report.figures import style
from consift.report.figures.style import Figure
from consift.report.formatting import stem_and_endings
from consift.results.record import Record

MOST_POINTS = 3000
_MOST_IN_LEGEND = 8
_RANKS = {"best": 0.0, "good": 0.25, "median": 0.5, "poor": 0.75, "worst": 1.0}


def held_out(result: Record, target: str | None = None) -> Figure | None:
    """Predicted against measured values; for classes, how many rows got each class."""
    panel, dataset = panel_for(result.dataset, result.resolved, target), result.dataset
    if dataset.classes:
        return _confusion(result, panel)
    rows, measured, predicted = _pairs(result, list(panel.targets))
    if not len(rows):
        return None
    return against_measured(
        panel, dataset.targets, [dataset.rows[row] for row in rows], measured, predicted
    )


def against_measured(
    panel: Panel, targets: Sequence[str], rows: Sequence[str], measured: Floats, predicted: Floats
) -> Figure:
    """Both arrays have shape (rows, the panel's targets)."""
    every = slice(None, None, math.ceil(measured.size / MOST_POINTS))
    labels = [style.text(row) for row in rows[every]]
    in_legend = style.labels(stem_and_endings([targets[at] for at in panel.targets])[1])
    traces = [
        style.line(
            measured[every, at],
            predicted[every, at],
            name := targets[position],
            style.colour(at),
            mode="markers",
            marker={"color": style.colour(at), "size": 6, "opacity": 0.6},
            text=labels,
            hovertemplate=style.hover(name, "%{text}: measured %{x:.4g}, predicted %{y:.4g}"),
        )
        | {"name": in_legend[at]}
        for at, position in enumerate(panel.targets)
    ]
    ends = [np.nanmin([measured, predicted]), np.nanmax([measured, predicted])]
    diagonal = style.line(ends, ends, "", style.MUTED, mode="lines", line={"width": 1})
    return style.figure(
        [diagonal | {"showlegend": False, "hoverinfo": "skip", "hovertemplate": ""}, *traces],
        f"Measured {panel.name}".strip(),
        "Predicted",
        height=380,
        showlegend=1 < len(traces) <= _MOST_IN_LEGEND,
    )


def curves(result: Record, target: str | None = None) -> Figure | None:
    """Five measured curves beside their predictions, from the best predicted to the worst."""
    panel, dataset = panel_for(result.dataset, result.resolved, target), result.dataset
    if not panel.is_curve:
        return None
    rows, measured, predicted = _pairs(result, list(panel.targets))
    if not len(rows):
        return None
    points = (~np.isnan(measured + predicted)).sum(axis=1)
    fullest = np.flatnonzero(points == points.max())
    errors = np.nanmean(np.square(measured - predicted)[fullest], axis=1)
    ranked = fullest[np.argsort(errors, kind="stable")]
    shown = {ranked[round(share * (len(ranked) - 1))]: rank for rank, share in _RANKS.items()}
    x, x_axis = style.time_axis(result, panel)
    noun = "curve" if result["spec"]["curve"] else "row"
    traces = []
    for at, (row, rank) in enumerate(shown.items()):
        name, colour = f"{noun} {dataset.rows[rows[row]]} ({rank})", style.colour(at)
        dashed = {"mode": "lines", "line": {"dash": "dash"}, "showlegend": False}
        for curve, kind, look in ((measured, "measured", {}), (predicted, "predicted", dashed)):
            template = style.hover(name, f"{kind} %{{y:.4g}}")
            traces.append(style.line(x, curve[row], name, colour, hovertemplate=template, **look))
    y_title = f"{panel.name or 'Value'}: measured (solid), predicted (dashed)"
    return style.figure(traces, x_axis, y_title, height=380)


def _pairs(result: Record, outputs: list[int]) -> tuple[Ints, Floats, Floats]:
    """Return each row once, with its measured and predicted values, if it has both."""
    rows, firsts = np.unique(result.held_out.rows, return_index=True)
    measured = result.dataset.y[rows][:, outputs]
    predicted = result.held_out.predicted[firsts][:, outputs]
    known = np.isfinite(measured + predicted).any(axis=1)
    return rows[known], measured[known], predicted[known]


def _confusion(result: Record, panel: Panel) -> Figure | None:
    dataset, target = result.dataset, panel.targets[0]
    classes, block = dataset.classes[target], dataset.class_blocks[target]
    rows, measured, predicted = _pairs(result, list(range(block.start, block.stop)))
    if not len(rows):
        return None
    counts = np.zeros((len(classes), len(classes)), int)
    np.add.at(counts, (measured.argmax(axis=1), predicted.argmax(axis=1)), 1)
    trace = {
        "type": "heatmap",
        "z": counts.tolist(),
        "zmin": 0,
        "texttemplate": "%{z}",
        "hovertemplate": "%{z} rows<extra></extra>",
        **style.shades(0.6),
        "textfont": {"color": style.INK},
        "xgap": 3,
        "ygap": 3,
    }
    return style.figure(
        [trace],
        style.named_axis(classes, f"Predicted {panel.name}", autotickangles=[0, 90]),
        style.named_axis(classes, f"Measured {panel.name}", autorange="reversed"),
        height=min(220 + 40 * len(classes), 700),
    )
