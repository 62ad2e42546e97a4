"""Predict the folds of a split, and pool their held-out rows for scoring."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from consift.arrays import Floats, Ints
from consift.data.dataset import Dataset
from consift.data.splits import Fold, folds
from consift.data.subsets import subset_of
from consift.metrics import METRICS
from consift.metrics.base import Scored, mean_of_known
from consift.models.base import NOT_FINITE, Candidate, Failure, Problem
from consift.models.block_effects import block_means
from consift.models.lookup import model_for
from consift.seeds import derive_seed
from consift.study.tasks import Details, Setup, Task


def problem_for(dataset: Dataset, setup: Setup, fold: Fold) -> Problem:
    seed = derive_seed(setup.seed, "model", setup.split.seed)
    base = None if setup.base is None else subset_of(setup.base)
    standardise = METRICS[setup.metric].scale_free
    return Problem(dataset, *fold, setup.model, seed, standardise, base, setup.seed)


def training_mean(dataset: Dataset, fold: Fold) -> Floats:
    """Return the prediction without features, by block, with shape (outputs, held-out rows)."""
    y = dataset.y[fold.train].T
    mean = np.repeat(mean_of_known(y)[:, None], len(fold.held_out), axis=1)
    return mean + block_means(dataset, fold.train, y)[:, fold.held_out] if dataset.blocks else mean


def scored_rows(
    dataset: Dataset, rows: Ints, predicted: Floats, naive: Floats, f2_cutoff: float | None
) -> Scored:
    """A target that a fold's training rows never measured cannot be scored there."""
    actual = np.ascontiguousarray(np.where(np.isnan(naive), np.nan, dataset.y[rows].T))
    return Scored(
        actual, predicted, naive, tuple(dataset.class_blocks), f2_cutoff, dataset.positive
    )


def predict_fold(
    problem: Problem, candidates: Sequence[Candidate]
) -> tuple[Floats, dict[int, str]]:
    """Return what `Model.predict` does, and the training mean for a candidate without features."""
    fitted = [at for at, candidate in enumerate(candidates) if candidate.subset]
    if len(fitted) == len(candidates):
        return model_for(problem.model).predict(problem, candidates)
    naive = training_mean(problem.dataset, Fold(problem.train, problem.held_out))
    values = np.repeat(naive[None], len(candidates), axis=0)
    if not fitted:
        return values, {}
    values[fitted], failures = predict_fold(problem, [candidates[at] for at in fitted])
    return values, {fitted[at]: cause for at, cause in failures.items()}


class Pooled(NamedTuple):
    scored: Scored
    failures: dict[int, str]

    def or_failure(self, outcomes: Sequence[Details | Failure]) -> list[Details | Failure]:
        checked = list(outcomes)
        for at, cause in self.failures.items():
            checked[at] = Failure(cause)
        return checked


def pool(dataset: Dataset, task: Task) -> Pooled:
    """Predict every fold. A candidate that fails on one fold fails, rather than skipping it."""
    rows, predicted, naive = [], [], []
    failures: dict[int, str] = {}
    for fold in folds(dataset, task.setup.split):
        values, failed = predict_fold(problem_for(dataset, task.setup, fold), task.candidates)
        rows.append(fold.held_out)
        predicted.append(values)
        naive.append(training_mean(dataset, fold))
        failures = failed | failures
    all_rows, all_naive = np.concatenate(rows), np.concatenate(naive, axis=-1)
    all_predicted = np.concatenate(predicted, axis=-1)
    # A target that the training rows never measured cannot be predicted.
    unlearned = np.isnan(all_naive)
    all_predicted[:, unlearned] = 0.0
    for at in np.flatnonzero(~np.isfinite(all_predicted).all(axis=(1, 2))).tolist():
        failures.setdefault(at, NOT_FINITE.cause)
        all_predicted[at] = 0.0
    scored = scored_rows(dataset, all_rows, all_predicted, all_naive, task.setup.f2_cutoff)
    return Pooled(scored, failures)
