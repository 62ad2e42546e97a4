"""Which features a page predicts from: the job's selection, a point of the front, or any list."""

from itertools import dropwhile
from typing import Any

from consift.errors import InputError
from consift.jobs.result import Result
from consift.jobs.with_features import with_features
from consift.report.effect_text import front_sentence
from consift.report.pages import positions_of
from consift.report.score_text import estimate_sentences, harder_sentence
from consift.report.summary import further_warnings, sentences
from consift.results.record import Selection


def chosen_from(job: Result, positions: str) -> Result:
    """`positions` are as `positions_of` writes them. With none, it is the job's own result."""
    if not positions:
        return job
    names = {str(at): own["name"] for at, own in enumerate(job.document.get("features", ()))}
    if not set(wanted := positions.split(",")) <= names.keys():
        raise InputError("This address names features that the job does not have.", "features")
    return with_features(job, [names[at] for at in wanted])


def about_model(result: Result, job: Result | None = None) -> dict[str, Any]:
    """Return what templates/model.html shows. With `job`, it offers that job's other features."""
    choices = None
    if isinstance(job, Selection):
        choices = {
            "names": [own["name"] for own in job.features],
            "selected": job.selected,
            "current": result["selected"],
            "front": [own | {"key": positions_of(job, own["features"])} for own in job.front or ()],
            "key": "" if result is job else positions_of(job, result["selected"]),
        }
    return {
        "answer": result.document,
        "about": " ".join(_how_well(result)),
        "warnings": further_warnings(result),
        "choices": choices,
    }


def _how_well(result: Result) -> list[str]:
    """Return the headline without what it says of single features, which Result shows."""
    said, estimate = sentences(result), result.estimate
    if not (isinstance(result, Selection) and estimate) or result.predicts_nothing:
        return said
    subject = "this list" if estimate.get("optimistic") else "the selection"
    first = next(estimate_sentences(estimate, subject))
    rest = dropwhile(lambda sentence: sentence != first, said)
    smaller = front_sentence(result)
    return [*harder_sentence(estimate, worse=True), *(own for own in rest if own != smaller)]
