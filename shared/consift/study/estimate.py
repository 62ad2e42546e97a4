"""The honest estimate: predictions for rows that had no part in the choice."""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple, cast

import numpy as np

from consift.arrays import Floats, Ints, finite_or_none, sample_sd
from consift.data.curves.possible_values import as_delivered
from consift.data.dataset import Dataset
from consift.data.splits import Split, each_fold, folds, looks_ahead
from consift.errors import JobError
from consift.metrics import METRICS
from consift.metrics.base import Scored, mean_of_known
from consift.metrics.classes import accuracy, recall_by_class
from consift.metrics.dissolution import err_f2
from consift.models.base import Candidate, Failure
from consift.results.record import HeldOut
from consift.spec.resolved import Resolved
from consift.study.choice import Choice, Member
from consift.study.outputs import HeldOutPredictions
from consift.study.pooling import scored_rows, training_mean
from consift.study.splitting import setup_for
from consift.study.steps import Steps, ask, together


class FoldPredictions(NamedTuple):
    rows: Ints
    predicted: dict[str, Floats]
    """By their key in the estimate, with shape (outputs, rows). NaN where a fit failed."""
    folds: Ints | None = None
    """The fold that predicted each row, if there were several."""


def estimate_for(
    dataset: Dataset,
    spec: Resolved,
    outer: Split,
    choices: Sequence[Choice],
    n_refits: int = 0,
    with_all_features: bool = False,
) -> Steps["Estimate"]:
    """Predict the rows that `outer` holds out. Each of `choices` was made without one of its folds.

    A model that lacks a fifth of the rows is clearly worse than the one that the user gets. So
    the outer folds are subdivided, into about `n_refits` in all. Each subfold has its outer fold's
    choice, with models that are refitted without that subfold alone.
    """
    cuts = 1 if looks_ahead(dataset, outer) else max(1, math.ceil(n_refits / len(choices)))
    finer = outer._replace(size=len(choices) * cuts) if cuts > 1 else outer
    by_fold = yield from together(
        _predict_fold(dataset, spec, fold, choices[at % len(choices)], with_all_features)
        for at, fold in enumerate(each_fold(dataset, finer))
    )
    for fold in by_fold:
        if isinstance(fold, Failure):
            raise JobError(fold.cause)
    return Estimate(dataset, spec, cast(list[FoldPredictions], by_fold), len(choices))


def _predict_fold(
    dataset: Dataset, spec: Resolved, split: Split, choice: Choice, with_all_features: bool
) -> Steps[FoldPredictions | Failure]:
    fold = next(folds(dataset, split))
    naive = training_mean(dataset, fold)

    def predict(member: Member) -> Steps[Floats | Failure]:
        candidate = Candidate(member.subset, member.model.budget)
        (outcome,) = yield from ask(
            setup_for(spec, split, member.model), HeldOutPredictions(), [candidate]
        )
        if isinstance(outcome, Failure):
            return Failure(f"{member.model.label} could not fit the selection: {outcome.cause}")
        return np.asarray(member.weight * np.array(outcome["predicted"], float))

    choices = [choice, choice.on(dataset, dataset.everything)][: 1 + with_all_features]
    by_choice = yield from together(together(map(predict, each.members)) for each in choices)
    predicted = {}
    for key, parts in zip(("selected", "all_features"), by_choice, strict=False):
        failure = next((part for part in parts if isinstance(part, Failure)), None)
        if failure and key == "selected":
            return failure
        values = naive * np.nan if failure else np.array(parts).sum(axis=0)
        predicted[key] = as_delivered(dataset, spec, fold.train, values.T).T
    return FoldPredictions(fold.held_out, predicted | {"no_features": naive})


class Estimate:
    """The folds' predictions, pooled. A fold's place modulo `n_outer` is its outer fold."""

    def __init__(
        self, dataset: Dataset, spec: Resolved, by_fold: Sequence[FoldPredictions], n_outer: int
    ) -> None:
        self._dataset, self._spec, self._metric = dataset, spec, METRICS[spec.metric]
        self._keys = list(by_fold[0].predicted)
        self._n_outer = n_outer
        self._rows = np.concatenate([fold.rows for fold in by_fold])
        self._folds = np.repeat(np.arange(len(by_fold)), [len(fold.rows) for fold in by_fold])
        self._outer_folds = self._folds % n_outer
        if given := [fold.folds for fold in by_fold if fold.folds is not None]:
            self._folds = np.concatenate(given)
        self._predicted = np.concatenate([list(f.predicted.values()) for f in by_fold], axis=-1)
        self._predicted[:, np.isnan(self._predicted[-1])] = np.nan

    def held_out(self) -> HeldOut:
        order = np.argsort(self._rows, kind="stable")
        return HeldOut(self._rows[order], self._folds[order], self._predicted[0].T[order])

    def error(self, of_baseline: bool = False) -> float:
        return self._metric.error(self._metric.score(self._scored())[-1 if of_baseline else 0])

    def to_json(self) -> dict[str, Any]:
        metric, name, scored = self._metric, self._spec.metric, self._scored()
        if metric.for_classes and name != "log_loss":
            # Class frequencies in training run against the held-out fold's, so pool them.
            scored.predicted[-1] = mean_of_known(scored.naive)[:, None]
        means = metric.score(scored)
        outer_folds = (self._outer_folds == fold for fold in range(self._n_outer))
        by_fold = np.array([metric.score(self._scored(rows)) for rows in outer_folds if rows.any()])
        per_target_metric = "rmse" if metric.per_row else name
        by_target = {"per_target": METRICS[per_target_metric].parts(scored)}
        if self._dataset.classes:
            by_target["accuracy"] = accuracy(scored)
        else:
            by_target |= {plain: METRICS[plain].parts(scored) for plain in ("rmse", "r2")}
        described: dict[str, Any] = {
            "metric": name,
            "higher_is_better": metric.higher_is_better,
            "folds": self._n_outer,
            "per_target_metric": per_target_metric,
            "beats_mean": bool(metric.loss(means[0]) < metric.loss(means[-1])),
        }
        for at, key in enumerate(self._keys):
            described[key] = {
                "mean": finite_or_none(means[at]),
                "sd": sample_sd([score for score in by_fold[:, at] if math.isfinite(score)]),
                **{part: self._named(values[at]) for part, values in by_target.items()},
            }
            if self._dataset.classes:
                described[key]["recall"] = recall_by_class(self._dataset, scored, at)
            if metric.per_row:
                described[key]["err_f2"] = finite_or_none(err_f2(metric.parts(scored))[at])
            fitted = ~np.isnan(self._predicted)
            if (fitted[at] != fitted[-1]).any():  # never judge a model on its easy folds alone
                described[key] = dict.fromkeys(described[key])
        return described

    def _named(self, values: Floats) -> dict[str, float | None]:
        return dict(zip(self._dataset.targets, map(finite_or_none, values), strict=True))

    def _scored(self, wanted: Any = slice(None)) -> Scored:
        predicted = np.array(self._predicted[..., wanted], order="C")
        rows, naive = self._rows[wanted], predicted[-1].copy()
        return scored_rows(self._dataset, rows, predicted, naive, self._spec.f2_cutoff)
