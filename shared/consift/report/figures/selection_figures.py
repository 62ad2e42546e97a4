"""The consensus, the front, and the first paper's profiles and baseline."""

import math
from collections.abc import Collection, Mapping, Sequence
from typing import Any

from consift.report.figures import style
from consift.report.figures.style import Figure, Trace
from consift.report.formatting import metric_name
from consift.results.record import Record

_FEWEST_BARS, _MOST_BARS, _RUNNERS_UP = 12, 30, 5
_WIDEST_LINEAR_FRONT = 30


def consensus(result: Record, top: int | None = None) -> Figure:
    """The `top` features' scores, split by selector. Those that were not selected are pale."""
    selected = set(result["selected"])
    if top is None:
        top = min(max(len(selected) + _RUNNERS_UP, _FEWEST_BARS), _MOST_BARS)
    return consensus_bars(result["features"][: style.checked_top(top)], selected)


def consensus_bars(
    features: Sequence[Mapping[str, Any]], selected: Collection[str] | None = None
) -> Figure:
    """A running job has no selection yet, and no scores by selector."""
    names = [feature["name"] for feature in features]
    own = [feature.get("by_selector") or {"consensus": feature["score"]} for feature in features]
    opacity = [1 if selected is None or name in selected else 0.35 for name in names]
    traces = [
        {
            "type": "bar",
            "orientation": "h",
            "name": style.text(selector),
            "y": list(range(len(names))),
            "x": [
                feature["score"] * scores[selector] / (sum(scores.values()) or 1)
                for feature, scores in zip(features, own, strict=True)
            ],
            "hovertext": [
                f"{style.text(name)}<br>{style.text(selector)}: {scores[selector]:.3f}"
                for name, scores in zip(names, own, strict=True)
            ],
            "hoverinfo": "text",
            "marker": {"color": style.colour(at), "opacity": opacity},
        }
        for at, selector in enumerate(own[0])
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
    return _profiles(result, "score", search_score(result["spec"]["metric"]))


def baseline(result: Record) -> Figure:
    """The score of all features against the number of trees."""
    rows = result["baseline"]
    spread = {"array": style.values([row["sd"] for row in rows]), "thickness": 1}
    trees, scores = [row["trees"] or 0 for row in rows], [row["score"] for row in rows]
    trace = style.line(trees, scores, "All features", style.colour(0), error_y=spread)
    return style.figure([trace], "Trees", search_score(result["spec"]["metric"]))


def front(result: Record) -> Figure | None:
    """The best score found for each number of features, with a ring around the knee."""
    if not (points := result.document.get("front")):
        return None
    sizes, scores = [len(own["features"]) for own in points], [own["score"] for own in points]
    knee = [own["knee"] for own in points].index(True)
    best = style.line(sizes, scores, "Best subset", style.colour(0))
    best["hovertemplate"] = "%{y:.4g} with %{x}<extra></extra>"
    ring = {"symbol": "circle-open", "size": 18, "color": style.colour(1), "line": {"width": 2.5}}
    ringed = style.line([sizes[knee]], [scores[knee]], "Knee", style.colour(1), marker=ring)
    is_wide = sizes[-1] > _WIDEST_LINEAR_FRONT
    ticks = {"type": "log", "dtick": "D2"} if is_wide else {"dtick": math.ceil(sizes[-1] / 10)}
    x_axis = style.axis("Features", minorloglabels="complete", **ticks)
    y_title = search_score(result["spec"]["metric"])
    return style.figure([best, ringed], x_axis, y_title, showlegend=False)


def search_score(metric: str) -> str:
    return f"Search score ({metric_name(metric)})"


def _profiles(result: Record, key: str, y: Any) -> Figure:
    overall, *selectors = result["profiles"]
    traces = [_steps(own, key, style.colour(at), 1.5) for at, own in enumerate(selectors)]
    traces.append(_steps(overall, key, style.INK, 2.5) | {"legendrank": 1})
    marker = {
        "name": "threshold",
        "type": "line",
        "visible": result["threshold"] is not None,
        "x0": result["threshold"] or 0,
        "x1": result["threshold"] or 0,
        "yref": "paper",
        "y0": 0,
        "y1": 1,
        "line": {"color": style.MUTED, "width": 1.5, "dash": "dot"},
    }
    threshold = style.axis("Threshold", range=[-0.02, 1.02])
    return style.figure(traces, threshold, y, height=320 + 14 * len(traces), shapes=[marker])


def _steps(profile: Mapping[str, Any], key: str, colour: str, width: float) -> Trace:
    name = profile["selector"]
    return style.line(
        profile["threshold"],
        profile[key],
        name,
        colour,
        mode="lines",
        line={"width": width, "shape": "hv"},
        customdata=profile["n_features"],
        hovertemplate=style.hover(name, "%{y:.4g} with %{customdata} features, at %{x}"),
    )
