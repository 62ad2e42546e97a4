"""A Gaussian process, conditioned on its training rows."""

from functools import cached_property

import numpy as np

from consift.arrays import Floats, Ints
from consift.models.solvers.matern import most_probable
from consift.models.solvers.ridge import fit_ridge

_MOST_PROJECTIONS = 3
_LEAST_SHARE, _LEAST_VARIANCE = 0.003, 0.01
"""A projection needs this share of the first one's variance, and this much of a target's."""
_FEWEST_COLUMNS_TO_PROJECT = 3
_SKEWNESS = 2.0
"""That of an exponential distribution. A column with more has its long tail drawn in."""
_MOST_EXACT_ROWS = 1700
"""Conditioning exactly takes time in the cube of the rows."""
_INDUCING_ROWS = 800
_ROWS_AT_ONCE = 1000
_ROWS_FOR_SLOPES = 200
_JITTER = 1e-9


class Process:
    """A fitted Gaussian process. Its predictions are weighted covariances with the inducing rows.

    Those are all training rows, or of very many a sample, as in Seeger's projected process.
    """

    def __init__(self, x: Floats, y: Floats, groups: Ints) -> None:
        self._inputs = _Inputs(x, y, groups)
        self._train, self._y = self._inputs(x), y
        self.covariance = most_probable(self._train, y, groups)
        self._shuffled = np.random.RandomState(0).permutation(len(x))
        self._is_exact = len(x) <= _MOST_EXACT_ROWS
        self._inducing = self._train[self._shuffled[:_INDUCING_ROWS]]
        group_of_row = np.unique(groups, return_inverse=True)[1]
        if self._is_exact:
            self._condition_exactly(group_of_row)
        else:
            self._condition_on_inducing_rows(group_of_row)

    def predict(self, x: Floats) -> Floats:
        parts = _in_parts(self._inputs(x))
        return np.vstack([self._to_inducing(part) @ self._weights for part in parts])

    @cached_property
    def held_out(self) -> Floats:
        """The leave-one-out predictions of the training rows, without their groups' offsets."""
        if not self._is_exact:  # one row in thousands hardly moves its own prediction
            return np.vstack([self._to_inducing(p) @ self._weights for p in _in_parts(self._train)])
        precision = np.square(_solved(self._factor, np.eye(len(self._y)))).sum(axis=0)
        own = self._y - self._weights / precision[:, None]
        found: Floats = own - self._offsets
        return found

    @property
    def slopes_(self) -> Floats:
        """The root mean square of each target's slope in each column."""
        rows = self._train[self._shuffled[:_ROWS_FOR_SLOPES]]
        slopes = (self.covariance.slopes(rows, self._inducing, own) for own in self._weights.T)
        return np.sqrt([np.square(self._inputs.by_column(own)).mean(axis=0) for own in slopes])

    def _to_inducing(self, inputs: Floats) -> Floats:
        return self.covariance.between(inputs, self._inducing)

    def _condition_exactly(self, groups: Ints) -> None:
        self._inducing = self._train
        total, offset = self._to_inducing(self._train), self.covariance.offset
        if offset:
            total += offset * (groups[:, None] == groups)
        self._factor = _cholesky(total, self.covariance.noise)
        self._weights = _solved(self._factor, _solved(self._factor, self._y), transposed=True)
        by_group = np.transpose([np.bincount(groups, own) for own in self._weights.T])
        self._offsets = offset * (by_group[groups] - self._weights)

    def _condition_on_inducing_rows(self, groups: Ints) -> None:
        """A group's offset is shared by all its rows, so each of them counts for less."""
        covariance = self.covariance
        noise = np.sqrt(covariance.noise + covariance.offset * np.bincount(groups)[groups])[:, None]
        factor, size = _cholesky(self._to_inducing(self._inducing), 0.0), len(self._inducing)
        gram, moments = np.zeros((size, size)), np.zeros((size, self._y.shape[1]))
        for part, y, own in zip(*map(_in_parts, (self._train, self._y, noise)), strict=True):
            whitened = _solved(factor, (self._to_inducing(part) / own).T)
            gram, moments = gram + whitened @ whitened.T, moments + whitened @ (y / own)
        inner = _cholesky(gram, 1.0)
        solution = _solved(inner, _solved(inner, moments), transposed=True)
        self._weights = _solved(factor, solution, transposed=True)


class _Inputs:
    """The columns that vary, with long tails drawn in, and what ridge regression makes of them.

    A response that saturates in a weighted sum of many columns is simple in that sum.
    """

    def __init__(self, x: Floats, y: Floats, groups: Ints) -> None:
        self._varies = np.asarray(x.any(axis=0))
        x = x[:, self._varies]
        low, middle, high = np.sort(x, axis=0)[[len(x) // 4, len(x) // 2, 3 * len(x) // 4]]
        self._skewed = (np.abs((x * x * x).mean(axis=0)) > _SKEWNESS) & (high > low)
        self._middle, self._width = middle[self._skewed], (high - low)[self._skewed] / 2
        drawn_in = self._drawn_in(x)
        self._centre, self._spread = drawn_in.mean(axis=0), drawn_in.std(axis=0)
        self._projections = _projections(x, y, groups)

    def __call__(self, x: Floats) -> Floats:
        x = x[:, self._varies]
        sums = x @ self._projections
        x[:, self._skewed] = (self._drawn_in(x) - self._centre) / self._spread
        return np.hstack([x, sums])

    def by_column(self, slopes: Floats) -> Floats:
        """Turn slopes in the inputs into slopes in the columns."""
        direct, through_sums = np.hsplit(slopes, [len(self._projections)])
        found = np.zeros((len(slopes), len(self._varies)))
        found[:, self._varies] = direct + through_sums @ self._projections.T
        return found

    def _drawn_in(self, x: Floats) -> Floats:
        return np.asarray(np.arcsinh((x[:, self._skewed] - self._middle) / self._width))


def _projections(x: Floats, y: Floats, groups: Ints) -> Floats:
    """Return slopes of shape (columns, sums), which give standardised, uncorrelated sums."""
    if x.shape[1] < _FEWEST_COLUMNS_TO_PROJECT:
        return np.empty((x.shape[1], 0))
    slopes = fit_ridge(x, y, groups).slopes_.T
    fitted = x @ slopes
    squares, vectors = np.linalg.eigh(fitted.T @ fitted / len(x))
    least = max(_LEAST_SHARE * squares[-1], _LEAST_VARIANCE)
    kept = np.flatnonzero(squares > least)[-_MOST_PROJECTIONS:]
    return np.asarray(slopes @ vectors[:, kept] / np.sqrt(squares[kept]))


def _in_parts(rows: Floats) -> list[Floats]:
    return np.array_split(rows, len(rows) // _ROWS_AT_ONCE + 1)


def _cholesky(covariance: Floats, noise: float) -> Floats:
    from scipy.linalg import cholesky

    covariance.flat[:: len(covariance) + 1] += noise + _JITTER * covariance.diagonal().mean()
    return np.asarray(cholesky(covariance.T, lower=True, overwrite_a=True, check_finite=False))


def _solved(factor: Floats, right: Floats, transposed: bool = False) -> Floats:
    from scipy.linalg import solve_triangular

    return np.asarray(solve_triangular(factor, right, int(transposed), True, check_finite=False))
