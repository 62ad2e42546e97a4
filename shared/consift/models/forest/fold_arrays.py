"""Turn one fold into the kernel's arrays. All that is learned comes from the training rows."""

from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from consift.arrays import Floats, Ints
from consift.data.blanks import medians
from consift.models.forest.column_ranks import rank_columns
from consift.models.forest.lanes import QUAD
from consift.models.forest.structures import Columns, Doubles, Targets

_PER_QUAD = QUAD - 1
_SPLIT_BITS = 20  # keeps squared sums of targets within the range of float32
_FLOAT_BITS = 53
_TREE_BITS = 14
_MOST_EXACT_COUNT = 2**23  # float32 sums this many differences of indicators exactly


class SortedTable:
    """A table's columns, sorted once for all its folds. The order leaks no held-out row."""

    def __init__(self, x: Floats, salts: NDArray[np.int32]) -> None:
        self.x = np.ascontiguousarray(x.T, np.float64)
        self.salts = salts
        self.order = np.empty(self.x.shape, np.uint32)
        for start in range(0, len(self.x), 64):  # argsort returns int64, twice the size
            self.order[start : start + 64] = self.x[start : start + 64].argsort()

    @cached_property
    def has_blanks(self) -> NDArray[np.bool_]:
        return np.asarray(np.isnan(self.x).any(axis=1))

    def fold(self, columns: Ints, train: Ints, held_out: Ints) -> Columns:
        x, order = self.x[columns], self.order[columns]
        for at in np.flatnonzero(self.has_blanks[columns]):
            x[at, np.isnan(x[at])] = medians(x[at, train, None])
            order[at] = x[at].argsort()
        n_rows = len(train) + len(held_out)
        row_numbers = np.full(x.shape[1], -1, np.int32)
        row_numbers[np.concatenate([train, held_out])] = np.arange(n_rows)
        encoded = Columns(
            values=np.empty((len(x), n_rows), np.float32),
            ranks=np.empty((len(x), len(train)), np.uint32),
            levels=np.empty((len(x), len(train)), np.float32),
            n_levels=np.empty(len(x), np.uint32),
            salts=self.salts[columns],
        )
        rank_columns(x, order, row_numbers, encoded)
        return encoded


class EncodedTargets(NamedTuple):
    quads: Targets
    quad: Ints
    """For each output, its quad; `channel` is its place in that."""
    channel: Ints
    centre: Floats
    leaf_scale: Floats

    def decode(self, votes: Doubles) -> Floats:
        """Return predictions of shape (subsets, outputs, rows) from `Outputs.votes`."""
        by_channel = votes.transpose(0, 2, 3, 1)
        n_trees = np.maximum(by_channel[:, self.quad, 0], 1)
        mean = by_channel[:, self.quad, self.channel] / n_trees
        predictions: Floats = mean / self.leaf_scale[:, None] + self.centre[:, None]
        return predictions


def encode_targets(y: Floats, standardise: bool) -> EncodedTargets:
    """`y` has shape (training rows, outputs), with NaN where blank."""
    outputs = np.ascontiguousarray(y.T, np.float64)
    measured = ~np.isnan(outputs)
    n_measured = np.maximum(measured.sum(axis=1), 1)
    centre = np.nan_to_num(np.sort(outputs)[np.arange(len(outputs)), n_measured // 2])
    deviations = np.where(measured, outputs - centre[:, None], 0.0)
    # Fixed point, with room for exact sums, of all rows or of 16,384 trees.
    leaf_bits = _FLOAT_BITS - max(_TREE_BITS, len(y).bit_length())
    leaf_scale = _power_of_two(np.abs(deviations).max(axis=1), leaf_bits)
    fixed = np.rint(deviations * leaf_scale[:, None])
    if standardise:
        centred = np.where(measured, fixed - (fixed.sum(axis=1) / n_measured)[:, None], 0.0)
        sd = np.sqrt(np.square(centred).sum(axis=1) / n_measured)
        deviations = fixed / np.where(sd > 0, sd, 1.0)[:, None]
    split_scale = float(_power_of_two(np.abs(deviations).max(), _SPLIT_BITS))

    quad, channel, first_outputs = _pack(measured)
    for_leaves = np.zeros((len(y), len(first_outputs), QUAD))
    for_splits = np.zeros(for_leaves.shape, np.float32)
    for_leaves[:, :, 0] = for_splits[:, :, 0] = measured[first_outputs].T
    for_leaves[:, quad, channel] = fixed.T
    for_splits[:, quad, channel] = deviations.T * split_scale
    are_counts = len(y) <= _MOST_EXACT_COUNT and np.isin(deviations, (-1, 0, 1)).all()
    many = bool(len(first_outputs) > 1 and are_counts)
    quads = Targets(for_splits, for_leaves, for_splits[:, :, 0].copy(), not measured.all(), many)
    return EncodedTargets(quads, quad, channel, centre, leaf_scale)


def _power_of_two(largest: Floats, bits: int) -> Floats:
    """The factor that brings `largest` just under 2**bits."""
    factor: Floats = np.ldexp(1.0, np.minimum(bits - np.frexp(largest)[1], 1000))
    return factor


def _pack(measured: NDArray[np.bool_]) -> tuple[Ints, Ints, list[int]]:
    """Give each output a quad and a channel in it. Also return the first output of each quad."""
    by_pattern: dict[bytes, list[int]] = {}
    for output, pattern in enumerate(measured):
        by_pattern.setdefault(pattern.tobytes(), []).append(output)
    quad, channel = np.empty((2, len(measured)), np.int64)
    first_outputs: list[int] = []
    for outputs in by_pattern.values():
        places = np.arange(len(outputs))
        quad[outputs] = len(first_outputs) + places // _PER_QUAD
        channel[outputs] = 1 + places % _PER_QUAD
        first_outputs += outputs[::_PER_QUAD]
    return quad, channel, first_outputs
