"""Sum a node's targets in the order of one column, without comparing any values."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from consift.forest.lanes import (
    STRETCH,
    count_ones,
    inlined,
    mask_bits,
    quad_at,
    quad_of,
    store,
    stretch_at,
    trailing_zeros,
)
from consift.forest.structures import RANKS_AT_ONCE, Histogram, Node, Work

_ZERO, _ONE, _STRETCH = np.uint64(0), np.uint64(1), np.uint64(STRETCH)


@inlined
def sum_by_rank(work: Work, node: Node, column: np.uint64, quad: int) -> None:
    rows, histogram = work.queues.rows, work.histogram
    for at in range(node.stop - node.start):
        rank = work.columns.ranks[column, rows[node.start + at]]
        deviation = quad_at(work.scratch.deviations, (quad, at))
        store(histogram.sums, rank, quad_at(histogram.sums, rank) + deviation)
        if not quad:
            histogram.seen[rank] = histogram.seen_stretches[rank // _STRETCH] = 1


@inlined
def list_ranks(histogram: Histogram, n_levels: np.uint32) -> int:
    """Fill in the ranks that were seen, and return how many there are.

    Two levels of flags keep the cost to that of the node's rows, however many the column has.
    """
    count = _ZERO
    for part in range((n_levels - _ONE) // (_STRETCH * _STRETCH) + _ONE):
        stretches = _take_flags(histogram.seen_stretches, part)
        while stretches:
            stretch = part * _STRETCH + trailing_zeros(stretches)
            stretches &= stretches - _ONE
            seen = _take_flags(histogram.seen, stretch)
            at, count = count, count + count_ones(seen)
            while seen:
                # Writing past the last rank costs less than a branch that cannot be predicted.
                for _ in range(RANKS_AT_ONCE):
                    histogram.ranks[at] = stretch * _STRETCH + trailing_zeros(seen)
                    seen &= seen - _ONE
                    at += _ONE
    return np.int64(count)  # type: ignore[return-value]


@inlined
def _take_flags(flags: NDArray[np.uint8], stretch: Any) -> Any:
    """Clear one stretch of flags, and return what they were as bits."""
    taken = stretch_at(flags, stretch)
    store(flags, stretch, taken & 0)
    return mask_bits(taken != 0)


@inlined
def accumulate(histogram: Histogram, n_ranks: int) -> None:
    """Turn the sums into left sums, and clear them."""
    left = nothing = quad_of(np.float32(0))
    for at in range(np.uint64(n_ranks)):
        rank = histogram.ranks[at]
        left += quad_at(histogram.sums, rank)
        store(histogram.sums, rank, nothing)
        store(histogram.left_sums, at, left)
