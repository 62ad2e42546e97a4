"""What runs inside a child of `consift.processes`. It imports little, so as to start quickly."""

import errno
import gc
import os
import pickle
import signal
import socket
import sys
import threading
import traceback
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from queue import Empty, SimpleQueue
from typing import Any, NamedTuple

_NICENESS = 10

_inbox: SimpleQueue[bytes] = SimpleQueue()
_writer: Any = None


class Call(NamedTuple):
    function: Callable[..., Any]
    arguments: tuple[Any, ...]


class Raised(NamedTuple):
    error: Exception
    traceback: str


def serve(connection: socket.socket | None = None) -> None:
    """Answer calls until the parent ends. Without a `connection` they come on standard input."""
    global _writer
    gc.freeze()  # Collections would otherwise copy every page that is shared with the fork server.
    gc.enable()  # `fork_server_preload` has turned garbage collection off.
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C reaches the whole process group.
    reader = connection.makefile("rb") if connection else os.fdopen(os.dup(0), "rb")
    _writer = connection.makefile("wb") if connection else os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # What a model prints must not get among the answers.
    threading.Thread(target=_listen, args=(reader,), daemon=True).start()
    _limit_memory(from_parent())
    while True:
        try:
            if isinstance(call := from_parent(), Call):  # Anything else was for the last call.
                to_parent(call.function(*call.arguments))
        except Exception as error:
            to_parent(Raised(error, traceback.format_exc()))


def to_parent(value: Any) -> None:
    with suppress(ConnectionError):
        write(_writer, pickle.dumps(value))


def from_parent(timeout: float | None = None) -> Any:
    """Raises `queue.Empty` after `timeout` seconds."""
    return pickle.loads(_inbox.get(timeout=timeout))


def all_waiting(get: Callable[..., Any], timeout: float | None = None) -> list[Any]:
    """Wait for a queue's first item, and return it with any that are behind it."""
    items: list[Any] = []
    with suppress(Empty):
        while True:
            items.append(get(timeout=0 if items else timeout))
    return items


def write(writer: Any, frame: bytes) -> None:
    pickle.dump(frame, writer)
    writer.flush()


def lower_priority() -> None:
    """Let the API and the coordinator go first. A process cannot raise its priority again."""
    if sys.platform != "win32":
        os.nice(_NICENESS)


def memory(kind: str = "RssAnon") -> int:
    """Return the bytes that this process uses, or 0 on a system other than Linux."""
    if sys.platform != "linux":
        return 0
    return int(Path("/proc/self/status").read_text().partition(f"{kind}:")[2].split()[0]) << 10


def _limit_memory(more_bytes: float | None) -> None:
    if more_bytes and sys.platform == "linux":
        import resource

        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
        soft, hard = resource.getrlimit(resource.RLIMIT_DATA)
        most = memory("VmData") + int(more_bytes)
        if soft == resource.RLIM_INFINITY or most < soft:
            resource.setrlimit(resource.RLIMIT_DATA, (most, hard))


def _listen(reader: Any) -> None:
    try:
        while True:
            _inbox.put(pickle.load(reader))
    except MemoryError:
        os._exit(errno.ENOMEM)
    finally:
        os._exit(1)  # Otherwise work that hangs would outlive a parent that was killed.
