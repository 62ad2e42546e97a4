"""The consensus, the front, the first paper's profiles and baseline, and the runs' histories."""

import math
from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from consift.report.figures import style
from consift.report.figures.style import Figure, Trace
from consift.report.formatting import metric_name
from consift.results.record import Record

Findings = Record | Mapping[str, Any]
"""A result, or those of its keys that a running job has."""
Runs = Sequence[Mapping[str, Any]]

_FEWEST_BARS, _MOST_BARS, _RUNNERS_UP = 12, 30, 5
_WIDEST_LINEAR_AXIS = 30
_RUNS_PER_SELECTOR = 10


def consensus(result: Findings, top: int | None = None) -> Figure:
    """The `top` features' scores, split by selector. Those that were not selected are pale."""
    selected = set(result["selected"])
    if top is None:
        top = min(max(len(selected) + _RUNNERS_UP, _FEWEST_BARS), _MOST_BARS)
    features = result["features"][: style.checked_top(top)]
    names = [feature["name"] for feature in features]
    # A running job has no scores by selector.
    votes = [feature.get("by_selector") or {"consensus": feature["score"]} for feature in features]
    opacity = [1 if name in selected else 0.35 for name in names]
    shares = np.array([[scores[selector] for selector in votes[0]] for scores in votes])
    totals = shares.sum(axis=1, keepdims=True)
    shares = shares / np.where(totals, totals, 1) * [[feature["score"]] for feature in features]
    traces = [
        style.bars(shares[:, at], selector, "", text=list(map(style.text, names)))
        | {"marker": {"color": style.colour(at), "opacity": opacity}, "textposition": "none"}
        | {"hovertemplate": style.hover(selector, "%{text}: %{x:.3f}")}
        for at, selector in enumerate(votes[0])
    ]
    return style.figure(
        traces,
        "Consensus score",
        style.named_axis(names, range=[len(names) - 0.4, -0.6]),
        height=90 + 22 * len(names) + 12 * len(traces),
        barmode="stack",
        bargap=0.3,
    )


def reduction(result: Record) -> Figure:
    """The percent of features removed at each threshold."""
    removed = style.axis("Features removed (%)", range=[-3, 103])
    return _profiles(result, "percent_removed", removed)


def performance(result: Record) -> Figure:
    """The score at each threshold, on rows that also cast the votes."""
    return _profiles(result, "score", _search_score(result))


def baseline(result: Record) -> Figure:
    """The score of all features against the number of trees."""
    rows = result["baseline"]
    spread = {"array": style.values([row["sd"] for row in rows]), "thickness": 1}
    trees, scores = [row["trees"] or 0 for row in rows], [row["score"] for row in rows]
    trace = style.line(trees, scores, "All features", style.colour(0), error_y=spread)
    return style.figure([trace], "Trees", _search_score(result))


def front(result: Record) -> Figure | None:
    """The score of each number of features: held-out if estimated. The knee has a ring."""
    if not (points := result.document.get("front")):
        return None
    sizes, metric = [len(point["features"]) for point in points], result["spec"]["metric"]
    scores, y_title = [point["score"] for point in points], _search_score(result)
    if any(point.get("estimate") for point in points):
        scores = [(point["estimate"] or {}).get("mean") for point in points]
        y_title = f"Held-out {metric_name(metric)}"
    knee = [point["knee"] for point in points].index(True)
    best = style.line(sizes, scores, "Best subset", style.colour(0), connectgaps=True)
    ring = {"symbol": "circle-open", "size": 18, "color": style.colour(1), "line": {"width": 2.5}}
    ringed = style.line([sizes[knee]], [scores[knee]], "Knee", style.colour(1), marker=ring)
    return style.figure([best, ringed], _size_axis(sizes), y_title, showlegend=False)


def _size_axis(sizes: Sequence[int]) -> dict[str, Any]:
    if max(sizes) > _WIDEST_LINEAR_AXIS and min(sizes) > 0:
        return style.axis("Features", type="log", dtick="D2", minorloglabels="complete")
    return style.axis("Features", dtick=math.ceil(max(sizes) / 10))


def _search_score(result: Findings) -> str:
    return f"Search score ({metric_name(result['spec']['metric'])})"


def _profiles(result: Record, key: str, y: Any) -> Figure:
    """The first profile is the consensus of the others."""
    traces = []
    for at, profile in enumerate(result["profiles"]):
        name, colour = profile["selector"], style.colour(at - 1) if at else style.INK
        steps = {"mode": "lines", "line": {"width": 1.5 if at else 2.5, "shape": "hv"}}
        trace = style.line(profile["threshold"], profile[key], name, colour, **steps)
        template = style.hover(name, "%{y:.4g} with %{customdata} features, at %{x}")
        traces.append(trace | {"customdata": profile["n_features"], "hovertemplate": template})
    marker = style.rule("x", result["threshold"] or 0, visible=result["threshold"] is not None)
    threshold = style.axis("Threshold", range=[-0.02, 1.02])
    return style.figure(traces, threshold, y, height=320 + 14 * len(traces), shapes=[marker])


def paths(result: Findings) -> Figure | None:
    """Each stepwise run's score against its number of features."""
    traces: list[Trace] = []
    for name, colour, history in _histories(result["runs"], genetic=False):
        changes = [_change(step) for step in history]
        template = style.hover(name, "%{y:.4g} with %{x} features%{text}")
        trace = _trace(history, "size", "score", name, colour)
        traces.append(trace | {"text": changes, "hovertemplate": template})
    if not traces:
        return None
    return _of_runs(traces, _size_axis([size for trace in traces for size in trace["x"]]), result)


def generations(result: Findings) -> Figure | None:
    """Each genetic run's best and mean score by generation."""
    traces = []
    for name, colour, history in _histories(result["runs"], genetic=True):
        mean = _trace(history, "generation", "mean", f"{name}: mean", colour)
        mean["line"]["dash"], mean["mode"] = "dot", "lines"
        traces += [_trace(history, "generation", "score", f"{name}: best", colour), mean]
    if not traces:
        return None
    last = max(trace["x"][-1] for trace in traces)
    return _of_runs(traces, style.axis("Generation", dtick=1 if last <= 10 else None), result)


def _histories(runs: Runs, genetic: bool) -> list[tuple[str, str, Runs]]:
    """A selector has the same colour here as in the consensus."""
    by_selector = defaultdict(list)
    for run in runs:
        by_selector[run["selector"]].append(run["history"])
    return [
        (name, style.colour(at), history)
        for at, (name, histories) in enumerate(by_selector.items())
        for history in histories[:_RUNS_PER_SELECTOR]
        if history and ("generation" in history[0]) == genetic
    ]


def _trace(history: Runs, x: str, y: str, name: str, colour: str) -> Trace:
    xs, ys = ([step[key] for step in history] for key in (x, y))
    marker = {"color": colour, "size": 4}
    return style.line(xs, ys, name, colour, line={"width": 1.3}, marker=marker, opacity=0.8)


def _change(step: Mapping[str, Any]) -> str:
    return "".join(f"<br>{k} {style.text(step[k])}" for k in ("added", "removed") if k in step)


def _of_runs(traces: list[Trace], x: dict[str, Any], result: Findings) -> Figure:
    listed = set()
    for trace in traces:
        trace["showlegend"] = trace["name"] not in listed
        listed.add(trace["name"])
    height = 320 + 14 * len(listed)
    return style.figure(traces, x, _search_score(result), height=height, showlegend=True)
