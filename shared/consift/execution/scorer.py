"""Turns messages into reports. Each slot is a process with one scorer, under either executor."""

import logging
import os
import time
from collections.abc import Callable

from cachetools import LRUCache

from consift.data.dataset import Dataset
from consift.evaluation import evaluate
from consift.execution.messages import (
    Answered,
    Crashed,
    Message,
    Report,
    TableMissing,
    decode_tasks,
    encode,
)

log = logging.getLogger(__name__)

_MOST_TABLES = 16
_TABLE_BYTES = 256 << 20
_MOST_DERIVED = 256
_NICENESS = 10


def give_way() -> None:
    """Let the API and the coordinator go first when they share cores with scoring."""
    if hasattr(os, "nice"):
        os.nice(_NICENESS)


class Scorer:
    """`fetch` returns the table that has a digest, or None if it is not to be had."""

    def __init__(self, fetch: Callable[[str], bytes | None]) -> None:
        self._fetch = fetch
        self._tables: LRUCache[str, Dataset] = LRUCache(_TABLE_BYTES, _weight)

    def score(self, message: Message) -> Report:
        try:
            dataset = self._table(message.table)
            if dataset is None:
                return TableMissing(ticket=message.ticket)
            started = time.perf_counter()
            answers = encode(evaluate(dataset, task) for task in decode_tasks(message.tasks))
        except Exception as error:
            log.exception("Scoring failed")
            return Crashed(ticket=message.ticket, cause=f"{type(error).__name__}: {error}"[:1000])
        seconds = time.perf_counter() - started
        return Answered(ticket=message.ticket, answers=answers, seconds=seconds)

    def _table(self, digest: str) -> Dataset | None:
        if digest not in self._tables and (content := self._fetch(digest)):
            self._tables[digest] = Dataset.from_bytes(content)
        dataset = self._tables.get(digest)
        if dataset and len(dataset.derived) > _MOST_DERIVED:  # each new seed leaves its splits
            dataset.derived.clear()
        return dataset


def _weight(dataset: Dataset) -> int:
    """A small table counts for what is derived from it, and any one table fits."""
    return min(max(dataset.x.nbytes, _TABLE_BYTES // _MOST_TABLES), _TABLE_BYTES)
