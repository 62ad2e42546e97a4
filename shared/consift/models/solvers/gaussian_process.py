"""A Gaussian process, conditioned on its training rows."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from consift.arrays import Floats, Ints
from consift.models.solvers.matern import Covariance, MapFit, map_fit
from consift.models.solvers.ridge import fit_ridge
from consift.models.storing import storable

_MOST_EXACT_ROWS, _INDUCING_ROWS = 1700, 800
"""Conditioning exactly takes time in the cube of the rows."""
_WIDEST_RANGE = 4.0
"""Of an input. Standardised, a rare flag would put its rows far from all others."""
_ROWS_PER_COLUMN = 10
"""With fewer, ridge regression's fitted values know too much of their own rows' targets."""


@storable
@dataclass
class KernelInputs:
    """The columns, and ridge regression's indices of them, as in a single-index model.

    A response that saturates in a weighted sum of many columns is simple in that sum.
    """

    scale: Floats
    indices: Floats
    """Shape (columns, indices)."""

    @classmethod
    def of(cls, x: Floats, y: Floats, groups: Ints) -> "KernelInputs":
        scale = _WIDEST_RANGE / np.ptp(x, axis=0).clip(_WIDEST_RANGE)
        is_long = len(x) >= _ROWS_PER_COLUMN * x.shape[1]
        return cls(scale, ridge_indices(x, y, groups) if is_long else np.empty((x.shape[1], 0)))

    def apply(self, x: Floats) -> Floats:
        return np.hstack([x * self.scale, x @ self.indices])


@storable
@dataclass
class PosteriorMean:
    """Weighted covariances with the inducing rows."""

    inputs: KernelInputs
    covariance: Covariance
    inducing: Floats
    weights: Floats

    def predict(self, x: Floats) -> Floats:
        parts = _in_parts(self.inputs.apply(x))
        return np.vstack([self.covariance.between(p, self.inducing) @ self.weights for p in parts])


class GaussianProcess:
    """The inducing rows are all rows, or of very many a sample, as in a projected process."""

    def __init__(
        self,
        x: Floats,
        y: Floats,
        groups: Ints,
        seed: int,
        inputs: KernelInputs | None = None,
        fit: MapFit = map_fit,
    ) -> None:
        inputs = inputs or KernelInputs.of(x, y, groups)
        self._x, self._train, self._y = x, inputs.apply(x), y
        self.covariance = fit(self._train, y, groups, seed)
        self._sample = self._train[np.random.RandomState(seed).permutation(len(x))[:_INDUCING_ROWS]]
        self._groups = np.unique(groups, return_inverse=True)[1]
        self._is_exact = len(x) <= _MOST_EXACT_ROWS
        weights = self._exact_weights() if self._is_exact else self._projected_weights()
        inducing = self._train if self._is_exact else self._sample
        self.predictor = PosteriorMean(inputs, self.covariance, inducing, weights)

    def predict(self, x: Floats) -> Floats:
        return self.predictor.predict(x)

    @cached_property
    def held_out(self) -> Floats:
        """The leave-one-out predictions of the training rows, without their groups' intercepts."""
        if not self._is_exact:  # one row in thousands hardly moves its own prediction
            return self.predict(self._x)
        weights = self.predictor.weights
        precision = np.square(_solved(self._factor, np.eye(len(self._y)))).sum(axis=0)
        by_group = np.transpose([np.bincount(self._groups, column) for column in weights.T])
        intercepts = self.covariance.offset * (by_group[self._groups] - weights)
        return np.asarray(self._y - weights / precision[:, None] - intercepts)

    @property
    def slopes_(self) -> Floats:
        """The root mean square of each target's slope in each column, at up to 200 rows."""
        mean, rows = self.predictor, self._sample[:200]
        by_input = np.array(
            [self.covariance.slopes(rows, mean.inducing, w) for w in mean.weights.T]
        )
        direct, by_index = np.split(by_input, [len(mean.inputs.scale)], axis=2)
        slopes = direct * mean.inputs.scale + by_index @ mean.inputs.indices.T
        return np.asarray(np.sqrt(np.square(slopes).mean(axis=1)))

    def _exact_weights(self) -> Floats:
        total = self.covariance.between(self._train, self._train)
        if self.covariance.offset:
            total += self.covariance.offset * (self._groups[:, None] == self._groups)
        self._factor = _cholesky(total, self.covariance.noise)
        return _solved(self._factor, _solved(self._factor, self._y), transposed=True)

    def _projected_weights(self) -> Floats:
        """A group's intercept is shared by all its rows, so each of them counts for less."""
        covariance, inducing, sizes = self.covariance, self._sample, np.bincount(self._groups)
        noise = np.sqrt(covariance.noise + covariance.offset * sizes[self._groups])[:, None]
        factor = _cholesky(covariance.between(inducing, inducing), 0.0)
        gram, moments = np.zeros_like(factor), np.zeros((len(factor), self._y.shape[1]))
        for part, y, sd in zip(*map(_in_parts, (self._train, self._y, noise)), strict=True):
            whitened = _solved(factor, (covariance.between(part, inducing) / sd).T)
            gram, moments = gram + whitened @ whitened.T, moments + whitened @ (y / sd)
        inner = _cholesky(gram, 1.0)
        solution = _solved(inner, _solved(inner, moments), transposed=True)
        return _solved(factor, solution, transposed=True)


def ridge_indices(x: Floats, y: Floats, groups: Ints) -> Floats:
    """Return slopes for up to three standardised principal components of the fitted values."""
    if x.shape[1] < 3:
        return np.empty((x.shape[1], 0))
    slopes = fit_ridge(x, y, groups).slopes_.T
    fitted = x @ slopes
    variances, vectors = np.linalg.eigh(fitted.T @ fitted / len(x))
    kept = np.flatnonzero(variances > max(0.003 * variances[-1], 0.01))[-3:]
    return np.asarray(slopes @ vectors[:, kept] / np.sqrt(variances[kept]))


def _in_parts(rows: Floats) -> list[Floats]:
    return np.array_split(rows, len(rows) // 1000 + 1)


def _cholesky(covariance: Floats, noise: float) -> Floats:
    from scipy.linalg import cholesky

    covariance.flat[:: len(covariance) + 1] += noise + 1e-9 * covariance.diagonal().mean()
    return np.asarray(cholesky(covariance.T, lower=True, overwrite_a=True, check_finite=False))


def _solved(factor: Floats, right: Floats, transposed: bool = False) -> Floats:
    from scipy.linalg import solve_triangular

    return np.asarray(solve_triangular(factor, right, int(transposed), True, check_finite=False))
