"""The honest estimate: predictions for rows that had no part in the choice."""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from consift.arrays import Floats, Ints, finite_or_none, sample_sd
from consift.data.curves.possible_values import as_delivered
from consift.data.dataset import Dataset
from consift.data.splits import Split, each_fold, folds, looks_ahead
from consift.errors import JobError
from consift.metrics import METRICS
from consift.metrics.base import Scored, mean_of_known
from consift.metrics.classes import accuracy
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
    smaller_folds: int = 0,
    with_all_features: bool = False,
) -> Steps["Estimate"]:
    """Predict the rows that `outer` holds out. Each of `choices` was made without one of its folds.

    A model that lacks a fifth of the rows is clearly worse than the one that the user gets. So
    the folds are cut into about `smaller_folds`, whose models lack just that smaller fold. Dealing
    the same order of groups into a multiple of the folds does this.
    """
    cuts = 1 if looks_ahead(dataset, outer) else max(1, math.ceil(smaller_folds / len(choices)))
    finer = outer._replace(size=len(choices) * cuts) if cuts > 1 else outer
    by_fold = yield from together(
        _predict_fold(dataset, spec, fold, choices[at % len(choices)], with_all_features)
        for at, fold in enumerate(each_fold(dataset, finer))
    )
    return Estimate(dataset, spec, by_fold, len(choices))


def _predict_fold(
    dataset: Dataset, spec: Resolved, split: Split, choice: Choice, with_all_features: bool
) -> Steps[FoldPredictions]:
    fold = next(folds(dataset, split))
    naive = training_mean(dataset, fold)

    def predict(member: Member) -> Steps[Floats]:
        model = member.model
        setup = setup_for(spec, split, model)
        subsets = [member.subset, dataset.everything][: 1 + with_all_features]
        found = yield from ask(
            setup, HeldOutPredictions(), [Candidate(subset, model.budget) for subset in subsets]
        )
        if isinstance(found[0], Failure):
            raise JobError(f"{model.label} could not fit the selection: {found[0].cause}")
        values = [o["predicted"] if isinstance(o, dict) else naive * np.nan for o in found]
        return np.asarray(member.weight * np.array(values, float))

    blended = np.sum((yield from together(map(predict, choice.members))), axis=0)
    delivered = (as_delivered(dataset, spec, fold.train, own.T).T for own in blended)
    predicted = dict(zip(("selected", "all_features"), delivered, strict=False))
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

    def error(self) -> float:
        return self._metric.error(self._metric.score(self._scored())[0])

    def to_json(self) -> dict[str, Any]:
        metric, name, scored = self._metric, self._spec.metric, self._scored()
        if name == "balanced_accuracy":
            # A fold's likeliest class is the one that it lacks, which would score below chance.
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
        found: dict[str, Any] = {
            "metric": name,
            "higher_is_better": metric.higher_is_better,
            "folds": self._n_outer,
            "per_target_metric": per_target_metric,
            "beats_mean": bool(metric.loss(means[0]) < metric.loss(means[-1])),
        }
        for at, key in enumerate(self._keys):
            found[key] = {
                "mean": finite_or_none(means[at]),
                "sd": sample_sd([score for score in by_fold[:, at] if math.isfinite(score)]),
                **{part: self._named(values[at]) for part, values in by_target.items()},
            }
            if metric.per_row:
                found[key]["err_f2"] = finite_or_none(err_f2(metric.parts(scored))[at])
            fitted = ~np.isnan(self._predicted)
            if (fitted[at] != fitted[-1]).any():  # never judge a model on its easy folds alone
                found[key] = dict.fromkeys(found[key])
        return found

    def _named(self, values: Floats) -> dict[str, float | None]:
        return dict(zip(self._dataset.targets, map(finite_or_none, values), strict=True))

    def _scored(self, wanted: Any = slice(None)) -> Scored:
        predicted = np.array(self._predicted[..., wanted], order="C")
        rows, naive = self._rows[wanted], predicted[-1].copy()
        return scored_rows(self._dataset, rows, predicted, naive, self._spec.f2_cutoff)
