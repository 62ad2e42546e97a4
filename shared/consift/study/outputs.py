"""What a task can ask about its candidates."""

import math

import numpy as np

from consift.data.dataset import Dataset
from consift.data.splits import Fold, folds, looks_ahead, visible_rows
from consift.data.subsets import members
from consift.metrics import METRICS
from consift.metrics.base import mean_of_known
from consift.metrics.dissolution import err_f2
from consift.models.base import Candidate, Failure
from consift.models.lookup import model_for
from consift.study.pooling import pool, problem_for
from consift.study.tasks import UNSCORABLE, Outcome, Task


def scores(dataset: Dataset, task: Task) -> list[Outcome]:
    pooled = pool(dataset, task)
    values = METRICS[task.setup.metric].score(pooled.scored).tolist()
    return pooled.or_failure([v if math.isfinite(v) else _no_score(v) for v in values])


def summaries(dataset: Dataset, task: Task) -> list[Outcome]:
    """The score, with its spread over rows and `err_f2` where the metric scores each row."""
    pooled = pool(dataset, task)
    metric = METRICS[task.setup.metric]
    parts = metric.parts(pooled.scored)
    means = mean_of_known(parts)
    found = [{"score": mean} for mean in means.tolist()]
    if metric.per_row:
        spreads = np.sqrt(mean_of_known(np.square(parts - means[:, None])))
        for summary, sd, share in zip(found, spreads.tolist(), err_f2(parts).tolist(), strict=True):
            summary |= {"sd": sd, "err_f2": share}
    return pooled.or_failure(
        [s if math.isfinite(s["score"]) else _no_score(s["score"]) for s in found]
    )


def predictions(dataset: Dataset, task: Task) -> list[Outcome]:
    """`predicted` has shape (outputs, the held-out rows of one fold after another)."""
    pooled = pool(dataset, task)
    return pooled.or_failure([{"predicted": values.tolist()} for values in pooled.scored.predicted])


def importances(dataset: Dataset, task: Task) -> list[Outcome]:
    """The uses and gains of a candidate's features, from the training rows of a split.

    A split of several folds trains on all its rows in turn, so it is fitted on all of them. In
    time that would be to learn from the future, so there it is fitted on the first fold's.
    """
    split = task.setup.split
    if split.kind in ("holdout", "listed") or looks_ahead(dataset, split):
        fold = next(folds(dataset, split))
    else:
        fold = Fold(visible_rows(dataset, split.within), np.empty(0, np.int64))
    problem = problem_for(dataset, task.setup, fold)

    def per_feature(candidate: Candidate) -> Outcome:
        found = model_for(task.setup.model).importances(problem, candidate)
        own = members(candidate.subset)
        return {
            name: np.bincount(dataset.feature_of_column, per_column)[own].tolist()
            for name, per_column in found._asdict().items()
        }

    return task.each(per_feature)


def _no_score(score: float) -> Failure:
    return UNSCORABLE if math.isnan(score) else Failure("its errors are too large to add up")
