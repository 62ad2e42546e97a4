"""Predict new rows from stored trees."""

import numpy as np

from consift.models.forest.column_ranks import rescaling
from consift.models.forest.compiled import EntryPoint
from consift.models.forest.draws import subkey
from consift.models.forest.lanes import inlined, lane, quad_at, store
from consift.models.forest.structures import LEAF, Doubles, KeptTrees, Singles


@EntryPoint
def link_nodes(trees: KeptTrees, seed: np.uint64) -> None:
    """Fill in the roots and children, by a binary search in nodes that are sorted by key."""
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


@EntryPoint
def descend(trees: KeptTrees, x: Doubles, rescaled: Singles, votes: Doubles) -> None:
    """Add to `votes`, of shape (row, quad, 4). `x` and `rescaled` have shape (row, column)."""
    for column in range(x.shape[1]):
        _rescale(trees, column, x, rescaled)
    for root in trees.roots:
        for row in range(len(x)):
            for quad in range(votes.shape[1]):
                node = last_measured = root
                while trees.nodes[node].column != LEAF:
                    split = trees.nodes[node]
                    node = trees.children[node, int(rescaled[row, split.column] > split.threshold)]
                    if not trees.has_blanks or lane(quad_at(trees.means, (node, quad)), 0):
                        last_measured = node
                mean = quad_at(trees.means, (last_measured, quad))
                store(votes, (row, quad), quad_at(votes, (row, quad)) + mean)


@inlined
def _rescale(trees: KeptTrees, column: int, x: Doubles, rescaled: Singles) -> None:
    """Give each value the float32 that it would have got beside the training rows."""
    values = trees.sorted_values[column]
    centre, scale = rescaling(values[0], values[len(values) // 2], values[-1])
    for row in range(len(x)):
        low, high = 0, len(values)  # a binary search
        while low < high:
            middle = (low + high) // 2
            low, high = (middle + 1, high) if values[middle] <= x[row, column] else (low, middle)
        level = trees.sorted_levels[column, low - 1] if low else np.float32(-np.inf)
        rescaled[row, column] = max(np.float32((x[row, column] / 2 - centre) * scale), level)
