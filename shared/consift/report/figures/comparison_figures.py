"""The models and links of a comparison."""

from collections import defaultdict
from statistics import median_low
from typing import Any

from consift.data.curves.panels import Panel, panel_for
from consift.metrics import METRICS
from consift.report.figures import style
from consift.report.figures.style import Figure
from consift.report.formatting import direction, link_name, metric_name
from consift.results.record import Record

_LONGEST_AXIS, _HEADROOM = 4, 1.25
"""Errors over so many times the median run off the axis, so that they do not flatten the rest."""
_LINK_COLOURS = {"none": "#8b98a5", "previous": style.colour(0), "random": style.colour(1)}


def models(result: Record, metric: str | None = None) -> Figure | None:
    """The mean error of each model with each link. Pale bars need earlier measurements."""
    metric, rows = _scored_rows(result, metric)
    names = list(dict.fromkeys(row["model"] for row in rows))
    by_link = defaultdict(list)
    for row in sorted(rows, key=lambda row: row["previous"] == "measured"):
        by_link[link_name(row)].append(row)
    traces = [
        style.bars([row[metric]["mean"] for row in linked], link, _bar_colour(linked[0]))
        | {"y": [names.index(row["model"]) for row in linked]}
        for link, linked in by_link.items()
    ]
    if not traces:
        return None
    x_axis = _error_axis(metric, [row[metric]["mean"] for row in rows])
    y_axis = style.named_axis(names, autorange="reversed")
    return style.figure(traces, x_axis, y_axis, 150 + len(names) * (14 + 7 * len(traces)))


def error_per_time(
    result: Record, metric: str | None = None, target: str | None = None
) -> Figure | None:
    """Each model's error at each target: with its best link, and one step ahead (dotted)."""
    metric, rows = _scored_rows(result, metric)
    targets, panel = result.dataset.targets, panel_for(result.dataset, result.resolved, target)
    if not panel.is_curve:
        panel = Panel("", range(len(targets)))
    x, x_axis = style.time_axis(result, panel)
    loss = METRICS[result["spec"]["metric"]].loss
    traces = []
    for at, model in enumerate(dict.fromkeys(row["model"] for row in rows)):
        links = sorted((r for r in rows if r["model"] == model), key=lambda r: loss(r["score"]))
        unaided = [row for row in links if row["previous"] != "measured"][:1]
        aided = [r for r in links if (r["link"], r["previous"]) == ("previous", "measured")]
        for row in unaided + aided:
            errors = [row[metric]["per_target"][targets[position]] for position in panel.targets]
            template = style.hover(f"{model}, {link_name(row)}", "%{y:.4g}")
            dotted = {"line": {"dash": "dot"}, "mode": "lines", "showlegend": not unaided}
            look = dotted if row["previous"] == "measured" else {}
            trace = style.line(x, errors, model, style.colour(at), hovertemplate=template, **look)
            traces.append(trace)
    if not traces or not panel.is_curve:
        return None
    y_axis = _error_axis(metric, [max(filter(None, t["y"]), default=0) for t in traces])
    return style.figure(traces, x_axis, y_axis, height=400, showlegend=True)


def _scored_rows(result: Record, metric: str | None) -> tuple[str, list[dict[str, Any]]]:
    known, default = result["metrics"], result["spec"]["metric"]
    metric = style.one_of(known, metric or (default if default in known else None), "metric")
    return metric, [row for row in result["rows"] if row[metric]]


def _bar_colour(row: dict[str, Any]) -> str:
    return style.faded(_LINK_COLOURS[row["link"]], 0.4 if row["previous"] == "measured" else 1)


def _error_axis(metric: str, peaks: list[float]) -> dict[str, Any]:
    """`peaks` has the height of each bar or line."""
    title = f"Held-out {metric_name(metric)} ({direction(metric)})"
    highest_usual = max(peak for peak in peaks if peak <= _LONGEST_AXIS * median_low(peaks))
    if 0 < _HEADROOM * highest_usual < max(peaks):
        return style.axis(f"{title}, cut off", range=[0, _HEADROOM * highest_usual])
    return style.axis(title, rangemode="tozero")
