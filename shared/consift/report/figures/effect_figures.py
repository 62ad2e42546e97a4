"""What each feature does: its effect, its interactions, and its place in a spectrum."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from consift.data.curves.panels import panels_of
from consift.errors import InputError, suggestion
from consift.report.effect_text import leading_effects
from consift.report.figures import style
from consift.report.figures.style import Figure, Trace
from consift.results.parts import Effect
from consift.results.record import Selection

MOST_EFFECTS = 12
_ACROSS, _HEIGHT = 3, 230
"""Figures in a row of the grid, and the pixels of each. report.css reserves that height."""
_MARGIN = 1.12
"""An axis is this much longer than what it shows."""


def effects(result: Selection, target: str | None = None, top: int = MOST_EFFECTS) -> Figure | None:
    """The `top` effects in a grid: on `target`, or each on the target that it moves most."""
    figures = [own for _, own in effect_curves(result, target, style.checked_top(top))]
    if not figures:
        return None
    across = min(len(figures), _ACROSS)
    down = math.ceil(len(figures) / across)
    grid = {"rows": down, "columns": across, "pattern": "independent", "xgap": 0.3, "ygap": 0.4}
    whole = style.figure([], "", "", 80 + _HEIGHT * down, grid=grid, showlegend=False)
    for number, own in enumerate(figures, 1):
        suffix = number if number > 1 else ""
        on_axes = {"xaxis": f"x{suffix}", "yaxis": f"y{suffix}"}
        whole["data"] += [trace | on_axes for trace in own["data"]]
        whole["layout"] |= {f"{name}{suffix}": own["layout"][name] for name in on_axes}
    return whole


def effect_curves(
    result: Selection, target: str | None = None, top: int = MOST_EFFECTS
) -> list[tuple[Effect, Figure]]:
    """Return a small figure for each column. A spectrum's channels have `spectrum` instead."""
    targets = result.dataset.targets
    if target is not None and target not in targets:
        raise InputError(f"The job has no target {target!r}. {suggestion(target, targets)}")
    shown = drawable_effects(result, target)[:top]
    panels = panels_of(result.dataset, result.resolved)
    units = {targets[at]: panel.targets for panel in panels for at in panel.targets}
    names = [*targets, *(own["column"] for own in shown)]
    short = dict(zip(names, style.shortened(names), strict=True))
    curves = []
    for effect in shown:
        # One scale for the same units, so that a small effect looks small.
        alike = [own for own in shown if units[own["target"]] == units[effect["target"]]]
        reach = _MARGIN * max(np.ptp(_extent(own)) for own in alike) / 2 or 1.0
        middle = float(np.mean(_extent(effect)))
        y_axis = _y_axis(effect, short[effect["target"]], [middle - reach, middle + reach])
        curves.append((effect, _curve(effect, short[effect["column"]], y_axis)))
    return curves


def drawable_effects(result: Selection, target: str | None = None) -> list[Effect]:
    """Return one effect for each column, the largest first."""
    channels = {name for own in result.spectra or [] for name in own["features"]}
    if target is None:
        found = leading_effects(result)
    else:
        found = [own for own in result.effects or [] if own["target"] == target]
        found.sort(key=lambda own: (own["label"], own["direction"] == "flat", -abs(own["change"])))
    return [own for own in found if own["feature"] not in channels]


def interactions(result: Selection) -> Figure | None:
    """How much of the targets' spread each pair explains beyond its two effects."""
    if not (pairs := result.interactions):
        return None
    names = [own["features"] for own in pairs]
    trace = {
        "type": "bar",
        "orientation": "h",
        "x": [own["strength"] for own in pairs],
        "y": list(range(len(pairs))),
        "marker": {"color": style.colour(0)},
        "hovertext": [style.text(" and ".join(own)) for own in names],
        "hoverinfo": "text+x",
    }
    y_axis = style.named_axis([""] * len(pairs), autorange="reversed")
    y_axis["ticktext"] = ["<br>".join(style.labels(own)) for own in names]
    return style.figure([trace], "Strength, in SDs of the target", y_axis, 110 + 44 * len(pairs))


