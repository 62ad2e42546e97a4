"""Messages go out to workers, and reports come back."""

from collections.abc import Iterable
from functools import cache
from importlib.metadata import version
from typing import Annotated, Literal, NamedTuple

from pydantic import BaseModel, Field, TypeAdapter
from pydantic_core import from_json, to_json

from consift.study.scheduler import Scheduler
from consift.study.tasks import Answer, Task
from consift.version import engine_version

PROTOCOL = 3
HEARTBEAT_SECONDS = 0.25


@cache
def worker_version() -> str:
    """A coordinator sends work only to workers that share this."""
    return f"{engine_version()}/{version('consift')}/{PROTOCOL}"


Kind = Literal["tasks", "query"]


class Message(NamedTuple):
    """One queue message. Short tasks travel together, as each message has a fixed cost."""

    ticket: str
    """Names this attempt. A message that is sent again gets a new ticket."""
    kind: Kind
    table: str
    """A dataset's digest; or for a query, the name of the result that it is about."""
    body: str


class Heartbeat(BaseModel):
    kind: Literal["heartbeat"] = "heartbeat"
    worker: str
    version: str = Field(default_factory=worker_version)
    slots: int
    """0 from a worker that is leaving."""
    held: dict[str, float | None]
    """For each ticket that the worker holds, how long it has run; None if it has not started."""
    fault: str | None = None
    """Why every slot fails its self-test."""


class Answered(BaseModel):
    kind: Literal["answered"] = "answered"
    ticket: str
    answers: str
    seconds: float


class Crashed(BaseModel):
    """The message raised an exception, or its process died."""

    kind: Literal["crashed"] = "crashed"
    ticket: str
    cause: str


class TableMissing(BaseModel):
    kind: Literal["table_missing"] = "table_missing"
    ticket: str


Report = Heartbeat | Answered | Crashed | TableMissing
REPORTS: TypeAdapter[Report] = TypeAdapter(Annotated[Report, Field(discriminator="kind")])


def encode(items: Iterable[Task | Answer]) -> str:
    """Floats are written with every digit, so a score arrives the same to the bit."""
    return to_json([item.to_json() for item in items]).decode()


def decode_tasks(text: str) -> list[Task]:
    return [Task.from_json(task) for task in from_json(text)]


def decode_answers(text: str) -> list[Answer]:
    return [Answer.from_json(answer) for answer in from_json(text)]


class Entry(NamedTuple):
    """A journal's record of some tasks and their answers, each as one line of JSON."""

    tasks: str
    answers: str


def replay(study: Scheduler, entries: Iterable[Entry]) -> None:
    """Recovery delivers a journal to a new study."""
    for tasks, answers in entries:
        for task, answer in zip(decode_tasks(tasks), decode_answers(answers), strict=True):
            study.deliver(task, answer)
