"""From a model's curves to curves with bands, by way of its errors on held-out rows.

A forest flattens an effect, and ridge straightens it. What a model misses shows in its held-out
errors, so these are regressed on all curves at once, and the fit is added. The regression's
uncertainty is the band. No model is fitted again.
"""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from consift.effects.axes import Axis
from consift.effects.local import LocalEffects
from consift.foundation.arrays import Floats, Ints, Mask

_ENTANGLED_ABOVE = 50.0
"""A variance inflation factor: the other features explain 98% of such a column."""
_BEND = 1.2
"""How far a model may miss a bend, against a slope. Finer shapes fall as their degree squared."""
_DOUBT = 0.5
"""The standard error of a correction, and of an entangled curve, as a share of itself."""


class Errors(NamedTuple):
    """What held-out rows say about a model."""

    rows: Ints
    values: Floats
    """Measured less predicted, with shape (rows, outputs). NaN where there is none."""
    clusters: Ints
    """Rows that share one err together."""
    used: Mask
    """Shape (axes, rows): whether the model that predicted the row had that feature."""


class Curves(NamedTuple):
    """One axis, for all outputs."""

    values: Floats
    """Shape (outputs, points), with mean 0 over the rows."""
    covariances: Floats
    """Shape (2, outputs, points, points): by clusters, and as if all rows erred alike."""
    freedom: Floats
    """Degrees of freedom, by output."""
    entangled: bool

    def errors(self, contrasts: Floats) -> Floats:
        """Return the standard errors of `values @ contrasts.T`.

        The larger of two: a few clusters can agree by luck, and a few rows can err most.
        """
        variances = ((contrasts @ self.covariances) * contrasts).sum(axis=-1)
        return np.asarray(np.sqrt(variances.max(axis=0).clip(0)))

    def band_errors(self) -> Floats:
        errors = self.errors(np.eye(self.values.shape[1]))
        return np.asarray(np.hypot(errors, self.entangled * _DOUBT * self.values))


class Basis(NamedTuple):
    """The shapes that a curve is made of. A number's are polynomials of rising degree."""

    at_points: Floats
    """Shape (points, shapes)."""
    at_rows: Floats
    degrees: Ints

    @classmethod
    def of(cls, axis: Axis, rows: Ints) -> "Basis":
        count, shapes = len(axis.grid), np.eye(len(axis.points))[:, 1:]
        degrees = np.ones(shapes.shape[1], int)
        if axis.is_ordered and count > 1:
            # Beyond a line, in ranks: the knots of a skewed column crowd at one end.
            powers = np.vander(np.linspace(-1, 1, count), count, increasing=True)
            powers[:, 1] = (axis.points[:count, 0] - axis.points[0, 0]) / np.ptp(axis.grid)
            roots = np.sqrt(axis.shares[:count, None])
            shapes[:count, : count - 1] = np.linalg.qr(powers * roots)[0][:, 1:] / roots
            degrees[: count - 1] = np.arange(1, count)
        else:
            shapes *= 2  # as far apart as the two values of a flag are
        shapes -= axis.shares @ shapes
        return cls(shapes, axis.weights(rows) @ shapes, degrees)


def corrected(
    axes: Sequence[Axis], bases: Sequence[Basis], local: LocalEffects, errors: Errors
) -> list[Curves]:
    # An axis has as many shapes as steps.
    ends = np.cumsum([len(axis.steps) for axis in axes])
    blocks = [slice(end - len(axis.steps), end) for axis, end in zip(axes, ends, strict=True)]
    own = [(a.accumulation @ local.changes[b]).T for a, b in zip(axes, blocks, strict=True)]
    known = ~np.isnan(errors.values)
    noise = np.sqrt(np.nansum(np.square(errors.values), axis=0) / known.sum(axis=0).clip(1))
    entangled = _entangled(axes, bases).tolist()
    in_errors = [curve / np.where(noise > 0, noise, np.inf)[:, None] for curve in own]
    priors = np.concatenate(list(map(_prior, axes, bases, in_errors, entangled)))
    design = np.hstack([b.at_rows * u[:, None] for b, u in zip(bases, errors.used, strict=True)])
    freedom = np.ones(len(noise))
    found = [
        Curves(curve.copy(), np.zeros((2, *curve.shape, curve.shape[1])), freedom, is_entangled)
        for curve, is_entangled in zip(own, entangled, strict=True)
    ]
    for outputs, rows in measured_alike(known):
        rows = rows[np.argsort(errors.clusters[rows], kind="stable")]
        fit = _Regression(
            design[rows] * priors, errors.values[rows][:, outputs], errors.clusters[rows]
        )
        freedom[outputs] = max(len(fit.starts) - 1, 1)
        for curves, basis, block in zip(found, bases, blocks, strict=True):
            missed, covariances = fit.curves(basis.at_points * priors[block], block, noise[outputs])
            curves.values[outputs] += missed
            curves.covariances[:, outputs] = covariances
    for curves, axis, block, before in zip(found, axes, blocks, own, strict=True):
        sampling = axis.accumulation * local.errors[block].T[:, None]
        further = np.concatenate([sampling, _doubt(before, curves.values)[:, :, None]], axis=2)
        curves.covariances[:] += further @ further.transpose(0, 2, 1)
    return found


