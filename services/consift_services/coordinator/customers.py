"""Those who want slots: running jobs, and queries about finished ones."""

import time
from abc import ABC, abstractmethod
from collections import deque

from pydantic_core import from_json

from consift.service.store.queries import Reply
from consift_services.coordinator.conversation import (
    Answers,
    Backlog,
    Began,
    Capacity,
    Divide,
    GiveUp,
    PendingMessage,
    Tell,
)
from consift_services.executors.executor import TableSource


class Customer(ABC):
    def __init__(self, table: str, source: TableSource, is_small: bool) -> None:
        self.table, self.source, self.is_small = table, source, is_small
        self.pending: deque[PendingMessage] = deque()
        """The messages that wait for a slot."""
        self.error: str | None = None
        """Set by the dispatcher if its table cannot reach the slots."""

    @abstractmethod
    def answered(self, message: PendingMessage, text: str) -> None: ...

    @abstractmethod
    def give_up(self, message: PendingMessage, cause: str) -> None: ...

    def divide(self, message: PendingMessage) -> None:
        """Send its candidates one by one, if it has any."""
        self.pending.appendleft(message)

    def resize(self, capacity: Capacity) -> None:  # noqa: B027
        """Learn how much the cluster can take."""


class RunningJob(Customer):
    """The coordinator's end of a job whose study runs in another process."""

    tell: Tell

    def __init__(self, source: TableSource, is_small: bool) -> None:
        super().__init__("", source, is_small)  # The study names the table once it has begun.
        self.job_id = source.job_id
        self.started_at = self.answered_at = time.monotonic()
        self._backlog = 0
        self._capacity: Capacity | None = None

    @property
    def waiting_candidates(self) -> int:
        return self._backlog + sum(message.candidates for message in self.pending)

    def hear(self, news: Began | PendingMessage | Backlog) -> None:
        if isinstance(news, Began):
            self.table = news.table
        elif isinstance(news, Backlog):
            self._backlog = news.subsets
        elif news.failures:  # It goes first, so a candidate that always fails is soon found out.
            self.pending.appendleft(news)
        else:
            self.pending.append(news)

    def answered(self, message: PendingMessage, text: str) -> None:
        self.answered_at = time.monotonic()
        self.tell(Answers(message.number, text))

    def give_up(self, message: PendingMessage, cause: str) -> None:
        self.tell(GiveUp(message.number, cause))

    def divide(self, message: PendingMessage) -> None:
        self.tell(Divide(message))

    def resize(self, capacity: Capacity) -> None:
        if capacity != self._capacity:
            self._capacity = capacity
            self.tell(capacity)


class Query(Customer):
    def __init__(self, source: TableSource, body: str) -> None:
        super().__init__(f"result-{source.job_id}", source, is_small=True)
        self.pending.append(PendingMessage(0, body, 0.0))
        self.reply: Reply | None = None

    def answered(self, message: PendingMessage, text: str) -> None:
        self.reply = Reply(*from_json(text))

    def give_up(self, message: PendingMessage, cause: str) -> None:
        self.reply = Reply(error=f"The work for this request {cause}")
