"""The processes that score messages, in a Celery worker or in the coordinator's local pool."""

import logging
import threading
import time
from collections.abc import Callable, Collection
from contextlib import suppress
from dataclasses import dataclass
from queue import Empty, SimpleQueue

import loky

from consift.processes import Child, ChildEnded, Pool
from consift.service import scorer
from consift.service.messages import HEARTBEAT_SECONDS, Crashed, Heartbeat, Message, Report

log = logging.getLogger(__name__)

# A recalled message that is younger is left to end, which is quicker than a new process.
_GRACE_SECONDS = 0.4
_SELF_TEST_SECONDS = 900  # It may have to compile the numba kernels.
_RETEST_SECONDS = 5


@dataclass
class _Held:
    message: Message
    fetch: scorer.Fetch
    started_at: float | None = None


class Slots:
    """Each slot is a process with a thread here, so a crash costs one message.

    A new process first scores a fixed task. So a crash is reported only if that then succeeds, and
    otherwise is the worker's fault.
    """

    def __init__(self, worker: str, count: int | None, report: Callable[[Report], None]) -> None:
        count = count or int(loky.cpu_count())
        self._worker, self.count, self._report = worker, count, report
        self._queue: SimpleQueue[_Held] = SimpleQueue()
        self._held: dict[str, _Held] = {}
        self._faults: list[str | None] = [None] * count
        self._dropped_tables = [set[str]() for _ in range(count)]
        for slot in range(count):
            threading.Thread(target=self._run, args=[slot], name="slot", daemon=True).start()

    def add(self, message: Message, fetch: scorer.Fetch) -> None:
        """`fetch` is called in a slot's process, if that lacks the message's table."""
        self._held[message.ticket] = held = _Held(message, fetch)
        self._queue.put(held)

    def recall(self, names: Collection[str]) -> None:
        """Give up the messages that have these tickets, and the tables that have these names."""
        for name in names:
            self._held.pop(name, None)
        for dropped in self._dropped_tables:
            dropped.update(names)

    def beat(self) -> None:
        now, messages = time.monotonic(), self._held.copy().items()
        held = {ticket: each.started_at and now - each.started_at for ticket, each in messages}
        fault = self._faults[0] if all(self._faults) else None
        self._report(Heartbeat(worker=self._worker, slots=self.count, held=held, fault=fault))

    def close(self, wait: bool = False) -> None:
        """Start nothing more. What is running is finished if we `wait`, and else killed."""
        self.count = 0
        while wait and any(held.started_at for held in self._held.copy().values()):
            self.beat()
            time.sleep(HEARTBEAT_SECONDS)
        self._held.clear()
        self.beat()

    def _run(self, slot: int) -> None:
        crash = None
        while self.count:
            try:
                with Pool(0).lend() as child:
                    child.kill_after(_SELF_TEST_SECONDS)
                    child.call(scorer.prepare)
                    self._faults[slot] = None
                    if crash and self._held.pop(crash.ticket, None):
                        log.warning("A message failed: %s", crash.cause)
                        self._report(crash)
                    crash = self._serve(child, self._dropped_tables[slot])
            except Exception as error:
                log.warning("A slot fails its self-test: %s", error)
                self._faults[slot] = str(error) or repr(error)
                self.recall([crash.ticket] if crash else [])
                time.sleep(_RETEST_SECONDS)
        self.recall([crash.ticket] if crash else [])

    def _serve(self, child: Child, dropped: set[str]) -> Crashed | None:
        """Score messages until one crashes."""
        while self.count and child.kill_when(bool):
            with suppress(Empty, ChildEnded):
                if dropped:
                    child.call(scorer.drop_tables, [dropped.pop() for _ in range(len(dropped))])
                if crash := self._score(child, self._queue.get(timeout=HEARTBEAT_SECONDS)):
                    return crash
        return None

    def _score(self, child: Child, held: _Held) -> Crashed | None:
        ticket = held.message.ticket
        if self.count and ticket in self._held:
            held.started_at = time.monotonic()
            grace_ends = held.started_at + _GRACE_SECONDS
            child.kill_when(lambda: ticket not in self._held and time.monotonic() > grace_ends)
            try:
                report = child.call(scorer.score, held.message, held.fetch)
            except Exception as error:
                report = Crashed(ticket=ticket, cause=str(error))
            if isinstance(report, Crashed):
                return report
            child.kill_when(bool)
            self._report(report)
            self._held.pop(ticket, None)
        return None
