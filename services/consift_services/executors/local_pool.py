"""Messages go to child processes of this one. It needs no Redis."""

import multiprocessing
import signal
import threading
import time
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from multiprocessing.connection import Connection
from multiprocessing.process import BaseProcess
from queue import Empty, SimpleQueue
from typing import Any

from pydantic_core import to_json

from consift.execution.messages import (
    HEARTBEAT_SECONDS,
    KILL_AFTER_SECONDS,
    REPORTS,
    Crashed,
    Heartbeat,
    Report,
    worker_version,
)
from consift_services.executors.base import Executor, Sending
from consift_services.executors.local_child import WANTS_TABLE, serve


@dataclass
class _Held:
    started_at: float | None = None
    process: BaseProcess | None = None
    recalled: bool = False


class LocalExecutor(Executor):
    """Each slot is a process with its own pipe and thread, so one crash harms one message."""

    kind = "local"

    def __init__(self, slots: int) -> None:
        self._slots = slots
        self._waiting: SimpleQueue[Sending | None] = SimpleQueue()
        self._reports: SimpleQueue[Report] = SimpleQueue()
        self._held: dict[str, _Held] = {}
        self._lock = threading.Lock()
        self._next_beat = 0.0
        self._closed = False
        self._context = _process_context()
        for number in range(slots):
            threading.Thread(target=self._tend_slot, name=f"slot-{number}", daemon=True).start()

    def receive(self, timeout: float) -> list[Report]:
        self._look_at_slots()
        try:
            reports = [self._reports.get(timeout=timeout)]
        except Empty:
            return []
        return reports + [self._reports.get() for _ in range(self._reports.qsize())]

    def send(self, sendings: Sequence[Sending]) -> None:
        with self._lock:
            for sending in sendings:
                self._held[sending.message.ticket] = _Held()
                self._waiting.put(sending)

    def recall(self, worker: str, tickets: Collection[str]) -> None:
        with self._lock:
            for ticket in self._held.keys() & tickets:
                self._held[ticket].recalled = True

    def drop_table(self, digest: str) -> None:
        """A table is held only by the messages that need it."""

    def close(self) -> None:
        self._closed = True
        for _ in range(self._slots):
            self._waiting.put(None)
        for child in multiprocessing.active_children():
            child.kill()

    def _look_at_slots(self) -> None:
        now = time.monotonic()
        with self._lock:
            seconds = {t: h.started_at and now - h.started_at for t, h in self._held.items()}
            for ticket, held in self._held.items():
                if held.recalled and held.process and (seconds[ticket] or 0) > KILL_AFTER_SECONDS:
                    held.process.kill()
            if now >= self._next_beat:
                self._next_beat = now + HEARTBEAT_SECONDS
                version = worker_version()
                beat = Heartbeat(worker="local", version=version, slots=self._slots, held=seconds)
                self._reports.put(beat)

    def _tend_slot(self) -> None:
        child = _Child(self._context)
        while (sending := self._waiting.get()) and not self._closed:
            ticket = sending.message.ticket
            held = self._held[ticket]
            if not held.recalled:
                if not child.is_ready():
                    child = _Child(self._context)
                with self._lock:
                    held.started_at, held.process = time.monotonic(), child.process
                self._reports.put(child.score(sending))
            with self._lock:
                del self._held[ticket]


class _Child:
    def __init__(self, context: Any) -> None:
        self.process: BaseProcess | None = None
        self._pipe: Connection
        self._cause = ""
        try:
            self._pipe, far_end = context.Pipe()
            with far_end:
                process = context.Process(target=serve, args=(far_end,), daemon=True)
                process.start()
            self._pipe.recv_bytes()
            self.process = process
        except (EOFError, OSError) as error:
            self._cause = f"a process for scoring could not start ({error!r})"

    def is_ready(self) -> bool:
        return self.process is not None and self.process.is_alive()

    def score(self, sending: Sending) -> Report:
        if self.process is None:
            return Crashed(ticket=sending.message.ticket, cause=self._cause)
        try:
            self._pipe.send_bytes(to_json(sending.message))
            while (reply := self._pipe.recv_bytes()) == WANTS_TABLE:
                self._pipe.send_bytes(sending.dataset.to_bytes())
            return REPORTS.validate_json(reply)
        except (EOFError, OSError):
            self.process.join()
            code = self.process.exitcode or 0
            how = f"signal {-code} ({signal.strsignal(-code)})" if code < 0 else f"code {code}"
            return Crashed(ticket=sending.message.ticket, cause=f"its process ended with {how}")


def _process_context() -> Any:
    """A fork server loads the kernel once, and replaces a child within milliseconds."""
    if "forkserver" not in multiprocessing.get_all_start_methods():
        return multiprocessing.get_context("spawn")
    context = multiprocessing.get_context("forkserver")
    context.set_forkserver_preload(["consift_services.executors.local_preload"])
    return context
