"""The arrays that the kernel works on. Rows are numbered with the training rows first.

A *lane* is one element of a SIMD vector, and a *block* is LANES columns, one in each lane.
A *quad* is a vector of four: a row's weight and three of its targets.
A *level* is a distinct training value of a column, and a *rank* is its index among them.
A *gain* is the decrease in the sum of squared errors that a split brings.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

Singles = NDArray[np.float32]
Doubles = NDArray[np.float64]
Indices = NDArray[np.uint32]

ZERO, ONE = np.uint64(0), np.uint64(1)
"""Indices stay unsigned, which spares numba its check for negative ones."""

BATCH = 64
"""Subsets grown together, so that any set of them is a bitset in one uint64."""

SHARED = BATCH
"""The queue of nodes that several subsets share. Subset i has queue i for its unshared nodes."""

TREES_AT_ONCE = 10
"""A subset's columns are copied into lanes once per this many trees."""

SMALL_NODE = 40
"""Above this many rows, a histogram was measured to find the best threshold sooner."""

RANKS_AT_ONCE = 4
"""How far the loop that lists a histogram's ranks is unrolled."""

WAVE_ROWS = 4096
"""Unshared nodes are grown in batches, called waves, of up to about this many rows."""

SIZE_BUCKETS, HELD_BUCKETS = 16, 4
"""Nodes of a wave are grouped by their training and held-out rows. The last takes all larger."""


class Settings(NamedTuple):
    bagging: bool
    """Bootstrap rows and try every threshold; otherwise one random threshold per column."""
    node_share: int
    """The chance that a column is eligible at a node, out of 2**16."""
    full_trees: bool
    """Also grow the nodes that no held-out row reaches, and count their splits."""
    seed: np.uint64


class Columns(NamedTuple):
    """The features of one fold, in order of name."""

    values: Singles
    """(column, row): centred and scaled, with distinct training values kept distinct."""
    ranks: Indices
    """(column, training row): the rank of the row's value."""
    levels: Singles
    """(column, rank)"""
    n_levels: Indices
    salts: NDArray[np.int32]
    """Hashes of the columns' names, which seed their random draws."""


class Targets(NamedTuple):
    """Targets in quads. The three of one quad are blank in the same rows, where its weight is 0."""

    for_splits: Singles
    """(training row, quad, 4)"""
    for_leaves: Doubles
    """(training row, quad, 4), in fixed point, so that sums over trees are exact."""
    measured: Singles
    """(training row, quad): 0 where blank, otherwise 1."""
    has_blanks: bool
    are_many_classes: bool
    """Whether they are indicators in several quads. Their sums are exact in any order."""


class Layout(NamedTuple):
    """Columns side by side in blocks of LANES, for the subsets being grown."""

    table: Singles
    """(block, training row, lane)"""
    column: NDArray[np.int32]
    """(block, lane): the column in each lane."""
    salts: NDArray[np.int32]
    n_levels: NDArray[np.int32]
    subsets: NDArray[np.uint64]
    """(block, lane): a bitset of the subsets that have the column; empty for a spare lane."""
    place: Indices
    """(column,): block * LANES + lane."""
    n_lanes: NDArray[np.uint64]
    """(1,): the lanes in use."""


class Node(NamedTuple):
    """A node's training and held-out rows, as ranges in `Queues.rows`."""

    start: np.uint64
    stop: np.uint64
    held_start: np.uint64
    held_stop: np.uint64
    tree: np.uint64
    """Its place in `Scratch.weights`. Extra trees all have the same weights."""
    key: np.uint64
    """A hash of the path to it, which seeds its random draws."""
    subsets: np.uint64
    """A bitset of those that share it."""


_NODE_FIELDS = [
    ("key", np.uint64),
    *((name, np.uint32) for name in ("start", "stop", "held_start", "held_stop", "tree")),
    ("column", np.int32),
    ("threshold", np.float32),
]
PENDING_SPLIT = np.dtype(
    [*_NODE_FIELDS, ("rows_top", np.uint32), ("subsets", np.uint64)], align=True
)
WAVE_NODE = np.dtype([*_NODE_FIELDS, ("next", np.uint32)], align=True)


class Queues(NamedTuple):
    """Nodes whose split is chosen but not made, last in first out. A queue has a slice of each."""

    splits: NDArray[Any]
    rows: Indices
    splits_base: NDArray[np.uint64]
    splits_top: NDArray[np.uint64]
    rows_base: NDArray[np.uint64]
    rows_top: NDArray[np.uint64]


class Wave(NamedTuple):
    """Nodes of one subset, in a linked list per bucket. Place 0 ends a list."""

    nodes: NDArray[Any]
    first: Indices
    """(bucket,)"""
    rows: np.uint64
    """About how many training rows a wave takes, so that they stay in the cache."""


class Scratch(NamedTuple):
    weights: Singles
    """(tree, training row, quad): bootstrap counts, and 0 where blank."""
    counts: Singles
    """(training row,)"""
    deviations: Singles
    """(quad, place in node, 4): weighted, from the node's first row."""
    means: Singles
    """(quad, 4): the node's weight, then its mean deviations."""
    totals: Singles
    """(quad, 4): the sums of the deviations. For many classes only, as is the next."""
    places: Indices
    """(training row,): of the rows that go right in some lane."""
    priorities: NDArray[np.int64]
    """(block, lane): the column with the highest priority splits the node."""
    thresholds: Singles
    """(block, lane)"""
    gains: Singles
    """(block, lane)"""


class RankLanes(NamedTuple):
    """One column at a small node, arranged to try a different threshold in each lane."""

    ranks: NDArray[np.int32]
    """(place in node,)"""
    table: Singles
    """(1, place in node, lane): the same rank in every lane."""
    rows: Indices
    """0, 1, 2, ..."""


class Histogram(NamedTuple):
    """One column's target sums by rank. The sums and flags are zero between uses."""

    sums: Singles
    """(rank, 4)"""
    seen: NDArray[np.uint8]
    """(rank,)"""
    seen_words: NDArray[np.uint8]
    """(rank // WORD,)"""
    ranks: Indices
    """The ranks present in the node, ascending."""
    left_sums: Singles
    """(place in `ranks`, 4)"""
    gains: Singles
    """(place in `ranks` // LANES, lane)"""


NODE = np.dtype([("key", np.uint64), ("column", np.int32), ("threshold", np.float32)])
LEAF = -1
"""The column of a node that does not split."""


class NodeLog(NamedTuple):
    """Every node of full trees, in the order of growing. Empty unless the trees are kept."""

    nodes: NDArray[Any]
    means: Doubles
    """(node, quad, 4): what the node would predict as a leaf."""
    n_nodes: NDArray[np.int64]
    """(1,)"""


class KeptTrees(NamedTuple):
    nodes: NDArray[Any]
    means: Doubles
    children: Indices
    """(node, side)"""
    roots: Indices
    sorted_values: Doubles
    """(column, training row): as the table has them."""
    sorted_levels: Singles
    """The same, rescaled as the thresholds are."""
    has_blanks: bool


class Outputs(NamedTuple):
    votes: Doubles
    """(subset, held-out row, quad, 4): the number of trees, and the sums of their predictions."""
    uses: Doubles
    """(column,): splits made, in full trees."""
    gains: Doubles
    log: NodeLog


class Work(NamedTuple):
    settings: Settings
    columns: Columns
    targets: Targets
    queues: Queues
    wave: Wave
    scratch: Scratch
    rank_lanes: RankLanes
    histogram: Histogram
    outputs: Outputs
