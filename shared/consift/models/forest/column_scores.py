"""Find each column's split at one node, and the best of them for a group of subsets."""

import numpy as np

from consift.models.forest.draws import column_draws, next_draws, unit_interval
from consift.models.forest.gains import Block, centre_targets, is_pure, try_thresholds, value_range
from consift.models.forest.lanes import (
    LANES,
    Vector,
    as_int64,
    float_bits,
    inlined,
    lanes_at,
    lanes_of,
    larger,
    largest,
    mask_bits,
    store,
    vectors_for,
    where,
)
from consift.models.forest.structures import ONE, Layout, Node, Work
from consift.models.forest.thresholds import best_thresholds, middle_gap

NO_SPLIT = -1
COLUMN_BITS = 18


@inlined
def best_priority(work: Work, layout: Layout, node: Node) -> int:
    """Fill in each column's priority and threshold in `work.scratch`, and return the highest."""
    if is_pure(work, node):
        return NO_SPLIT
    centred = False
    best, size = lanes_of(NO_SPLIT), node.stop - node.start
    for block in range(vectors_for(layout.n_lanes[0])):
        wanted = (lanes_at(layout.subsets, block) & node.subsets) != 0
        if not mask_bits(wanted):
            continue
        draws = column_draws(node.key, lanes_at(layout.salts, block))
        values = Block(layout.table, np.uint64(block), work.queues.rows, node.start, size)
        low, high = value_range(values)
        splittable = wanted & (low < high)
        needs_gains = _needs_gains(work, layout, size, mask_bits(splittable))
        if needs_gains and not centred:
            centre_targets(work, node)
            centred = True
        gain = lanes_of(np.float32(0))
        if work.settings.bagging and needs_gains:
            gain = best_thresholds(work, layout, node, values, where(splittable, low, high), high)
        else:
            threshold = (
                middle_gap(values, low, high)
                if work.settings.bagging
                else _random_threshold(draws, low, high)
            )
            store(work.scratch.thresholds, block, threshold)
            if needs_gains:
                gain, _ = try_thresholds(work, values, threshold)
        store(work.scratch.gains, block, gain)
        priorities = _priorities(work, gain, next_draws(draws), lanes_at(layout.column, block))
        priorities = where(splittable, priorities, NO_SPLIT)
        store(work.scratch.priorities, block, priorities)
        best = larger(priorities, best)
    priority: int = largest(best)
    return priority


@inlined
def next_priority(work: Work, layout: Layout, subsets: np.uint64) -> int:
    """Return the highest priority for some of the subsets at the node that was scored last."""
    best = lanes_of(NO_SPLIT)
    for block in range(vectors_for(layout.n_lanes[0])):
        wanted = (lanes_at(layout.subsets, block) & subsets) != 0
        best = where(wanted, larger(lanes_at(work.scratch.priorities, block), best), best)
    priority: int = largest(best)
    return priority


@inlined
def _needs_gains(work: Work, layout: Layout, size: np.uint64, splittable: np.uint64) -> bool:
    """All splits of two rows tie, and the only splittable column wins whatever its gain.

    With one such column, bagging ends up cutting every gap between its values, so the order of
    the cuts does not matter unless a leaf inherits a blank target.
    """
    single = layout.n_lanes[0] <= LANES and not splittable & (splittable - ONE)
    order_matters = work.settings.bagging and work.targets.has_blanks
    contested = splittable != 0 and size > 2 and (order_matters or not single)
    return bool(contested or (work.settings.full_trees and not len(work.outputs.log.nodes)))


@inlined
def _random_threshold(draws: Vector, low: Vector, high: Vector) -> Vector:
    threshold = low + unit_interval(draws) * (high - low)
    return where(threshold < high, threshold, low)


@inlined
def _priorities(work: Work, gain: Vector, draws: Vector, column: Vector) -> Vector:
    """Pack a sort key. From the top bit down: eligible, gain, a random tie-breaker, the column.

    The gain's last bits are dropped, so that equally good splits tie despite rounding.
    """
    rounded = (float_bits(gain) + 32) >> 6
    eligible = ((draws >> 2) & 0xFFFF) < work.settings.node_share
    rounded = where(eligible, rounded | (1 << 30), rounded)
    return (as_int64(rounded) << 32) | as_int64((draws & (-1 << COLUMN_BITS)) | column)
