"""Messages go to child processes of this one. It needs no Redis."""

import threading
import time
from collections.abc import Collection, Sequence
from contextlib import suppress
from dataclasses import dataclass
from multiprocessing.connection import Connection
from queue import Empty, SimpleQueue

from consift.service.children import Child, ChildEnded
from consift.service.cores import give_way
from consift.service.messages import (
    HEARTBEAT_SECONDS,
    KILL_AFTER_SECONDS,
    Crashed,
    Heartbeat,
    Message,
    worker_version,
)
from consift_services.executors.executor import Executor, Post, TableSource


@dataclass
class _Held:
    """A message that the pool has taken and not finished."""

    started_at: float | None = None
    child: Child | None = None
    recalled: bool = False

    @property
    def seconds(self) -> float | None:
        return self.started_at and time.monotonic() - self.started_at


class _Slot:
    """A process that scores, which is replaced when it dies."""

    def __init__(self) -> None:
        self.child: Child | None = None
        self._tables: dict[str, TableSource] = {}

    def started(self) -> Child:
        if not (self.child and self.child.is_alive()):
            self.child, self._tables = Child(_serve), {}
            self.child.receive()
        return self.child

    def tell(self, tables: dict[str, TableSource]) -> None:
        """Let it know which tables are in use, and where they are."""
        if self.child and tables != self._tables:
            self._tables = tables.copy()
            self.child.send(self._tables)


class LocalExecutor(Executor):
    """Each slot is a process with its own thread here, so one crash harms one message."""

    kind = "local"

    def __init__(self, slots: int, post: Post) -> None:
        self._slots, self._post = slots, post
        self._waiting: SimpleQueue[Message] = SimpleQueue()
        self._tables: dict[str, TableSource] = {}
        self._held: dict[str, _Held] = {}
        self._lock = threading.Lock()
        self._closed = threading.Event()
        for work in (self._beat, *[self._tend_slot] * slots):
            threading.Thread(target=work, name="local pool", daemon=True).start()

    def provide_table(self, table: str, source: TableSource) -> bool:
        self._tables[table] = source
        return True

    def drop_table(self, table: str) -> None:
        self._tables.pop(table, None)

    def send(self, messages: Sequence[tuple[str, Message]]) -> None:
        with self._lock:
            for _, message in messages:
                self._held[message.ticket] = _Held()
                self._waiting.put(message)

    def recall(self, worker: str, tickets: Collection[str]) -> None:
        with self._lock:
            for ticket in self._held.keys() & tickets:
                self._held[ticket].recalled = True
            self._kill_recalled()

    def close(self) -> None:
        self._closed.set()
        with self._lock:
            for held in self._held.values():
                held.recalled = True
                if held.child:
                    held.child.kill()

    def _beat(self) -> None:
        while not self._closed.is_set():
            with self._lock:
                self._kill_recalled()
                seconds = {ticket: held.seconds for ticket, held in self._held.items()}
            version = worker_version()
            self._post(Heartbeat(worker="local", version=version, slots=self._slots, held=seconds))
            self._closed.wait(HEARTBEAT_SECONDS)

    def _kill_recalled(self) -> None:
        for held in self._held.values():
            if held.recalled and held.child and (held.seconds or 0) > KILL_AFTER_SECONDS:
                held.child.kill()

    def _tend_slot(self) -> None:
        slot = _Slot()
        with suppress(ChildEnded):
            slot.started()
        while not self._closed.is_set():
            with suppress(Empty):
                self._score(slot, self._waiting.get(timeout=HEARTBEAT_SECONDS))
            slot.tell(self._tables)
        if slot.child:
            slot.child.kill()

    def _score(self, slot: _Slot, message: Message) -> None:
        held = self._held[message.ticket]
        try:
            if not held.recalled:
                child = slot.started()
                with self._lock:
                    held.started_at, held.child = time.monotonic(), child
                slot.tell(self._tables)
                child.send(message)
                self._post(child.receive())
        except ChildEnded as ended:
            self._post(Crashed(ticket=message.ticket, cause=str(ended)))
        with self._lock:
            del self._held[message.ticket]


def _serve(pipe: Connection) -> None:
    """A slot reads tables from the store itself, so none passes through the coordinator."""
    from consift.models.forest import warm_up
    from consift.service.scorer import Scorer

    give_way()
    warm_up()
    tables: dict[str, TableSource] = {}
    scorer = Scorer(lambda name: tables[name].load() if name in tables else None)
    pipe.send(None)
    while True:
        if isinstance(received := pipe.recv(), Message):
            pipe.send(scorer.score(received))
        else:
            tables = received
            scorer.drop_tables(tables.__contains__)
