"""Score every column at one node, and say which one wins for a group of subsets."""

import numpy as np

from consift.models.forest.draws import column_draws, next_draws, unit_interval
from consift.models.forest.gains import Block, is_pure, measure_targets, try_thresholds, value_range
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
from consift.models.forest.structures import Layout, Node, Work
from consift.models.forest.thresholds import best_thresholds, middle_gap

NO_SPLIT = -1
COLUMN_BITS = 18

_ONE = np.uint64(1)


@inlined
def best_merit(work: Work, layout: Layout, node: Node) -> int:
    """Fill in the scratch merits and thresholds. Return the best merit among the node's subsets."""
    if is_pure(work, node):
        return NO_SPLIT
    measured = False
    best, size = lanes_of(NO_SPLIT), node.stop - node.start
    for block in range(vectors_for(layout.n_lanes[0])):
        wanted = (lanes_at(layout.holders, block) & node.subsets) != 0
        if not mask_bits(wanted):
            continue
        draws = column_draws(node.key, lanes_at(layout.salts, block))
        values = Block(layout.table, np.uint64(block), work.queues.rows, node.start, size)
        low, high = value_range(values)
        splittable = wanted & (low < high)
        needs_gains = _needs_gains(work, layout, size, mask_bits(splittable))
        if needs_gains and not measured:
            measure_targets(work, node)
            measured = True
        gain = lanes_of(np.float32(0))
        if work.rules.bagging and needs_gains:
            gain = best_thresholds(work, layout, node, values, where(splittable, low, high), high)
        else:
            threshold = (
                middle_gap(values, low, high) if work.rules.bagging else _random(draws, low, high)
            )
            store(work.scratch.thresholds, block, threshold)
            if needs_gains:
                gain, _ = try_thresholds(work, values, threshold)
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
    for block in range(vectors_for(layout.n_lanes[0])):
        wanted = (lanes_at(layout.holders, block) & subsets) != 0
        best = where(wanted, larger(lanes_at(work.scratch.merits, block), best), best)
    merit: int = largest(best)
    return merit


@inlined
def _needs_gains(work: Work, layout: Layout, size: np.uint64, splittable: np.uint64) -> bool:
    """All splits of two rows tie, and a lone column wins whatever its gain.

    Below a lone column, bagging ends up cutting every gap between its values, so the order of
    the cuts does not matter unless a leaf inherits a blank target.
    """
    lone = layout.n_lanes[0] <= LANES and not splittable & (splittable - _ONE)
    order_matters = work.rules.bagging and work.targets.has_blanks
    contested = splittable != 0 and size > 2 and (order_matters or not lone)
    return bool(contested or (work.rules.whole and not len(work.tallies.log.nodes)))


@inlined
def _random(draws: Vector, low: Vector, high: Vector) -> Vector:
    threshold = low + unit_interval(draws) * (high - low)
    return where(threshold < high, threshold, low)


@inlined
def _merits(work: Work, gain: Vector, draws: Vector, column: Vector) -> Vector:
    """Pack, from the top: eligible, gain, a random draw that breaks ties, and the column.

    The gain's last bits are dropped, so that equally good splits tie despite rounding.
    """
    quality = (float_bits(gain) + 32) >> 6
    eligible = ((draws >> 2) & 0xFFFF) < work.rules.node_share
    quality = where(eligible, quality | (1 << 30), quality)
    return (as_int64(quality) << 32) | as_int64((draws & (-1 << COLUMN_BITS)) | column)
