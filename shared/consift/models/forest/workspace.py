"""Allocate the kernel's memory. The kernel checks no bounds, so each size says why it is enough."""

import math
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from consift.models.forest.lanes import LANES, QUAD, WORD
from consift.models.forest.structures import (
    BATCH,
    HELD_BUCKETS,
    NODE,
    PENDING_SPLIT,
    RANKS_AT_ONCE,
    SIZE_BUCKETS,
    SMALL_NODE,
    TREES_AT_ONCE,
    WAVE_NODE,
    WAVE_ROWS,
    Histogram,
    Layout,
    NodeLog,
    Queues,
    RankLanes,
    Scratch,
    Wave,
)

_CACHE_LINE, _SECOND_LEVEL_CACHE = 64, 400_000
_WAVE_BYTES, _BYTES_PER_QUAD = 64_000, 52


def _aligned(shape: tuple[int, ...], dtype: DTypeLike) -> NDArray[Any]:
    """Zeros that start on a cache line: a vector that straddles two loads at half the speed."""
    size = math.prod(shape) * np.dtype(dtype).itemsize
    memory = np.zeros(size + _CACHE_LINE, np.uint8)
    start = -memory.__array_interface__["data"][0] % _CACHE_LINE
    return memory[start : start + size].view(dtype).reshape(shape)


def _blocks(n_columns: int) -> int:
    return -(-n_columns // LANES)


def new_layout(n_lanes: int, n_columns: int, n_train: int) -> Layout:
    shape = (_blocks(n_lanes), LANES)
    return Layout(
        table=_aligned((shape[0], n_train, LANES), np.float32),
        column=np.full(shape, -1, np.int32),
        salts=np.zeros(shape, np.int32),
        n_levels=np.zeros(shape, np.int32),
        subsets=np.zeros(shape, np.uint64),
        place=np.zeros(n_columns, np.uint32),
        n_lanes=np.zeros(1, np.uint64),
    )


def new_queues(n_subsets: int, n_train: int, n_held_out: int, full_trees: bool) -> Queues:
    """In one tree, the nodes that wait for one subset have no row in common.

    Each has two training rows or more, and a held-out row unless the tree is full. A shared
    node has two subsets or more. Shared rows are also kept for the path to the current node,
    which copies them at most once per subset.
    """
    n_rows = n_train + n_held_out + LANES
    n_waiting = 1 + (n_train // 2 if full_trees else min(n_train // 2, n_held_out))
    trees_before = np.minimum(np.arange(BATCH + 1), n_subsets) * TREES_AT_ONCE  # SHARED comes last
    splits_base, rows_base = np.outer([n_waiting, n_rows], trees_before).astype(np.uint64)
    return Queues(
        splits=np.empty(n_subsets * (TREES_AT_ONCE + 1) * n_waiting, PENDING_SPLIT),
        rows=np.empty(n_subsets * (TREES_AT_ONCE + 2) * n_rows, np.uint32),
        splits_base=splits_base,
        splits_top=splits_base.copy(),
        rows_base=rows_base,
        rows_top=rows_base.copy(),
    )


def new_wave(n_lanes: int, n_quads: int, n_train: int) -> Wave:
    """A wave has no more places than training rows, and place 0.

    It is short of its rows before its last split, which adds up to that many on either side.
    """
    # Not from LANES, so that importances are added up in the same order on every CPU.
    row_bytes = _CACHE_LINE * (1 + n_lanes // 16) + _BYTES_PER_QUAD * n_quads
    all_fit = n_train * row_bytes <= _SECOND_LEVEL_CACHE
    rows = WAVE_ROWS if all_fit else min(max(_WAVE_BYTES // row_bytes, 16), WAVE_ROWS)
    return Wave(
        nodes=np.empty(3 * rows + 1, WAVE_NODE),
        first=np.zeros(SIZE_BUCKETS * HELD_BUCKETS, np.uint32),
        rows=np.uint64(rows),
    )


def new_scratch(n_lanes: int, n_quads: int, n_train: int) -> Scratch:
    shape = (_blocks(n_lanes), LANES)
    return Scratch(
        weights=np.empty((TREES_AT_ONCE, n_train, n_quads), np.float32),
        counts=np.ones(n_train, np.float32),
        deviations=np.empty((n_quads, n_train, QUAD), np.float32),
        means=np.empty((n_quads, QUAD), np.float32),
        totals=np.empty((n_quads, QUAD), np.float32),
        places=np.empty(n_train, np.uint32),
        priorities=_aligned(shape, np.int64),
        thresholds=_aligned(shape, np.float32),
        gains=_aligned(shape, np.float32),
    )


def new_log(most_nodes: int, n_quads: int) -> NodeLog:
    """A tree has fewer than twice as many nodes as rows."""
    means = np.empty((most_nodes, n_quads, QUAD))
    return NodeLog(np.zeros(most_nodes, NODE), means, np.zeros(1, np.int64))


def new_rank_lanes() -> RankLanes:
    return RankLanes(
        ranks=_aligned((_blocks(SMALL_NODE) * LANES,), np.int32),
        table=_aligned((1, SMALL_NODE, LANES), np.float32),
        rows=np.arange(SMALL_NODE, dtype=np.uint32),
    )


def new_histogram(n_train: int) -> Histogram:
    n_ranks = -(-n_train // WORD) * WORD
    return Histogram(
        sums=np.zeros((n_ranks, QUAD), np.float32),
        seen=_aligned((n_ranks,), np.uint8),
        seen_words=_aligned((n_ranks // WORD + WORD,), np.uint8),
        ranks=np.zeros(n_ranks + RANKS_AT_ONCE, np.uint32),
        left_sums=_aligned((n_ranks, QUAD), np.float32),
        gains=_aligned((n_ranks // LANES, LANES), np.float32),
    )
