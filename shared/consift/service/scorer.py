"""What a slot's process does: it turns messages into reports, and caches their tables."""

import ctypes
import gc
import logging
import sys
import time
from collections.abc import Callable, Iterable

import numpy as np
from cachetools import LRUCache

from consift.child_process import lower_priority
from consift.data.dataset import Column, Dataset, Feature
from consift.data.splits import Split
from consift.models.base import Candidate
from consift.models.kernels import warm_up
from consift.models.spec import ModelSpec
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

Fetch = Callable[[], bytes | None]
"""Returns the table or result that a message names, or nothing if it is not to be had."""

_MOST_TABLES = 16
_TABLE_BYTES = 256 << 20
_LARGE_BYTES = 1 << 20
_MOST_DERIVED = 256


def _weight(dataset: Dataset) -> int:
    """A small table counts for what is derived from it, and any one table fits."""
    return min(max(dataset.x.nbytes, _TABLE_BYTES // _MOST_TABLES), _TABLE_BYTES)


_tables: LRUCache[str, Dataset] = LRUCache(_TABLE_BYTES, _weight)
_results = ResultCache()


def prepare() -> None:
    """Load the kernels, and score a task that every sound worker can do."""
    lower_priority()
    warm_up()
    x, rows = np.arange(8.0)[:, None], np.arange(8)
    dataset = Dataset(x, x, rows, (Column("x"),), (Feature("x", (0,)),), ("y",), ("",) * len(x))
    setup = Setup(Split("holdout", 0.3), ModelSpec(), "rmse", 0)
    evaluate(dataset, Task(setup, (Candidate(1, 1),)))


def score(message: Message, fetch: Fetch) -> Report:
    started = time.perf_counter()
    try:
        answers = _answer(message, fetch)
    except MemoryError:
        return Crashed(ticket=message.ticket, cause="its process ran out of memory")
    except Exception as error:
        log.exception("Scoring failed")
        return Crashed(ticket=message.ticket, cause=f"{type(error).__name__}: {error}"[:1000])
    if answers is None:
        return TableMissing(ticket=message.ticket)
    return Answered(ticket=message.ticket, answers=answers, seconds=time.perf_counter() - started)


def drop_tables(names: Iterable[str]) -> None:
    """Small tables stay, with what was derived from them, for a job that is run again."""
    for name in names:
        if name in _tables and _tables[name].x.nbytes > _LARGE_BYTES:
            del _tables[name]
            gc.collect()  # What was derived from a table may refer to it.
            # glibc keeps freed blocks of up to 32 MB for later, unless it is told otherwise.
            if sys.platform == "linux" and hasattr(libc := ctypes.CDLL(None), "malloc_trim"):
                libc.malloc_trim(0)


def _answer(message: Message, fetch: Fetch) -> str | None:
    if message.kind == "query":
        result = _results.get(message.table, lambda: from_archive(s) if (s := fetch()) else None)
        return answer_query(result, message.body) if result else None
    if message.table not in _tables and (content := fetch()):
        _tables[message.table] = Dataset.from_bytes(content)
    if (dataset := _tables.get(message.table)) is None:
        return None
    if len(dataset.derived) > _MOST_DERIVED:  # each new seed leaves its splits
        dataset.derived.clear()
    return encode(evaluate(dataset, task) for task in decode_tasks(message.body))
