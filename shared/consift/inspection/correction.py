"""From a model's curves to curves with bands, by way of what the model leaves unexplained.

A forest flattens an effect, and ridge straightens it. What a model misses is in its residuals, so
these are regressed on all curves at once, and the fit is added. The regression's uncertainty is
the band. No model is fitted again.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from consift.arrays import Floats, Ints
from consift.inspection.axes import Axis, blocks_of
from consift.inspection.basis import Basis, measured_alike, ridge_influence
from consift.inspection.local_effects import LocalEffects
from consift.inspection.noise import Noise

_BEND = 1.2
"""The prior SD of what a model misses of a curved shape is this over its degree squared."""
_ERROR_IF_COLLINEAR = 0.5
"""The curve of a collinear column gets a further standard error of this share of its own size."""


class Curves(NamedTuple):
    """The effect of one axis on every output."""

    values: Floats
    """Shape (outputs, points), with mean 0 over the rows."""
    covariances: Floats
    """Shape (2, outputs, points, points): cluster-robust, and as if all rows erred alike."""
    df: Floats
    """Degrees of freedom, by output."""
    collinear: bool

    def errors(self, contrasts: Floats) -> Floats:
        """Return the standard errors of `values @ contrasts.T`.

        The larger of two: a few clusters can agree by luck, and a few rows can err most.
        """
        variances = ((contrasts @ self.covariances) * contrasts).sum(axis=-1)
        return np.asarray(np.sqrt(variances.max(axis=0).clip(0)))

    def band_errors(self) -> Floats:
        errors = self.errors(np.eye(self.values.shape[1]))
        return np.asarray(np.hypot(errors, self.collinear * _ERROR_IF_COLLINEAR * self.values))


def corrected(
    axes: Sequence[Axis],
    bases: Sequence[Basis],
    collinear: Sequence[bool],
    local: LocalEffects,
    residuals: Floats,
    noise: Noise,
) -> list[Curves]:
    """`residuals` are the final model's on its own rows, with shape (rows, outputs)."""
    blocks = blocks_of(axes)  # an axis has as many shapes as steps
    sizes = noise.sizes(otherwise=np.nanmax(np.abs(residuals), axis=0, initial=0.0))
    by_axis, priors = [], []
    for axis, basis, block, is_collinear in zip(axes, bases, blocks, collinear, strict=True):
        values = (axis.accumulation @ local.changes[block]).T
        sampling = axis.accumulation * local.errors[block].T[:, None]
        covariances = np.array([sampling @ sampling.transpose(0, 2, 1)] * 2)
        by_axis.append(Curves(values, covariances, noise.df, is_collinear))
        in_noise = values / np.where(sizes > 0, sizes, np.inf)[:, None]
        priors.append(_prior(axis, basis, in_noise, is_collinear))
    design = np.hstack([basis.at_rows * prior for basis, prior in zip(bases, priors, strict=True)])
    for outputs, rows in measured_alike(~np.isnan(residuals)):
        rows = rows[np.argsort(noise.clusters[rows], kind="stable")]
        errors, left = noise.errors[rows][:, outputs], residuals[rows][:, outputs]
        fit = _Regression(design[rows], left, errors, noise.clusters[rows], sizes[outputs])
        for curves, basis, prior, block in zip(by_axis, bases, priors, blocks, strict=True):
            missed, covariances = fit.curves(basis.at_points * prior, block)
            curves.values[outputs] += missed
            curves.covariances[:, outputs] += covariances
    return by_axis


class _Regression:
    """A Bayesian regression of residuals on shapes, whose weights have the noise's SD a priori.

    The rows must be sorted by cluster.
    """

    def __init__(
        self, x: Floats, residuals: Floats, errors: Floats, clusters: Ints, noise: Floats
    ) -> None:
        self._x, self._residuals = x - x.mean(axis=0), residuals - residuals.mean(axis=0)
        self._influence, self._noise = ridge_influence(self._x), noise
        self._starts = np.flatnonzero(np.diff(clusters, prepend=-1))
        # In time, only the later rows are ever held out. They speak for the others too.
        self._errors = np.nan_to_num(errors) / np.sqrt((~np.isnan(errors)).mean(axis=0).clip(1e-9))

    def curves(self, shapes: Floats, block: slice) -> tuple[Floats, Floats]:
        """Return one axis's part of the fit, with covariances as `Curves` has them."""
        influence, variances = (
            shapes @ self._influence[block],
            np.square(self._noise)[:, None, None],
        )
        posterior = (shapes - influence @ self._x[:, block]) @ shapes.T
        by_cluster = influence * self._errors.T[:, None]
        if len(self._starts) < len(self._x):
            by_cluster = np.add.reduceat(by_cluster, self._starts, axis=2)
        unseen = variances * (posterior - influence @ influence.T)  # what the rows cannot tell
        sandwich = unseen + by_cluster @ by_cluster.transpose(0, 2, 1)
        return (influence @ self._residuals).T, np.array([sandwich, variances * posterior])


def _prior(axis: Axis, basis: Basis, curves: Floats, collinear: bool) -> Floats:
    """Return how much of each shape the model may miss. This and `curves` are in units of noise.

    A slope may be wrong by its own size, as when a forest shares it with a like column.
    """
    size = 0.0 if collinear else min(np.sqrt(np.square(curves) @ axis.shares).max(), 1e3)
    finer = np.hypot(1, size / 3) * _BEND / np.square(basis.degrees)
    return np.asarray(np.where(basis.degrees == 1, np.hypot(1, size), finer))
