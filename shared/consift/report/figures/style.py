"""What all figures share. A figure is plain data in Plotly's schema, so building one is quick."""

import math
from collections import defaultdict
from collections.abc import Collection, Sequence
from itertools import zip_longest
from textwrap import wrap
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from consift.arrays import finite_or_none
from consift.data.curves.panels import Panel
from consift.errors import InputError, suggestion
from consift.report.formatting import stem_and_endings
from consift.results.record import Record

Figure = dict[str, Any]
Trace = dict[str, Any]

# assets/figures.css names these colours, to exchange them in the dark scheme.
INK, MUTED, GRID = "#17242f", "#566573", "#e6ebef"
_COLOURS = ("#0b6e99", "#e08a1e", "#2a9d7c", "#c4508f", "#7461c2", "#cf4b32", "#56b4e9", "#8a7a3c")
_FONTS = '-apple-system, "Segoe UI", Roboto, "Helvetica Neue", Arial, sans-serif'
_LONGEST_LABEL, _LONGEST_TITLE = 26, 48
_MOST_TICKS = 12

# Plotly reads tags and entities in any label, $...$ as TeX and %{...} as a template.
_ENTITIES = {ord(mark): f"&#{ord(mark)};" for mark in "&<>$%"}

_AXIS = {
    "automargin": True,
    "gridcolor": GRID,
    "linecolor": "#c5ced6",
    "ticks": "",
    "ticklabelstandoff": 4,
    "zeroline": False,
    "title": {"standoff": 10, "font": {"size": 12, "color": MUTED}},
}
_THEME = {
    "font": {"family": _FONTS, "size": 12, "color": INK},
    "paper_bgcolor": "white",
    "plot_bgcolor": "white",
    "margin": {"l": 10, "r": 16, "t": 28, "b": 10},
    "xaxis": _AXIS,
    "yaxis": _AXIS,
    "legend": {
        "orientation": "h",
        "x": 0,
        "y": 1.02,
        "yanchor": "bottom",
        "traceorder": "normal",
    },
    "hovermode": "closest",
    "hoverlabel": {"bgcolor": "white", "font": {"color": INK}, "align": "left"},
}
# The first of these would upload the figure's data to Plotly's servers.
_UNWANTED_BUTTONS = "sendChartToCloud+select+lasso+zoomin+zoomout+pan+zoom+autoscale"


def figure(traces: list[Trace], x: Any, y: Any, height: int = 340, **layout: Any) -> Figure:
    """`x` and `y` are an axis's settings, or just its title."""
    xaxis, yaxis = (axis(given) if isinstance(given, str) else given for given in (x, y))
    shared = {"template": {"layout": _THEME}, "modebar": {"remove": _UNWANTED_BUTTONS}}
    layout = {**shared, "xaxis": xaxis, "yaxis": yaxis, "height": height, **layout}
    return {"data": traces, "layout": layout}


def axis(title: str, **settings: Any) -> dict[str, Any]:
    lines = wrap(title, _LONGEST_TITLE, max_lines=3, placeholder="…")
    return {"title": {"text": "<br>".join(map(text, lines))}, **settings}


def named_axis(names: Sequence[str], title: str = "", **settings: Any) -> dict[str, Any]:
    """Put names at 0, 1, 2, ... As values, Plotly would take some for numbers or dates."""
    ticks = {"tickvals": list(range(len(names))), "ticktext": labels(names)}
    return axis(title, showgrid=False, ticklabeloverflow="allow", **ticks, **settings)


def time_axis(result: Record, panel: Panel) -> tuple[list[float], dict[str, Any]]:
    """Return where a panel's targets lie, and the axis that says so."""
    targets, unit = result.dataset.targets, result.resolved.time_unit
    if panel.times and panel.is_curve:
        gaps, span = np.diff(panel.times), np.ptp(panel.times)
        roomy = gaps.min() * 2 * _MOST_TICKS >= span
        title = f"Time ({unit})" if unit else "Time"
        return panel.times, axis(title, **({"tickvals": panel.times} if roomy else {}))
    stem, names = stem_and_endings([targets[at] for at in panel.targets])
    step = math.ceil(len(names) / _MOST_TICKS)
    settings = named_axis(names, stem, ticklabelstep=step, range=[-0.3, len(names) - 0.7])
    return list(range(len(names))), settings


def line(x: ArrayLike, y: ArrayLike, name: str, colour: str, **settings: Any) -> Trace:
    return {
        "type": "scatter",
        "mode": "lines+markers",
        "x": values(x),
        "y": values(y),
        "name": text(name),
        "legendgroup": name,
        "marker": {"color": colour, "size": 6},
        "hovertemplate": hover(name, "%{x:.6~g}: %{y:.4g}"),
        **settings,
        "line": {"color": colour, "width": 2, **settings.get("line", {})},
    }