def spectrum(result: Selection, channels: str | None = None) -> Figure | None:
    """The consensus score along a spectrum's axis, over the mean. `channels` names the spectrum."""
    if not (spectra := {own["name"]: own for own in result.spectra or []}):
        return None
    name = next(iter(spectra)) if channels is None else channels
    if name not in spectra:
        raise InputError(f"The job has no spectrum {name!r}. {suggestion(name, spectra)}")
    names, x, dataset = spectra[name]["features"], np.array(spectra[name]["axis"]), result.dataset
    by_name = {own["name"]: own["score"] for own in result.features}
    columns = {own.name: own.columns[0] for own in dataset.features}
    scores = np.array([by_name[channel] for channel in names])
    mean = np.nanmean(dataset.x[:, [columns[channel] for channel in names]], axis=0)
    chosen = np.isin(names, result.selected)
    traces = [
        style.line(x, mean, "Mean spectrum", style.MUTED, mode="lines", line={"width": 1})
        | {"yaxis": "y2"},
        style.line(x, scores, "Score", style.colour(0), mode="lines", fill="tozeroy")
        | {"fillcolor": style.faded(style.colour(0), 0.15)},
        style.line(x[chosen], scores[chosen], "Selected", style.colour(1), mode="markers"),
    ]
    behind = {"overlaying": "y", "visible": False}
    y_axis = style.axis("Consensus score", rangemode="tozero")
    return style.figure(traces, name, y_axis, yaxis2=behind)


def _extent(effect: Effect) -> tuple[float, float]:
    """A band that is wide for a known reason may run off the figure, and so flattens no other."""
    blank = effect["blank"]
    if effect["entangled"] or effect["label"]:
        shown = [*effect["values"], *([blank["value"]] if blank else [])]
    else:
        ends = [blank["lower"], blank["upper"]] if blank else []
        shown = [*effect["lower"], *effect["upper"], *ends]
    return min(shown), max(shown)


def _y_axis(effect: Effect, title: str, ends: list[float]) -> dict[str, Any]:
    if effect["class"] is None:
        return style.axis(title, range=ends)
    [chance] = style.shortened([f"Chance of {effect['class']}"])
    return style.axis(chance, range=ends, tickformat=".0%")


def _curve(effect: Effect, title: str, y_axis: dict[str, Any]) -> Figure:
    name, grid, blank = effect["column"], effect["grid"], effect["blank"]
    colour = style.MUTED if effect["label"] else style.colour(0)
    points = np.array([effect["values"], effect["lower"], effect["upper"]], float)
    of_blank = np.array([[blank["value"], blank["lower"], blank["upper"]]] if blank else []).T
    if effect["kind"] == "number":
        x_axis = style.axis(title)
        traces = [
            style.band(grid, points[1], points[2], name, colour),
            style.line(grid, points[0], name, colour, mode="lines")
            | {"hovertemplate": style.hover(name, "%{x:.4g}: %{y:.4g}")},
        ]
        if blank:
            beside = grid[-1] + (grid[-1] - grid[0]) / 6
            label = {"mode": "markers+text", "textposition": "middle left"}
            traces.append(_points([beside], ["blank"], of_blank, colour) | label)
    else:
        names = [*map(_category, grid), *["blank"] * bool(blank)]
        points = np.hstack([points, of_blank.reshape(3, -1)])
        x_axis = style.named_axis(names, title, range=[-0.5, len(names) - 0.5])
        traces = [_points(range(len(names)), names, points, colour)]
    margin = {"t": 10, "r": 8}
    return style.figure(traces, x_axis, y_axis, _HEIGHT, showlegend=False, margin=margin)


def _category(value: float | str | None) -> str:
    return f"{value:g}" if isinstance(value, int | float) else value or "blank"


def _points(x: Sequence[float], names: Sequence[str], points: Any, colour: str) -> Trace:
    values, lower, upper = points
    bars = {"array": style.values(upper - values), "arrayminus": style.values(values - lower)}
    return style.line(
        x,
        values,
        "",
        colour,
        mode="markers",
        marker={"color": colour, "size": 7},
        error_y=bars | {"color": colour, "thickness": 1.5, "width": 9},
        text=[style.text(name) for name in names],
        hovertemplate="%{text}: %{y:.4g}<extra></extra>",
    )
