"""The kernel's entry points, compiled once per install and then loaded from numba's cache."""

import logging
from collections.abc import Callable
from contextlib import nullcontext, suppress
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

from filelock import FileLock
from llvmlite import binding as llvm
from numba import njit, typeof
from numba.core import event

from consift.models.forest.descent import descend, link_nodes
from consift.models.forest.ranking import rank_columns
from consift.models.forest.trees import grow_trees
from consift.version import source_digest


class _Entry(event.Listener):
    """A compiled function whose arguments must have the same types and layouts in every call.

    Only the first call's are looked at: numba takes longer over that than over a small forest.
    """

    def __init__(self, function: Callable[..., None], notice: str | None = None) -> None:
        self._dispatcher = njit(nogil=True, error_model="numpy")(function)
        with suppress(RuntimeError):  # no folder is writable, so each start compiles
            self._dispatcher.enable_caching()
        self._notice = notice
        self._compiled: Callable[..., None] | None = None

    def __call__(self, *arguments: Any) -> None:
        if self._compiled is None:
            # Processes that start together wait for one of them to compile.
            folder = self._dispatcher.stats.cache_path
            lock = FileLock(Path(folder, "kernel.lock")) if folder else nullcontext()
            with lock, event.install_listener("numba:compile", self):
                self._compiled = self._dispatcher.compile(tuple(map(typeof, arguments)))
        self._compiled(*arguments)

    def on_start(self, compilation: Any) -> None:
        """numba calls this only when its cache misses."""
        if compilation.data["dispatcher"] is self._dispatcher:
            if self._notice:
                logging.getLogger(__name__).warning(self._notice)
            # Most nodes have a few rows, so setting up an unrolled loop costs more than it saves.
            llvm.set_option("consift", "--unroll-runtime=false")

    def on_end(self, compilation: Any) -> None:
        if compilation.data["dispatcher"] is self._dispatcher:
            llvm.set_option("consift", "--unroll-runtime=true")


class Entries(NamedTuple):
    rank: _Entry
    grow: _Entry
    link: _Entry
    descend: _Entry


@cache
def entries() -> Entries:
    def rank(x: Any, order: Any, row_numbers: Any, out: Any) -> None:
        rank_columns(x, order, row_numbers, out)

    def grow(work: Any, layouts: Any, lane_order: Any, holders: Any, trees: Any) -> None:
        grow_trees(work, layouts, lane_order, holders, trees)

    def link(trees: Any, seed: Any) -> None:
        link_nodes(trees, seed)

    def predict(trees: Any, x: Any, narrowed: Any, votes: Any) -> None:
        descend(trees, x, narrowed, votes)

    # numba names a cache after the function, and notices edits to this file only. It would fail
    # on one that another release left, whose types are gone.
    source = source_digest("models/forest/*.py")
    for function in (rank, grow, link, predict):
        function.__qualname__ = f"{function.__name__}_{source}"
    notice = "Compiling the forest engine for this CPU. This takes some seconds, once."
    return Entries(_Entry(rank, notice), _Entry(grow), _Entry(link), _Entry(predict))
