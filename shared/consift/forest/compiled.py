"""The kernel's two entry points, compiled once per install and then loaded from numba's cache."""

import logging
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

from filelock import FileLock
from numba import njit, typeof
from numba.core import event

from consift.engine import source_digest
from consift.forest.ranking import rank_columns
from consift.forest.trees import grow_trees


class _Notice(event.Listener):
    """Tells the user why nothing is happening. numba fires this only when its cache misses."""

    def on_start(self, event: Any) -> None:
        if event.data["dispatcher"].py_func is rank_columns.py_func:  # type: ignore[attr-defined]
            logging.getLogger(__name__).warning(
                "Compiling the forest engine for this CPU. This takes some seconds, once."
            )

    def on_end(self, event: Any) -> None:
        pass


class _Entry:
    """A compiled function that is always called with the same types."""

    def __init__(self, function: Callable[..., int]) -> None:
        self._dispatcher = njit(cache=True, nogil=True, error_model="numpy")(function)

    def __call__(self, *arguments: Any) -> None:
        if not self._dispatcher.signatures:
            # Processes that start together wait for one of them to compile.
            lock = FileLock(Path(self._dispatcher.stats.cache_path, "kernel.lock"))
            with lock, event.install_listener("numba:compile", _Notice()):
                self._dispatcher.compile(tuple(map(typeof, arguments)))
        self._dispatcher(*arguments)


class Entries(NamedTuple):
    rank: _Entry
    grow: _Entry


@cache
def entries() -> Entries:
    # numba's cache notices edits to this file only, but it does hash a closure's variables.
    source = int(source_digest("forest/*.py"), 16)

    def rank(x: Any, order: Any, row_numbers: Any, out: Any) -> int:
        rank_columns(x, order, row_numbers, out)
        return source

    def grow(work: Any, layouts: Any, lane_order: Any, holders: Any, trees: Any) -> int:
        grow_trees(work, layouts, lane_order, holders, trees)
        return source

    return Entries(_Entry(rank), _Entry(grow))
