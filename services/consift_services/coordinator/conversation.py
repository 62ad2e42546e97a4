"""What the coordinator and the process that runs a job's study say to each other."""

from collections import Counter
from dataclasses import dataclass, field
from typing import NamedTuple


@dataclass(eq=False)
class Offer:
    """The body of a message, from the study. It outlives a message that has to be sent again."""

    number: int
    body: str
    seconds: float
    """How long it should take."""
    candidates: int = 1
    unseen: int = 0
    """How many candidates its answer adds to the job's count."""
    setbacks: Counter[str] = field(default_factory=Counter)
    failed_on: set[str] = field(default_factory=set)
    """The names of workers."""
    interruptions: int = 0


class Began(NamedTuple):
    table: str
    """The digest of the job's dataset."""


class Backlog(NamedTuple):
    """The subsets that the study has not yet offered."""

    subsets: int


class Ended(NamedTuple):
    """The study has stopped, and has written to the store whatever came of it."""


class Died(NamedTuple):
    cause: str


class Capacity(NamedTuple):
    places: int
    """The most offers to have unanswered. With none, the job is paused."""
    seconds: float
    """The most work for one."""


class Answers(NamedTuple):
    number: int
    text: str


class Divide(NamedTuple):
    """Offer each candidate alone."""

    offer: Offer


class GiveUp(NamedTuple):
    """Fail the job, naming the offer's first candidate."""

    number: int
    cause: str


class Stop(NamedTuple):
    pass


FromStudy = Began | Offer | Backlog | Ended | Died
ToStudy = Capacity | Answers | Divide | GiveUp | Stop
