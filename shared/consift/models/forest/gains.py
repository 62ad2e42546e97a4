"""The decrease in squared error that a split brings, for LANES splits at a time.

Sums run over the node's rows in their order, so a lane's result never depends on the other lanes.
"""

from typing import Any, NamedTuple

import numpy as np

from consift.models.forest.lanes import (
    LANES,
    Vector,
    add_where,
    inlined,
    kernel,
    lane,
    lanes_at,
    lanes_of,
    larger,
    mask_bits,
    quad_at,
    quad_of,
    smaller,
    store,
    where,
)
from consift.models.forest.structures import ONE, ZERO, Indices, Node, Singles, Work

LANE_NUMBERS = np.arange(LANES, dtype=np.int32).reshape(1, LANES)


Sums = tuple[Vector, Vector, Vector, Vector]
"""For each lane, the weight and the three deviations of a quad."""


class Block(NamedTuple):
    """One block of columns at one node. `values_at` reads its rows."""

    table: Singles
    number: np.uint64
    rows: Indices
    start: np.uint64
    size: np.uint64


@inlined
def values_at(block: Block, at: Any) -> Vector:
    return lanes_at(block.table, (block.number, block.rows[block.start + at]))


@inlined
def is_pure(work: Work, node: Node) -> bool:
    """Whether all rows have the first row's targets, or blanks."""
    rows, targets = work.queues.rows, work.targets.for_leaves
    for at in range(node.start + ONE, node.stop):
        for quad in range(len(work.scratch.means)):
            target = quad_at(targets, (rows[at], quad))
            if mask_bits(target != quad_at(targets, (rows[node.start], quad))) and lane(target, 0):
                return False
    return True


@inlined
def centre_targets(work: Work, node: Node) -> None:
    """Fill in the scratch deviations and means. Centring on the first row avoids cancellation."""
    rows, targets, scratch = work.queues.rows, work.targets.for_splits, work.scratch
    is_weight = quad_at(LANE_NUMBERS, 0) == 0
    for quad in range(len(scratch.means)):
        origin = where(is_weight, 0, quad_at(targets, (rows[node.start], quad)))
        total = quad_of(np.float32(0))
        for at in range(node.stop - node.start):
            row = rows[node.start + at]
            deviation = quad_at(targets, (row, quad)) - origin
            deviation *= scratch.weights[node.tree, row, quad]
            store(scratch.deviations, (quad, at), deviation)
            total += deviation
        if work.targets.are_many_classes:
            store(scratch.totals, quad, total)
        weight = max(lane(total, 0), np.float32(1))
        store(scratch.means, quad, where(is_weight, total, total / weight))


@inlined
def value_range(block: Block) -> tuple[Vector, Vector]:
    low = high = values_at(block, ZERO)
    for at in range(ONE, block.size):
        values = values_at(block, at)
        low, high = smaller(values, low), larger(values, high)
    return low, high


@inlined
def try_thresholds(work: Work, block: Block, threshold: Vector) -> tuple[Vector, Vector]:
    """Return the gain of one threshold per lane, and the smallest value above it."""
    if work.targets.are_many_classes:
        return _try_from_the_right(work, block, threshold)
    deviations = work.scratch.deviations
    gain, above = lanes_of(np.float32(0)), lanes_of(np.float32(np.inf))
    for quad in range(len(deviations)):
        sums = _broadcast(quad_of(np.float32(0)))
        for at in range(block.size):
            values = values_at(block, at)
            left = values <= threshold
            sums = _with_row(sums, left, quad_at(deviations, (quad, at)))
            above = smaller(where(left, np.inf, values), above)
        gain += quad_gain(work, quad, sums)
    return gain, above


@kernel
def _try_from_the_right(work: Work, block: Block, threshold: Vector) -> tuple[Vector, Vector]:
    """The same, by subtracting from the totals. With dummy variables, few rows go right."""
    scratch, count = work.scratch, np.uint64(0)
    gain, above = lanes_of(np.float32(0)), lanes_of(np.float32(np.inf))
    for at in range(block.size):
        values = values_at(block, at)
        above = smaller(where(values > threshold, values, np.inf), above)
        scratch.places[count] = at
        count += np.uint64(mask_bits(values > threshold) != 0)
    for quad in range(len(scratch.deviations)):
        sums = _broadcast(quad_at(scratch.totals, quad))
        for listed in range(count):
            place = scratch.places[listed]
            values = values_at(block, place)
            taken = quad_at(scratch.deviations, (quad, place)) * -1
            sums = _with_row(sums, values > threshold, taken)
        gain += quad_gain(work, quad, sums)
    return gain, above


@inlined
def _broadcast(quad: Vector) -> Sums:
    return (
        lanes_of(lane(quad, 0)),
        lanes_of(lane(quad, 1)),
        lanes_of(lane(quad, 2)),
        lanes_of(lane(quad, 3)),
    )


@inlined
def _with_row(sums: Sums, mask: Vector, row: Vector) -> Sums:
    return (
        add_where(mask, sums[0], lane(row, 0)),
        add_where(mask, sums[1], lane(row, 1)),
        add_where(mask, sums[2], lane(row, 2)),
        add_where(mask, sums[3], lane(row, 3)),
    )


@inlined
def quad_gain(work: Work, quad: int, left: Sums) -> Vector:
    """Return the between-children sum of squares of one quad's targets.

    With S the sum of the left child's deviations from the mean, it is S^2 n / (n_left n_right).
    """
    means = quad_at(work.scratch.means, quad)
    weight = left[0]
    first = left[1] - weight * lane(means, 1)
    second = left[2] - weight * lane(means, 2)
    third = left[3] - weight * lane(means, 3)
    total = lanes_of(lane(means, 0))
    product = larger(weight * (total - weight), lanes_of(np.float32(1)))
    return (first * first + second * second + third * third) * (total / product)
