"""The honest estimate: predictions for rows that had no part in choosing the features."""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from consift.data.dataset import Dataset
from consift.data.splits import Split, folds, n_folds
from consift.data.subsets import Subset
from consift.errors import JobError
from consift.evaluation.pooling import scored_rows, training_mean
from consift.evaluation.steps import Steps, outcomes, together
from consift.foundation.arrays import Floats, Ints, finite_or_none
from consift.metrics import METRICS
from consift.metrics.base import Scored, mean_of_known, ratio
from consift.metrics.dissolution import err_f2
from consift.models.base import Candidate, Failure
from consift.results.record import HeldOut
from consift.spec.resolved import ResolvedSelect
from consift.study.procedure import setup_for
from consift.study.sweep import sample_sd

RIVALS = ("selected", "all_features", "no_features")

_FOLDS_FOR_MODELS = 20


class _Evidence(NamedTuple):
    error_share: float
    """The error is at most this share of the training mean's."""
    t: float
    """The predictions point the right way with at least this t statistic."""


# Folds share training rows, which spreads t by about sqrt(2) on pure noise.
_EVIDENCE = (_Evidence(0.85, 0.0), _Evidence(1.0, 2.5), _Evidence(1.25, 3.5))


class FoldPredictions(NamedTuple):
    rows: Ints
    predicted: Floats
    """Shape (RIVALS, outputs, rows). NaN where the model could not be fitted."""


def estimate_for(
    dataset: Dataset, spec: ResolvedSelect, outer: Split, subsets: Sequence[Subset]
) -> Steps["Estimate"]:
    """Predict every row. `subsets` were each chosen without one fold of `outer`.

    A model that lacks a fifth of the rows is clearly worse than the one that the user gets. So
    each outer fold is cut into smaller folds, whose models lack just that smaller fold. Dealing
    the same order of groups into a multiple of the folds does this.
    """
    cuts = math.ceil(_FOLDS_FOR_MODELS / len(subsets)) if spec.outer_folds else 1
    finer = outer._replace(size=len(subsets) * cuts)
    by_fold = yield from together(
        _predict_fold(dataset, spec, finer.only(fold), subsets[fold % len(subsets)])
        for fold in range(n_folds(dataset, finer))
    )
    return Estimate(dataset, spec, by_fold, len(subsets))


def _predict_fold(
    dataset: Dataset, spec: ResolvedSelect, split: Split, subset: Subset
) -> Steps[FoldPredictions]:
    setup = replace(setup_for(spec, split, spec.final_model), output="predictions")
    rival = dataset.everything if spec.outer_folds else subset  # only an estimate needs a rival
    candidates = [Candidate(s, spec.final_model.trees) for s in (subset, rival)]
    found = yield from outcomes(setup, candidates)
    if isinstance(found[0], Failure):
        raise JobError(f"{spec.final_model.label} could not fit the selection: {found[0].cause}")
    fold = next(folds(dataset, split))
    naive = training_mean(dataset, fold)
    values = [o["predicted"] if isinstance(o, dict) else naive * np.nan for o in found]
    predicted = np.array([*values, naive])
    predicted[:, np.isnan(naive)] = np.nan
    return FoldPredictions(fold.held_out, predicted)


class Estimate:
    """The folds' predictions, pooled."""

    def __init__(
        self,
        dataset: Dataset,
        spec: ResolvedSelect,
        by_fold: Sequence[FoldPredictions],
        n_outer: int,
    ) -> None:
        self._dataset, self._spec, self._by_fold = dataset, spec, by_fold
        self._metric_name, self._metric = spec.metric, METRICS[spec.metric]
        self._pooled = _pool(by_fold)
        self._by_outer_fold = [_pool(by_fold[outer::n_outer]) for outer in range(n_outer)]

    def held_out(self) -> HeldOut:
        fold_of_row = np.repeat(np.arange(len(self._by_fold)), [len(f.rows) for f in self._by_fold])
        order = np.argsort(self._pooled.rows)
        rows, predicted = self._pooled
        return HeldOut(rows[order], fold_of_row[order], predicted[0].T[order])

    def to_json(self) -> dict[str, Any]:
        scored = self._scored(self._pooled)
        if self._metric_name == "balanced_accuracy":
            # A fold's likeliest class is the one that it lacks, which would score below chance.
            scored = scored._replace(predicted=scored.predicted.copy())
            scored.predicted[-1] = mean_of_known(scored.naive)[:, None]
        means, parts = self._metric.score(scored), self._metric.parts(scored)
        by_fold = np.array([self._metric.score(self._scored(fold)) for fold in self._by_outer_fold])
        per_target_metric = "rmse" if self._metric.per_row else self._metric_name
        per_target = METRICS[per_target_metric].parts(scored)
        found: dict[str, Any] = {
            "metric": self._metric_name,
            "higher_is_better": self._metric.higher_is_better,
            "folds": len(self._by_outer_fold),
            "per_target_metric": per_target_metric,
            "signal": self._shows_signal(),
            "beats_mean": bool(self._metric.loss(means[0]) < self._metric.loss(means[-1])),
        }
        for at, rival in enumerate(RIVALS):
            found[rival] = {
                "mean": finite_or_none(means[at]),
                "sd": sample_sd([score for score in by_fold[:, at] if math.isfinite(score)]),
                "per_target": dict(
                    zip(self._dataset.targets, map(finite_or_none, per_target[at]), strict=True)
                ),
            }
            if self._metric.per_row:
                found[rival]["err_f2"] = finite_or_none(err_f2(parts)[at])
            fitted = ~np.isnan(self._pooled.predicted)
            if (fitted[at] != fitted[-1]).any():  # never judge a model on its easy folds alone
                found[rival] = dict.fromkeys(found[rival])
        return found

    def _shows_signal(self) -> bool:
        """Whether the selection, or all features, predict better than the mean beyond chance.

        The less they cut the error, the more consistently they must point the right way.
        """
        scored = self._scored(self._pooled)
        # Right-or-wrong counts are too coarse to tell a signal from luck.
        metric = METRICS["log_loss"] if self._dataset.classes else self._metric
        *errors, naive_error = map(metric.error, metric.score(scored))
        groups = self._dataset.groups[self._pooled.rows]
        return any(
            error <= enough.error_share * naive_error
            and _consistency(scored, rival, groups) >= enough.t
            for rival, error in enumerate(errors)
            for enough in _EVIDENCE
        )

    def _scored(self, fold: FoldPredictions) -> Scored:
        naive = fold.predicted[-1]
        scored = scored_rows(self._dataset, fold.rows, fold.predicted, naive, self._spec.f2_cutoff)
        scored.actual[np.isnan(naive)] = np.nan
        return scored


def _consistency(scored: Scored, rival: int, groups: Ints) -> float:
    """The t statistic, over groups, of predictions leaving the mean the way that targets do."""
    residuals = scored.actual - scored.naive
    variance = mean_of_known(residuals**2)[:, None]
    products = np.nansum(ratio((scored.predicted[rival] - scored.naive) * residuals, variance), 0)
    by_group = np.bincount(groups, products)
    return float(by_group.mean() * np.sqrt(len(by_group)) / max(by_group.std(ddof=1), 1e-12))


def _pool(by_fold: Sequence[FoldPredictions]) -> FoldPredictions:
    rows, predicted = zip(*by_fold, strict=True)
    return FoldPredictions(np.concatenate(rows), np.concatenate(predicted, axis=-1))
