"""A pool of processes, any of which can be killed without harm to the others.

The pools of loky and `concurrent.futures` share queues among their processes, so one kill breaks
all that is under way. Here each child has its own pipe, whose end tells either side of a death.
"""

import errno
import math
import multiprocessing
import os
import pickle
import signal
import socket
import subprocess
import sys
import threading
import time
from collections import deque
from collections.abc import Callable, Hashable, Iterator, Sequence
from contextlib import contextmanager, suppress
from multiprocessing import forkserver
from typing import Any

from consift.child_process import Call, Raised, serve, write
from consift.errors import ConsiftError

ONE_BLAS_THREAD = {f"{library}_NUM_THREADS": "1" for library in ("OMP", "OPENBLAS", "MKL")}

_WATCH_SECONDS = 0.05
_KEYS_PER_CHILD = 2  # as many files or results as a child caches
# An exit code can be read only once, and forking any child reads those of all the others.
_REAPING = threading.Lock()
_preloaded: list[str] = []


class ChildEnded(ConsiftError):
    """`code` is the exit code, or minus the signal that ended the process."""

    def __init__(self, code: int) -> None:
        self.code = code
        how = f"signal {-code} ({signal.strsignal(-code)})" if code < 0 else f"exit code {code}"
        usual = {
            -9: "was killed (signal 9), which most often means too little memory",
            errno.ENOMEM: "ran out of memory",
        }
        super().__init__(f"its process {usual.get(code, f'ended with {how}')}")


def preload(modules: Sequence[str]) -> None:
    """Import `modules` once, in a fork server. Children then share them, and start at once."""
    if sys.platform != "win32":
        _preloaded[:] = "consift.fork_server_preload", *modules
        forkserver.set_forkserver_preload(_preloaded)
        forkserver.ensure_running()


class Child:
    """A process that calls one function at a time. It may allocate `memory` bytes, on Linux."""

    def __init__(self, memory: float | None = None) -> None:
        self.keys: deque[Hashable] = deque(maxlen=_KEYS_PER_CHILD)
        self._condition: Callable[[], object] = bool
        self._lock = threading.Lock()
        try:
            self._process, self._reader, self._writer = _fork() if _preloaded else _spawn()
        except (EOFError, OSError) as error:
            raise ChildEnded(255) from error
        self.send(memory)
        threading.Thread(target=self._watch, name="watchdog", daemon=True).start()

    def start(self, function: Callable[..., Any], *arguments: Any) -> None:
        """`receive` then gives what the function sends `to_parent`, and last what it returns."""
        self.send(Call(function, arguments))

    def call(self, function: Callable[..., Any], *arguments: Any) -> Any:
        self.start(function, *arguments)
        return self.receive()

    def send(self, value: Any) -> None:
        """If the child has ended, the next `receive` says so."""
        frame = pickle.dumps(value)
        with suppress(OSError, ValueError):
            write(self._writer, frame)

    def receive(self) -> Any:
        try:
            frame = pickle.load(self._reader)
        except (EOFError, OSError, ValueError, pickle.UnpicklingError):
            raise ChildEnded(self._wait()) from None
        if isinstance(value := pickle.loads(frame), Raised):
            raise value.error from RuntimeError(value.traceback)
        return value

    def kill_when(self, condition: Callable[[], object]) -> bool:
        """Replace the condition that is polled. Return whether the child is still alive."""
        with self._lock:
            self._condition = condition
            return self._exit_code() is None

    def kill_after(self, seconds: float) -> bool:
        deadline = time.monotonic() + seconds
        return self.kill_when(lambda: time.monotonic() > deadline)

    def kill(self) -> None:
        if self._exit_code() is None:
            self._process.kill()
            self._wait()

    def _watch(self) -> None:
        while self._exit_code() is None:
            time.sleep(_WATCH_SECONDS)
            with self._lock:
                if self._condition():
                    self.kill()
        with suppress(OSError):
            self._writer.close()

    def _wait(self) -> int:
        deadline = time.monotonic() + 1
        while (code := self._exit_code()) is None and time.monotonic() < deadline:
            time.sleep(0.002)
        return code or 0

    def _exit_code(self) -> int | None:
        with _REAPING:
            is_spawned = isinstance(self._process, subprocess.Popen)
            code: int | None = self._process.poll() if is_spawned else self._process.exitcode
        return code


class Pool:
    """Lends children, and keeps up to `most_idle` of them for `idle_seconds`."""

    def __init__(
        self, most_idle: int, memory: float | None = None, idle_seconds: float = math.inf
    ) -> None:
        self._most_idle, self._memory, self._idle_seconds = most_idle, memory, idle_seconds
        self._idle: list[Child] = []
        self._lent: set[Child] = set()
        self._lock = threading.Lock()

    @contextmanager
    def lend(self, key: Hashable = None) -> Iterator[Child]:
        """Prefer a child that has served `key`, and so has cached it. An exception kills it."""
        with self._lock:
            self._idle = [child for child in self._idle if child.kill_after(self._idle_seconds)]
            self._idle.sort(key=lambda child: (key in child.keys, -len(child.keys)))
            idle = self._idle.pop() if self._idle else None
        self._lent.add(child := idle or Child(self._memory))
        child.kill_when(bool)
        if key and key not in child.keys:
            child.keys.append(key)
        try:
            yield child
        except BaseException:
            child.kill()  # The next borrower would get the rest of this one's answer.
            raise
        finally:
            with self._lock:
                self._lent.discard(child)
                self._idle += [child] * child.kill_after(self._idle_seconds)
                if len(self._idle) > self._most_idle:
                    self._idle.pop(0).kill()

    def close(self) -> None:
        with self._lock:
            for child in (*self._idle, *self._lent):
                child.kill()


def _fork() -> tuple[Any, Any, Any]:
    near, far = socket.socketpair()
    with near, far, _REAPING:
        context = multiprocessing.get_context("forkserver")
        process = context.Process(target=serve, args=(far,), daemon=True)
        process.start()
        return process, near.makefile("rb"), near.makefile("wb")


def _spawn() -> tuple[Any, Any, Any]:
    """Unlike multiprocessing, this needs no `__main__` guard, and works in a daemonic process."""
    command = [sys.executable, "-P", "-c", "from consift.child_process import serve; serve()"]
    paths = os.pathsep.join(sorted(sys.path, key=lambda path: not path))
    environment = os.environ | ONE_BLAS_THREAD | {"PYTHONPATH": paths}
    pipe = subprocess.PIPE
    process = subprocess.Popen(command, stdin=pipe, stdout=pipe, env=environment)
    return process, process.stdout, process.stdin
