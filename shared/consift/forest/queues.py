"""Putting nodes aside and taking them up again."""

from typing import Any

import numpy as np

from consift.forest.lanes import LANES, copy_lanes, inlined
from consift.forest.structures import SHARED, Indices, Node, Queues

_ZERO, _ONE = np.uint64(0), np.uint64(1)
_LANES, _SHARED = np.uint64(LANES), np.uint64(SHARED)


@inlined
def copy_rows(queues: Queues, queue: np.uint64, node: Node) -> Node:
    start = queues.rows_top[queue]
    stop = _copy_range(queues.rows, node.start, node.stop, start)
    end = queues.rows_top[queue] = _copy_range(queues.rows, node.held_start, node.held_stop, stop)
    return Node(start, stop, stop, end, node.tree, node.key, node.subsets)


@inlined
def _copy_range(rows: Indices, start: np.uint64, stop: np.uint64, target: np.uint64) -> np.uint64:
    """Copies whole vectors, so it writes up to LANES rows past the end that it returns."""
    for offset in range(_ZERO, stop - start, _LANES):
        copy_lanes(rows, start + offset, target + offset)
    return target + stop - start


@inlined
def push(
    queues: Queues, queue: np.uint64, node: Node, column: np.uint64, threshold: np.float32
) -> None:
    split: Any = queues.splits[queues.splits_top[queue]]
    queues.splits_top[queue] += _ONE
    split.start, split.stop = node.start, node.stop
    split.held_start, split.held_stop = node.held_start, node.held_stop
    split.tree, split.key, split.subsets = node.tree, node.key, node.subsets
    split.column, split.threshold = column, threshold
    split.rows_top = queues.rows_top[queue]


@inlined
def take(queues: Queues, queue: np.uint64) -> tuple[Node, np.uint64, np.float32]:
    """Take the newest split, which keeps the work within few rows and so within the cache.

    From a subset's own queue take the one before. The CPU is still working out the newest, and
    overlaps that with this one.
    """
    queues.splits_top[queue] -= _ONE
    newest = queues.splits_top[queue]
    at = newest - np.uint64(queue != _SHARED and newest > queues.splits_base[queue])
    split: Any = queues.splits[at]
    queues.rows_top[queue] = split.rows_top  # frees the shared rows that were copied since
    node = Node(
        np.uint64(split.start),
        np.uint64(split.stop),
        np.uint64(split.held_start),
        np.uint64(split.held_stop),
        np.uint64(split.tree),
        split.key,
        split.subsets,
    )
    taken = node, np.uint64(split.column), split.threshold
    queues.splits[at] = queues.splits[newest]
    return taken
