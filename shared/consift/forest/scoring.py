"""Score every column at one node, LANES columns at a time.

A column's score depends on the node's rows and their order, never on the other lanes.
"""

import numpy as np

from consift.forest.draws import column_draws, next_draws, unit_interval
from consift.forest.lanes import (
    LANES,
    Vector,
    as_int64,
    bytes_at,
    channels_at,
    float_bits,
    inlined,
    lane,
    lanes_at,
    lanes_of,
    larger,
    largest,
    mask_bits,
    quad_at,
    quad_of,
    smaller,
    store,
    trailing_zeros,
    where,
)
from consift.forest.structures import Layout, Node, Work

NO_SPLIT = -1
COLUMN_BITS = 18

# A sweep costs rows x distinct values for a whole block; a histogram costs rows for one column.
SMALL_NODE = 32
FEW_LEVELS = 6

_ZERO, _ONE = np.uint64(0), np.uint64(1)
_TARGET_LANES = np.uint64(0b1110)
_LANE_NUMBERS = np.arange(LANES, dtype=np.int32).reshape(1, LANES)


@inlined
def best_merit(work: Work, layout: Layout, node: Node) -> int:
    """Fill in the scratch merits and thresholds. Return the best merit among the node's subsets."""
    if node.stop - node.start == _ONE or not _measure_targets(work, node):
        return NO_SPLIT
    best = lanes_of(NO_SPLIT)
    for block in range(layout.n_blocks[0]):
        wanted = (lanes_at(layout.holders, block) & node.subsets) != 0
        if not mask_bits(wanted):
            continue
        draws = column_draws(node.key, lanes_at(layout.salts, block))
        low, high = _value_range(work, layout, node, block)
        splittable = wanted & (low < high)
        if work.rules.bagging:
            gain = _best_thresholds(work, layout, node, block, where(splittable, low, high), high)
        else:
            threshold = low + unit_interval(draws) * (high - low)
            threshold = where(threshold < high, threshold, low)
            gain, _ = _try_thresholds(work, layout, node, block, threshold)
            store(work.scratch.thresholds, block, threshold)
        store(work.scratch.gains, block, gain)
        merits = _merits(work, gain, next_draws(draws), lanes_at(layout.column, block))
        merits = where(splittable, merits, NO_SPLIT)
        store(work.scratch.merits, block, merits)
        best = larger(merits, best)
    merit: int = largest(best)
    return merit


@inlined
def next_merit(work: Work, layout: Layout, subsets: np.uint64) -> int:
    """Return the best merit for some of the subsets at the node that was scored last."""
    best = lanes_of(NO_SPLIT)
    for block in range(layout.n_blocks[0]):
        wanted = (lanes_at(layout.holders, block) & subsets) != 0
        best = where(wanted, larger(lanes_at(work.scratch.merits, block), best), best)
    merit: int = largest(best)
    return merit


@inlined
def _merits(work: Work, gain: Vector, draws: Vector, column: Vector) -> Vector:
    """Pack, from the top: eligible, gain, a random draw that breaks ties, and the column.

    The gain's last bits are dropped, so that equally good splits tie despite rounding.
    """
    quality = (float_bits(gain) + 32) >> 6
    eligible = ((draws >> 2) & 0xFFFF) < work.rules.node_share
    quality = where(eligible, quality | (1 << 30), quality)
    return (as_int64(quality) << 32) | as_int64((draws & (-1 << COLUMN_BITS)) | column)


@inlined
def _measure_targets(work: Work, node: Node) -> bool:
    """Fill in the scratch deviations and means. Return whether the rows' targets differ at all."""
    rows, targets, scratch = work.queues.rows, work.targets.for_splits, work.scratch
    differ = _ZERO
    is_weight = quad_at(_LANE_NUMBERS, 0) == 0
    for quad in range(len(targets)):
        origin = where(is_weight, 0, quad_at(targets, (quad, rows[node.start])))
        total = spread = quad_of(np.float32(0))
        for at in range(node.stop - node.start):
            row = rows[node.start + at]
            deviation = quad_at(targets, (quad, row)) - origin
            deviation *= scratch.weights[node.tree, quad, row]
            store(scratch.deviations, (quad, at), deviation)
            total += deviation
            spread += deviation * deviation
        weight = max(lane(total, 0), np.float32(1))
        store(scratch.means, quad, where(is_weight, total, total / weight))
        differ |= mask_bits(spread > 0)
    return bool(differ & _TARGET_LANES)


@inlined
def _value_range(work: Work, layout: Layout, node: Node, block: np.uint64) -> tuple[Vector, Vector]:
    rows = work.queues.rows
    low = high = lanes_at(layout.table, (block, rows[node.start]))
    for at in range(node.start + _ONE, node.stop):
        values = lanes_at(layout.table, (block, rows[at]))
        low, high = smaller(values, low), larger(values, high)
    return low, high


@inlined
def _gain(work: Work, quad: int, left: tuple[Vector, Vector, Vector, Vector]) -> Vector:
    """The decrease in squared error of one quad, from the sums on the left of a split."""
    means = work.scratch.means
    weight = left[0]
    first = left[1] - weight * means[quad, 1]
    second = left[2] - weight * means[quad, 2]
    third = left[3] - weight * means[quad, 3]
    total = lanes_of(means[quad, 0])
    balance = larger(weight * (total - weight), lanes_of(np.float32(1)))
    return (first * first + second * second + third * third) * (total / balance)


