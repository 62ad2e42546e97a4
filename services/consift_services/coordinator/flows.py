"""What the dispatcher keeps track of: flows, workers, and the attempts that join the two.

Flows, as fair queueing calls those who compete, are running jobs and queries on finished ones.
"""

import itertools
import secrets
from collections import deque
from collections.abc import Iterable
from dataclasses import dataclass, field

from pydantic_core import from_json

from consift.service.store.activity import ResendReason
from consift.service.store.queries import Reply
from consift_services.coordinator.study_protocol import (
    Answers,
    Capacity,
    Divide,
    GiveUp,
    PendingMessage,
    Status,
    Tell,
    ToStudy,
)
from consift_services.executors.executor import TableSource

# After how many failures a message is divided, and after how many its job fails.
_LIMITS: dict[ResendReason, tuple[int, int]] = {
    # One crash is usually a kill from outside, and dividing a large batch is slow.
    "crashed": (2, 5),
    "hung": (1, 2),
    # Workers are lost for many reasons, but a candidate can take a whole container down.
    "worker_lost": (5, 10),
}
_FOR_MEMORY = " Give the workers more memory or fewer slots (--concurrency), or use less data."
_FOR_TIME = " Raise that limit, or use a quicker model or less data."
PLACES_PER_SLOT = 2
"""One message runs while the next waits, so no slot idles for a round trip."""


class Flow:
    """A job's `tell` reaches its study, which names the `table` once it has begun."""

    tell: Tell

    def __init__(self, name: str, source: TableSource) -> None:
        self.name, self.source, self.table = name, source, ""
        self.pending: deque[PendingMessage] = deque()
        """The messages that wait for a slot."""
        self.in_flight = self.unpacked = 0
        self.capacity: Capacity | None = None
        self.answered_at = 0.0
        """Or else when it was added, by the dispatcher's clock."""
        self.service_seconds = 0.0
        """How long its latest message took, or has taken so far."""
        self.error: str | None = None
        """Set by the dispatcher if its table cannot reach the slots."""

    def hear(self, news: PendingMessage | Status) -> None:
        if isinstance(news, Status):
            self.table, self.unpacked = news
        elif news.failures:  # It goes first, so a candidate that always fails is soon found out.
            self.pending.appendleft(news)
        else:
            self.pending.append(news)

    def retry(self, message: PendingMessage, reason: ResendReason, cause: str | None) -> None:
        """A `cause` counts against the message: it goes whole, then divided, then not at all."""
        if not cause:
            self.pending.appendleft(message)
            return
        message.failures[reason] += 1
        count, (divide_at, fail_at) = message.failures[reason], _LIMITS[reason]
        if count >= fail_at:
            advice = _FOR_TIME if reason == "hung" else _FOR_MEMORY if "memory" in cause else ""
            self.tell(GiveUp(message.number, f"failed {count} times: {cause.rstrip('.')}.{advice}"))
        elif count >= divide_at and message.candidates > 1:
            self.tell(Divide(message))
        else:
            self.pending.appendleft(message)


class Query(Flow):
    def __init__(self, query_id: str, source: TableSource, body: str) -> None:
        super().__init__(query_id, source)
        self.table, self.tell = f"result-{source.job_id}", self._settle
        self.pending.append(PendingMessage(0, body, 0.0))
        self.reply: Reply | None = None

    def _settle(self, command: ToStudy) -> None:
        if isinstance(command, Answers):
            self.reply = Reply(*from_json(command.text))
        elif isinstance(command, GiveUp):
            self.error = f"The work for this request {command.cause}"


@dataclass(eq=False)
class Worker:
    name: str
    engine: str
    compatible: bool
    slots: int = 0
    heard_at: float = 0.0
    attempts: "set[Attempt]" = field(default_factory=set)
    slow: "set[Attempt]" = field(default_factory=set)
    """The attempts that take over a second. Nothing should queue behind them."""
    candidates: int = 0
    candidates_per_second: float = 0.0
    fault: str | None = None
    strikes: int = 0
    """How many messages in a row crashed here, and were then answered by another worker."""
    last_crash: str = ""
    rests_until: float = 0.0

    @property
    def takes_work(self) -> bool:
        return self.compatible and self.slots > 0 and not self.fault

    @property
    def busy_slots(self) -> int:
        return min(self.slots, len(self.attempts))

    @property
    def blocked(self) -> bool:
        return len(self.slow) >= self.slots

    @property
    def has_place(self) -> bool:
        quick_slots = self.slots - len(self.slow)
        return len(self.attempts) - len(self.slow) < PLACES_PER_SLOT * quick_slots


@dataclass(eq=False)
class Attempt:
    """One sending of a message to a worker, which has not answered yet."""

    message: PendingMessage
    flow: Flow
    worker: Worker
    sent_at: float
    number: int = field(default_factory=itertools.count().__next__)
    """Counts up in the order of sending."""
    ticket: str = field(default_factory=lambda: secrets.token_hex(8))
    started_at: float | None = None
    charged: float = 0.0
    """The slot time that its flow has been charged for it."""
    unlisted: int = 0
    """How many heartbeats in a row have not mentioned it."""


def youngest_first(attempts: Iterable[Attempt]) -> list[Attempt]:
    """Sent again in this order, each to the front of its queue, the oldest ends up first."""
    return sorted(attempts, key=lambda attempt: -attempt.number)
