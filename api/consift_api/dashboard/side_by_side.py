"""Two jobs side by side."""

import json
import math

from consift.metrics import METRICS
from consift.report.formatting import metric_name
from consift.report.spec_text import settings_of
from consift.result import Result
from consift.wording import number
from consift_api.context import service
from consift_api.dashboard.rendering import render
from consift_api.routes.result_routes import load_result


def side_by_side_html(*job_ids: str) -> str:
    stored = service().store.jobs
    jobs = list(map(stored.get, job_ids))
    results = [load_result(job.id) if job.status == "succeeded" else None for job in jobs]
    texts = [stored.specs(job.id).resolved for job in jobs]
    specs = [json.loads(text) | {"label": None} for text in texts if text]
    return render(
        "side_by_side.html",
        sides={letter: {"job": jobs[at], "result": results[at]} for at, letter in enumerate("AB")},
        settings=settings_of(*specs) if all(texts) else None,
        verdict=_verdict(*results),
    )


def _verdict(first: Result | None, second: Result | None) -> str | None:
    """Say which scored better, unless the scores answer different questions."""
    if not (first and second):
        return None
    one, other = _meaning(first), _meaning(second)
    if differing := [what for what in one if one[what] != other[what]]:
        return f"The scores are not comparable: the jobs have different {differing[0]}."
    scores = [score for result in (first, second) if (score := _mean_and_error(result))]
    if len(scores) < 2:
        return None
    (means, errors), metric = zip(*scores, strict=True), first.spec["metric"]
    gap, error, name = abs(means[0] - means[1]), math.hypot(*errors), metric_name(metric)
    if not gap:
        return f"Both have the same {name}."
    better = "AB"[means.index(min(means, key=METRICS[metric].loss))]
    size = "more" if gap > 2 * error else "less"
    return (
        f"{better} has the better {name}, by {number(gap)}. That is {size} than twice the "
        f"standard error of {number(error)}{'' if gap > 2 * error else ', so it may be chance'}."
    )


def _meaning(result: Result) -> dict[str, object]:
    """Return all that a score depends on, apart from the predictions."""
    dataset, spec = result.dataset, result.resolved
    return {
        "targets": dataset.targets,
        "metrics": spec.metric,
        "f2 cut-offs": spec.metric == "f2" and spec.f2_cutoff,
        "classes of interest": spec.metric == "average_precision" and spec.positive,
        "rows": dataset.y.tobytes(),
        "ways to hold rows out": (dataset.groups.tobytes(), spec.order or None),
    }


def _mean_and_error(result: Result) -> tuple[float, float] | None:
    if not (estimate := result.estimate):
        return None
    mean, sd = estimate["selected"]["mean"], estimate["selected"]["sd"]
    return None if mean is None or sd is None else (mean, sd / math.sqrt(estimate["folds"]))
