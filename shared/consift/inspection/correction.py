"""From a model's curves to curves with bands, by way of what the model leaves unexplained.

A forest flattens an effect, and ridge straightens it. What a model misses is in its residuals, so
these are regressed on all curves at once, and the fit is added. The regression's uncertainty is
the band. No model is fitted again.
"""

from collections.abc import Iterator, Sequence
from itertools import product
from typing import NamedTuple

import numpy as np

from consift.arrays import Floats, Ints, normalised_rows
from consift.inspection.axes import Axis, blocks_of
from consift.metrics.base import mean_of_known

_BEND = 1.2
"""The prior SD of what a model misses of a curved shape is this over its degree squared."""
_COLLINEAR_ABOVE, _MOST_INFLATION = 50.0, 1e6
"""Variance inflation factors. A ridge penalty of one over the second keeps them finite."""
_FEWEST_SPARE, _ENOUGH_CLUSTERS = 6, 500
"""A regression's residuals need so many df. With so many clusters, held-out errors will do."""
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
    local: Floats,
    rows: Ints,
    targets: tuple[Floats, Floats, Floats],
    clusters: Ints,
    pairs: Sequence[Sequence[int]],
) -> list[Curves]:
    """Correct what `local_effects` returned, by some `rows`, which err together in `clusters`.

    `targets` are their measured, fitted and held-out values, each with shape (rows, outputs).
    `pairs` are the features that interact.
    """
    blocks, terms = blocks_of(axes), [axis.weights(rows) @ axis.shapes for axis in axes]
    (y, fitted, held_out), plain = targets, _plain_design(axes, terms, pairs, len(set(clusters)))
    residuals, (errors, df) = y - fitted, _noise(y, y - held_out, clusters, plain)
    is_known, noise = ~np.isnan(errors), np.sqrt(mean_of_known(np.square(errors).T))
    noise = np.where(np.isnan(noise), np.nanmax(np.abs(residuals), axis=0, initial=0.0), noise)
    by_axis, priors = [], []
    for axis, block, is_collinear in zip(axes, blocks, _collinear(axes, terms), strict=True):
        values = (axis.accumulation @ local[0, block]).T
        sampling = axis.accumulation * local[1, block].T[:, None]
        by_axis.append(Curves(values, np.array([sampling @ sampling.mT] * 2), df, is_collinear))
        priors.append(_prior(axis, values / np.where(noise, noise, np.inf)[:, None], is_collinear))
    design = np.hstack(terms) * np.concatenate(priors)
    for outputs, at in _measured_alike(residuals):
        cells = np.ix_(at := at[np.argsort(clusters[at], kind="stable")], outputs)
        x, starts = design[at] - design[at].mean(0), np.unique(clusters[at], return_index=True)[1]
        # In time, only the later rows are ever held out. They speak for the others too.
        scaled = np.nan_to_num(errors[cells]) / np.sqrt(is_known[cells].mean(0).clip(1e-9))
        influences, variances = _ridge_influence(x), np.square(noise[outputs])[:, None, None]
        for axis, curves, prior, block in zip(axes, by_axis, priors, blocks, strict=True):
            influence = (shapes := axis.shapes * prior) @ influences[block]
            posterior = variances * ((shapes - influence @ x[:, block]) @ shapes.T)
            unseen = posterior - variances * (influence @ influence.T)  # what the rows cannot tell
            by_cluster = np.add.reduceat(influence * scaled.T[:, None], starts, axis=2)
            curves.values[outputs] += (influence @ residuals[cells]).T
            curves.covariances[:, outputs] += [unseen + by_cluster @ by_cluster.mT, posterior]
    return by_axis


def _noise(y: Floats, errors: Floats, clusters: Ints, design: Floats) -> tuple[Floats, Floats]:
    """Return the smaller of two kinds of error, and its degrees of freedom. Both overstate noise.

    Held-out `errors` include what the search got wrong without those rows. The residuals of a
    regression on `design` include what it is too stiff for.
    """
    df = np.array([max(len(set(clusters[known])) - 1.0, 1) for known in ~np.isnan(errors.T)])
    for outputs, at in _measured_alike(y):
        if design.shape[1] < (count := len(set(clusters[at]))) < _ENOUGH_CLUSTERS:
            slopes, _, rank, _ = np.linalg.lstsq(design[at], y[at][:, outputs], 1e-5)
            left = (y[:, outputs] - design @ slopes) * np.sqrt(count / (count - rank))
            is_larger = mean_of_known(left.T**2) >= mean_of_known(errors.T[outputs] ** 2)
            smaller = ~is_larger & (count - rank >= _FEWEST_SPARE)
            errors[:, outputs[smaller]], df[outputs[smaller]] = left[:, smaller], count - rank
    return errors, df


def _plain_design(
    axes: Sequence[Axis], terms: Sequence[Floats], pairs: Sequence[Sequence[int]], n_clusters: int
) -> Floats:
    """Return a constant, curves and products. Shapes beyond a bend leave half the df to spare."""
    x, degrees = np.hstack(terms), np.concatenate([axis.degrees for axis in axes])
    features = np.repeat([axis.feature for axis in axes], [len(axis.steps) for axis in axes])
    slopes = {feature: x.T[(features == feature) & (degrees == 1)] for feature in set(features)}
    products = [a * b for f, g in pairs for a, b in product(slopes.get(f, ()), slopes.get(g, ()))]
    is_kept = (degrees <= 2) | (np.bincount(degrees).cumsum()[degrees] < n_clusters / 2)
    return np.column_stack([np.ones(len(x)), x[:, is_kept], *products])


def _measured_alike(values: Floats) -> Iterator[tuple[Ints, Ints]]:
    """Yield outputs that have values in the same rows, and those rows."""
    known = ~np.isnan(values.T)
    for rows in {rows.tobytes(): rows for rows in known if rows.any()}.values():
        yield np.flatnonzero((known == rows).all(axis=1)), np.flatnonzero(rows)


def _prior(axis: Axis, curves: Floats, collinear: bool) -> Floats:
    """Return the prior SD of what the model misses of each shape, like `curves` in SDs of noise.

    A slope may be wrong by its own size, as when a forest shares it with a like column.
    """
    size = 0.0 if collinear else min(np.sqrt(np.square(curves) @ axis.shares).max(), 1e3)
    finer = np.hypot(1, size / 3) * _BEND / np.square(axis.degrees)
    return np.asarray(np.where(axis.degrees == 1, np.hypot(1, size), finer))


def _collinear(axes: Sequence[Axis], terms: Sequence[Floats]) -> list[bool]:
    """Return for each axis whether the others explain 98% of its slope, or of all its levels."""
    parts = [
        shapes[:, : 1 if axis.is_ordered else max(len(axis.grid) - 1, 1)]
        for axis, shapes in zip(axes, terms, strict=True)
    ]
    x = normalised_rows(np.hstack(parts).T).T * np.sqrt(_MOST_INFLATION)
    inflation = _MOST_INFLATION * (1 - (_ridge_influence(x) * x.T).sum(axis=1)) * x.any(axis=0)
    by_axis = np.split(inflation, np.cumsum([part.shape[1] for part in parts])[:-1])
    return [bool(len(part) and part.min() > _COLLINEAR_ABOVE) for part in by_axis]


def _ridge_influence(x: Floats) -> Floats:
    """Return shape (columns, rows): what each row adds to each slope, under a penalty of 1."""
    if len(x) < x.shape[1]:
        return _ridge_influence(x.T).T
    return np.asarray(np.linalg.inv(x.T @ x + np.eye(x.shape[1])) @ x.T)
