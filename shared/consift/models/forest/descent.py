"""Send new rows down trees that were kept."""

import numpy as np

from consift.models.forest.draws import subkey
from consift.models.forest.lanes import inlined, lane, quad_at, store
from consift.models.forest.ranking import narrowing
from consift.models.forest.structures import LEAF, Doubles, KeptTrees, Singles


@inlined
def link_nodes(trees: KeptTrees, seed: np.uint64) -> None:
    """Fill in the roots and children. The nodes are sorted by their keys."""
    for tree in range(len(trees.roots)):
        trees.roots[tree] = _find(trees, subkey(subkey(seed, np.uint64(tree)), np.uint64(0)))
    for node in range(len(trees.nodes)):
        if trees.nodes[node].column != LEAF:
            for side in range(2):
                key = subkey(trees.nodes[node].key, np.uint64(side))
                trees.children[node, side] = _find(trees, key)


@inlined
def _find(trees: KeptTrees, key: np.uint64) -> int:
    low, high = 0, len(trees.nodes) - 1
    while low < high:
        middle = (low + high) // 2
        low, high = (middle + 1, high) if trees.nodes[middle].key < key else (low, middle)
    return low


@inlined
def descend(trees: KeptTrees, x: Doubles, narrowed: Singles, votes: Doubles) -> None:
    """Add to `votes`, of shape (row, quad, 4). `x` and `narrowed` have shape (row, column)."""
    for column in range(x.shape[1]):
        _narrow(trees, column, x, narrowed)
    for root in trees.roots:
        for row in range(len(x)):
            for quad in range(votes.shape[1]):
                node = last_measured = root
                while trees.nodes[node].column != LEAF:
                    split = trees.nodes[node]
                    node = trees.children[node, int(narrowed[row, split.column] > split.threshold)]
                    if not trees.has_blanks or lane(quad_at(trees.means, (node, quad)), 0):
                        last_measured = node
                mean = quad_at(trees.means, (last_measured, quad))
                store(votes, (row, quad), quad_at(votes, (row, quad)) + mean)


@inlined
def _narrow(trees: KeptTrees, column: int, x: Doubles, narrowed: Singles) -> None:
    """Give each value the float32 that it would have got beside the training rows."""
    values = trees.sorted_values[column]
    centre, scale = narrowing(values[0], values[len(values) // 2], values[-1])
    for row in range(len(x)):
        low, high = 0, len(values)
        while low < high:
            middle = (low + high) // 2
            low, high = (middle + 1, high) if values[middle] <= x[row, column] else (low, middle)
        level = trees.sorted_levels[column, low - 1] if low else np.float32(-np.inf)
        narrowed[row, column] = max(np.float32((x[row, column] / 2 - centre) * scale), level)
