"""What the coordinator asks of an executor."""

from abc import ABC, abstractmethod
from collections.abc import Collection, Sequence
from typing import Literal, NamedTuple

from consift.data.dataset import Dataset
from consift.execution.messages import Message, Report


class Sending(NamedTuple):
    worker: str
    message: Message
    dataset: Dataset


class Executor(ABC):
    """It promises no delivery, and raises nothing when its transport fails.

    A message or report may be lost or repeated. The coordinator learns of it from heartbeats.
    """

    kind: Literal["local", "celery"]
    connected = True

    @abstractmethod
    def receive(self, timeout: float) -> list[Report]:
        """Return the reports that have arrived, waiting up to `timeout` seconds for the first."""

    @abstractmethod
    def send(self, sendings: Sequence[Sending]) -> None:
        """Send messages, and each table that has not been sent since it was last dropped."""

    @abstractmethod
    def recall(self, worker: str, tickets: Collection[str]) -> None:
        """Have a worker give up messages, killing the process of one that would run on."""

    @abstractmethod
    def drop_table(self, digest: str) -> None: ...

    def drop_worker(self, worker: str) -> None:  # noqa: B027
        """Discard what waits for a worker that is gone."""

    @abstractmethod
    def close(self) -> None: ...
