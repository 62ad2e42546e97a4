"""What each feature does: its effect, its interactions, and its place in a spectrum."""

import math
from typing import Any

import numpy as np

from consift.data.curves.panels import panels_of
from consift.report.effect_text import leading_effects
from consift.report.figures import style
from consift.report.figures.style import Figure
from consift.results.parts import Effect
from consift.results.record import Selection

MOST_EFFECTS = 12
_ACROSS, _HEIGHT = 3, 230
"""Figures in a row of the grid, and the pixels of each. report.css reserves that height."""
_MARGIN = 1.12
"""An axis is this much longer than what it shows."""


def effects(result: Selection, target: str | None = None, top: int = MOST_EFFECTS) -> Figure | None:
    """The `top` effects in a grid: on `target`, or each on the target that it moves most."""
    figures = [figure for _, figure in effect_curves(result, target, style.checked_top(top))]
    if not figures:
        return None
    across = min(len(figures), _ACROSS)
    down = math.ceil(len(figures) / across)
    grid = {"rows": down, "columns": across, "pattern": "independent", "xgap": 0.3, "ygap": 0.4}
    whole = style.figure([], "", "", 80 + _HEIGHT * down, grid=grid, showlegend=False)
    for number, figure in enumerate(figures, 1):
        suffix = number if number > 1 else ""
        on_axes = {"xaxis": f"x{suffix}", "yaxis": f"y{suffix}"}
        whole["data"] += [trace | on_axes for trace in figure["data"]]
        whole["layout"] |= {f"{name}{suffix}": figure["layout"][name] for name in on_axes}
    return whole


def effect_curves(
    result: Selection, target: str | None = None, top: int = MOST_EFFECTS
) -> list[tuple[Effect, Figure]]:
    """Return a small figure for each column. A spectrum's channels have `spectrum` instead."""
    targets = result.dataset.targets
    style.one_of(targets, target, "target")
    shown = leading_effects(result, target)[:top]
    panels = panels_of(result.dataset, result.resolved)
    units = {targets[at]: panel.targets for panel in panels for at in panel.targets}
    names = [*targets, *(effect["column"] for effect in shown)]
    short = dict(zip(names, style.shortened(names), strict=True))
    curves = []
    for effect in shown:
        # One scale for the same units, so that a small effect looks small.
        alike = [other for other in shown if units[other["target"]] == units[effect["target"]]]
        reach = _MARGIN * max(np.ptp(_extent(other)) for other in alike) / 2 or 1.0
        middle = float(np.mean(_extent(effect)))
        axis = _value_axis(effect, short[effect["target"]], [middle - reach, middle + reach])
        curves.append((effect, _curve(effect, short[effect["column"]], axis)))
    return curves


def interactions(result: Selection) -> Figure | None:
    """How much of the targets' spread each pair explains beyond its two effects."""
    if not (pairs := result.interactions):
        return None
    trace = style.bars([pair["strength"] for pair in pairs], "Strength", style.colour(0))
    y_axis = style.named_axis([""] * len(pairs), autorange="reversed")
    y_axis["ticktext"] = ["<br>".join(style.labels(pair["features"])) for pair in pairs]
    return style.figure([trace], "Strength, in SDs of the target", y_axis, 110 + 44 * len(pairs))


def spectrum(result: Selection, channels: str | None = None) -> Figure | None:
    """The consensus score along a spectrum's axis, over the mean. `channels` names the spectrum."""
    if not (spectra := {entry["name"]: entry for entry in result.spectra or []}):
        return None
    name = style.one_of(spectra, channels, "spectrum")
    names, x, dataset = spectra[name]["features"], np.array(spectra[name]["axis"]), result.dataset
    by_name = {feature["name"]: feature["score"] for feature in result.features}
    columns = {feature.name: feature.columns[0] for feature in dataset.features}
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


def _value_axis(effect: Effect, title: str, ends: list[float]) -> dict[str, Any]:
    if effect["class"] is None:
        return style.axis(title, range=ends)
    [chance] = style.shortened([f"Chance of {effect['class']}"])
    return style.axis(chance, range=ends, tickformat=".0%")


def _curve(effect: Effect, title: str, value_axis: dict[str, Any]) -> Figure:
    name, grid, blank = effect["column"], effect["grid"], effect["blank"]
    colour = style.MUTED if effect["label"] else style.colour(0)
    points = np.array([effect["values"], effect["lower"], effect["upper"]], float)
    if blank:
        points = np.c_[points, [blank["value"], blank["lower"], blank["upper"]]]
    values, lower, upper = points
    whiskers: dict[str, Any] = {
        "array": style.values(upper - values),
        "arrayminus": style.values(values - lower),
    }
    whiskers |= {"color": colour, "thickness": 1.5, "width": 6}
    layout: dict[str, Any] = {"showlegend": False, "margin": {"t": 10, "r": 8}}
    if effect["kind"] != "number":
        # Categories run down the side, where there is room for every name.
        names = [f"{at:g}" if isinstance(at, int | float) else at or "blank" for at in grid]
        names += ["blank"] * bool(blank)
        dots = style.line(values, range(len(names)), name, colour, mode="markers", error_x=whiskers)
        dots["hovertemplate"] = style.hover(name, "%{x:.4g}")
        name_axis = style.named_axis(names, title, range=[len(names) - 0.5, -0.5])
        height = max(_HEIGHT, 70 + 17 * len(names))
        return style.figure([dots], value_axis, name_axis, height, **layout)
    traces = [
        style.band(grid, effect["lower"], effect["upper"], name, colour),
        style.line(grid, effect["values"], name, colour, mode="lines"),
    ]
    if blank:
        beside = [*[np.nan] * len(grid), grid[-1] + (grid[-1] - grid[0]) / 6]
        label = {"mode": "markers+text", "text": "blank", "textposition": "middle left"}
        traces.append(style.line(beside, values, "blank", colour, error_y=whiskers) | label)
    return style.figure(traces, title, value_axis, _HEIGHT, **layout)
