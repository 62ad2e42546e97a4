"""Score and split one node, whether several subsets share it or not."""

import numpy as np

from consift.models.forest.column_scores import COLUMN_BITS, NO_SPLIT, best_priority
from consift.models.forest.draws import subkey
from consift.models.forest.lanes import LANES, inlined, store
from consift.models.forest.leaves import inherit_blanks, node_mean
from consift.models.forest.structures import LEAF, ONE, ZERO, Layout, Node, Work

_LANES = np.uint64(LANES)


@inlined
def is_needed(work: Work, node: Node) -> bool:
    """Whether the node is to be grown. Branchless, as the CPU could not predict the answer."""
    return bool(
        (node.held_start < node.held_stop) | (work.settings.full_trees & (node.start < node.stop))
    )


@inlined
def score(work: Work, layout: Layout, node: Node) -> int:
    """Return the priority of the best split, or NO_SPLIT."""
    priority = best_priority(work, layout, node)
    if work.settings.full_trees and len(work.outputs.log.nodes):
        _log(work, layout, node, priority)
    return priority


@inlined
def winner(work: Work, layout: Layout, priority: int) -> tuple[np.uint64, np.float32]:
    """Return the column and threshold that have this priority at the node that was scored last."""
    column = np.uint64(priority & ((1 << COLUMN_BITS) - 1))
    block, at = layout.place[column] // _LANES, layout.place[column] % _LANES
    if work.settings.full_trees:
        work.outputs.uses[column] += 1
        work.outputs.gains[column] += work.scratch.gains[block, at]
    return column, work.scratch.thresholds[block, at]


@inlined
def split(work: Work, parent: Node, column: np.uint64, threshold: np.float32) -> tuple[Node, Node]:
    start, stop, held_start, held_stop, tree, key, subsets = parent
    middle = _partition(work, column, threshold, start, stop)
    held_middle = _partition(work, column, threshold, held_start, held_stop)
    left = Node(start, middle, held_start, held_middle, tree, subkey(key, ZERO), subsets)
    right = Node(middle, stop, held_middle, held_stop, tree, subkey(key, ONE), subsets)
    if work.targets.has_blanks:
        inherit_blanks(work, parent, left)
        inherit_blanks(work, parent, right)
    return left, right


@inlined
def _log(work: Work, layout: Layout, node: Node, priority: int) -> None:
    log, at = work.outputs.log, work.outputs.log.n_nodes[0]
    log.n_nodes[0] += 1
    log.nodes[at].key, log.nodes[at].column = node.key, LEAF
    if priority != NO_SPLIT:
        log.nodes[at].column = column = priority & ((1 << COLUMN_BITS) - 1)
        place = layout.place[column]
        log.nodes[at].threshold = work.scratch.thresholds[place // _LANES, place % _LANES]
    for quad in range(len(work.scratch.means)):
        store(log.means, (at, quad), node_mean(work, node, quad))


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
