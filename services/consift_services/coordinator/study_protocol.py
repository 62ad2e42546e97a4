"""What the coordinator and the process that runs a job's study say to each other."""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import NamedTuple


@dataclass(eq=False)
class PendingMessage:
    """A message that a study has packed and has no answer to. It may take several attempts."""

    number: int
    body: str
    seconds: float
    """How long it should take."""
    candidates: int = 1
    unseen: int = 0
    """How many candidates its answer adds to the job's count."""
    failures: Counter[str] = field(default_factory=Counter)
    """The failed attempts that count against it, by reason."""
    failed_on: set[str] = field(default_factory=set)
    """The names of the workers on which it crashed or hung."""
    preemptions: int = 0


class Status(NamedTuple):
    table: str
    """The digest of the job's dataset."""
    unpacked: int
    """The subsets that are not yet in messages."""


class Ended(NamedTuple):
    death: str | None = None
    """How the process ended, if it did so before the study had written its outcome."""


class Capacity(NamedTuple):
    places: int
    """The most messages to have pending. With none, the job is paused."""
    seconds: float
    """The most work for one message."""


class Answers(NamedTuple):
    number: int
    text: str


class Divide(NamedTuple):
    """Pack each of the message's candidates into a message of its own."""

    message: PendingMessage


class GiveUp(NamedTuple):
    """Fail the job, naming the message's first candidate."""

    number: int
    cause: str


class Stop(NamedTuple):
    pass


FromStudy = PendingMessage | Status | Ended
ToStudy = Capacity | Answers | Divide | GiveUp | Stop

Tell = Callable[[ToStudy], None]
Hear = Callable[[FromStudy], None]
