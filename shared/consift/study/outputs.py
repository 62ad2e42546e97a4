"""What a task can ask about its candidates."""

import math
from dataclasses import dataclass
from typing import NotRequired, TypedDict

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
from consift.study.tasks import UNSCORABLE, Output, Task


class Summary(TypedDict):
    score: float
    sd: NotRequired[float]
    """Over rows. It comes with `err_f2`, where the metric scores each row."""
    err_f2: NotRequired[float]


class Predicted(TypedDict):
    predicted: list[list[float]]
    """Shape (outputs, the held-out rows of one fold after another)."""


class ByFeature(TypedDict):
    """The fields of `Importances`, for each feature of the candidate."""

    uses: list[float]
    gains: list[float]


def scores(dataset: Dataset, task: Task) -> list[float | Failure]:
    pooled = pool(dataset, task)
    values = METRICS[task.setup.metric].score(pooled.scored).tolist()
    return pooled.or_failure([v if math.isfinite(v) else _no_score(v) for v in values])


@dataclass
class Summaries(Output[Summary]):
    def compute(self, dataset: Dataset, task: Task) -> list[Summary | Failure]:
        pooled = pool(dataset, task)
        metric = METRICS[task.setup.metric]
        parts = metric.parts(pooled.scored)
        means = mean_of_known(parts)
        summaries = [Summary(score=mean) for mean in means.tolist()]
        if metric.per_row:
            spreads = np.sqrt(mean_of_known(np.square(parts - means[:, None]))).tolist()
            for summary, sd, share in zip(summaries, spreads, err_f2(parts).tolist(), strict=True):
                summary["sd"], summary["err_f2"] = sd, share
        return pooled.or_failure(
            [s if math.isfinite(s["score"]) else _no_score(s["score"]) for s in summaries]
        )


@dataclass
class HeldOutPredictions(Output[Predicted]):
    def compute(self, dataset: Dataset, task: Task) -> list[Predicted | Failure]:
        pooled = pool(dataset, task)
        return pooled.or_failure([Predicted(predicted=p.tolist()) for p in pooled.scored.predicted])


@dataclass
class FeatureImportances(Output[ByFeature]):
    """They come from the training rows of a split.

    A split of several folds trains on all its rows in turn, so it is fitted on all of them. In
    time that would be to learn from the future, so there it is fitted on the first fold's.
    """

    def compute(self, dataset: Dataset, task: Task) -> list[ByFeature | Failure]:
        split = task.setup.split
        if split.kind in ("holdout", "listed") or looks_ahead(dataset, split):
            fold = next(folds(dataset, split))
        else:
            fold = Fold(visible_rows(dataset, split.within), np.empty(0, np.int64))
        problem = problem_for(dataset, task.setup, fold)

        def by_feature(candidate: Candidate) -> ByFeature:
            uses, gains = (
                np.bincount(dataset.feature_of_column, values)[members(candidate.subset)].tolist()
                for values in model_for(task.setup.model).importances(problem, candidate)
            )
            return ByFeature(uses=uses, gains=gains)

        return task.each(by_feature)


def _no_score(score: float) -> Failure:
    return UNSCORABLE if math.isnan(score) else Failure("its errors are too large to add up")
