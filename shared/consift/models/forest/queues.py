"""Push and pop the nodes that wait to be split."""

from typing import Any

import numpy as np

from consift.models.forest.lanes import LANES, copy_lanes, inlined
from consift.models.forest.structures import ONE, ZERO, Indices, Node, Queues

_LANES = np.uint64(LANES)


@inlined
def copy_rows(queues: Queues, queue: np.uint64, node: Node) -> Node:
    start = queues.rows_top[queue]
    stop = _copy_range(queues.rows, node.start, node.stop, start)
    end = queues.rows_top[queue] = _copy_range(queues.rows, node.held_start, node.held_stop, stop)
    return Node(start, stop, stop, end, node.tree, node.key, node.subsets)


@inlined
def _copy_range(rows: Indices, start: np.uint64, stop: np.uint64, target: np.uint64) -> np.uint64:
    """Copies whole vectors, so it writes up to LANES rows past the end that it returns."""
    for offset in range(ZERO, stop - start, _LANES):
        copy_lanes(rows, start + offset, target + offset)
    return target + stop - start


@inlined
def is_empty(queues: Queues, queue: np.uint64) -> bool:
    return bool(queues.splits_top[queue] == queues.splits_base[queue])


@inlined
def push(
    queues: Queues, queue: np.uint64, node: Node, column: np.uint64, threshold: np.float32
) -> None:
    split: Any = queues.splits[queues.splits_top[queue]]
    queues.splits_top[queue] += ONE
    write_node(split, node)
    split.subsets, split.column, split.threshold = node.subsets, column, threshold
    split.rows_top = queues.rows_top[queue]


@inlined
def pop(queues: Queues, queue: np.uint64) -> tuple[Node, np.uint64, np.float32]:
    """Pop the newest split, which keeps the work within few rows and so within the cache."""
    queues.splits_top[queue] -= ONE
    split: Any = queues.splits[queues.splits_top[queue]]
    queues.rows_top[queue] = split.rows_top  # frees the shared rows that were copied since
    return node_of(split, split.subsets), np.uint64(split.column), split.threshold


@inlined
def write_node(record: Any, node: Node) -> None:
    record.start, record.stop = node.start, node.stop
    record.held_start, record.held_stop = node.held_start, node.held_stop
    record.tree, record.key = node.tree, node.key


@inlined
def node_of(record: Any, subsets: np.uint64) -> Node:
    return Node(
        np.uint64(record.start),
        np.uint64(record.stop),
        np.uint64(record.held_start),
        np.uint64(record.held_stop),
        np.uint64(record.tree),
        record.key,
        subsets,
    )
