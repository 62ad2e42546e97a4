"""Bagging's search for the best threshold of each column, in one of three ways.

`_search_block` has a column in each lane, and steps all through their levels. `_search_ranks` takes
one column, and has a threshold in each lane. Those two add the same numbers in the same order, so
the cheaper one is used. `_search_histogram` suits large nodes but rounds differently, so only the
node's size and the column itself may decide on it.
"""

from typing import Any

import numpy as np

from consift.models.forest.gains import LANE_NUMBERS, Block, quad_gain, try_thresholds, values_at
from consift.models.forest.histograms import fill_histogram
from consift.models.forest.lanes import (
    LANES,
    Vector,
    as_float,
    as_int64,
    channels_at,
    count_ones,
    float_bits,
    inlined,
    lane,
    lanes_at,
    lanes_of,
    larger,
    largest,
    mask_bits,
    quad_of,
    smaller,
    store,
    trailing_zeros,
    vectors_for,
    where,
)
from consift.models.forest.structures import ONE, SMALL_NODE, ZERO, Layout, Node, Work

FEW_LEVELS = 6
"""A column with no more levels goes to `_search_block` at any node."""

_LANES = np.uint64(LANES)

# The fixed cost of `_search_ranks`, as measured, in rows of `_search_block`.
_OVERHEAD_ROWS = np.uint64(40)


@inlined
def best_thresholds(
    work: Work, layout: Layout, node: Node, block: Block, low: Vector, high: Vector
) -> Vector:
    """Store each lane's best threshold between `low` and `high`, and return its gain."""
    scratch, n_levels = work.scratch, lanes_at(layout.n_levels, block.number)
    many_levels = (low < high) & (n_levels > FEW_LEVELS)
    by_histogram = many_levels & (lanes_of(np.int32(SMALL_NODE)) < block.size)
    n_by_ranks = count_ones(mask_bits(many_levels) ^ mask_bits(by_histogram))
    cost_by_ranks = n_by_ranks * (_OVERHEAD_ROWS + block.size * vectors_for(block.size))
    one_by_one = many_levels if cost_by_ranks < block.size * block.size else by_histogram
    gain, threshold = _search_block(work, block, where(one_by_one, high, low), high)
    store(scratch.gains, block.number, gain)
    store(scratch.thresholds, block.number, threshold)
    lanes = mask_bits(one_by_one)
    while lanes:
        at = trailing_zeros(lanes)
        lanes &= lanes - ONE
        column = np.uint64(layout.column[block.number, at])
        best = (
            _search_histogram(work, node, column)
            if mask_bits(by_histogram) >> at & ONE
            else _search_ranks(work, node, column)
        )
        scratch.gains[block.number, at], scratch.thresholds[block.number, at] = best
    return lanes_at(scratch.gains, block.number)


@inlined
def middle_gap(block: Block, low: Vector, high: Vector) -> Vector:
    """Return, per lane, the threshold between the two values on either side of halfway."""
    halfway, below, above = _midpoint(low, high), low, high
    for at in range(block.size):
        values = values_at(block, at)
        left = values <= halfway
        below = larger(where(left, values, low), below)
        above = smaller(where(left, high, values), above)
    return _midpoint(below, above)


@inlined
def _search_block(work: Work, block: Block, value: Vector, high: Vector) -> tuple[Vector, Vector]:
    """Step all lanes through their distinct values, from `value` up to `high`."""
    best, below, above = lanes_of(np.float32(-1)), value, value
    while mask_bits(value < high):
        gain, following = try_thresholds(work, block, value)
        better = (value < high) & (gain > best)
        best = where(better, gain, best)
        below, above = where(better, value, below), where(better, following, above)
        value = following
    return best, _midpoint(below, above)


@inlined
def _search_ranks(work: Work, node: Node, column: np.uint64) -> tuple[np.float32, np.float32]:
    """Return one column's best gain and threshold, trying LANES of its ranks at a time."""
    lanes, size = work.rank_lanes, node.stop - node.start
    for at in range(size):
        rank = work.columns.ranks[column, work.queues.rows[node.start + at]]
        lanes.ranks[at] = rank
        store(lanes.table, (0, at), lanes_of(np.float32(rank)))
    block = Block(lanes.table, ZERO, lanes.rows, ZERO, size)
    best, best_above = lanes_of(-1), lanes_of(np.float32(0))
    for part in range(vectors_for(size)):
        ranks = lanes_at(lanes.ranks, part)
        gain, above = try_thresholds(work, block, as_float(ranks))
        priority = _pack(gain, ranks)
        better = (
            (lanes_at(LANE_NUMBERS, 0) < size - part * _LANES)
            & (above < np.inf)
            & (priority > best)
        )
        best, best_above = where(better, priority, best), where(better, above, best_above)
    priority = largest(best)
    above = np.uint64(lane(best_above, trailing_zeros(mask_bits(best == priority))))
    gain, below = _unpack(priority)
    return gain, _between(work, column, below, above)


@inlined
def _search_histogram(work: Work, node: Node, column: np.uint64) -> tuple[np.float32, np.float32]:
    """Return one column's best gain and threshold, from a histogram of its ranks."""
    histogram = work.histogram
    n_thresholds = 0
    for quad in range(len(work.scratch.deviations)):
        n_thresholds = fill_histogram(work, node, column, quad, n_thresholds + 1) - 1
        for part in range(vectors_for(n_thresholds)):
            gain = quad_gain(work, quad, channels_at(histogram.left_sums, part))
            store(histogram.gains, part, gain + lanes_at(histogram.gains, part) if quad else gain)
    best = lanes_of(-1)
    for part in range(vectors_for(n_thresholds)):
        place = lanes_at(LANE_NUMBERS, 0) + part * LANES
        priority = _pack(lanes_at(histogram.gains, part), place)
        best = where(place < n_thresholds, larger(priority, best), best)
    gain, at = _unpack(largest(best))
    return gain, _between(work, column, histogram.ranks[at], histogram.ranks[at + ONE])


@inlined
def _pack(gain: Vector, place: Vector) -> Vector:
    """Return a sort key. Gains are not negative, so their bits sort. Low places win ties."""
    return (as_int64(float_bits(gain)) << 32) | as_int64(place ^ -1)


@inlined
def _unpack(priority: int) -> tuple[np.float32, np.uint64]:
    return np.int32(priority >> 32).view(np.float32), np.uint64(~priority & 0xFFFFFFFF)


@inlined
def _between(work: Work, column: np.uint64, lower_rank: Any, upper_rank: Any) -> np.float32:
    below, above = work.columns.levels[column, lower_rank], work.columns.levels[column, upper_rank]
    threshold: np.float32 = lane(_midpoint(quad_of(below), quad_of(above)), 0)
    return threshold


@inlined
def _midpoint(below: Vector, above: Vector) -> Vector:
    middle = (below + above) * 0.5
    return where(middle < above, middle, below)
