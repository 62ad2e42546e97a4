"""The honest estimate: predictions for rows that had no part in choosing the features."""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from consift.arrays import Floats, Ints
from consift.dataset import Dataset
from consift.errors import JobError
from consift.evaluation import scored_rows, training_mean
from consift.metrics import METRICS
from consift.metrics.base import Scored
from consift.metrics.dissolution import err_f2
from consift.result import HeldOut
from consift.spec import Spec
from consift.splits import Split, folds
from consift.study.procedure import setup_for
from consift.study.steps import Steps, outcomes
from consift.study.sweep import sample_sd
from consift.subsets import Subset
from consift.tasks import Candidate, Failure

RIVALS = ("selected", "all_features", "no_features")


class FoldPredictions(NamedTuple):
    rows: Ints
    predicted: Floats
    """Shape (RIVALS, outputs, rows). NaN where the model could not be fitted."""


def predict_fold(
    dataset: Dataset, spec: Spec, split: Split, subset: Subset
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

    def __init__(self, dataset: Dataset, spec: Spec, by_fold: Sequence[FoldPredictions]) -> None:
        assert spec.metric is not None
        self._dataset, self._spec, self._by_fold = dataset, spec, by_fold
        self._metric_name, self._metric = spec.metric, METRICS[spec.metric]
        self._pooled = FoldPredictions(
            np.concatenate([fold.rows for fold in by_fold]),
            np.concatenate([fold.predicted for fold in by_fold], axis=-1),
        )

    def held_out(self) -> HeldOut:
        fold_of_row = np.repeat(np.arange(len(self._by_fold)), [len(f.rows) for f in self._by_fold])
        order = np.argsort(self._pooled.rows)
        rows, predicted = self._pooled
        return HeldOut(rows[order], fold_of_row[order], predicted[0].T[order])

    def to_json(self) -> dict[str, Any]:
        scored = self._scored(self._pooled)
        means, parts = self._metric.score(scored), self._metric.parts(scored)
        by_fold = np.array([self._metric.score(self._scored(fold)) for fold in self._by_fold])
        per_target_metric = "rmse" if self._metric.per_row else self._metric_name
        per_target = METRICS[per_target_metric].parts(scored)
        found: dict[str, Any] = {
            "metric": self._metric_name,
            "higher_is_better": self._metric.higher_is_better,
            "folds": len(self._by_fold),
            "per_target_metric": per_target_metric,
            "beats_mean": self.beats_mean(),
        }
        for at, rival in enumerate(RIVALS):
            found[rival] = {
                "mean": _number(means[at]),
                "sd": sample_sd([score for score in by_fold[:, at] if math.isfinite(score)]),
                "per_target": dict(
                    zip(self._dataset.targets, map(_number, per_target[at]), strict=True)
                ),
            }
            if self._metric.per_row:
                found[rival]["err_f2"] = err_f2(parts[at])
            fitted = ~np.isnan(self._pooled.predicted)
            if (fitted[at] != fitted[-1]).any():  # never judge a model on its easy folds alone
                found[rival] = dict.fromkeys(found[rival])
        return found

    def beats_mean(self) -> bool:
        """Whether the selection predicts better than the training mean does."""
        selected, _, naive = self._metric.score(self._scored(self._pooled))
        return bool(self._metric.loss(selected) < self._metric.loss(naive))

    def _scored(self, fold: FoldPredictions) -> Scored:
        naive = fold.predicted[-1]
        scored = scored_rows(self._dataset, fold.rows, fold.predicted, naive, self._spec.f2_cutoff)
        scored.actual[np.isnan(naive)] = np.nan
        return scored


def _number(value: float) -> float | None:
    return float(value) if math.isfinite(value) else None
