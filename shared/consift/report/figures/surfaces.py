"""A response surface: its residuals, and a contour plot of any model over two factors."""

from collections.abc import Collection, Mapping
from typing import Any

import numpy as np
import pandas as pd

from consift.arrays import Floats, Mask
from consift.design import design_form
from consift.prediction import Prediction
from consift.report.figures import style
from consift.report.figures.style import Figure
from consift.results.record import Record

_STEPS = 25


def residuals(result: Record, target: str | None = None) -> Figure | None:
    """The residuals of a target's equation against its fitted values."""
    if not (equations := {e["target"]: e for e in result.document.get("equations") or ()}):
        return None
    equation = equations[style.one_of(equations, target, "equation for")]
    name = f"log({equation['target']})" if equation["scale"] == "log" else equation["target"]
    points = style.line(equation["fitted"], equation["residuals"], name, style.colour(0))
    points |= {"mode": "markers", "text": list(map(style.text, result.dataset.rows))}
    points["hovertemplate"] = "Row %{text}: %{y:.3g}<extra></extra>"
    return style.figure([points], f"Fitted {name}", "Residual", shapes=[style.rule("y", 0)])


def factors_of(result: Record) -> dict[str, Any]:
    """Return the model's numeric columns by name, the most important first."""
    # An equation's own factors go before a column, such as a day, that it takes level by level.
    coded = {name for e in result.document.get("equations") or () for name in e["coding"]}
    columns = sorted(design_form(result)["columns"], key=lambda column: column["name"] not in coded)
    return {column["name"]: column for column in columns if column["used"] and "low" in column}


def contour(
    result: Record,
    x: str | None = None,
    y: str | None = None,
    target: str | None = None,
    at: Mapping[str, Any] | None = None,
    goals: Mapping[str, Any] | None = None,
    reference: Any = None,
    ranges: Mapping[str, Any] | None = None,
) -> Figure | None:
    """The prediction over two factors, with the others `at` given values or at typical ones.

    With `goals` or a `reference` it is the chance of meeting them. `ranges` are drawn as a box.
    """
    if len(factors := factors_of(result)) < 2 or result.document.get("best", True) is None:
        return None
    x = style.one_of([name for name in factors if name != y], x, "other numeric factor")
    y = style.one_of([name for name in factors if name != x], y, "other numeric factor")
    box = [(ranges or {}).get(name) or [] for name in (x, y)]
    xs, ys = (
        np.linspace(min([factors[name]["low"], *ends]), max([factors[name]["high"], *ends]), _STEPS)
        for name, ends in zip((x, y), box, strict=True)
    )
    axes = {x: np.tile(xs, _STEPS), y: ys.repeat(_STEPS)}
    grid = pd.DataFrame(typical_row(result) | dict(at or {}) | axes)
    is_possible = keep_totals(result, grid, axes)
    name, heights = _heights(result, Prediction(result, grid, reference, goals=goals), target)
    heights = np.where(is_possible, heights, np.nan).reshape(_STEPS, _STEPS)
    look = style.shades(0.14) | {"line": {"color": style.MUTED}}  # Each level lies on those below.
    levels: dict[str, Any] = {"showlabels": True, "labelfont": {"color": style.INK}}
    if goals or reference is not None or result.dataset.classes:
        levels |= {"start": 0.1, "end": 0.9, "size": 0.2, "labelformat": ".0%"}
    surface = {"type": "contour", "x": xs.tolist(), "y": ys.tolist(), "contours": levels, **look}
    surface["z"] = list(map(style.values, heights))
    surface["hovertemplate"] = style.hover(name, "%{z:.3g} at %{x:.4g}, %{y:.4g}")
    figure = style.figure(
        [surface], x, y, 360, title={"text": style.text(name), "font": {"size": 12}}
    )
    if all(box):
        corners = {"x0": min(box[0]), "x1": max(box[0]), "y0": min(box[1]), "y1": max(box[1])}
        figure["layout"]["shapes"] = [corners | {"line": {"color": style.colour(1), "width": 3}}]
    return figure


def _heights(result: Record, prediction: Prediction, target: str | None) -> tuple[str, Floats]:
    dataset = result.dataset
    for chance in (prediction.chance, prediction.chance_similar):
        if chance is not None:
            return "Chance of meeting the goal", chance
    at = dataset.targets.index(target := style.one_of(dataset.targets, target, "target"))
    if not dataset.classes:
        return f"Predicted {target}", prediction.values[:, at]
    effects = (e for e in result.document.get("effects") or () if e["target"] == target)
    name = next((effect["class"] for effect in effects), dataset.classes[at][-1])
    output = dataset.class_blocks[at].start + dataset.classes[at].index(name)
    return f"Chance of {name}", prediction.values[:, output]


def typical_row(result: Record) -> dict[str, Any]:
    """Return the model's columns, and the other parts of any total, at their medians."""
    form = design_form(result)
    parts = {name for total in form["totals"] for name in [*total["columns"], total["whole"]]}
    return {c["name"]: c["typical"] for c in form["columns"] if c["used"] or c["name"] in parts}


def keep_totals(result: Record, rows: pd.DataFrame, moved: Collection[str]) -> Mask:
    """Scale a mixture's other parts to its total (Cox's direction). Return where that can be."""
    is_possible = np.ones(len(rows), bool)
    for total in design_form(result)["totals"]:
        parts = rows[total["columns"]].astype(float).fillna(0)
        others = parts.drop(columns=list(moved), errors="ignore")
        whole = rows[total["whole"]].astype(float) if total["whole"] else total["sum"]
        room = (whole - parts.sum(axis=1)).fillna(0) + others.sum(axis=1)
        shares = others.div(others.sum(axis=1), axis=0).fillna(1 / max(others.shape[1], 1))
        rows[others.columns] = shares.mul(room.clip(lower=0), axis=0)
        is_possible &= room.round(9).to_numpy() >= 0
    return is_possible
