"""Bagging's search for the best threshold of each column, in one of three ways.

A *sweep* steps a whole block through its distinct values. A *fan* takes one column, and tries
its values in the lanes. Those two add the same numbers in the same order, so the cheaper one is
used. A *scan* sums one column by rank, which suits large nodes but rounds differently, so only
the node's size and the column itself may decide on it.
"""

from typing import Any

import numpy as np

from consift.models.forest.gains import LANE_NUMBERS, Block, quad_gain, try_thresholds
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
from consift.models.forest.structures import LARGEST_FAN, Layout, Node, Work

FEW_LEVELS = 6
"""A column with no more distinct values is swept at any node."""

_ZERO, _ONE = np.uint64(0), np.uint64(1)
_LANES = np.uint64(LANES)

# Where a sweep and a fan were measured to cost the same.
_FAN_OVERHEAD_ROWS = np.uint64(40)


@inlined
def best_thresholds(
    work: Work, layout: Layout, node: Node, block: Block, low: Vector, high: Vector
) -> Vector:
    """Store each lane's best threshold between `low` and `high`, and return its gain."""
    scratch, n_levels = work.scratch, lanes_at(layout.n_levels, block.number)
    rich = (low < high) & (n_levels > FEW_LEVELS)
    scanned = rich & (lanes_of(np.int32(LARGEST_FAN)) < block.size)
    n_fans = count_ones(mask_bits(rich) ^ mask_bits(scanned))
    fan_cost = n_fans * (_FAN_OVERHEAD_ROWS + block.size * vectors_for(block.size))
    singly = rich if fan_cost < block.size * block.size else scanned
    gain, threshold = _sweep(work, block, where(singly, high, low), high)
    store(scratch.gains, block.number, gain)
    store(scratch.thresholds, block.number, threshold)
    lanes = mask_bits(singly)
    while lanes:
        at = trailing_zeros(lanes)
        lanes &= lanes - _ONE
        column = np.uint64(layout.column[block.number, at])
        best = (
            _scan(work, node, column)
            if mask_bits(scanned) >> at & _ONE
            else _fan(work, node, column)
        )
        scratch.gains[block.number, at], scratch.thresholds[block.number, at] = best
    return lanes_at(scratch.gains, block.number)


@inlined
def middle_gap(block: Block, low: Vector, high: Vector) -> Vector:
    """Return, per lane, the threshold between the two values on either side of halfway."""
    halfway, below, above = _midpoint(low, high), low, high
    for at in range(block.size):
        values = lanes_at(block.table, (block.number, block.rows[block.start + at]))
        left = values <= halfway
        below = larger(where(left, values, low), below)
        above = smaller(where(left, high, values), above)
    return _midpoint(below, above)


@inlined
def _sweep(work: Work, block: Block, value: Vector, high: Vector) -> tuple[Vector, Vector]:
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
def _fan(work: Work, node: Node, column: np.uint64) -> tuple[np.float32, np.float32]:
    """Return one column's best gain and threshold, trying LANES of its ranks at a time."""
    fan, size = work.fan, node.stop - node.start
    for at in range(size):
        rank = work.columns.ranks[column, work.queues.rows[node.start + at]]
        fan.ranks[at] = rank
        store(fan.table, (0, at), lanes_of(np.float32(rank)))
    block = Block(fan.table, _ZERO, fan.rows, _ZERO, size)
    best, best_above = lanes_of(-1), lanes_of(np.float32(0))
    for part in range(vectors_for(size)):
        ranks = lanes_at(fan.ranks, part)
        gain, above = try_thresholds(work, block, as_float(ranks))
        merit = _merit(gain, ranks)
        better = (
            (lanes_at(LANE_NUMBERS, 0) < size - part * _LANES) & (above < np.inf) & (merit > best)
        )
        best, best_above = where(better, merit, best), where(better, above, best_above)
    merit = largest(best)
    above = np.uint64(lane(best_above, trailing_zeros(mask_bits(best == merit))))
    gain, below = _unpack(merit)
    return gain, _between(work, column, below, above)


@inlined
def _scan(work: Work, node: Node, column: np.uint64) -> tuple[np.float32, np.float32]:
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
        merit = _merit(lanes_at(histogram.gains, part), place)
        best = where(place < n_thresholds, larger(merit, best), best)
    gain, at = _unpack(largest(best))
    return gain, _between(work, column, histogram.ranks[at], histogram.ranks[at + _ONE])


@inlined
def _merit(gain: Vector, place: Vector) -> Vector:
    """Gains are not negative, so their bits sort as they do. The lowest place wins a tie."""
    return (as_int64(float_bits(gain)) << 32) | as_int64(place ^ -1)


@inlined
def _unpack(merit: int) -> tuple[np.float32, np.uint64]:
    return np.int32(merit >> 32).view(np.float32), np.uint64(~merit & 0xFFFFFFFF)


@inlined
def _between(work: Work, column: np.uint64, lower_rank: Any, upper_rank: Any) -> np.float32:
    below, above = work.columns.levels[column, lower_rank], work.columns.levels[column, upper_rank]
    threshold: np.float32 = lane(_midpoint(quad_of(below), quad_of(above)), 0)
    return threshold


@inlined
def _midpoint(below: Vector, above: Vector) -> Vector:
    middle = (below + above) * 0.5
    return where(middle < above, middle, below)
