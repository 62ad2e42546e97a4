"""Grow the trees of up to BATCH subsets together.

All subsets start at one root. At each node every column is scored once, the subsets are grouped
by the column that wins for them, and each group goes down once. A subset that ends up alone
queues the node, and `waves` finishes it, with a layout that holds just that subset's columns.
A node that no held-out row reaches is never grown.
"""

import numpy as np
from numpy.typing import NDArray

from consift.models.forest.column_scores import NO_SPLIT, next_priority
from consift.models.forest.compiled import EntryPoint
from consift.models.forest.draws import draw_bootstrap, subkey
from consift.models.forest.lanes import LANES, inlined, kernel, trailing_zeros
from consift.models.forest.leaves import vote
from consift.models.forest.nodes import is_needed, score, split, winner
from consift.models.forest.queues import copy_rows, is_empty, pop, push
from consift.models.forest.structures import (
    ONE,
    SHARED,
    TREES_AT_ONCE,
    ZERO,
    Columns,
    Indices,
    Layout,
    Node,
    Work,
)
from consift.models.forest.waves import SIMPLE_COLUMNS, grow_unshared, grow_unshared_simple

_LANES, _SHARED = np.uint64(LANES), np.uint64(SHARED)


@EntryPoint
def grow_trees(
    work: Work,
    layouts: tuple[Layout, Layout],
    lane_order: Indices,
    column_subsets: NDArray[np.uint64],
    trees: tuple[int, int],
) -> None:
    """Add a range of trees to the outputs. `column_subsets` has a bitset for each column."""
    together, alone = layouts
    n_subsets = np.uint64(len(work.outputs.votes))
    all_subsets = ~ZERO >> (np.uint64(64) - n_subsets)
    one_full_quad = len(work.scratch.means) == 1 and not work.targets.has_blanks
    _lay_out(work.columns, together, lane_order, column_subsets, all_subsets)
    for first in range(trees[0], trees[1], TREES_AT_ONCE):
        for tree in range(min(TREES_AT_ONCE, trees[1] - first)):
            key = subkey(work.settings.seed, np.uint64(first + tree))
            _start_tree(work, np.uint64(tree if work.settings.bagging else 0), key, all_subsets)
            _grow_shared(work, together)
        for subset in range(n_subsets):
            _lay_out(work.columns, alone, lane_order, column_subsets, ONE << subset)
            if (
                one_full_quad
                and not work.settings.full_trees
                and alone.n_lanes[0] <= SIMPLE_COLUMNS
            ):
                grow_unshared_simple(work, alone, np.uint64(subset))
            else:
                grow_unshared(work, alone, np.uint64(subset))


@kernel
def _lay_out(
    columns: Columns,
    layout: Layout,
    lane_order: Indices,
    column_subsets: NDArray[np.uint64],
    subsets: np.uint64,
) -> None:
    """Put the columns of `subsets` into lanes. A lane that has its column already is not copied."""
    place = ZERO
    for column in lane_order:
        if not column_subsets[column] & subsets:
            continue
        block, at = place // _LANES, place % _LANES
        if layout.column[block, at] != column:
            for row in range(layout.table.shape[1]):
                layout.table[block, row, at] = columns.values[column, row]
            layout.column[block, at] = column
            layout.salts[block, at] = columns.salts[column]
            layout.n_levels[block, at] = columns.n_levels[column]
        layout.subsets[block, at] = column_subsets[column] & subsets
        layout.place[column] = place
        place += ONE
    layout.n_lanes[0] = place
    while place % _LANES:
        layout.subsets[place // _LANES, place % _LANES] = 0
        place += ONE


@inlined
def _start_tree(work: Work, tree: np.uint64, key: np.uint64, subsets: np.uint64) -> None:
    """Draw a tree's rows, and push a split that sends them all left, to the root."""
    queues, counts, measured = work.queues, work.scratch.counts, work.targets.measured
    if work.settings.bagging:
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
        end += ONE
    queues.rows_top[SHARED] = end
    push(
        queues, _SHARED, Node(start, stop, stop, end, tree, key, subsets), ZERO, np.float32(np.inf)
    )


@kernel
def _grow_shared(work: Work, layout: Layout) -> None:
    queues = work.queues
    while not is_empty(queues, _SHARED):
        parent, column, threshold = pop(queues, _SHARED)
        for child in split(work, parent, column, threshold):
            if is_needed(work, child):
                _group_by_winner(work, layout, child)
    queues.rows_top[SHARED] = queues.rows_base[SHARED]


@inlined
def _group_by_winner(work: Work, layout: Layout, node: Node) -> None:
    """Push a split for each group of subsets with one winner. For the rest the node is a leaf."""
    priority = score(work, layout, node)
    undecided, rows_free = node.subsets, True
    while priority != NO_SPLIT:
        column, threshold = winner(work, layout, priority)
        block, at = layout.place[column] // _LANES, layout.place[column] % _LANES
        group = layout.subsets[block, at] & undecided
        queue = _SHARED if group & (group - ONE) else trailing_zeros(group)
        branch = _with_subsets(node, group)
        if queue == _SHARED and rows_free:
            rows_free = False
        else:
            branch = copy_rows(work.queues, queue, branch)
        push(work.queues, queue, branch, column, threshold)
        undecided ^= group
        if not undecided:
            return
        priority = next_priority(work, layout, undecided)
    vote(work, _with_subsets(node, undecided))


@inlined
def _with_subsets(node: Node, subsets: np.uint64) -> Node:
    return Node(
        node.start, node.stop, node.held_start, node.held_stop, node.tree, node.key, subsets
    )
