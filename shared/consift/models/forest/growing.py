"""Fit forests on many subsets of columns, and predict the held-out rows, in one pass."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from consift.arrays import Floats, Ints, Mask
from consift.errors import InputError
from consift.models.forest import workspace
from consift.models.forest.column_scores import COLUMN_BITS
from consift.models.forest.fold_arrays import EncodedTargets
from consift.models.forest.lanes import QUAD
from consift.models.forest.structures import (
    BATCH,
    TREES_AT_ONCE,
    Columns,
    Doubles,
    Outputs,
    Settings,
    Work,
)
from consift.models.forest.thresholds import FEW_LEVELS
from consift.models.forest.trees import grow_trees
from consift.seeds import derive_seed

# A batch's queues take memory in proportion to subsets x rows.
_ROWS_AT_ONCE = 700_000
# Python handles Ctrl-C only between calls of the kernel. This is columns x rows x trees per call.
_CELLS_PER_CALL = 30_000_000


class Forest(NamedTuple):
    bootstrap: bool
    """True for bagging, False for extra trees."""
    trees: int = 100
    node_share: float = 1.0
    """The chance that a column is eligible at a node, as a random forest's `max_features`."""
    seed: int = 0


class Grower:
    """Grows forests on one fold. A subset's forest is the same in any batch."""

    def __init__(
        self,
        columns: Columns,
        targets: EncodedTargets,
        forest: Forest,
        full_trees: bool = False,
        most_nodes: int = 0,
    ) -> None:
        if len(columns.values) > 1 << COLUMN_BITS:
            raise InputError(f"A forest takes at most {1 << COLUMN_BITS:,} columns.", "table")
        self.columns, self._targets = columns, targets
        share = int(forest.node_share * 2**16)
        self._settings = Settings(bool(forest.bootstrap), share, full_trees, np.uint64(forest.seed))
        self._n_train = columns.ranks.shape[1]
        self._n_held_out = columns.values.shape[1] - self._n_train
        self.uses, self.gains = np.zeros((2, len(columns.values)))
        """Per column: its number of splits and their summed gain, over the full trees grown."""
        self.log = workspace.new_log(most_nodes, targets.quads.measured.shape[1])

    def predict(self, masks: Mask, subset_of: Ints, trees: Ints) -> Floats:
        """Return predictions of shape (forests, outputs, held-out rows).

        Forest i has `trees[i]` trees on the columns `masks[subset_of[i]]`. The forests of one
        subset cost no more than the largest, as the others are its first trees.
        """
        n_quads = self._targets.quads.measured.shape[1]
        votes = np.zeros((len(masks), self._n_held_out, n_quads, QUAD))
        predictions = np.empty((len(trees), len(self._targets.quad), self._n_held_out))
        grown = 0
        for count in sorted(set(trees.tolist())):
            growing = np.unique(subset_of[trees >= count])
            for batch in self._batches(growing):
                votes[batch] += self._grow(masks[batch], grown, count)
            finished = trees == count
            predictions[finished] = self._targets.decode(votes[subset_of[finished]])
            grown = count
        return predictions

    def _batches(self, subsets: Ints) -> list[Ints]:
        size = min(BATCH, max(1, _ROWS_AT_ONCE // (self._n_train + self._n_held_out)))
        return np.array_split(subsets, -(-len(subsets) // size))

    def _grow(self, masks: Mask, first_tree: int, last_tree: int) -> Doubles:
        n_subsets, n_columns = masks.shape
        n_train, quads = self._n_train, self._targets.quads
        n_quads = quads.measured.shape[1]
        column_subsets = (np.uint64(1) << np.arange(n_subsets, dtype=np.uint64)) @ masks
        lane_order, widest = self._lane_order(masks), int(masks.sum(axis=1).max())
        votes = np.zeros((n_subsets, self._n_held_out, n_quads, QUAD))
        work = Work(
            self._settings,
            self.columns,
            quads,
            workspace.new_queues(n_subsets, n_train, self._n_held_out, self._settings.full_trees),
            workspace.new_wave(widest, n_quads, n_train),
            workspace.new_scratch(len(lane_order), n_quads, n_train),
            workspace.new_rank_lanes(),
            workspace.new_histogram(n_train),
            Outputs(votes, self.uses, self.gains, self.log),
        )
        layouts = (
            workspace.new_layout(len(lane_order), n_columns, n_train),
            workspace.new_layout(widest, n_columns, n_train),
        )
        cells = TREES_AT_ONCE * n_train * max(int(masks.sum()), 1)
        step = TREES_AT_ONCE * max(1, _CELLS_PER_CALL // cells)
        for first in range(first_tree, last_tree, step):
            trees = (first, min(first + step, last_tree))
            grow_trees(work, layouts, lane_order, column_subsets, trees)
        return votes

    def _lane_order(self, masks: Mask) -> NDArray[np.uint32]:
        """Order the columns that are used and can split. Only speed depends on the order.

        A block takes a pass per level of its column with the most, so columns are sorted by levels.
        Columns that all subsets have come first, and stay put from one subset to the next.
        """
        n_levels = self.columns.n_levels
        order = np.lexsort((~masks.all(axis=0), -np.minimum(n_levels.astype(int), FEW_LEVELS + 1)))
        return order[(masks.any(axis=0) & (n_levels > 1))[order]].astype(np.uint32)


def salts_for(names: list[str]) -> NDArray[np.int32]:
    return np.array([derive_seed(name) for name in names], np.uint32).view(np.int32)


def predict_all_columns(grower: Grower, n_columns: int, trees: int) -> Floats:
    masks = np.ones((1, n_columns), np.bool_)
    predictions: Floats = grower.predict(masks, np.zeros(1, np.int64), np.array([trees]))[0]
    return predictions
