"""Those who want slots: running jobs, and queries about finished ones."""

import time
from abc import ABC, abstractmethod
from collections import deque
from collections.abc import Callable

from pydantic_core import from_json

from consift.execution.messages import Kind
from consift.store.queries import Reply
from consift_services.coordinator.conversation import (
    Answers,
    Backlog,
    Began,
    Capacity,
    Divide,
    GiveUp,
    Offer,
    ToStudy,
)
from consift_services.executors.base import LoadTable


class Customer(ABC):
    kind: Kind

    def __init__(self, job_id: str, table: str, load_table: LoadTable) -> None:
        self.job_id, self.table, self.load_table = job_id, table, load_table
        self.offers: deque[Offer] = deque()
        self.error: str | None = None
        """Set by the dispatcher if its table cannot reach the slots."""

    @abstractmethod
    def answered(self, offer: Offer, text: str) -> None: ...

    @abstractmethod
    def give_up(self, offer: Offer, cause: str) -> None: ...

    def divide(self, offer: Offer) -> None:
        self.offers.appendleft(offer)

    def resize(self, capacity: Capacity) -> None:  # noqa: B027
        """Learn how much the cluster can take."""


class RunningJob(Customer):
    """Stands for a study, which runs elsewhere."""

    kind = "tasks"
    tell: Callable[[ToStudy], None]

    def __init__(self, job_id: str, load_table: LoadTable) -> None:
        super().__init__(job_id, "", load_table)
        self.answered_at = time.monotonic()
        self._backlog = 0
        self._capacity: Capacity | None = None

    @property
    def waiting_candidates(self) -> int:
        return self._backlog + sum(offer.candidates for offer in self.offers)

    def hear(self, news: Began | Offer | Backlog) -> None:
        if isinstance(news, Began):
            self.table = news.table
        elif isinstance(news, Backlog):
            self._backlog = news.subsets
        elif news.setbacks:  # It goes first, so a candidate that always fails is soon found out.
            self.offers.appendleft(news)
        else:
            self.offers.append(news)

    def answered(self, offer: Offer, text: str) -> None:
        self.answered_at = time.monotonic()
        self.tell(Answers(offer.number, text))

    def give_up(self, offer: Offer, cause: str) -> None:
        self.tell(GiveUp(offer.number, cause))

    def divide(self, offer: Offer) -> None:
        self.tell(Divide(offer))

    def resize(self, capacity: Capacity) -> None:
        if capacity != self._capacity:
            self._capacity = capacity
            self.tell(capacity)


class Query(Customer):
    kind = "query"

    def __init__(self, job_id: str, body: str, load_result: LoadTable) -> None:
        super().__init__(job_id, f"result-{job_id}", load_result)
        self.offers.append(Offer(0, body, 0.0))
        self.reply: Reply | None = None

    def answered(self, offer: Offer, text: str) -> None:
        self.reply = Reply(*from_json(text))

    def give_up(self, offer: Offer, cause: str) -> None:
        self.reply = Reply(error=f"The work for this request {cause}")
