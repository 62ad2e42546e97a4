"""The shifts of the targets between blocks, as fixed effects."""

import numpy as np

from consift.arrays import Floats, Ints
from consift.data.dataset import Dataset
from consift.metrics.base import mean_of_known
from consift.models.scaling import Inputs
from consift.models.solvers.ridge import fit_ridge

_SWEEPS = 20
"""Of backfitting, where blocks are crossed."""


def block_means(dataset: Dataset, train: Ints, values: Floats) -> Floats:
    """Return, for all rows, how far their blocks' means lie from the mean of `values`.

    Its last axis is the rows `train`. A block that they lack has no shift.
    """
    is_known = ~np.isnan(values)
    rest = np.where(is_known, values - mean_of_known(values)[..., None], 0.0)
    shifts = np.zeros((*values.shape[:-1], len(dataset.y)))
    for codes in dataset.block_codes * (_SWEEPS if len(dataset.blocks) > 1 else 1):
        sums, counts = np.zeros((2, codes.max() + 1, *values.shape[-2::-1]))
        np.add.at(sums, codes[train], rest.T)
        np.add.at(counts, codes[train], is_known.T)
        means = (sums / counts.clip(1))[codes].T
        shifts += means
        rest -= means[..., train] * is_known
    return shifts


def block_shifts(dataset: Dataset, train: Ints) -> Floats:
    """Return the shifts in the shape of `dataset.y`, adjusted for the features.

    The slopes come from a ridge regression within blocks, as in an analysis of covariance.
    """
    columns, y = np.arange(len(dataset.columns)), dataset.y[train].T
    x = Inputs.of(dataset, columns, train, train[:0], scaled=True, clip=True).train.T
    x_within, y_within = (v - block_means(dataset, train, v)[:, train] for v in (x, y))
    y_within = np.nan_to_num(y_within - mean_of_known(y_within)[:, None])
    if x_within.round(9).any() and y_within.any():
        y = y - fit_ridge(x_within.T, y_within.T, dataset.groups[train]).slopes_ @ x
    return block_means(dataset, train, y).T