@inlined
def _try_thresholds(
    work: Work, layout: Layout, node: Node, block: np.uint64, threshold: Vector
) -> tuple[Vector, Vector]:
    """Return the gain of one threshold per lane, and the smallest value above it."""
    rows, deviations = work.queues.rows, work.scratch.deviations
    gain, above = lanes_of(np.float32(0)), lanes_of(np.float32(np.inf))
    for quad in range(len(deviations)):
        weight = first = second = third = lanes_of(np.float32(0))
        for at in range(node.stop - node.start):
            values = lanes_at(layout.table, (block, rows[node.start + at]))
            left, deviation = values <= threshold, quad_at(deviations, (quad, at))
            weight = where(left, weight + lane(deviation, 0), weight)
            first = where(left, first + lane(deviation, 1), first)
            second = where(left, second + lane(deviation, 2), second)
            third = where(left, third + lane(deviation, 3), third)
            above = smaller(where(left, np.inf, values), above)
        gain += _gain(work, quad, (weight, first, second, third))
    return gain, above


@inlined
def _best_thresholds(
    work: Work, layout: Layout, node: Node, block: np.uint64, low: Vector, high: Vector
) -> Vector:
    """Find each lane's best threshold between `low` and `high`, and return its gain."""
    scratch = work.scratch
    few_levels = FEW_LEVELS if node.stop - node.start > np.uint64(SMALL_NODE) else SMALL_NODE << 24
    scanned = (low < high) & (lanes_at(layout.n_levels, block) > few_levels)
    gain, threshold = _sweep(work, layout, node, block, where(scanned, high, low), high)
    store(scratch.gains, block, gain)
    store(scratch.thresholds, block, threshold)
    lanes = mask_bits(scanned)
    while lanes:
        at = trailing_zeros(lanes)
        lanes &= lanes - _ONE
        column = np.uint64(layout.column[block, at])
        scratch.gains[block, at], scratch.thresholds[block, at] = _scan(work, node, column)
    return lanes_at(scratch.gains, block)


@inlined
def _sweep(
    work: Work, layout: Layout, node: Node, block: np.uint64, value: Vector, high: Vector
) -> tuple[Vector, Vector]:
    """Step all lanes through their distinct values, from `value` up to `high`."""
    best, below, above = lanes_of(np.float32(-1)), value, value
    while mask_bits(value < high):
        gain, following = _try_thresholds(work, layout, node, block, value)
        better = (value < high) & (gain > best)
        best = where(better, gain, best)
        below, above = where(better, value, below), where(better, following, above)
        value = following
    return best, _midpoint(below, above)


@inlined
def _midpoint(below: Vector, above: Vector) -> Vector:
    middle = (below + above) * 0.5
    return where(middle < above, middle, below)


@inlined
def _scan(work: Work, node: Node, column: np.uint64) -> tuple[np.float32, np.float32]:
    """Return one column's best gain and threshold, from a histogram of its ranks."""
    histogram, levels = work.histogram, work.columns.levels
    n_thresholds = 0
    for quad in range(len(work.scratch.deviations)):
        n_thresholds = _sum_by_rank(work, node, column, quad) - 1
        for part in range((n_thresholds + LANES - 1) // LANES):
            gain = _gain(work, quad, channels_at(histogram.left_sums, part))
            store(histogram.gains, part, gain + lanes_at(histogram.gains, part) if quad else gain)
    # Gains are not negative, so their bits sort as they do. The lowest threshold wins a tie.
    best = lanes_of(NO_SPLIT)
    for part in range((n_thresholds + LANES - 1) // LANES):
        place = lanes_at(_LANE_NUMBERS, 0) + part * LANES
        merit = (as_int64(float_bits(lanes_at(histogram.gains, part))) << 32) | as_int64(place ^ -1)
        best = where(place < n_thresholds, larger(merit, best), best)
    at = np.uint64(~largest(best) & 0xFFFFFFFF)
    below, above = levels[column, histogram.ranks[at]], levels[column, histogram.ranks[at + _ONE]]
    top_gain = histogram.gains[at // np.uint64(LANES), at % np.uint64(LANES)]
    return top_gain, lane(_midpoint(quad_of(below), quad_of(above)), 0)


@inlined
def _sum_by_rank(work: Work, node: Node, column: np.uint64, quad: int) -> int:
    """Fill in the histogram's ranks and left sums, and return how many there are."""
    rows, histogram = work.queues.rows, work.histogram
    for at in range(node.stop - node.start):
        rank = work.columns.ranks[column, rows[node.start + at]]
        deviation = quad_at(work.scratch.deviations, (quad, at))
        store(histogram.sums, rank, quad_at(histogram.sums, rank) + deviation)
        histogram.seen[rank] = 1
    count = _ZERO
    left = nothing = quad_of(np.float32(0))
    for stretch in range(np.uint64((work.columns.n_levels[column] + 63) // 64)):
        flags = bytes_at(histogram.seen, stretch)
        store(histogram.seen, stretch, flags & 0)
        seen = mask_bits(flags != 0)
        while seen:
            present = stretch * np.uint64(64) + trailing_zeros(seen)
            seen &= seen - _ONE
            left += quad_at(histogram.sums, present)
            store(histogram.sums, present, nothing)
            store(histogram.left_sums, count, left)
            histogram.ranks[count] = present
            count += _ONE
    return np.int64(count)  # type: ignore[return-value]
