"""A job's settings, and two jobs side by side."""

import json
import math
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from consift.metrics import METRICS
from consift.report.formatting import metric_name
from consift.report.spec_text import settings_of
from consift.report.summary import headline
from consift.result import Result
from consift.service.store.jobs import Job, Specs
from consift.wording import number
from consift_api.dashboard.rendering import render

_LETTERS = "AB"


class Side(NamedTuple):
    job: Job
    specs: Specs
    result: Result | None


def settings_html(specs: Specs) -> str:
    given, resolved = (text and json.loads(text) for text in specs)
    return render("settings.html", given=given, resolved=resolved)


def side_by_side_html(sides: Sequence[Side]) -> str:
    results = [side.result for side in sides]
    specs = [json.loads(side.specs.resolved or "{}") | {"label": None} for side in sides]
    return render(
        "side_by_side.html",
        sides=dict(zip(_LETTERS, sides, strict=True)),
        headlines=[result and headline(result) for result in results],
        answers=[result and result.document for result in results],
        settings=settings_of(*specs) if all(side.specs.resolved for side in sides) else None,
        verdict=_verdict(*(result for result in results if result)),
        features=list(_features(results)),
    )


def _verdict(first: Result | None = None, second: Result | None = None) -> str | None:
    """Say which scored better, unless the scores answer different questions."""
    if not (first and second):
        return None
    if first.data["targets"] != second.data["targets"]:
        return "The scores are not comparable: the jobs have different targets."
    metric = first.spec["metric"]
    if metric != second.spec["metric"]:
        return "The scores are not comparable: the jobs have different metrics."
    if not _tested_alike(first, second):
        return "The scores are not comparable: the rows, or the way they were held out, differ."
    scores = [score for result in (first, second) if (score := _mean_and_error(result))]
    if len(scores) < len(_LETTERS):
        return None
    means = [mean for mean, _ in scores]
    error = math.hypot(*(own for _, own in scores))
    gap, name = abs(means[0] - means[1]), metric_name(metric)
    if not gap:
        return f"Both have the same {name}."
    better = _LETTERS[means.index(min(means, key=METRICS[metric].loss))]
    size = "more" if gap > 2 * error else "less"
    return (
        f"{better} has the better {name}, by {number(gap)}. That is {size} than twice the "
        f"standard error of {number(error)}{'' if gap > 2 * error else ', so it may be chance'}."
    )


def _mean_and_error(result: Result) -> tuple[float, float] | None:
    if not (estimate := result.estimate):
        return None
    mean, sd = estimate["selected"]["mean"], estimate["selected"]["sd"]
    return None if mean is None or sd is None else (mean, sd / math.sqrt(estimate["folds"]))


def _tested_alike(first: Result, second: Result) -> bool:
    one, other = first.dataset, second.dataset
    return (
        first.spec.get("order") == second.spec.get("order")
        and one.y.tobytes() == other.y.tobytes()
        and one.groups.tobytes() == other.groups.tobytes()
    )


def _features(
    results: Sequence[Result | None],
) -> Iterator[tuple[str, list[dict[str, Any] | None]]]:
    """Yield each feature that either job selected, with its entry in each job that had it."""
    answers = [result.document if result else {} for result in results]
    selections = [dict.fromkeys(answer.get("selected", ())) for answer in answers]
    entries = [
        {
            own["name"]: own | {"selected": own["name"] in chosen}
            for own in answer.get("features", ())
        }
        for answer, chosen in zip(answers, selections, strict=True)
    ]
    first, second = selections
    for name in sorted(first | second, key=lambda name: name in first and name in second):
        yield name, [own.get(name) for own in entries]
