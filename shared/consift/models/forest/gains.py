"""The decrease in squared error that a split brings, for LANES splits at a time.

Sums run over the node's rows in their order, so a lane's result never depends on the other lanes.
"""

from typing import NamedTuple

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
from consift.models.forest.structures import Indices, Node, Singles, Work

LANE_NUMBERS = np.arange(LANES, dtype=np.int32).reshape(1, LANES)

_ONE = np.uint64(1)

Sums = tuple[Vector, Vector, Vector, Vector]
"""For each lane, the weight and the three deviations of a quad."""


class Block(NamedTuple):
    """A node's values: its i-th row has the lanes `table[number, rows[start + i]]`."""

    table: Singles
    number: np.uint64
    rows: Indices
    start: np.uint64
    size: np.uint64


@inlined
def is_pure(work: Work, node: Node) -> bool:
    """Whether all rows have the first row's targets, or blanks."""
    rows, targets = work.queues.rows, work.targets.for_leaves
    for at in range(node.start + _ONE, node.stop):
        for quad in range(len(work.scratch.means)):
            own = quad_at(targets, (rows[at], quad))
            if mask_bits(own != quad_at(targets, (rows[node.start], quad))) and lane(own, 0):
                return False
    return True


@inlined
def measure_targets(work: Work, node: Node) -> None:
    """Fill in the scratch deviations and means. Deviations from a row of the node stay precise."""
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
    low = high = lanes_at(block.table, (block.number, block.rows[block.start]))
    for at in range(_ONE, block.size):
        values = lanes_at(block.table, (block.number, block.rows[block.start + at]))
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
        sums = _spread(quad_of(np.float32(0)))
        for at in range(block.size):
            values = lanes_at(block.table, (block.number, block.rows[block.start + at]))
            left = values <= threshold
            sums = _with_row(sums, left, quad_at(deviations, (quad, at)))
            above = smaller(where(left, np.inf, values), above)
        gain += quad_gain(work, quad, sums)
    return gain, above


@kernel
def _try_from_the_right(work: Work, block: Block, threshold: Vector) -> tuple[Vector, Vector]:
    """The same, by taking rows away from the totals. Few rows of a category's flags go right."""
    scratch, count = work.scratch, np.uint64(0)
    gain, above = lanes_of(np.float32(0)), lanes_of(np.float32(np.inf))
    for at in range(block.size):
        values = lanes_at(block.table, (block.number, block.rows[block.start + at]))
        above = smaller(where(values > threshold, values, np.inf), above)
        scratch.places[count] = at
        count += np.uint64(mask_bits(values > threshold) != 0)
    for quad in range(len(scratch.deviations)):
        sums = _spread(quad_at(scratch.totals, quad))
        for listed in range(count):
            place = scratch.places[listed]
            values = lanes_at(block.table, (block.number, block.rows[block.start + place]))
            taken = quad_at(scratch.deviations, (quad, place)) * -1
            sums = _with_row(sums, values > threshold, taken)
        gain += quad_gain(work, quad, sums)
    return gain, above


@inlined
def _spread(quad: Vector) -> Sums:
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
    """The decrease in squared error of one quad, from the sums on the left of a split."""
    means = quad_at(work.scratch.means, quad)
    weight = left[0]
    first = left[1] - weight * lane(means, 1)
    second = left[2] - weight * lane(means, 2)
    third = left[3] - weight * lane(means, 3)
    total = lanes_of(lane(means, 0))
    balance = larger(weight * (total - weight), lanes_of(np.float32(1)))
    return (first * first + second * second + third * third) * (total / balance)
