"""The processes that score messages, in a Celery worker or in the coordinator's local pool."""

import logging
import threading
import time
from collections.abc import Callable, Collection
from contextlib import suppress
from dataclasses import dataclass
from queue import Empty, SimpleQueue

from consift.processes import Child, ChildEnded
from consift.service import scorer
from consift.service.messages import HEARTBEAT_SECONDS, Crashed, Heartbeat, Message, Report

log = logging.getLogger(__name__)

# A recalled message that is younger is left to end, which is quicker than a new process.
_KILL_AFTER_SECONDS = 0.4


@dataclass
class _Held:
    message: Message
    fetch: scorer.Fetch
    started_at: float | None = None
    recalled: bool = False

    @property
    def seconds(self) -> float | None:
        return self.started_at and time.monotonic() - self.started_at

    def is_overdue(self) -> bool:
        return self.recalled and (self.seconds or 0) > _KILL_AFTER_SECONDS


class Slots:
    """Each slot is a process with a thread here, so a crash costs one message."""

    def __init__(self, worker: str, count: int, report: Callable[[Report], None]) -> None:
        self._worker, self._count, self._report = worker, count, report
        self._queue: SimpleQueue[_Held] = SimpleQueue()
        self._held: dict[str, _Held] = {}
        self._dropped_tables = [set[str]() for _ in range(count)]
        for dropped in self._dropped_tables:
            threading.Thread(target=self._run, args=(dropped,), name="slot", daemon=True).start()

    def add(self, message: Message, fetch: scorer.Fetch) -> None:
        """`fetch` is called in a slot's process, if that lacks the message's table."""
        self._held[message.ticket] = held = _Held(message, fetch)
        self._queue.put(held)

    def recall(self, names: Collection[str]) -> None:
        """Give up the messages that have these tickets, and the tables that have these names."""
        for name in names:
            if held := self._held.get(name):
                held.recalled = True
        for dropped in self._dropped_tables:
            dropped.update(names)

    def beat(self) -> None:
        seconds = {ticket: held.seconds for ticket, held in self._held.copy().items()}
        self._report(Heartbeat(worker=self._worker, slots=self._count, held=seconds))

    def close(self, wait: bool = False) -> None:
        """Start nothing more. What is running is finished if we `wait`, and else killed."""
        self._count = 0
        while wait and any(held.started_at for held in self._held.copy().values()):
            self.beat()
            time.sleep(HEARTBEAT_SECONDS)
        self.recall(self._held.copy())
        self._held = {}
        self.beat()

    def _run(self, dropped: set[str]) -> None:
        child = None
        with suppress(Exception):  # The first message will meet the fault too, and report it.
            child = _ready(child)
        while self._count:
            with suppress(Empty):
                child = self._score(child, self._queue.get(timeout=HEARTBEAT_SECONDS))
            if child and dropped:
                with suppress(ChildEnded):
                    child.call(scorer.drop_tables, [dropped.pop() for _ in range(len(dropped))])
        if child:
            child.kill()

    def _score(self, child: Child | None, held: _Held) -> Child | None:
        try:
            if self._count and not held.recalled:
                child = _ready(child)
                held.started_at = time.monotonic()
                child.kill_when(held.is_overdue)
                self._report(child.call(scorer.score, held.message, held.fetch))
        except Exception as error:
            if not held.recalled:
                log.warning("A message failed: %s", error)
                self._report(Crashed(ticket=held.message.ticket, cause=str(error)))
        if child:
            child.kill_when(bool)
        self._held.pop(held.message.ticket, None)
        return child


def _ready(child: Child | None) -> Child:
    if not (child and child.kill_when(bool)):
        child = Child()
        try:
            child.call(scorer.prepare)
        except Exception:
            child.kill()
            raise
    return child
