"""Choosing among predictions for the held-out rows of some inner splits."""

from collections.abc import Sequence
from itertools import product

import numpy as np

from consift.arrays import Floats, coarse
from consift.data.dataset import Dataset
from consift.data.splits import Split, folds
from consift.data.subsets import Subset
from consift.metrics import METRICS
from consift.metrics.base import Scored
from consift.spec.resolved import Resolved
from consift.study.choice import union
from consift.study.pooling import scored_rows, training_mean

_PRICE_OF_DOUBLING = 0.008
"""The share of the error that twice as many features must save."""
_MOST_DOUBT = 0.25
_MANY_SUBSETS = 2
"""Beyond the smallest and the largest."""
_PARTS = 4
"""Weights are quarters. Finer ones would fit the validation rows' noise."""


class Judge:
    """Predictions have shape (outputs, the held-out rows of all splits), and are NaN on failure."""

    def __init__(self, dataset: Dataset, spec: Resolved, splits: Sequence[Split]) -> None:
        self._dataset, self._spec = dataset, spec
        by_split = [next(folds(dataset, split)) for split in splits]
        self._rows = np.concatenate([fold.held_out for fold in by_split])
        self._groups = np.unique(dataset.groups[self._rows], return_inverse=True)[1]
        self._ends = np.cumsum([0, *(len(fold.held_out) for fold in by_split)])
        self._naive = np.hstack([training_mean(dataset, fold) for fold in by_split])
        # For classes RMSE is the root of Brier's score. One row can decide the log loss, and
        # right-or-wrong counts are too coarse. It also serves where a metric needs varied targets.
        for name in ("rmse",) if dataset.classes else (spec.metric, "rmse"):
            self._metric = METRICS[name]
            self.naive_error = float(self.errors([np.nan_to_num(self._naive)])[0])
            if np.isfinite(self.naive_error):
                break

    def errors(self, predictions: Sequence[Floats]) -> Floats:
        scores = self._metric.score(self._scored(predictions)).tolist()
        errors = np.array([self._metric.error(score) for score in scores])
        failed = [np.isnan(own).any() for own in predictions]
        return np.where(np.isnan(errors) | failed, np.inf, errors)

    def losses_by_split(self, predictions: Sequence[Floats]) -> Floats:
        """Return the job's metric as losses, with shape (splits, predictions)."""
        metric = METRICS[self._spec.metric]
        parts = map(slice, self._ends[:-1], self._ends[1:])
        scores = np.array([metric.score(self._scored(predictions, part)) for part in parts])
        return np.where(np.isnan(scores), np.inf, metric.loss(1.0) * scores)

    def best(self, predictions: Sequence[Floats], subsets: Sequence[Subset]) -> int:
        """Return the place of the best subset. The first wins a tie.

        Among many small subsets one will be lucky. So each bears one standard error of its
        difference from the largest, which involves the least choice.
        """
        fitted = [not np.isnan(own).any() for own in predictions]
        largest = max(range(len(subsets)), key=lambda at: (fitted[at], subsets[at].bit_count()))
        scored = self._scored(predictions)
        squares = np.nan_to_num(np.square(scored.predicted - scored.actual), posinf=1e300)
        spreads = np.nansum(np.square(scored.naive - scored.actual), axis=1, keepdims=True)
        shares = (squares / np.where(spreads > 0, spreads, np.inf)).sum(axis=1)
        by_group = np.array([np.bincount(self._groups, own) for own in shares])
        with np.errstate(all="ignore"):
            spread = (by_group - by_group[largest]).std(axis=1) * np.sqrt(by_group.shape[1])
            doubt = np.nan_to_num(spread / by_group[largest].sum() / 2).clip(0, _MOST_DOUBT)
        doubt *= np.clip((len(set(subsets)) - 2) / _MANY_SUBSETS, 0, 1)
        return self._cheapest(self.errors(predictions) * (1 + doubt), subsets)

    def blend(
        self, predictions: Sequence[Floats], subsets: Sequence[Subset], most_features: int
    ) -> list[float]:
        """Return the best weights for the predictions."""
        options = [
            (parts, subset)
            for parts in product(range(_PARTS, -1, -1), repeat=len(predictions))
            if sum(parts) == _PARTS
            for subset in [union(own for own, part in zip(subsets, parts, strict=True) if part)]
            if subset.bit_count() <= most_features
        ]
        options.sort(key=lambda option: np.count_nonzero(option[0]))
        blends = [
            np.sum([own * p / _PARTS for own, p in zip(predictions, parts, strict=True) if p], 0)
            for parts, _ in options
        ]
        parts, _ = options[self._cheapest(self.errors(blends), [subset for _, subset in options])]
        return [part / _PARTS for part in parts]

    def _cheapest(self, errors: Floats, subsets: Sequence[Subset]) -> int:
        """Return the place of the least error, once features are paid for."""
        sizes = np.array([subset.bit_count() for subset in subsets])
        # Errors that are all but 0 differ by rounding alone.
        errors = errors + 1e-6 * min(self.naive_error, 1e300) + 1e-300
        return int(coarse(np.log(errors * (1 + _PRICE_OF_DOUBLING * np.log2(1 + sizes)))).argmin())

    def _scored(self, predictions: Sequence[Floats], part: slice = slice(None)) -> Scored:
        predicted, naive = np.array(predictions)[..., part], self._naive[:, part]
        return scored_rows(self._dataset, self._rows[part], predicted, naive, self._spec.f2_cutoff)
