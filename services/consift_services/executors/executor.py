"""What the coordinator asks of an executor."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Sequence
from contextlib import closing, suppress
from typing import Literal, NamedTuple

from consift.errors import ConsiftError
from consift.service.messages import Kind, Message, Report
from consift.service.store import Store
from consift.service.store.database import Location
from consift.service.store.store_errors import Missing, StoreError, WrongStatus


class TableSource(NamedTuple):
    """Where the store keeps what a message is about: a job's table, or for a query its result."""

    location: Location
    job_id: str
    kind: Kind

    def load(self) -> bytes | None:
        """Read it, in any process. Return None if it is gone, or the store is away."""
        with suppress(Missing, StoreError, WrongStatus):
            store = Store(self.location, migrate=False)
            with closing(store.database):
                read = store.jobs.archive if self.kind == "query" else store.jobs.table
                return read(self.job_id)
        return None


Post = Callable[[Report | ConsiftError | None], None]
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

    def provide_table(self, table: str, source: TableSource) -> bool:
        """Return whether slots can fetch the table. If not, begin to put it where they can.

        Raises a JobError if it cannot be put there.
        """
        return True

    def drop_table(self, table: str) -> None: ...  # noqa: B027

    @abstractmethod
    def send(self, messages: Sequence[tuple[str, Message, TableSource]]) -> None:
        """Send each message to the worker that is named with it."""

    @abstractmethod
    def recall(self, worker: str, names: Collection[str]) -> None:
        """Have a worker give up messages, even running ones, and tables."""

    def drop_worker(self, worker: str) -> None:  # noqa: B027
        """Discard what waits for a worker that is gone."""

    @abstractmethod
    def close(self) -> None: ...
