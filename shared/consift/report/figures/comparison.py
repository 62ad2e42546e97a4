"""The models and links of a comparison."""

from collections import defaultdict
from typing import Any

from consift.errors import InputError, suggestion
from consift.metrics import METRICS
from consift.report.figures import style
from consift.report.figures.style import Figure
from consift.report.panels import Panel, panel_for
from consift.report.wording import direction, link_name, metric_name
from consift.result import Result

# One model that went wild should not flatten the others.
_LOG_AXIS_FROM = 30
_LINK_COLOURS = {"none": "#8b98a5", "previous": style.colour(0), "random": style.colour(1)}


def models(result: Result, metric: str | None = None) -> Figure | None:
    """The mean error of each model with each link. Pale bars need earlier measurements."""
    metric, rows = _scored_rows(result, metric)
    names = list(dict.fromkeys(row["model"] for row in rows))
    by_link = defaultdict(list)
    for row in sorted(rows, key=lambda row: row["previous"] == "measured"):
        by_link[link_name(row)].append(row)
    traces = [
        {
            "type": "bar",
            "name": link,
            "x": [names.index(row["model"]) for row in own],
            "y": [row[metric]["mean"] for row in own],
            "hovertemplate": style.hover(link, "%{y:.4g}"),
            "marker": {
                "color": _LINK_COLOURS[own[0]["link"]],
                "opacity": 0.4 if own[0]["previous"] == "measured" else 1,
            },
        }
        for link, own in by_link.items()
    ]
    if not traces:
        return None
    return style.figure(traces, style.named_axis(names), _error_axis(metric, traces), height=400)


def error_per_time(
    result: Result, metric: str | None = None, target: str | None = None
) -> Figure | None:
    """Each model's error at each target: with its best link, and one step ahead (dotted)."""
    metric, rows = _scored_rows(result, metric)
    targets, panel = result.dataset.targets, panel_for(result, target)
    if not panel.is_curve:
        panel = Panel("", range(len(targets)))
    x, x_axis = style.time_axis(panel, targets)
    loss = METRICS[result["spec"]["metric"]].loss
    traces = []
    for at, model in enumerate(dict.fromkeys(row["model"] for row in rows)):
        own = sorted((r for r in rows if r["model"] == model), key=lambda r: loss(r["score"]))
        unaided = [row for row in own if row["previous"] != "measured"][:1]
        aided = [r for r in own if (r["link"], r["previous"]) == ("previous", "measured")]
        for row in unaided + aided:
            errors = [row[metric]["per_target"][targets[position]] for position in panel.targets]
            template = style.hover(f"{model}, {link_name(row)}", "%{y:.4g}")
            dotted = {"line": {"dash": "dot"}, "mode": "lines", "showlegend": not unaided}
            look = dotted if row["previous"] == "measured" else {}
            trace = style.line(x, errors, model, style.colour(at), hovertemplate=template, **look)
            traces.append(trace)
    if not traces or not panel.is_curve:
        return None
    return style.figure(traces, x_axis, _error_axis(metric, traces), height=400, showlegend=True)


def _scored_rows(result: Result, metric: str | None) -> tuple[str, list[dict[str, Any]]]:
    known, own = result["metrics"], result["spec"]["metric"]
    metric = metric or (own if own in known else known[0])
    if metric not in known:
        raise InputError(f"This comparison has no metric {metric!r}. {suggestion(metric, known)}")
    return metric, [row for row in result["rows"] if row[metric]]


def _error_axis(metric: str, traces: list[style.Trace]) -> dict[str, Any]:
    title = f"Held-out {metric_name(metric)} ({direction(metric)})"
    peaks = [max(filter(None, trace["y"]), default=0) for trace in traces]
    errors = [error for trace in traces for error in trace["y"] if error is not None]
    if min(peaks) > 0 and min(errors) > 0 and max(errors) > _LOG_AXIS_FROM * min(errors):
        return style.axis(f"{title}, log scale", type="log", dtick=1)
    return style.axis(title, rangemode="tozero")
