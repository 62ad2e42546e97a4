"""What a slot's process does: it turns messages into reports, and caches their tables."""

import ctypes
import gc
import json
import logging
import sys
import time
from collections.abc import Callable, Iterable
from typing import Any

import numpy as np
from cachetools import LRUCache
from pydantic_core import to_json

from consift.child_process import lower_priority
from consift.data.dataset import Column, Dataset, Feature
from consift.data.splits import Split
from consift.errors import ConsiftError
from consift.models.base import Candidate
from consift.models.kernels import warm_up
from consift.models.spec import ModelSpec
from consift.registry import Registry
from consift.results.record import Record
from consift.results.saved import from_archive
from consift.service.messages import (
    Answered,
    Crashed,
    Kind,
    Message,
    Report,
    TableMissing,
    decode_tasks,
    encode,
)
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
# A fitted forest keeps up to 200 MB of trees, whatever its table's size.
_results: LRUCache[str, Record] = LRUCache(2)
_QUERIES: Registry[Any] = Registry(
    "query",
    {name: f"consift.design:{name}_query" for name in ("design", "next_runs", "design_space")},
    plugins="consift.queries",
)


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
    ticket, kind, name, body = message
    cache, load = (_results, from_archive) if kind == "query" else (_tables, Dataset.from_bytes)
    try:
        if name not in cache:
            if not (content := fetch()):
                return TableMissing(ticket=ticket)
            cache[name] = load(content)  # type: ignore[assignment]
        answers = _answer(kind, name, body)
    except MemoryError:
        return Crashed(ticket=ticket, cause="its process ran out of memory")
    except Exception as error:
        log.exception("Scoring failed")
        return Crashed(ticket=ticket, cause=f"{type(error).__name__}: {error}"[:1000])
    return Answered(ticket=ticket, answers=answers, seconds=time.perf_counter() - started)


def drop_tables(names: Iterable[str]) -> None:
    """Small tables stay, with what was derived from them, for a job that is run again."""
    for name in names:
        if name in _tables and _tables[name].x.nbytes > _LARGE_BYTES:
            del _tables[name]
            gc.collect()  # What was derived from a table may refer to it.
            # glibc keeps freed blocks of up to 32 MB for later, unless it is told otherwise.
            if sys.platform == "linux" and hasattr(libc := ctypes.CDLL(None), "malloc_trim"):
                libc.malloc_trim(0)


def answer_query(result: Record, query: str) -> str:
    """A query is `[name, keywords]` for a search on a finished job's result, such as a design.

    Return `[answer, error, field]` as JSON, in which the answer is JSON text in its turn.
    """
    name, arguments = json.loads(query)
    try:
        answer = to_json(_QUERIES[name](result, **arguments), inf_nan_mode="null").decode()
    except ConsiftError as error:
        return to_json([None, str(error), getattr(error, "field", None)]).decode()
    return to_json([answer, None, None]).decode()


def _answer(kind: Kind, name: str, body: str) -> str:
    if kind == "query":
        return answer_query(_results[name], body)
    dataset = _tables[name]
    if len(dataset.derived) > _MOST_DERIVED:  # each new seed leaves its splits
        dataset.derived.clear()
    return encode(evaluate(dataset, task) for task in decode_tasks(body))
