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
    interruptions: int = 0
    """How often it was stopped to make room for a new job."""


class Began(NamedTuple):
    table: str
    """The digest of the job's dataset."""


class Backlog(NamedTuple):
    """The subsets that the study has not yet packed into messages."""

    subsets: int


class Ended(NamedTuple):
    """The study has stopped, and has written to the store whatever came of it."""


class Died(NamedTuple):
    """The study's process ended before the study did."""

    cause: str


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


FromStudy = Began | PendingMessage | Backlog | Ended | Died
ToStudy = Capacity | Answers | Divide | GiveUp | Stop

Tell = Callable[[ToStudy], None]
Hear = Callable[[FromStudy], None]
