"""How far rows lie from the training rows, in the columns that move the model."""

from collections.abc import Callable

import numpy as np

from consift.data.blanks import medians
from consift.data.dataset import Dataset
from consift.data.subsets import Subset
from consift.foundation.arrays import Floats, Ints, Mask
from consift.models.base import Fitted

_MOST_ANCHORS = 1000
_ROWS_AT_ONCE = 256
_SHUFFLED_ROWS, _MOST_SHUFFLED_CELLS = 64, 2_000_000
_FEWEST_SHUFFLED_ROWS = 8
_EVEN_SHARE = 0.15
"""Of the weight. A column that hardly moves the model here may do so further out."""


def some_rows(rows: Ints, most: int) -> Ints:
    """Return at most so many of `rows`, always the same ones."""
    return rows if len(rows) <= most else np.random.RandomState(0).permutation(rows)[:most]


def nearest(
    rows: Floats, anchors: Floats, hidden: Callable[[slice], Mask] | None = None
) -> tuple[Ints, Floats]:
    """Return each row's nearest anchor, and the square of its distance.

    `hidden` says which anchors some rows may not use, with shape (rows, anchors).
    """
    lengths, doubled = np.square(anchors).sum(axis=1), -2 * anchors.T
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


class Remoteness:
    """The distance to the nearest training row. Two rows drawn at random are about √2 apart.

    A blank or an unseen category counts as one standard deviation.
    """

    def __init__(self, dataset: Dataset, subset: Subset, fitted: Fitted) -> None:
        columns = dataset.columns_of(subset)
        self._train = dataset.x[:, columns]
        self._feature = np.unique(dataset.feature_of_column[columns], return_inverse=True)[1]
        sources = [dataset.columns[at].source for at in columns.tolist()]
        _, source, sizes = np.unique(sources, return_inverse=True, return_counts=True)
        self._indicators = [np.flatnonzero(source == at) for at in np.flatnonzero(sizes > 1)]
        self._centre = medians(self._train)
        filled = np.where(np.isnan(self._train), self._centre, self._train)
        variances = filled.var(axis=0)
        by_feature = np.bincount(self._feature, variances).clip(1e-300)
        weights = self._weights(dataset, filled, fitted) / by_feature
        self._stretch = np.where(variances > 0, np.sqrt(weights[self._feature]), 0.0)
        self._blank_squares = variances * self._stretch**2
        self.anchor_rows = some_rows(np.arange(len(filled)), _MOST_ANCHORS)
        self._anchors = (filled[self.anchor_rows] - self._centre) * self._stretch

    def of(self, x: Floats, hidden: Callable[[slice], Mask] | None = None) -> Floats:
        blank = np.isnan(x)
        for own in self._indicators:
            blank[:, own] |= ~x[:, own].any(axis=1, keepdims=True)
        placed = (np.where(blank, 0.0, x - self._centre) * self._stretch).clip(-1e100, 1e100)
        return np.asarray(
            np.sqrt(nearest(placed, self._anchors, hidden)[1] + blank @ self._blank_squares)
        )

    def of_held_out(self, rows: Ints, hidden: Callable[[slice], Mask]) -> Floats:
        return self.of(self._train[rows], hidden)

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
