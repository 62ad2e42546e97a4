"""Sum a node's targets in the order of one column, without comparing any values."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from consift.models.forest.lanes import (
    STRETCH,
    Vector,
    count_ones,
    inlined,
    mask_bits,
    quad_at,
    quad_of,
    store,
    stretch_at,
    trailing_zeros,
)
from consift.models.forest.structures import RANKS_AT_ONCE, Histogram, Node, Work

_ZERO, _ONE, _STRETCH = np.uint64(0), np.uint64(1), np.uint64(STRETCH)
_FEW_STRETCHES = 16


@inlined
def fill_histogram(work: Work, node: Node, column: np.uint64, quad: int, n_before: int) -> int:
    """Fill in the histogram's ranks and left sums, and return how many there are.

    With many values most stretches of flags are empty. A second level of flags then keeps the
    cost to that of the node's rows, and later quads keep the `n_before` ranks of the first. Both
    ways add the same numbers in the same order.
    """
    rows, histogram = work.queues.rows, work.histogram
    n_stretches = (work.columns.n_levels[column] + _STRETCH - _ONE) // _STRETCH
    sparse = n_stretches > _FEW_STRETCHES
    for at in range(node.stop - node.start):
        rank = work.columns.ranks[column, rows[node.start + at]]
        deviation = quad_at(work.scratch.deviations, (quad, at))
        store(histogram.sums, rank, quad_at(histogram.sums, rank) + deviation)
        if not sparse:
            histogram.seen[rank] = 1
        elif not quad:
            histogram.seen[rank] = histogram.seen_stretches[rank // _STRETCH] = 1
    count, left = _ZERO, quad_of(np.float32(0))
    if sparse:
        count = np.uint64(n_before) if quad else _list_ranks(histogram, n_stretches)
        for at in range(count):
            left = _add_rank(histogram, histogram.ranks[at], at, left)
    else:
        for stretch in range(n_stretches):
            seen = _take_flags(histogram.seen, stretch)
            while seen:
                rank = histogram.ranks[count] = stretch * _STRETCH + trailing_zeros(seen)
                seen &= seen - _ONE
                left = _add_rank(histogram, rank, count, left)
                count += _ONE
    return np.int64(count)  # type: ignore[return-value]


@inlined
def _list_ranks(histogram: Histogram, n_stretches: np.uint64) -> np.uint64:
    count = _ZERO
    for part in range((n_stretches + _STRETCH - _ONE) // _STRETCH):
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
    return count


@inlined
def _take_flags(flags: NDArray[np.uint8], stretch: Any) -> Any:
    """Clear one stretch of flags, and return what they were as bits."""
    taken = stretch_at(flags, stretch)
    store(flags, stretch, taken & 0)
    return mask_bits(taken != 0)


@inlined
def _add_rank(histogram: Histogram, rank: Any, place: Any, left: Vector) -> Vector:
    """Move one rank's sums into the left sums."""
    left += quad_at(histogram.sums, rank)
    store(histogram.sums, rank, quad_of(np.float32(0)))
    store(histogram.left_sums, place, left)
    return left
