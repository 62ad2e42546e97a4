"""Score subsets with the final model on every split: the threshold sweep and the baseline."""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from consift.arrays import Floats, sample_sd
from consift.data.subsets import Subset, from_mask
from consift.errors import JobError
from consift.metrics.base import Metric
from consift.models.base import Candidate
from consift.study.outputs import Summaries, Summary
from consift.study.steps import Steps, ask, together
from consift.study.tasks import UNSCORABLE, Setup

THRESHOLDS = tuple(step / 100 for step in range(101))
_ROUNDING = 1e-9


class Validation(NamedTuple):
    """One candidate's summaries on all splits. These rows also cast the votes."""

    candidate: Candidate
    summaries: list[Summary]
    """Empty if the model could not be fitted on every split."""

    def error(self, metric: Metric) -> float:
        scores = [summary["score"] for summary in self.summaries]
        return metric.error(math.fsum(scores) / len(scores)) if scores else math.inf

    def to_json(self) -> dict[str, Any]:
        """`sd` is over rows for f2, as in the paper, and otherwise over splits."""
        if not self.summaries:
            return {"score": None, "sd": None}
        scores = [summary["score"] for summary in self.summaries]
        described = {"score": float(np.mean(scores)), "sd": sample_sd(scores)}
        if "err_f2" in self.summaries[0]:
            errors = [summary["err_f2"] for summary in self.summaries]
            described["sd"] = float(np.mean([summary["sd"] for summary in self.summaries]))
            described |= {"err_f2": float(np.mean(errors)), "err_f2_sd": sample_sd(errors)}
        return described


def validate(setups: Sequence[Setup], candidates: Sequence[Candidate]) -> Steps[list[Validation]]:
    """Score each candidate on every split."""
    distinct = list(dict.fromkeys(candidates))
    by_split = yield from together(ask(setup, Summaries(), distinct) for setup in setups)
    by_split = [outcomes for outcomes in by_split if UNSCORABLE not in outcomes]
    if not by_split:
        raise JobError(
            f"No split can be scored: {UNSCORABLE.cause}. Try the metric `rmse`, or "
            "`leave_one_out` resampling."
        )
    summaries = {
        candidate: list(outcomes) if all(isinstance(s, dict) for s in outcomes) else []
        for candidate, outcomes in zip(distinct, zip(*by_split, strict=True), strict=True)
    }
    return [Validation(candidate, summaries[candidate]) for candidate in candidates]


def subsets_by_threshold(scores: Floats, keep: Subset) -> list[Subset]:
    """For each of THRESHOLDS, the features whose score is at least that share of the best."""
    top = scores.max()
    relative = scores / top if top else scores
    return [from_mask(relative >= threshold - _ROUNDING) | keep for threshold in THRESHOLDS]


def smallest_within(validations: Sequence[Validation], metric: Metric, tolerance: float = 0) -> int:
    """Return where the smallest subset is whose error exceeds the least by at most that share.

    Among equal subsets the last wins, which in a sweep is the highest threshold.
    """
    errors = np.array([validation.error(metric) for validation in validations])
    # Not a share of the largest error, which one outlier can make as large as it likes.
    sizes = [validation.candidate.subset.bit_count() for validation in validations]
    rounding = _ROUNDING * np.nan_to_num(errors[np.argmin(sizes)], posinf=0)
    close = np.flatnonzero(errors <= errors.min() * (1 + tolerance) + rounding).tolist()
    return int(min(reversed(close), key=sizes.__getitem__))
