"""Grow the trees of up to BATCH subsets together.

All subsets start at one root. At each node every column is scored once, the subsets are grouped
by the column that wins for them, and each group goes down once. A subset that ends up alone
puts the node aside, and finishes it later with a layout that holds just its own columns.
A node that no held-out row reaches is never grown.
"""

import numpy as np
from numpy.typing import NDArray

from consift.forest.draws import draw_bootstrap, subkey
from consift.forest.lanes import LANES, assume, inlined, kernel, store, trailing_zeros
from consift.forest.leaves import inherit_blanks, node_mean, vote
from consift.forest.queues import copy_rows, push, take
from consift.forest.scoring import COLUMN_BITS, NO_SPLIT, best_merit, next_merit
from consift.forest.structures import (
    LEAF,
    SHARED,
    TREES_AT_ONCE,
    Columns,
    Indices,
    Layout,
    Node,
    Work,
)

_ZERO, _ONE = np.uint64(0), np.uint64(1)
_LANES, _SHARED = np.uint64(LANES), np.uint64(SHARED)


@inlined
def grow_trees(
    work: Work,
    layouts: tuple[Layout, Layout],
    lane_order: Indices,
    holders: NDArray[np.uint64],
    trees: tuple[int, int],
) -> None:
    """Add a range of trees to the tallies. `holders` gives the subsets that have each column."""
    together, alone = layouts
    n_subsets = np.uint64(len(work.tallies.votes))
    everyone = ~_ZERO >> (np.uint64(64) - n_subsets)
    one_full_quad = len(work.scratch.means) == 1 and not work.targets.has_blanks
    _lay_out(work.columns, together, lane_order, holders, everyone)
    for first in range(trees[0], trees[1], TREES_AT_ONCE):
        for tree in range(min(TREES_AT_ONCE, trees[1] - first)):
            key = subkey(work.rules.seed, np.uint64(first + tree))
            _plant(work, np.uint64(tree if work.rules.bagging else 0), key, everyone)
            _work_off(work, together, _SHARED)
        for subset in range(n_subsets):
            _lay_out(work.columns, alone, lane_order, holders, _ONE << subset)
            if one_full_quad and not work.rules.whole and alone.n_lanes[0] <= _LANES:
                _work_off_plain(work, alone, np.uint64(subset))
            else:
                _work_off(work, alone, np.uint64(subset))


