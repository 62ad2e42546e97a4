"""Evaluation: a pure function from a dataset and a task to outcomes."""

import math
import time
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from consift.arrays import Floats, Ints
from consift.dataset import Dataset
from consift.errors import JobError
from consift.metrics import METRICS
from consift.metrics.base import Scored, mean_of_known
from consift.metrics.dissolution import err_f2
from consift.models.base import Problem
from consift.models.lookup import model_for
from consift.registry import Registry
from consift.seeds import derive_seed
from consift.splits import Fold, folds, visible_rows
from consift.subsets import subset_of
from consift.tasks import UNSCORABLE, Answer, Candidate, Failure, Outcome, Setup, Task

OUTPUTS: Registry[Callable[[Dataset, Task], list[Outcome]]] = Registry(
    "output",
    {
        "score": "consift.evaluation:scores",
        "summary": "consift.evaluation:summaries",
        "predictions": "consift.evaluation:predictions",
        "importances": "consift.evaluation:importances",
        "links": "consift.models.links:predictions_by_link",
    },
)

# Bounds the predictions held at once, so that a large batch takes no more memory than a small one.
_CELLS_AT_ONCE = 2_000_000


def evaluate(dataset: Dataset, task: Task) -> Answer:
    cpu_started, started = time.thread_time(), time.perf_counter()
    output = OUTPUTS[task.setup.output]
    step = max(1, _CELLS_AT_ONCE // dataset.y.size)
    outcomes: list[Outcome] = []
    for start in range(0, len(task.candidates), step):
        outcomes += output(dataset, Task(task.setup, task.candidates[start : start + step]))
    return Answer(outcomes, time.thread_time() - cpu_started, time.perf_counter() - started)


def scores(dataset: Dataset, task: Task) -> list[Outcome]:
    pooled = _pool(dataset, task)
    values = METRICS[task.setup.metric].score(pooled.scored).tolist()
    return pooled.or_failure([v if math.isfinite(v) else _no_score(v) for v in values])


def summaries(dataset: Dataset, task: Task) -> list[Outcome]:
    """The score, with its spread over rows and `err_f2` where the metric scores each row."""
    pooled = _pool(dataset, task)
    metric = METRICS[task.setup.metric]

    def summary(parts: Floats) -> Outcome:
        score = float(mean_of_known(parts))
        if not math.isfinite(score):
            return _no_score(score)
        if not metric.per_row:
            return {"score": score}
        return {"score": score, "sd": float(np.nanstd(parts)), "err_f2": err_f2(parts)}

    return pooled.or_failure([summary(parts) for parts in metric.parts(pooled.scored)])


def predictions(dataset: Dataset, task: Task) -> list[Outcome]:
    """The held-out rows, and their predictions with shape (outputs, rows)."""
    pooled = _pool(dataset, task)
    rows = pooled.rows.tolist()
    return pooled.or_failure(
        [{"rows": rows, "predicted": values.tolist()} for values in pooled.scored.predicted]
    )


def importances(dataset: Dataset, task: Task) -> list[Outcome]:
    """The uses and gains of each feature, from the training rows of a split.

    A split of several folds trains on all its rows in turn, so it is fitted on all of them.
    """
    split = task.setup.split
    if split.kind == "holdout":
        fold = next(folds(dataset, split))
    else:
        fold = Fold(visible_rows(dataset, split.within), np.empty(0, np.int64))
    problem = problem_for(dataset, task.setup, fold)

    def per_feature(candidate: Candidate) -> Outcome:
        try:
            found = model_for(task.setup.model).importances(problem, candidate)
        except JobError as error:
            return Failure(str(error))
        return {
            name: np.bincount(dataset.feature_of_column, per_column).tolist()
            for name, per_column in found._asdict().items()
        }

    return [per_feature(candidate) for candidate in task.candidates]


def _no_score(score: float) -> Failure:
    return UNSCORABLE if math.isnan(score) else Failure("its errors are too large to add up")


def problem_for(dataset: Dataset, setup: Setup, fold: Fold) -> Problem:
    seed = derive_seed(setup.seed, "model", setup.split.seed)
    base = subset_of(setup.options["base"]) if "base" in setup.options else None
    standardise = METRICS[setup.metric].scale_free
    return Problem(dataset, *fold, setup.model, seed, standardise, base, setup.seed)


def training_mean(dataset: Dataset, fold: Fold) -> Floats:
    """Return the prediction without features, with shape (outputs, held-out rows)."""
    return np.repeat(mean_of_known(dataset.y[fold.train].T)[:, None], len(fold.held_out), axis=1)


def scored_rows(
    dataset: Dataset, rows: Ints, predicted: Floats, naive: Floats, f2_cutoff: float | None
) -> Scored:
    actual = np.ascontiguousarray(dataset.y[rows].T)
    return Scored(actual, predicted, naive, tuple(dataset.class_blocks), f2_cutoff)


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


class _Pooled(NamedTuple):
    rows: Ints
    scored: Scored
    failures: dict[int, str]

    def or_failure(self, outcomes: Sequence[Outcome]) -> list[Outcome]:
        checked = list(outcomes)
        for at, cause in self.failures.items():
            checked[at] = Failure(cause)
        return checked


def _pool(dataset: Dataset, task: Task) -> _Pooled:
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
    # A target that the training rows never measured can be neither predicted nor scored.
    unlearned = np.isnan(all_naive)
    all_predicted[:, unlearned] = 0.0
    for at in np.flatnonzero(~np.isfinite(all_predicted).all(axis=(1, 2))).tolist():
        failures.setdefault(at, "the model predicted a value that is not a finite number")
        all_predicted[at] = 0.0
    scored = scored_rows(dataset, all_rows, all_predicted, all_naive, task.setup.f2_cutoff)
    scored.actual[unlearned] = np.nan
    return _Pooled(all_rows, scored, failures)