class _Regression:
    """Of errors on shapes whose weights are standard normal beforehand. Rows are by cluster."""

    def __init__(self, x: Floats, errors: Floats, clusters: Ints) -> None:
        self._x, self._errors = x - x.mean(axis=0), errors - errors.mean(axis=0)
        self._influence = _ridge_influence(self._x)
        self.starts = np.flatnonzero(np.diff(clusters, prepend=-1))

    def curves(self, shapes: Floats, block: slice, noise: Floats) -> tuple[Floats, Floats]:
        """Return one axis's part of the fit, with covariances as `Curves` has them."""
        pulls, variances = shapes @ self._influence[block], np.square(noise)[:, None, None]
        posterior = (shapes - pulls @ self._x[:, block]) @ shapes.T
        by_cluster = pulls * self._errors.T[:, None]
        if len(self.starts) < len(self._x):
            by_cluster = np.add.reduceat(by_cluster, self.starts, axis=2)
        unseen = variances * (posterior - pulls @ pulls.T)  # what the rows cannot tell
        sandwich = unseen + by_cluster @ by_cluster.transpose(0, 2, 1)
        return (pulls @ self._errors).T, np.array([sandwich, variances * posterior])


def _doubt(before: Floats, after: Floats) -> Floats:
    """The held-out rows were predicted by the model's relatives, which may miss other things.

    They cannot have missed more of the curve than the model has found.
    """
    found, added = (np.linalg.norm(own, axis=1, keepdims=True) for own in (before, after - before))
    return np.asarray(_DOUBT * (after - before) * np.minimum(found, added) / added.clip(1e-300))


def measured_alike(known: Mask) -> Iterator[tuple[list[int], Ints]]:
    """Yield outputs that have values in the same rows, and those rows."""
    alike: dict[bytes, list[int]] = {}
    for output in np.flatnonzero(known.any(axis=0)).tolist():
        alike.setdefault(known[:, output].tobytes(), []).append(output)
    for outputs in alike.values():
        yield outputs, np.flatnonzero(known[:, outputs[0]])


def _prior(axis: Axis, basis: Basis, curves: Floats, entangled: bool) -> Floats:
    """Return how much of each shape the model may miss. This and `curves` are in held-out errors.

    A slope may be wrong by its own size, as when a forest shares it with a like column.
    """
    size = 0.0 if entangled else min(np.sqrt(np.square(curves) @ axis.shares).max(), 1e3)
    finer = np.hypot(1, size / 3) * _BEND / np.square(basis.degrees)
    return np.asarray(np.where(basis.degrees == 1, np.hypot(1, size), finer))


def _ridge_influence(x: Floats) -> Floats:
    """Return shape (columns, rows): what each row adds to each slope, under a penalty of 1."""
    if len(x) < x.shape[1]:
        return np.asarray(x.T @ np.linalg.inv(x @ x.T + np.eye(len(x))))
    return np.asarray(np.linalg.inv(x.T @ x + np.eye(x.shape[1])) @ x.T)


def _entangled(axes: Sequence[Axis], bases: Sequence[Basis]) -> Mask:
    """Return for each axis whether it all but never moves without the others."""
    parts = [
        basis.at_rows[:, : 1 if axis.is_ordered else max(len(axis.grid) - 1, 1)]
        for axis, basis in zip(axes, bases, strict=True)
    ]
    x = np.hstack(parts)
    x -= x.mean(axis=0)
    x *= 1e3 / np.linalg.norm(x, axis=0).clip(1e-12)
    inflation = 1e6 * (1 - (_ridge_influence(x) * x.T).sum(axis=1))
    inflation[~x.any(axis=0)] = 1.0
    by_axis = np.split(inflation, np.cumsum([part.shape[1] for part in parts])[:-1])
    return np.array([len(own) > 0 and own.min() > _ENTANGLED_ABOVE for own in by_axis])