@kernel
def _lay_out(
    columns: Columns,
    layout: Layout,
    lane_order: Indices,
    holders: NDArray[np.uint64],
    subsets: np.uint64,
) -> None:
    """Put the columns of `subsets` into lanes. A lane that has its column already is not copied."""
    place = _ZERO
    for column in lane_order:
        if not holders[column] & subsets:
            continue
        block, at = place // _LANES, place % _LANES
        if layout.column[block, at] != column:
            for row in range(layout.table.shape[1]):
                layout.table[block, row, at] = columns.values[column, row]
            layout.column[block, at] = column
            layout.salts[block, at] = columns.salts[column]
            layout.n_levels[block, at] = columns.n_levels[column]
        layout.holders[block, at] = holders[column] & subsets
        layout.place[column] = place
        place += _ONE
    layout.n_lanes[0] = place
    while place % _LANES:
        layout.holders[place // _LANES, place % _LANES] = 0
        place += _ONE


@inlined
def _plant(work: Work, tree: np.uint64, key: np.uint64, subsets: np.uint64) -> None:
    """Draw a tree's rows, and push a split that sends them all left, to the root."""
    queues, counts, measured = work.queues, work.scratch.counts, work.targets.measured
    if work.rules.bagging:
        draw_bootstrap(~key, counts)
    for quad in range(measured.shape[1]):
        for row in range(len(counts)):
            work.scratch.weights[tree, row, quad] = counts[row] * measured[row, quad]
    start = stop = queues.rows_top[SHARED]
    for row in range(len(counts)):
        queues.rows[stop] = row
        stop += np.uint64(counts[row] > 0)
    end = stop
    for row in range(len(counts), work.columns.values.shape[1]):
        queues.rows[end] = row
        end += _ONE
    queues.rows_top[SHARED] = end
    push(
        queues, _SHARED, Node(start, stop, stop, end, tree, key, subsets), _ZERO, np.float32(np.inf)
    )


@kernel
def _work_off(work: Work, layout: Layout, queue: np.uint64) -> None:
    _make_splits(work, layout, queue)


@kernel
def _work_off_plain(work: Work, layout: Layout, queue: np.uint64) -> None:
    """The same code, compiled again for the commonest case, where it is a tenth quicker."""
    assume(queue != _SHARED)
    assume(layout.n_lanes[0] <= _LANES)
    assume(not work.rules.whole)
    assume(not work.targets.has_blanks)
    assume(len(work.scratch.means) == 1)
    assume(len(work.scratch.deviations) == 1)
    assume(work.scratch.weights.shape[2] == 1)
    assume(work.targets.for_splits.shape[1] == 1)
    assume(work.targets.for_leaves.shape[1] == 1)
    assume(work.tallies.votes.shape[2] == 1)
    _make_splits(work, layout, queue)


@inlined
def _make_splits(work: Work, layout: Layout, queue: np.uint64) -> None:
    queues = work.queues
    while queues.splits_top[queue] > queues.splits_base[queue]:
        parent, column, threshold = take(queues, queue)
        middle = _partition(work, column, threshold, parent.start, parent.stop)
        held_middle = _partition(work, column, threshold, parent.held_start, parent.held_stop)
        for side in range(_ONE + _ONE):
            child = Node(
                middle if side else parent.start,
                parent.stop if side else middle,
                held_middle if side else parent.held_start,
                parent.held_stop if side else held_middle,
                parent.tree,
                subkey(parent.key, np.uint64(side)),
                parent.subsets,
            )
            if child.held_start < child.held_stop or (
                work.rules.whole and child.start < child.stop
            ):
                if work.targets.has_blanks:
                    inherit_blanks(work, parent, child)
                _settle(work, layout, queue, child)
    queues.rows_top[queue] = queues.rows_base[queue]


@inlined
def _settle(work: Work, layout: Layout, queue: np.uint64, node: Node) -> None:
    """Push a split for each group of subsets with one winner. For the rest the node is a leaf."""
    merit = best_merit(work, layout, node)
    if work.rules.whole and len(work.tallies.log.nodes):
        _log(work, layout, node, merit)
    undecided, rows_free = node.subsets, True
    while merit != NO_SPLIT:
        column = np.uint64(merit & ((1 << COLUMN_BITS) - 1))
        block, at = layout.place[column] // _LANES, layout.place[column] % _LANES
        threshold = work.scratch.thresholds[block, at]
        if work.rules.whole:
            work.tallies.uses[column] += 1
            work.tallies.gains[column] += work.scratch.gains[block, at]
        if queue != _SHARED:  # what follows would do the same, but keep the next node waiting
            push(work.queues, queue, node, column, threshold)
            return
        group = layout.holders[block, at] & undecided
        home = _SHARED if group & (group - _ONE) else trailing_zeros(group)
        branch = _with_subsets(node, group)
        if home == queue and rows_free:
            rows_free = False
        else:
            branch = copy_rows(work.queues, home, branch)
        push(work.queues, home, branch, column, threshold)
        undecided ^= group
        if not undecided:
            return
        merit = next_merit(work, layout, undecided)
    vote(work, _with_subsets(node, undecided))


@inlined
def _log(work: Work, layout: Layout, node: Node, merit: int) -> None:
    log, at = work.tallies.log, work.tallies.log.n_nodes[0]
    log.n_nodes[0] += 1
    log.nodes[at].key, log.nodes[at].column = node.key, LEAF
    if merit != NO_SPLIT:
        log.nodes[at].column = column = merit & ((1 << COLUMN_BITS) - 1)
        place = layout.place[column]
        log.nodes[at].threshold = work.scratch.thresholds[place // _LANES, place % _LANES]
    for quad in range(len(work.scratch.means)):
        store(log.means, (at, quad), node_mean(work, node, quad))


@inlined
def _with_subsets(node: Node, subsets: np.uint64) -> Node:
    return Node(
        node.start, node.stop, node.held_start, node.held_stop, node.tree, node.key, subsets
    )


@inlined
def _partition(
    work: Work, column: np.uint64, threshold: np.float32, start: np.uint64, stop: np.uint64
) -> np.uint64:
    """Move the rows that go left to the front, without a branch, and return where they end."""
    rows, values = work.queues.rows, work.columns.values
    middle = start
    for at in range(start, stop):
        row = rows[at]
        rows[at] = rows[middle]
        rows[middle] = row
        middle += np.uint64(values[column, row] <= threshold)
    return middle
