"""What the coordinator asks of an executor."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Sequence
from typing import Literal, NamedTuple

from consift.errors import ConsiftError
from consift.execution.messages import Message, Report

LoadTable = Callable[[], bytes | None]
"""Reads a table from the store. It may be slow, and may raise a StoreError."""


class TableRefused(NamedTuple):
    table: str
    cause: str


Post = Callable[[Report | TableRefused | ConsiftError | None], None]
"""Hands news to the coordinator, from any thread. None only wakes it, and an error ends it."""


class Executor(ABC):
    """It promises no delivery, and raises nothing when its transport fails.

    A message or report may be lost or repeated. The coordinator learns of it from heartbeats.
    """

    kind: Literal["local", "celery"]
    error: str | None = None
    """Why it is not connected."""

    @property
    def connected(self) -> bool:
        return True

    @abstractmethod
    def offer_table(self, table: str, load: LoadTable) -> bool:
        """Return whether slots can fetch the table. If not, start to see to it."""

    @abstractmethod
    def drop_table(self, table: str) -> None: ...

    @abstractmethod
    def send(self, messages: Sequence[tuple[str, Message]]) -> None:
        """Send each message to the worker that is named with it."""

    @abstractmethod
    def recall(self, worker: str, tickets: Collection[str]) -> None:
        """Have a worker give up messages, killing the process of one that would run on."""

    def drop_worker(self, worker: str) -> None:  # noqa: B027
        """Discard what waits for a worker that is gone."""

    @abstractmethod
    def close(self) -> None: ...
