"""A fitted forest, which stores its trees once it is asked to predict a second time."""

import numpy as np
from numpy.typing import NDArray

from consift.arrays import Floats
from consift.data.blanks import medians
from consift.models.forest.descent import descend
from consift.models.forest.draws import subkeys
from consift.models.forest.fold_arrays import SortedTable, encode_targets
from consift.models.forest.growing import Forest, Grower, predict_all_columns
from consift.models.forest.lanes import QUAD
from consift.models.forest.structures import KeptTrees

_MOST_BYTES = 200_000_000
_BYTES_PER_NODE, _BYTES_PER_QUAD = 24, 32


class FittedForest:
    """It predicts the same to the bit, whether it keeps its trees or grows them for each call.

    `salts` are hashes of the columns' names, from `salts_for`. NaN is a blank.
    """

    def __init__(
        self, x: Floats, y: Floats, forest: Forest, salts: NDArray[np.int32], standardise: bool
    ) -> None:
        self._x, self._forest, self._salts = x, forest, salts
        self._targets = encode_targets(y, standardise)
        self._n_quads = self._targets.quads.measured.shape[1]
        self._kept: tuple[KeptTrees, Floats] | None = None
        self._has_predicted = False

    def keep_trees(self) -> None:
        """Grow full trees now, unless they would take too much memory."""
        most_nodes = 2 * len(self._x) * self._forest.trees
        size = most_nodes * (_BYTES_PER_NODE + _BYTES_PER_QUAD * self._n_quads)
        if self._kept or size > _MOST_BYTES:
            return
        grower, fill = self._grower(self._x[:0], most_nodes), medians(self._x)
        predict_all_columns(grower, self._x.shape[1], self._forest.trees)
        nodes, means, (count,) = grower.log
        by_key = np.argsort(nodes["key"][:count])
        keys, sides = nodes["key"][by_key], np.arange(2)
        of_trees = subkeys(np.uint64(self._forest.seed), np.arange(self._forest.trees))
        trees = KeptTrees(
            nodes=nodes[by_key],
            means=means[by_key],
            children=np.searchsorted(keys, subkeys(keys[:, None], sides)).astype(np.uint32),
            roots=np.searchsorted(keys, subkeys(of_trees, sides[:1])).astype(np.uint32),
            sorted_values=np.sort(np.where(np.isnan(self._x), fill, self._x).T.copy()),
            sorted_levels=np.sort(grower.columns.values),
            has_blanks=self._targets.quads.has_blanks,
        )
        self._kept = trees, fill

    def predict(self, x: Floats, may_keep: bool = True) -> Floats:
        """Return shape (rows, outputs)."""
        # Growing only the nodes that the rows reach is quicker for one call, but not for many.
        if self._has_predicted:
            self.keep_trees()
        self._has_predicted = may_keep
        if self._kept is None:
            return predict_all_columns(self._grower(x), x.shape[1], self._forest.trees).T
        trees, fill = self._kept
        filled = np.ascontiguousarray(np.where(np.isnan(x), fill, x))
        votes = np.zeros((len(x), self._n_quads, QUAD))
        descend(trees, filled, np.empty(x.shape, np.float32), votes)
        predicted: Floats = self._targets.decode(votes[None])[0].T
        return predicted

    def impurity_decreases(self) -> Floats:
        """Return each column's decrease in squared error over full trees, in arbitrary units."""
        grower = self._grower(self._x[:0])
        predict_all_columns(grower, self._x.shape[1], self._forest.trees)
        return grower.gains

    def _grower(self, new: Floats, most_nodes: int = 0) -> Grower:
        table = SortedTable(np.concatenate([self._x, new]), self._salts)
        train, held_out = np.split(np.arange(len(self._x) + len(new)), [len(self._x)])
        columns = table.fold(np.arange(new.shape[1]), train, held_out)
        return Grower(columns, self._targets, self._forest, not len(new), most_nodes)
