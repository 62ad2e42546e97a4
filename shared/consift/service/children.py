"""Child processes that can be killed at any moment, without harm to their parent or each other.

The pools of loky and `concurrent.futures` share queues among their processes, so one kill breaks
all that is under way. Here each child has a pipe of its own, whose end tells of its death.
"""

import multiprocessing
import os
import signal
import threading
from collections.abc import Callable, Sequence
from contextlib import suppress
from multiprocessing.connection import Connection
from typing import Any

_CAN_FORK = "forkserver" in multiprocessing.get_all_start_methods()
_CONTEXT: Any = multiprocessing.get_context("forkserver" if _CAN_FORK else "spawn")
# An exit code can be read only once, and starting any child reads those of all the others.
_REAPING = threading.Lock()


class ChildEnded(Exception):
    """The message says how, in words for the user. `code` is as for `describe_exit`."""

    def __init__(self, message: str, code: int = 0) -> None:
        super().__init__(message)
        self.code = code


def preload(modules: Sequence[str]) -> None:
    """Start to import `modules` once for all children, which then start within milliseconds."""
    if _CAN_FORK:
        from multiprocessing import forkserver

        _CONTEXT.set_forkserver_preload([*modules, "consift.service.last_preload"])
        forkserver.ensure_running()


class Child:
    """Runs `serve(pipe, *arguments)`. Making one waits for `preload`."""

    def __init__(self, serve: Callable[..., None], *arguments: Any) -> None:
        try:
            self._pipe, far_end = _CONTEXT.Pipe()
            with far_end:
                self._process = _CONTEXT.Process(
                    target=_run, args=(serve, far_end, *arguments), daemon=True
                )
                with _REAPING:
                    self._process.start()
        except (EOFError, OSError) as error:
            raise ChildEnded(f"its process could not start ({error!r})") from None

    def is_alive(self) -> bool:
        with _REAPING:
            return bool(self._process.is_alive())

    def send(self, value: Any) -> None:
        """If the child has ended, the next `receive` says so."""
        with suppress(OSError):
            self._pipe.send(value)

    def has_sent(self, timeout: float) -> bool:
        with suppress(OSError):
            return bool(self._pipe.poll(timeout))
        return True

    def receive(self) -> Any:
        try:
            return self._pipe.recv()
        except (EOFError, OSError):
            code = self._wait()
            raise ChildEnded(describe_exit(code), code) from None

    def kill(self, wait: bool = False) -> None:
        if self.is_alive():
            self._process.kill()
        if wait:
            self._wait()

    def _wait(self) -> int:
        with _REAPING:
            self._process.join(1)
            return int(self._process.exitcode or 0)


def describe_exit(code: int) -> str:
    """`code` is a process's exit code, or minus the signal that ended it."""
    if code == -9:
        return "its process was killed (signal 9), which most often means too little memory"
    how = f"signal {-code} ({signal.strsignal(-code)})" if code < 0 else f"exit code {code}"
    return f"its process ended with {how}"


def _run(serve: Callable[..., None], pipe: Connection, *arguments: Any) -> None:
    # Ctrl-C reaches the whole process group; the parent decides when its children stop.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=_exit_with_parent, daemon=True).start()
    with suppress(EOFError, ConnectionError):
        serve(pipe, *arguments)


def _exit_with_parent() -> None:
    """Otherwise work that hangs would outlive a server that was killed."""
    parent = multiprocessing.parent_process()
    assert parent is not None
    parent.join()
    os._exit(1)
