"""One job in the coordinator: its study, the tasks taken from it, and what is not yet saved."""

import json
import logging
import time
from collections import Counter, deque
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field

from consift.errors import ConsiftError
from consift.evaluation.tasks import Task
from consift.execution.journal import Entry, replay
from consift.execution.messages import decode_answers
from consift.results.record import Record
from consift.store.journal import JobNews
from consift.study.study import Study

log = logging.getLogger(__name__)

_PARTIAL_SECONDS = 0.5
_PARTIAL_CPU_SHARE = 0.01


@dataclass(eq=False)
class Batch:
    """The tasks of one message. It outlives the message when that has to be sent again."""

    tasks: list[Task]
    seconds: float
    """How long they should take."""
    setbacks: Counter[str] = field(default_factory=Counter)

    @property
    def candidates(self) -> int:
        return sum(len(task.candidates) for task in self.tasks)

    def singly(self) -> list["Batch"]:
        each = self.seconds / self.candidates
        singles = (single for task in self.tasks for single in task.singly())
        return [Batch([single], each, self.setbacks.copy()) for single in singles]


class RunningJob:
    """Whatever goes wrong in the study ends up in `error`, and harms no other job."""

    def __init__(self, job_id: str, study: Study, started_at: float) -> None:
        self.id = job_id
        self.study = study
        self.error: str | None = None
        self.answered_at = time.monotonic()
        self.entries: list[Entry] = []
        self._started_at = started_at
        self._packed: deque[Batch] = deque()
        self._sent_seconds = 0.0
        self._counted_hits = 0
        self._partial_due = 0.0

    @property
    def ended(self) -> bool:
        return self.study.done or self.error is not None

    @property
    def waiting_candidates(self) -> int:
        return self.study.unsent + sum(batch.candidates for batch in self._packed)

    def replay(self, journal: Iterable[Entry]) -> None:
        with self._guarded():
            replay(self.study, journal)
        self.advance()
        self._counted_hits = self.study.cache_hits

    def advance(self) -> None:
        with self._guarded():
            self.study.advance()

    def next_batch(self, places: int, seconds: float) -> Batch | None:
        """Return the batch to send next. It stays next until `sent` is called."""
        if not self._packed and not self.ended:
            with self._guarded():
                if (batch := Batch(*self.study.pack(places, seconds, self._sent_seconds))).tasks:
                    self._packed.append(batch)
        return self._packed[0] if self._packed and not self.ended else None

    def sent(self) -> None:
        self._sent_seconds += self._packed.popleft().seconds

    def send_again(self, batch: Batch, *, singly: bool = False) -> None:
        """It goes first, so a candidate that always fails is soon found out."""
        self._sent_seconds -= batch.seconds
        self._packed.extendleft(reversed(batch.singly() if singly else [batch]))

    def answered(self, batch: Batch, entry: Entry) -> int:
        """Return how many candidates the answer added."""
        self._sent_seconds -= batch.seconds
        self.answered_at = time.monotonic()
        before = self.study.candidates
        with self._guarded():
            self._deliver(batch.tasks, entry.answers)
            self.entries.append(entry)
        return self.study.candidates - before

    def new_cache_hits(self) -> int:
        before, self._counted_hits = self._counted_hits, self.study.cache_hits
        return self._counted_hits - before

    def news(self) -> JobNews | None:
        with self._guarded():
            return JobNews(self.id, *self.study.progress(), self.entries, self._partial())
        return None

    def result(self) -> Record | None:
        with self._guarded():
            return None if self.error else self.study.result(time.time() - self._started_at)
        return None

    def _deliver(self, tasks: list[Task], answers: str) -> None:
        for task, answer in zip(tasks, decode_answers(answers), strict=True):
            self.study.deliver(task, answer)

    def _partial(self) -> str | None:
        started = time.monotonic()
        if started < self._partial_due or self.ended or not self.study.candidates:
            return None
        cpu_before = time.thread_time()
        document = json.dumps(self.study.plan.partial(), allow_nan=False)
        pause = (time.thread_time() - cpu_before) / _PARTIAL_CPU_SHARE
        self._partial_due = started + max(_PARTIAL_SECONDS, pause)
        return document

    @contextmanager
    def _guarded(self) -> Iterator[None]:
        try:
            yield
        except Exception as error:
            self.error = self.error or describe_failure(self.id, error)


def describe_failure(job_id: str, error: Exception) -> str:
    if isinstance(error, ConsiftError):
        return str(error)
    log.error("Job %s met an unexpected error", job_id, exc_info=error)
    return f"Consift met an unexpected error: {type(error).__name__}: {error}"
