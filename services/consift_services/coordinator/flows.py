"""Flows, as fair queueing calls those who compete: running jobs, and queries on finished ones."""

from abc import ABC, abstractmethod
from collections import deque

from pydantic_core import from_json

from consift.service.store.queries import Reply
from consift_services.coordinator.study_protocol import (
    Answers,
    Capacity,
    Divide,
    GiveUp,
    PendingMessage,
    Status,
    Tell,
)
from consift_services.executors.executor import TableSource


class Flow(ABC):
    def __init__(self, name: str, table: str, source: TableSource) -> None:
        self.name, self.table, self.source = name, table, source
        self.pending: deque[PendingMessage] = deque()
        """The messages that wait for a slot."""
        self.in_flight = 0
        self.answered_at = 0.0
        """Or else when it was added, by the dispatcher's clock."""
        self.service_seconds = 0.0
        """How long its latest message took, or has taken so far."""
        self.error: str | None = None
        """Set by the dispatcher if its table cannot reach the slots."""

    @abstractmethod
    def answered(self, message: PendingMessage, text: str) -> None: ...

    @abstractmethod
    def give_up(self, message: PendingMessage, cause: str) -> None: ...

    def divide(self, message: PendingMessage) -> None:
        """Send its candidates one by one. Only a job's message has several."""
        raise NotImplementedError

    def resize(self, capacity: Capacity) -> None:  # noqa: B027
        """Learn how much the cluster can take."""


class RunningJob(Flow):
    """The coordinator's end of a job whose study runs in another process."""

    tell: Tell

    def __init__(self, source: TableSource) -> None:
        super().__init__(source.job_id, "", source)  # The study names the table once it has begun.
        self.unpacked = 0
        self._capacity: Capacity | None = None

    def hear(self, news: PendingMessage | Status) -> None:
        if isinstance(news, Status):
            self.table, self.unpacked = news
        elif news.failures:  # It goes first, so a candidate that always fails is soon found out.
            self.pending.appendleft(news)
        else:
            self.pending.append(news)

    def answered(self, message: PendingMessage, text: str) -> None:
        self.tell(Answers(message.number, text))

    def give_up(self, message: PendingMessage, cause: str) -> None:
        self.tell(GiveUp(message.number, cause))

    def divide(self, message: PendingMessage) -> None:
        self.tell(Divide(message))

    def resize(self, capacity: Capacity) -> None:
        if capacity != self._capacity:
            self._capacity = capacity
            self.tell(capacity)


class Query(Flow):
    def __init__(self, query_id: str, source: TableSource, body: str) -> None:
        super().__init__(query_id, f"result-{source.job_id}", source)
        self.pending.append(PendingMessage(0, body, 0.0))
        self.reply: Reply | None = None

    def answered(self, message: PendingMessage, text: str) -> None:
        self.reply = Reply(*from_json(text))

    def give_up(self, message: PendingMessage, cause: str) -> None:
        self.reply = Reply(error=f"The work for this request {cause}")
