"""The workers that the coordinator knows, and the messages that each one holds."""

import math
from collections import deque
from collections.abc import Iterable
from dataclasses import dataclass, field

from consift_services.coordinator.conversation import PendingMessage
from consift_services.coordinator.customers import Customer
from consift_services.coordinator.probation import Probation

PLACES_PER_SLOT = 2
"""One message runs while the next waits, so no slot idles for a round trip."""

_PACE_SAMPLES = 4


class Pace:
    """A count, and how fast it grew over the last few samples."""

    def __init__(self) -> None:
        self.total = 0
        self.per_second = 0.0
        self._samples: deque[tuple[float, int]] = deque(maxlen=_PACE_SAMPLES)

    def sample(self, now: float) -> None:
        if self._samples:
            then, before = self._samples[0]
            self.per_second = round((self.total - before) / (now - then), 1)
        self._samples.append((now, self.total))


@dataclass(eq=False)
class Worker:
    name: str
    version: str
    compatible: bool
    slots: int = 0
    heard_at: float = 0.0
    attempts: "set[Attempt]" = field(default_factory=set)
    slow: "set[Attempt]" = field(default_factory=set)
    """The attempts that take a second or so, or longer. Nothing should wait behind them."""
    candidates: Pace = field(default_factory=Pace)
    probation: Probation = field(default_factory=Probation)

    @property
    def sound(self) -> bool:
        return self.compatible and self.probation.fault is None

    @property
    def takes_work(self) -> bool:
        return self.compatible and self.slots > 0 and self.probation.probe_due is None

    @property
    def idle_slots(self) -> int:
        return max(0, self.slots - len(self.attempts))

    @property
    def blocked(self) -> bool:
        """Whether every slot is taken by a slow attempt."""
        return len(self.slow) >= self.slots

    @property
    def has_place(self) -> bool:
        quick_slots = self.slots - len(self.slow)
        return len(self.attempts) - len(self.slow) < PLACES_PER_SLOT * quick_slots


@dataclass(eq=False)
class Share:
    """A customer's part of the cluster."""

    customer: Customer
    added_at: float
    attempts: "set[Attempt]" = field(default_factory=set)
    slow: "set[Attempt]" = field(default_factory=set)
    last_served: int = 0
    """The number of its latest attempt."""
    answered_at: float = -math.inf
    interrupted_at: float = -math.inf
    has_been_slow: bool = False
    """Once true, no other job is interrupted for it as a newcomer."""

    @property
    def is_urgent(self) -> bool:
        """A small job is, until its first answer."""
        return self.customer.is_small and self.answered_at == -math.inf


@dataclass(eq=False)
class Attempt:
    """One sending of a message to a worker, which has not answered yet."""

    number: int
    """Counts up in the order of sending."""
    ticket: str
    message: PendingMessage
    share: Share
    worker: Worker
    sent_at: float
    started_at: float | None = None
    unlisted: int = 0
    """How many heartbeats in a row have not mentioned it."""

    def register(self) -> None:
        self.worker.attempts.add(self)
        self.share.attempts.add(self)

    def mark_slow(self) -> None:
        self.worker.slow.add(self)
        self.share.slow.add(self)
        self.share.has_been_slow = True

    def unregister(self) -> None:
        for holder in (self.worker, self.share):
            holder.attempts.discard(self)
            holder.slow.discard(self)


def youngest_first(attempts: Iterable[Attempt]) -> list[Attempt]:
    """Sent again in this order, each to the front of its queue, the oldest ends up first."""
    return sorted(attempts, key=lambda attempt: -attempt.number)
