"""The workers that the coordinator knows, and the messages that each one holds."""

import itertools
import secrets
from collections.abc import Iterable
from dataclasses import dataclass, field

from consift_services.coordinator.flows import Flow
from consift_services.coordinator.study_protocol import PendingMessage

PLACES_PER_SLOT = 2
"""One message runs while the next waits, so no slot idles for a round trip."""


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
