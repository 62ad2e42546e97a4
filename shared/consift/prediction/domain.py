"""The applicability domain: Hotelling's T² and the residual Q in a PCA of the training rows.

See Jackson and Mudholkar (1979). The number of components maximises the held-out likelihood of
probabilistic PCA (Tipping and Bishop 1999), and the limits come from the same held-out rows.
"""

import numpy as np

from consift.arrays import Floats, Ints
from consift.data.blanks import medians
from consift.data.dataset import Dataset
from consift.data.outliers import fences
from consift.models.solvers.ridge import tuning_folds
from consift.prediction.distances import some_rows

ROUNDING = 0.003
"""The least variance in any direction, in standard units: values that are set get rounded."""
_MOST_ROWS, _FEWEST_GROUPS = 600, 6
_QUANTILE, _MARGIN, _LEAST_LIMIT = 0.95, 2.5, 9.0
"""A limit is a multiple of a held-out quantile, and at least three standard deviations."""


class Domain:
    """The region that the training rows fill, in some of their columns."""

    def __init__(self, dataset: Dataset, columns: Ints, least_variance: float = ROUNDING) -> None:
        x = dataset.x[:, columns]
        complete = ~np.isnan(x).any(axis=1)
        x = np.where(np.isnan(x), medians(x), x)
        usual = complete & (x == x.clip(*fences(x))).all(axis=1)
        rows = np.flatnonzero(usual) if usual.mean() > 0.5 else np.arange(len(x))
        rows = some_rows(rows[np.unique(x[rows], axis=0, return_index=True)[1]], _MOST_ROWS)
        self._centre = x[rows].mean(axis=0)
        self._spread = np.where(np.ptp(x, axis=0) > 0, x.clip(*fences(x)).std(axis=0), np.inf)
        train, groups = self._standardised(x[rows]), dataset.groups[rows]
        size, self._limits = 0, np.full(2, np.inf)
        if len(np.unique(groups)) >= _FEWEST_GROUPS:
            folds = [_held_out(train[~f], train[f], least_variance) for f in tuning_folds(groups)]
            sizes = min(fold.shape[2] for fold in folds)
            held_out = np.hstack([fold[..., :sizes] for fold in folds])
            size = int(np.median(held_out.sum(axis=0), axis=0).argmin())
            usual = np.quantile(held_out[:2, :, size], _QUANTILE, axis=1)
            self._limits = np.maximum(_MARGIN * usual, _LEAST_LIMIT)
        axes, variances, noises = _pca(train, least_variance)
        self._axes, self._variances, self._noise = axes[:size], variances[:size], noises[size]
        weighted = self._axes.T * (1 - self._noise / self._variances)
        self._precision = np.eye(len(columns)) - weighted @ self._axes

    def distance(self, x: Floats) -> Floats:
        """Return the larger of T² and Q, each over its limit. Above 1 a row is outside."""
        return np.asarray(self.contributions(x).sum(axis=1))

    def contributions(self, x: Floats) -> Floats:
        """Return what each cell adds to its row's `distance`. A blank adds 0."""
        rows = imputed(self._standardised(x), self._precision)
        scores = rows @ self._axes.T
        t2 = rows * (scores / self._variances @ self._axes) / self._limits[0]
        q = np.square(rows - scores @ self._axes) / self._noise / self._limits[1]
        return np.where(np.isnan(x), 0, np.where((t2.sum(1) > q.sum(1))[:, None], t2, q))

    def _standardised(self, x: Floats) -> Floats:
        return np.asarray(((x - self._centre) / self._spread).clip(-1e100, 1e100))


def imputed(rows: Floats, precision: Floats) -> Floats:
    """Give each blank of centred normal `rows` its conditional mean, given the rest of its row."""
    blanks, rows = np.isnan(rows), np.nan_to_num(rows)
    gappy = np.flatnonzero(blanks.any(axis=1))
    patterns, pattern_of_row = np.unique(blanks[gappy], axis=0, return_inverse=True)
    for at, blank in enumerate(patterns):
        alike, part = gappy[pattern_of_row == at], precision[blank]
        rows[np.ix_(alike, blank)] = -np.linalg.solve(part[:, blank], part @ rows[alike].T).T
    return rows


def _pca(rows: Floats, least_variance: float) -> tuple[Floats, Floats, Floats]:
    """Return the axes, their variances, and the residual variance after 0, 1, ... of them."""
    _, values, axes = np.linalg.svd(rows - rows.mean(axis=0), full_matrices=False)
    variances = values**2 / len(rows)
    left = np.append(variances[::-1].cumsum()[::-1], 0)
    noises = left / (rows.shape[1] - np.arange(len(left))).clip(1)
    return axes, variances + least_variance, noises + least_variance


def _held_out(train: Floats, rows: Floats, least_variance: float) -> Floats:
    """Return T², Q and the log determinant, whose sum is the deviance, by row and size."""
    (axes, variances, noises), rows = _pca(train, least_variance), rows - train.mean(axis=0)
    squares = np.square(rows @ axes.T)

    def sums(values: Floats) -> Floats:
        return np.cumulative_sum(values, axis=-1, include_initial=True)

    q = (np.square(rows).sum(axis=1)[:, None] - sums(squares)) / noises
    logs = sums(np.log(variances)) + (rows.shape[1] - np.arange(len(noises))) * np.log(noises)
    return np.array(np.broadcast_arrays(sums(squares / variances), q, logs))
