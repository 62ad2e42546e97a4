"""Turns messages into reports. Each slot is a process with one scorer, under either executor."""

import ctypes
import gc
import logging
import sys
import threading
import time
from collections.abc import Callable

import numpy as np
from cachetools import LRUCache

from consift.data.dataset import Column, Dataset, Feature
from consift.data.splits import Split
from consift.models.base import Candidate
from consift.models.spec import ModelSpec
from consift.results.record import Record
from consift.results.saved import from_archive
from consift.service.messages import (
    Answered,
    Crashed,
    Message,
    Report,
    TableMissing,
    decode_tasks,
    encode,
)
from consift.service.query_answers import answer_query
from consift.service.result_cache import ResultCache
from consift.study.evaluation import evaluate
from consift.study.tasks import Setup, Task

log = logging.getLogger(__name__)

_MOST_TABLES = 16
_TABLE_BYTES = 256 << 20
_LARGE_BYTES = 1 << 20
_MOST_DERIVED = 256


class Scorer:
    """`fetch` returns the table or result that a message names, or None if it is not to be had."""

    def __init__(self, fetch: Callable[[str], bytes | None]) -> None:
        self._fetch = fetch
        self._tables: LRUCache[str, Dataset] = LRUCache(_TABLE_BYTES, _weight)
        self._lock = threading.Lock()
        self._results = ResultCache()

    def score(self, message: Message) -> Report:
        started = time.perf_counter()
        try:
            answers = self._answer(message)
        except MemoryError:
            return Crashed(ticket=message.ticket, cause="its process ran out of memory")
        except Exception as error:
            log.exception("Scoring failed")
            return Crashed(ticket=message.ticket, cause=f"{type(error).__name__}: {error}"[:1000])
        if answers is None:
            return TableMissing(ticket=message.ticket)
        seconds = time.perf_counter() - started
        return Answered(ticket=message.ticket, answers=answers, seconds=seconds)

    def drop_tables(self, is_wanted: Callable[[str], bool]) -> None:
        """Free the large tables whose jobs have ended. Any thread may call this."""
        with self._lock:
            large = [name for name, own in self._tables.items() if own.x.nbytes > _LARGE_BYTES]
        if unwanted := [name for name in large if not is_wanted(name)]:
            with self._lock:
                for name in unwanted:
                    self._tables.pop(name, None)
            _return_free_memory()

    def _answer(self, message: Message) -> str | None:
        if message.kind == "probe":
            return encode([evaluate(*_probe())])
        if message.kind == "query":
            result = self._results.get(message.table, lambda: self._result(message.table))
            return answer_query(result, message.body) if result else None
        if (dataset := self._table(message.table)) is None:
            return None
        return encode(evaluate(dataset, task) for task in decode_tasks(message.body))

    def _result(self, name: str) -> Record | None:
        return from_archive(content) if (content := self._fetch(name)) else None

    def _table(self, digest: str) -> Dataset | None:
        with self._lock:
            if digest not in self._tables and (content := self._fetch(digest)):
                self._tables[digest] = Dataset.from_bytes(content)
            dataset = self._tables.get(digest)
        if dataset and len(dataset.derived) > _MOST_DERIVED:  # each new seed leaves its splits
            dataset.derived.clear()
        return dataset


def _return_free_memory() -> None:
    gc.collect()  # What was derived from a table may refer to it.
    # glibc keeps freed blocks of up to 32 MB for later, unless it is told otherwise.
    if sys.platform == "linux" and (trim := getattr(ctypes.CDLL(None), "malloc_trim", None)):
        trim(0)


def _weight(dataset: Dataset) -> int:
    """A small table counts for what is derived from it, and any one table fits."""
    return min(max(dataset.x.nbytes, _TABLE_BYTES // _MOST_TABLES), _TABLE_BYTES)


def _probe() -> tuple[Dataset, Task]:
    x, rows = np.arange(8.0)[:, None], np.arange(8)
    dataset = Dataset(x, x, rows, (Column("x"),), (Feature("x", (0,)),), ("y",), ("",) * len(x))
    return dataset, Task(Setup(Split("holdout", 0.3), ModelSpec(), "rmse", 0), (Candidate(1, 1),))
