"""How the runs went, for a finished job and for one that is still running."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import Any

from consift.report.figures import style
from consift.report.figures.selection_figures import Findings, search_score, size_axis
from consift.report.figures.style import Figure, Trace

Runs = Sequence[Mapping[str, Any]]

_RUNS_PER_SELECTOR = 10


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
    return _figure(traces, size_axis([size for trace in traces for size in trace["x"]]), result)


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
    return _figure(traces, style.axis("Generation", dtick=1 if last <= 10 else None), result)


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


def _figure(traces: list[Trace], x: dict[str, Any], result: Findings) -> Figure:
    listed = set()
    for trace in traces:
        trace["showlegend"] = trace["name"] not in listed
        listed.add(trace["name"])
    height = 320 + 14 * len(listed)
    return style.figure(traces, x, search_score(result), height=height, showlegend=True)