def bars(lengths: ArrayLike, name: str, colour: str, **settings: Any) -> Trace:
    """Horizontal, at 0, 1, 2, ..., so that every name beside them can be read."""
    x = values(lengths)
    trace = {"type": "bar", "orientation": "h", "x": x, "y": list(range(len(x)))}
    look = {
        "name": text(name),
        "marker": {"color": colour},
        "hovertemplate": hover(name, "%{x:.4g}"),
    }
    return trace | look | settings


def band(x: ArrayLike, lower: ArrayLike, upper: ArrayLike, name: str, colour: str) -> Trace:
    """It comes and goes with the line of the same name."""
    outline = np.r_[x, np.flip(x)], np.r_[upper, np.flip(lower)]
    look = {"mode": "none", "fill": "toself", "fillcolor": faded(colour, 0.2)}
    return line(
        *outline, name, colour, showlegend=False, hoverinfo="skip", hovertemplate="", **look
    )


def rule(orientation: str, at: float, **settings: Any) -> dict[str, Any]:
    """Return a dotted line across a figure, at a value of "x" or of "y"."""
    across = "y" if orientation == "x" else "x"
    ends = {f"{orientation}0": at, f"{orientation}1": at, f"{across}0": 0, f"{across}1": 1}
    look = {"type": "line", "line": {"color": MUTED, "width": 1.5, "dash": "dot"}}
    return {**ends, f"{across}ref": "paper", **look, **settings}


def one_of(known: Collection[str], name: str | None, what: str) -> str:
    """Return the `name` that an option gives, or by default the first."""
    if name is not None and name not in known:
        raise InputError(f"This result has no {what} {name!r}. {suggestion(str(name), known)}")
    return next(iter(known)) if name is None else name


def checked_top(top: object) -> int:
    if not isinstance(top, int | np.integer) or top < 1:
        raise InputError(f"`top` is a number of features, 1 or more, but got {top!r}.")
    return int(top)


def hover(name: str, template: str) -> str:
    return f"{text(name)}<br>{template}<extra></extra>"


def colour(position: int) -> str:
    return _COLOURS[position % len(_COLOURS)]


def faded(hex_colour: str, opacity: float) -> str:
    red, green, blue = bytes.fromhex(hex_colour[1:])
    return f"rgba({red},{green},{blue},{opacity})"


def shades(darkest: float) -> dict[str, Any]:
    """Return a colour scale that lets the page's own background through, light or dark."""
    return {
        "colorscale": [[0, faded(colour(0), 0.03)], [1, faded(colour(0), darkest)]],
        "showscale": False,
    }


def text(name: str) -> str:
    """Return a user's name in the form that Plotly shows unchanged."""
    return name.translate(_ENTITIES)


def labels(names: Sequence[str]) -> list[str]:
    """Like `text`, but short. Names that differ get labels that differ."""
    return [text(label) for label in shortened(names)]


def shortened(names: Sequence[str]) -> list[str]:
    """Cut long names in the middle or, if they would then look alike, around their difference."""
    half = _LONGEST_LABEL // 2
    alike = defaultdict(list)
    for name in dict.fromkeys(names):
        cut = name if len(name) <= _LONGEST_LABEL else f"{name[: half - 1]}…{name[-half:]}"
        alike[cut].append(name)
    short: dict[str, str] = {}
    for cut, group in alike.items():
        short |= {group[0]: cut} if len(group) == 1 else _told_apart(group)
    return [short[name] for name in names]


def _told_apart(names: list[str]) -> dict[str, str]:
    """Keep each name's start, and the part where the names first differ. Failing that, number."""
    head = _LONGEST_LABEL // 3
    differ = (at for at, letters in enumerate(zip_longest(*names)) if len(set(letters)) > 1)
    start = max(next(differ) - head // 2, head)
    end = start + _LONGEST_LABEL - head - 2
    cuts = [f"{name[:head]}…{name[start:end]}{'…' * (len(name) > end)}" for name in names]
    if len(set(cuts)) < len(cuts):
        cuts = [f"{cut} ({number})" for number, cut in enumerate(cuts, 1)]
    return dict(zip(names, cuts, strict=True))


def values(numbers: ArrayLike) -> list[float | None]:
    """Return numbers as JSON holds them: a blank is None, which leaves a gap."""
    return list(map(finite_or_none, np.asarray(numbers, float).tolist()))
