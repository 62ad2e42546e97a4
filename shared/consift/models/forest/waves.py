"""Grow the nodes that one subset has to itself, in order of their size.

Most nodes have a few rows. In depth-first order, the CPU would mispredict where each of their short
loops ends. So a batch of nodes from several trees, a *wave*, is put in buckets by size, and each
bucket is scored and then split, from the largest down. No result depends on this order.
"""

from typing import Any

import numpy as np

from consift.models.forest.column_scores import NO_SPLIT
from consift.models.forest.lanes import assume, inlined, kernel
from consift.models.forest.leaves import vote
from consift.models.forest.nodes import is_needed, score, split, winner
from consift.models.forest.queues import is_empty, node_of, pop, push, write_node
from consift.models.forest.structures import (
    HELD_BUCKETS,
    LEAF,
    ONE,
    SIZE_BUCKETS,
    ZERO,
    Layout,
    Node,
    Work,
)

SIMPLE_COLUMNS = np.uint64(16)
_FIRST_TO_SPLIT = 2 * HELD_BUCKETS  # the buckets below hold single rows


@kernel
def grow_unshared(work: Work, layout: Layout, subset: np.uint64) -> None:
    _grow_in_waves(work, layout, subset)


@kernel
def grow_unshared_simple(work: Work, layout: Layout, subset: np.uint64) -> None:
    """The same, specialised for few columns and one quad without blanks: a tenth quicker."""
    assume(layout.n_lanes[0] <= SIMPLE_COLUMNS)
    assume(not work.settings.full_trees)
    assume(not work.targets.has_blanks)
    assume(not work.targets.are_many_classes)
    assume(len(work.scratch.means) == 1)
    assume(len(work.scratch.deviations) == 1)
    assume(work.scratch.weights.shape[2] == 1)
    assume(work.targets.for_splits.shape[1] == 1)
    assume(work.targets.for_leaves.shape[1] == 1)
    assume(work.outputs.votes.shape[2] == 1)
    if work.settings.bagging:  # The call is inlined, so extra trees get a copy without bagging.
        _grow_in_waves(work, layout, subset)
    else:
        _grow_in_waves(work, layout, subset)


@inlined
def _grow_in_waves(work: Work, layout: Layout, subset: np.uint64) -> None:
    queues, wave = work.queues, work.wave
    while not is_empty(queues, subset):
        free, bucket = _start_wave(work, subset), np.uint64(len(wave.first) - 1)
        while bucket:
            first = np.uint64(wave.first[bucket])
            if not first:
                bucket -= ONE
                continue
            wave.first[bucket] = 0
            _score_bucket(work, layout, subset, first)
            if bucket >= _FIRST_TO_SPLIT:
                free = _split_bucket(work, subset, first, free)
    queues.rows_top[subset] = queues.rows_base[subset]


@inlined
def _start_wave(work: Work, subset: np.uint64) -> np.uint64:
    """Make enough of the splits that wait in the queue. Return the wave's first free place."""
    free, n_rows = ONE, ZERO
    while n_rows < work.wave.rows and not is_empty(work.queues, subset):
        parent, column, threshold = pop(work.queues, subset)
        left, right = split(work, parent, column, threshold)
        _put_in_bucket(work, left, free)
        _put_in_bucket(work, right, free + ONE)
        free, n_rows = free + ONE + ONE, n_rows + parent.stop - parent.start
    return free


@inlined
def _score_bucket(work: Work, layout: Layout, subset: np.uint64, at: np.uint64) -> None:
    while at:
        record: Any = work.wave.nodes[at]
        node = node_of(record, ONE << subset)
        priority = score(work, layout, node)
        if priority == NO_SPLIT:
            record.column = LEAF
            vote(work, node)
        else:
            record.column, record.threshold = winner(work, layout, priority)
        at = np.uint64(record.next)


@inlined
def _split_bucket(work: Work, subset: np.uint64, at: np.uint64, free: np.uint64) -> np.uint64:
    """A left child takes its parent's place. A node too large for the wave waits for another."""
    while at:
        record: Any = work.wave.nodes[at]
        node, following = node_of(record, ONE << subset), np.uint64(record.next)
        if record.column != LEAF:
            if node.stop - node.start > work.wave.rows:
                push(work.queues, subset, node, np.uint64(record.column), record.threshold)
            else:
                left, right = split(work, node, np.uint64(record.column), record.threshold)
                _put_in_bucket(work, left, at)
                _put_in_bucket(work, right, free)
                free += ONE
        at = following
    return free


@inlined
def _put_in_bucket(work: Work, node: Node, at: np.uint64) -> None:
    """A node that is not needed goes to bucket 0, which is never read."""
    size = min(node.stop - node.start, np.uint64(SIZE_BUCKETS - 1))
    held = min(node.held_stop - node.held_start, np.uint64(HELD_BUCKETS - 1))
    bucket = (size * np.uint64(HELD_BUCKETS) + held) * np.uint64(is_needed(work, node))
    record: Any = work.wave.nodes[at]
    write_node(record, node)
    record.next, work.wave.first[bucket] = work.wave.first[bucket], at
