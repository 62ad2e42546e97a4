"""The kernel's entry points, compiled once per install and then loaded from numba's cache."""

import logging
from collections.abc import Callable
from contextlib import ExitStack, suppress
from functools import cache
from pathlib import Path
from pickle import UnpicklingError
from typing import Any

from filelock import FileLock
from llvmlite import binding as llvm
from numba import njit, typeof
from numba.core import event

from consift.version import source_digest

_OPTIONS: dict[str, Any] = {"nogil": True, "error_model": "numpy", "_nrt": False}


class EntryPoint(event.Listener):
    """Decorates a kernel that Python calls, with the same types and layouts in every call.

    Only the first call's types are inspected: that takes numba longer than a small forest.
    """

    def __init__(self, function: Callable[..., None]) -> None:
        # numba names a cache after the function, and notices edits to its file only. It would fail
        # on one that another release left, whose types are gone.
        function.__qualname__ += "_" + source_digest("models/forest/*.py")
        self._dispatcher = njit(**_OPTIONS)(function)
        self._compiled: Callable[..., None] | None = None

    def __call__(self, *arguments: Any) -> None:
        if self._compiled is None:
            self._compiled = self._compile(tuple(map(typeof, arguments)))
        self._compiled(*arguments)

    def _compile(self, signature: tuple[Any, ...]) -> Any:
        dispatcher = self._dispatcher
        with ExitStack() as stack:
            # Processes that start together wait for one of them to compile. Where no folder is
            # writable, or the lock is another user's, they do not wait.
            with suppress(RuntimeError, PermissionError):
                dispatcher.enable_caching()
                stack.enter_context(FileLock(Path(dispatcher.stats.cache_path, "kernel.lock")))
            stack.enter_context(event.install_listener("numba:compile", self))
            try:
                return dispatcher.compile(signature)
            except (EOFError, UnpicklingError, PermissionError):  # cut short, or another user's
                dispatcher.recompile()  # This replaces the cache's index with an empty one.
                return dispatcher.compile(signature)

    def on_start(self, compilation: Any) -> None:
        """numba calls this only when its cache misses."""
        if compilation.data["dispatcher"] is self._dispatcher:
            _announce_once()
            # Most nodes have a few rows, so setting up an unrolled loop costs more than it saves.
            llvm.set_option("consift", "--unroll-runtime=false")

    def on_end(self, compilation: Any) -> None:
        if compilation.data["dispatcher"] is self._dispatcher:
            llvm.set_option("consift", "--unroll-runtime=true")


@cache
def _announce_once() -> None:
    notice = "Compiling the forest engine for this CPU. This takes some seconds, once."
    logging.getLogger(__name__).warning(notice)
