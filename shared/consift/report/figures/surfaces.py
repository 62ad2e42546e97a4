"""A response surface: its residuals, and a contour plot of any model over two factors."""

from collections.abc import Collection, Mapping
from typing import Any

import numpy as np
import pandas as pd

from consift.design import design_form
from consift.prediction import prediction_for
from consift.report.figures import style
from consift.report.figures.style import Figure
from consift.results.record import Record

_STEPS = 25


def residuals(result: Record, target: str | None = None) -> Figure | None:
    """The residuals of a target's equation against its fitted values."""
    if not (equations := {e["target"]: e for e in result.document.get("equations") or ()}):
        return None
    equation = equations[style.one_of(equations, target, "equation for")]
    name = f"ln({equation['target']})" if equation["scale"] == "log" else equation["target"]
    points = style.line(equation["fitted"], equation["residuals"], name, style.colour(0))
    points |= {"mode": "markers", "text": list(map(style.text, result.dataset.rows))}
    points["hovertemplate"] = "Row %{text}: %{y:.3g}<extra></extra>"
    return style.figure([points], f"Fitted {name}", "Residual", shapes=[style.rule("y", 0)])


def factors_of(result: Record) -> dict[str, Any]:
    """Return the model's numeric columns by name, the most important first."""
    columns = design_form(result)["columns"]
    return {column["name"]: column for column in columns if column["used"] and "low" in column}


def contour(
    result: Record,
    x: str | None = None,
    y: str | None = None,
    target: str | None = None,
    at: Mapping[str, Any] | None = None,
) -> Figure | None:
    """The prediction over two factors. The others are `at` given values, or at typical ones."""
    dataset = result.dataset
    if len(factors := factors_of(result)) < 2 or result.document.get("best", True) is None:
        return None
    x = style.one_of([name for name in factors if name != y], x, "other numeric factor")
    y = style.one_of([name for name in factors if name != x], y, "other numeric factor")
    target = style.one_of(dataset.targets, target, "target")
    xs, ys = (np.linspace(factors[name]["low"], factors[name]["high"], _STEPS) for name in (x, y))
    grid = pd.DataFrame(
        typical_row(result) | dict(at or {}) | {x: np.tile(xs, _STEPS), y: ys.repeat(_STEPS)}
    )
    is_possible = keep_totals(result, grid, [x, y])
    prediction, output = prediction_for(result, grid), dataset.targets.index(target)
    if dataset.classes:
        effects = (e for e in result.document.get("effects") or () if e["target"] == target)
        name = next((effect["class"] for effect in effects), dataset.classes[output][-1])
        output = dataset.class_blocks[output].start + dataset.classes[output].index(name)
        target = f"Chance of {name}"
    heights = np.where(is_possible, prediction.values[:, output], np.nan)
    surface = {
        "type": "contour",
        "x": xs.tolist(),
        "y": ys.tolist(),
        "z": list(map(style.values, heights.reshape(_STEPS, _STEPS))),
        "colorscale": style.SHADES,
        "showscale": False,
        "line": {"color": style.MUTED, "width": 0.7},
        "contours": {"showlabels": True, "labelfont": {"color": style.INK}},
        "hovertemplate": style.hover(target, "%{z:.4g} at %{x:.4g}, %{y:.4g}"),
    }
    return style.figure([surface], x, y, 380)


def typical_row(result: Record) -> dict[str, Any]:
    """Return the model's columns, and the other parts of any total, at their medians."""
    form = design_form(result)
    parts = {name for total in form["totals"] for name in total["columns"]}
    return {c["name"]: c["typical"] for c in form["columns"] if c["used"] or c["name"] in parts}


def keep_totals(result: Record, rows: pd.DataFrame, moved: Collection[str]) -> Any:
    """Scale a mixture's other parts to its total (Cox's direction). Return where that can be."""
    is_possible = np.ones(len(rows), bool)
    for total in design_form(result)["totals"]:
        parts = rows[total["columns"]].astype(float).fillna(0)
        others = parts.drop(columns=moved, errors="ignore")
        room = total["sum"] - parts.sum(axis=1) + others.sum(axis=1)
        shares = others.div(others.sum(axis=1), axis=0).fillna(1 / max(others.shape[1], 1))
        rows[others.columns] = shares.mul(room.clip(lower=0), axis=0)
        is_possible &= room.round(9).to_numpy() >= 0
    return is_possible
