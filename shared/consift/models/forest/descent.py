"""Predict new rows from stored trees."""

import numpy as np

from consift.models.forest.column_ranks import rescaling
from consift.models.forest.compiled import EntryPoint
from consift.models.forest.lanes import inlined, lane, quad_at, store
from consift.models.forest.structures import LEAF, Doubles, KeptTrees, Singles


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
        low = np.searchsorted(values, x[row, column], "right")
        level = trees.sorted_levels[column, low - 1] if low else np.float32(-np.inf)
        rescaled[row, column] = max(np.float32((x[row, column] / 2 - centre) * scale), level)
