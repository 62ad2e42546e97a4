"""Grow the trees of up to BATCH subsets together.

All subsets start at one root. At each node every column is scored once, the subsets are grouped
by the column that wins for them, and each group goes down once. A subset that ends up alone
puts the node aside, and finishes it in `waves`, with a layout that holds just its own columns.
A node that no held-out row reaches is never grown.
"""

import numpy as np
from numpy.typing import NDArray

from consift.models.forest.column_scores import NO_SPLIT, next_merit
from consift.models.forest.draws import draw_bootstrap, subkey
from consift.models.forest.lanes import LANES, inlined, kernel, trailing_zeros
from consift.models.forest.leaves import vote
from consift.models.forest.nodes import is_wanted, score, split, winner
from consift.models.forest.queues import copy_rows, is_empty, push, take
from consift.models.forest.structures import (
    SHARED,
    TREES_AT_ONCE,
    Columns,
    Indices,
    Layout,
    Node,
    Work,
)
from consift.models.forest.waves import PLAIN_COLUMNS, grow_own, grow_own_plain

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
            _grow_shared(work, together)
        for subset in range(n_subsets):
            _lay_out(work.columns, alone, lane_order, holders, _ONE << subset)
            if one_full_quad and not work.rules.whole and alone.n_lanes[0] <= PLAIN_COLUMNS:
                grow_own_plain(work, alone, np.uint64(subset))
            else:
                grow_own(work, alone, np.uint64(subset))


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
def _grow_shared(work: Work, layout: Layout) -> None:
    queues = work.queues
    while not is_empty(queues, _SHARED):
        parent, column, threshold = take(queues, _SHARED)
        for child in split(work, parent, column, threshold):
            if is_wanted(work, child):
                _share_out(work, layout, child)
    queues.rows_top[SHARED] = queues.rows_base[SHARED]


@inlined
def _share_out(work: Work, layout: Layout, node: Node) -> None:
    """Push a split for each group of subsets with one winner. For the rest the node is a leaf."""
    merit = score(work, layout, node)
    undecided, rows_free = node.subsets, True
    while merit != NO_SPLIT:
        column, threshold = winner(work, layout, merit)
        block, at = layout.place[column] // _LANES, layout.place[column] % _LANES
        group = layout.holders[block, at] & undecided
        home = _SHARED if group & (group - _ONE) else trailing_zeros(group)
        branch = _with_subsets(node, group)
        if home == _SHARED and rows_free:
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
def _with_subsets(node: Node, subsets: np.uint64) -> Node:
    return Node(
        node.start, node.stop, node.held_start, node.held_stop, node.tree, node.key, subsets
    )
