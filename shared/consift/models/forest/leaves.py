"""Add a leaf's mean, its vote, to the predictions of the held-out rows that reach it."""

from consift.models.forest.lanes import (
    Vector,
    inlined,
    lane,
    quad_at,
    quad_of,
    store,
    trailing_zeros,
)
from consift.models.forest.structures import ONE, Node, Work

_ROUNDER = 1.5 * 2.0**52  # adding and taking it away rounds to a whole number


@inlined
def vote(work: Work, leaf: Node) -> None:
    for quad in range(len(work.scratch.means)):
        if leaf.stop - leaf.start == ONE:
            value = quad_at(work.targets.for_leaves, (work.queues.rows[leaf.start], quad))
        else:
            value = node_mean(work, leaf, quad)
        _add(work, leaf, quad, value)


@inlined
def inherit_blanks(work: Work, parent: Node, child: Node) -> None:
    """Where a child has no value of a target, its parent is the leaf for that target."""
    for quad in range(len(work.scratch.means)):
        if not _is_measured(work, child, quad):
            _add(work, child, quad, node_mean(work, parent, quad))


@inlined
def _is_measured(work: Work, node: Node, quad: int) -> bool:
    for at in range(node.start, node.stop):
        if work.targets.measured[work.queues.rows[at], quad]:
            return True
    return False


@inlined
def node_mean(work: Work, node: Node, quad: int) -> Vector:
    """Return a quad of 1 and the rounded means, or of zeros if the node's targets are blank."""
    total = quad_of(0.0)
    for at in range(node.start, node.stop):
        row = work.queues.rows[at]
        weight = work.scratch.weights[node.tree, row, quad]
        total += quad_at(work.targets.for_leaves, (row, quad)) * weight
    return total / max(lane(total, 0), 1.0) + _ROUNDER - _ROUNDER


@inlined
def _add(work: Work, node: Node, quad: int, value: Vector) -> None:
    votes, n_train = work.outputs.votes, len(work.scratch.counts)
    subsets = node.subsets
    while subsets:
        subset = trailing_zeros(subsets)
        subsets &= subsets - ONE
        for at in range(node.held_start, node.held_stop):
            place = (subset, work.queues.rows[at] - n_train, quad)
            store(votes, place, quad_at(votes, place) + value)
