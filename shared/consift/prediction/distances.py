"""The distance to the nearest training row, which scales a conformal interval.

See Papadopoulos, Vovk and Gammerman (2011). Stored results' intervals depend on every detail here.
"""

from collections.abc import Callable

import numpy as np

from consift.arrays import Floats, Ints, Mask
from consift.data.blanks import medians
from consift.data.dataset import Dataset
from consift.data.subsets import Subset
from consift.models.base import Fitted
from consift.prediction.sources import by_source, without_new_categories

_MOST_TRAINING_ROWS = 1000
"""Each new row is set against each of these. Held-out rows are too, so a sample biases nothing."""
_ROWS_AT_ONCE = 256
"""Their distances still fit the processor's cache."""
_SHUFFLED_ROWS, _FEWEST_SHUFFLED_ROWS, _MOST_SHUFFLED_CELLS = 64, 8, 2_000_000
"""For the permutation importances. With hundreds of features those cost too much, and are even."""
_EVEN_SHARE = 0.15
"""This share of the weight is spread evenly: a column that is idle here may act further out."""


def some_rows(rows: Ints, most: int) -> Ints:
    """Return at most so many of `rows`, always the same ones."""
    return rows if len(rows) <= most else np.random.RandomState(0).permutation(rows)[:most]


def nearest(
    rows: Floats, others: Floats, hidden: Callable[[slice], Mask] | None = None
) -> tuple[Ints, Floats]:
    """Return the nearest of `others` to each row, and the square of its distance.

    `hidden` says which of `others` a slice of the rows may not use, with shape (rows, others).
    """
    lengths, doubled = np.square(others).sum(axis=1), -2 * others.T
    places, squares = np.empty(len(rows), np.int64), np.square(rows).sum(axis=1)
    for start in range(0, len(rows), _ROWS_AT_ONCE):
        part = slice(start, start + _ROWS_AT_ONCE)
        gaps = rows[part] @ doubled
        gaps += lengths
        if hidden:
            gaps[hidden(part)] = np.inf
        places[part] = gaps.argmin(axis=1)
        squares[part] += gaps[np.arange(len(gaps)), places[part]]
    return places, squares.clip(0)


class NeighbourDistance:
    """Features count by their permutation importance. Two random rows are about √2 apart.

    A blank or an unseen category counts as one standard deviation.
    """

    def __init__(self, dataset: Dataset, subset: Subset, fitted: Fitted) -> None:
        columns = dataset.columns_of(subset)
        train = dataset.x[:, columns]
        self._feature = np.unique(dataset.feature_of_column[columns], return_inverse=True)[1]
        self._sources = by_source(dataset, columns)
        self._centre = medians(train)
        filled = np.where(np.isnan(train), self._centre, train)
        variances = filled.var(axis=0)
        by_feature = np.bincount(self._feature, variances).clip(1e-300)
        weights = self._weights(dataset, filled, fitted) / by_feature
        self._scales = np.where(variances > 0, np.sqrt(weights[self._feature]), 0.0)
        self._blank_squares = variances * self._scales**2
        self.training_rows = some_rows(np.arange(len(filled)), _MOST_TRAINING_ROWS)
        self._scaled_train = (filled[self.training_rows] - self._centre) * self._scales

    def of(self, x: Floats, hidden: Callable[[slice], Mask] | None = None) -> Floats:
        """`x` has the subset's columns, and `hidden` is about `training_rows`, as in `nearest`."""
        blank = np.isnan(without_new_categories(x, self._sources))
        scaled = (np.where(blank, 0.0, x - self._centre) * self._scales).clip(-1e100, 1e100)
        squares = nearest(scaled, self._scaled_train, hidden)[1] + blank @ self._blank_squares
        return np.asarray(np.sqrt(squares))

    def _weights(self, dataset: Dataset, x: Floats, fitted: Fitted) -> Floats:
        """Each feature's share of the change in the predictions when one at a time is shuffled."""
        n_features = len(np.bincount(self._feature))
        even = np.ones(n_features) / max(n_features, 1)
        affordable = min(_SHUFFLED_ROWS, _MOST_SHUFFLED_CELLS // max(n_features * x.shape[1], 1))
        if n_features < 2 or affordable < _FEWEST_SHUFFLED_ROWS:
            return even
        rows = x[np.random.RandomState(0).permutation(len(x))[:affordable]]
        moved = self._feature == np.arange(-1, n_features)[:, None]
        shuffled = np.where(moved[:, None], np.roll(rows, 1, axis=0), rows)
        predicted = fitted.predict(np.concatenate(shuffled)).reshape(n_features + 1, len(rows), -1)
        spread = np.nanstd(dataset.y, axis=0).clip(1e-150)
        changes = np.nansum(np.square((predicted[1:] - predicted[0]) / spread), axis=(1, 2))
        shares = changes / changes.sum() if changes.sum() > 0 else even
        return np.asarray((1 - _EVEN_SHARE) * shares + _EVEN_SHARE * even)
