"""One job's study: it packs messages, takes answers, and keeps the store in step."""

import itertools
import json
import logging
import time
from collections import deque
from collections.abc import Callable, Iterable

from consift.errors import ConsiftError, JobError
from consift.job import Study
from consift.reading.text import quoted
from consift.service.messages import Entry, decode_answers, encode, replay
from consift.service.progress import TimeLeft
from consift.service.store import Store
from consift.service.store.jobs import Progress
from consift.service.store.store_errors import Deposed, Missing, StoreError, WrongStatus
from consift.study.tasks import Task
from consift_services.coordinator.study_protocol import (
    Answers,
    Capacity,
    Divide,
    GiveUp,
    Hear,
    PendingMessage,
    Status,
    Stop,
    ToStudy,
)

log = logging.getLogger(__name__)

SAVE_SECONDS = 0.25
_PARTIAL_SECONDS = 0.5
_PARTIAL_CPU_SHARE = 0.01  # the most of its time that a study spends on describing its progress
# After a restart, each answer is saved before it is used. If it is what ended the study, the next
# replay ends it too, and that counts against the job.
_WARY_SECONDS = 5.0


class StudyRunner:
    """Call `turn` with each batch of commands, and at least every `SAVE_SECONDS`, until `ended`."""

    def __init__(self, store: Store, job_id: str, hear: Hear) -> None:
        self.ended = self.stopped = False
        self._store, self._id, self._tell = store, job_id, hear
        self._study: Study | None = None
        self._error: str | None = None
        self._capacity = Capacity(0, 0.0)
        self._numbers = itertools.count()
        self._unanswered: dict[int, tuple[list[Task], PendingMessage]] = {}
        self._singles: deque[tuple[Task, PendingMessage]] = deque()
        self._unsaved: list[Entry] = []
        self._commands: deque[ToStudy] = deque()
        self._turned_at = time.monotonic()
        self._active_seconds, self._time_left = 0.0, TimeLeft()
        self._store_works = True
        self._started_at = self._save_due = self._partial_due = self._wary_until = 0.0
        self._saved_hits = 0

    def turn(self, commands: Iterable[ToStudy]) -> None:
        self._commands += commands
        self.ended = self.stopped = any(isinstance(command, Stop) for command in self._commands)
        if not (self.ended or self._error):
            self._try(self._turn)
        if self._error and not self.ended:
            self._try(self._fail)

    def _try(self, step: Callable[[], bool]) -> None:
        """`step` returns whether the job has ended."""
        try:
            self.ended = step()
            self._store_works = True
        except StoreError:
            self._store_works = False  # Nothing more is packed until the answers are saved.
        except (Deposed, Missing, WrongStatus):
            self.ended = True
        except MemoryError:
            self._study, self._unanswered, self._unsaved = None, {}, []
            self._error = (
                "This job needs more of the coordinator's memory than one job may have. Use fewer "
                "columns, methods or repeats, or a smaller population; or raise --max-job-mb."
            )
        except ConsiftError as error:
            self._error = str(error)
        except Exception as error:
            log.exception("Job %s met an unexpected error", self._id)
            self._error = (
                f"Consift met an unexpected error: {type(error).__name__}: {error}. "
                "The coordinator's log has the details."
            )

    def _fail(self) -> bool:
        self._store.jobs.fail(self._id, self._error or "")
        return True

    def _turn(self) -> bool:
        study = self._study = self._study or self._begin()
        now = time.monotonic()
        if self._capacity.places and self._store_works:
            self._active_seconds += now - self._turned_at
        self._turned_at = now
        while self._commands:
            self._obey(study, self._commands.popleft())
        if self._unsaved and (now < self._wary_until or not self._store_works):
            self._save(study)
        study.advance()
        self._pack(study)
        if study.done or now >= self._save_due:
            self._save(study)
            self._tell(Status(study.dataset.digest, study.unsent + len(self._singles)))
        if study.done:
            self._store.jobs.succeed(self._id, study.result(time.time() - self._started_at))
        return study.done

    def _begin(self) -> Study:
        is_resumed = self._store.jobs.get(self._id).status == "running"
        job, dataset, spec = self._store.jobs.start(self._id)
        study = Study(dataset, spec)
        replay(study, self._store.journal.entries(self._id))
        study.advance()
        log.info("Job %s started, with %d candidates in its journal", self._id, study.candidates)
        self._started_at = (job.started_at or job.created_at).timestamp()
        self._saved_hits = study.cache_hits
        self._turned_at = time.monotonic()
        self._wary_until = self._turned_at + _WARY_SECONDS if is_resumed else 0.0
        self._tell(Status(dataset.digest, study.unsent))
        return study

    def _obey(self, study: Study, command: ToStudy) -> None:
        match command:
            case Capacity():
                self._capacity = command
            case Answers(number, text):
                tasks, message = self._unanswered.pop(number)
                for task, answer in zip(tasks, decode_answers(text), strict=True):
                    study.deliver(task, answer)
                self._unsaved.append(Entry(message.body, text))
            case Divide(message):
                tasks, _ = self._unanswered.pop(message.number)
                singles = [(single, message) for task in tasks for single in task.singly()]
                self._singles.extendleft(reversed(singles))
            case GiveUp(number, cause):
                task = self._unanswered[number][0][0]
                features = quoted(study.dataset.names(task.candidates[0].subset)) or "no features"
                raise JobError(f"Scoring {cause} It was {task.setup.model.label} on {features}.")

    def _pack(self, study: Study) -> None:
        places, seconds = self._capacity
        while len(self._unanswered) < places:
            if self._singles:
                task, whole = self._singles.popleft()
                tasks = [task]
                message = PendingMessage(
                    next(self._numbers), encode(tasks), whole.seconds / whole.candidates
                )
                message.failures, message.failed_on = whole.failures.copy(), set(whole.failed_on)
            else:
                under_way = sum(message.seconds for _, message in self._unanswered.values())
                tasks, cost = study.pack(places, seconds, under_way)
                if not tasks:
                    return
                message = PendingMessage(next(self._numbers), encode(tasks), cost)
            message.candidates = sum(len(task.candidates) for task in tasks)
            message.unseen = sum(map(study.unseen, tasks))
            self._unanswered[message.number] = tasks, message
            self._tell(message)

    def _save(self, study: Study) -> None:
        hits, fraction = study.cache_hits - self._saved_hits, study.progress().fraction
        left = self._time_left.at(self._active_seconds, fraction)
        done = Progress(candidates=study.candidates, fraction=fraction, eta_seconds=left)
        self._store.journal.save(self._id, done, hits, self._unsaved, self._partial(study))
        self._unsaved, self._saved_hits = [], study.cache_hits
        self._save_due = time.monotonic() + SAVE_SECONDS

    def _partial(self, study: Study) -> str | None:
        started = time.monotonic()
        if started < self._partial_due or study.done or not self._unsaved:
            return None
        cpu_before = time.thread_time()
        document = json.dumps(study.plan.partial(), allow_nan=False)
        pause = (time.thread_time() - cpu_before) / _PARTIAL_CPU_SHARE
        self._partial_due = started + max(_PARTIAL_SECONDS, pause)
        return document
