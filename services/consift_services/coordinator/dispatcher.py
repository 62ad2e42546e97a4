"""Keeps the slots full, shares them fairly among jobs, and sends again whatever is lost."""

import itertools
import logging
import secrets
from collections import defaultdict
from collections.abc import Iterable

from consift.execution.journal import Entry
from consift.execution.messages import (
    Answered,
    Crashed,
    Heartbeat,
    Message,
    Report,
    encode,
    worker_version,
)
from consift.store.activity import ResendReason, duration_counter, resend_counter
from consift_services.coordinator.roster import (
    PLACES_PER_SLOT,
    Assignment,
    Share,
    Worker,
    youngest_first,
)
from consift_services.coordinator.running_job import Batch, RunningJob
from consift_services.coordinator.setbacks import use_attempt
from consift_services.executors.base import Executor, Sending

log = logging.getLogger(__name__)

SILENT_SECONDS = 5.0
SLOW_SECONDS = 1.0
LOST_AFTER_HEARTBEATS = 8
# A job waits for a message of another at each of its steps, so they are short while jobs share.
_SHARED_SECONDS = 0.1


class Dispatcher:
    """Reads no clock: `pass_time` tells it how long it has listened for reports."""

    def __init__(self, executor: Executor, task_seconds: float, task_timeout: float) -> None:
        self.workers: dict[str, Worker] = {}
        self.counts: defaultdict[str, float] = defaultdict(float)
        """What has happened since the coordinator last saved and cleared this."""
        self._executor = executor
        self._task_seconds = task_seconds
        self._task_timeout = task_timeout
        self._shares: dict[str, Share] = {}
        self._assignments: dict[str, Assignment] = {}
        self._life = secrets.token_hex(4)
        self._numbers = itertools.count(1)
        self._now = 0.0
        self._outage_at = -1.0

    @property
    def slots(self) -> int:
        return sum(worker.slots for worker in self.workers.values() if worker.compatible)

    def add(self, job: RunningJob) -> None:
        self._shares[job.id] = Share(job)

    def remove(self, job: RunningJob) -> None:
        self._recall(self._shares.pop(job.id).assignments)
        digest = job.study.dataset.digest
        if all(share.job.study.dataset.digest != digest for share in self._shares.values()):
            self._executor.drop_table(digest)

    def pass_time(self, seconds: float) -> None:
        self._now += seconds
        if not self._executor.connected:
            self._outage_at = self._now
        for worker in [w for w in self.workers.values() if self._now - w.heard_at > SILENT_SECONDS]:
            self._lose(worker)

    def handle(self, report: Report) -> None:
        if isinstance(report, Heartbeat):
            self._hear(report)
        elif (assignment := self._assignments.get(report.ticket)) is None:
            return  # A repeat, or too late.
        elif isinstance(report, Answered):
            self._land(assignment)
            entry = Entry(assignment.message.tasks, report.answers)
            added = assignment.share.job.answered(assignment.batch, entry)
            assignment.worker.candidates.total += added
            self.counts["candidates"] += added
            self.counts["task_seconds"] += report.seconds
            self.counts[duration_counter(report.seconds)] += 1
        elif isinstance(report, Crashed):
            self._send_again(assignment, "crashed", report.cause)
        else:
            self._executor.drop_table(assignment.message.table)
            self._send_again(assignment, "missing_table")

    def dispatch(self) -> None:
        """Give each free place to the job that holds the fewest."""
        workers = [w for w in self.workers.values() if w.compatible and w.slots]
        if not workers or not self._executor.connected:
            return
        shares = list(self._shares.values())
        sendings: list[Sending] = []
        places = PLACES_PER_SLOT * sum(worker.slots for worker in workers)
        seconds = min(self._task_seconds, _SHARED_SECONDS) if shares[1:] else self._task_seconds
        while shares:
            share = min(shares, key=lambda share: (len(share.assignments), share.served_at))
            open_workers = [worker for worker in workers if worker.has_place]
            if not open_workers and share.assignments:
                break
            batch = share.job.next_batch(places, seconds)
            if batch is None:
                shares.remove(share)
                continue
            worker = min(open_workers, key=_load) if open_workers else self._make_room(workers)
            slow = batch.seconds > SLOW_SECONDS or share.slow
            # Stopping here, rather than serving the next job, lets a slot fall idle for this one.
            if worker is None or (slow and not worker.idle_slots):
                break
            sendings.append(self._launch(share, batch, worker))
        self._executor.send(sendings)

    def _launch(self, share: Share, batch: Batch, worker: Worker) -> Sending:
        dataset = share.job.study.dataset
        share.job.sent()
        number = share.served_at = next(self._numbers)
        message = Message(f"{self._life}-{number}", dataset.digest, encode(batch.tasks))
        assignment = Assignment(number, message, batch, share, worker, self._now)
        self._assignments[message.ticket] = assignment
        assignment.enter()
        if batch.seconds > SLOW_SECONDS:
            assignment.mark_slow()
        return Sending(worker.name, message, dataset)

    def _make_room(self, workers: list[Worker]) -> Worker | None:
        """When slow messages fill every slot, stop the youngest of the job that has most."""
        richest = max(self._shares.values(), key=lambda share: len(share.slow))
        usable = [
            assignment for assignment in youngest_first(richest.slow) if assignment.worker.slots
        ]
        if len(usable) < 2 or not all(worker.blocked for worker in workers):
            return None
        youngest, worker = usable[0], usable[0].worker
        self._move({youngest} | (worker.assignments - worker.slow))
        return worker

    def _hear(self, beat: Heartbeat) -> None:
        worker = self.workers.get(beat.worker) or self._meet(beat)
        worker.slots, worker.heard_at = beat.slots, self._now
        for assignment in youngest_first(worker.assignments):
            self._check(assignment, beat)
        if worker.blocked:
            self._move(
                [f for f in worker.assignments if f.started_at is None and self._misplaced(f)]
            )
        if unwanted := beat.held.keys() - self._assignments.keys():
            self._executor.recall(worker.name, unwanted)
        if not worker.slots and not worker.assignments:
            self._forget(worker)

    def _meet(self, beat: Heartbeat) -> Worker:
        worker = Worker(beat.worker, beat.version, beat.version == worker_version())
        if worker.compatible:
            log.info("Worker %s joined with %d slots", worker.name, beat.slots)
        else:
            message = "Worker %s gets no work: its engine is %s, and the coordinator's is %s"
            log.warning(message, worker.name, beat.version, worker_version())
        self.workers[worker.name] = worker
        return worker

    def _check(self, assignment: Assignment, beat: Heartbeat) -> None:
        listed = assignment.message.ticket in beat.held
        assignment.unlisted = 0 if listed else assignment.unlisted + 1
        if (
            assignment.unlisted >= LOST_AFTER_HEARTBEATS
            and self._now - assignment.sent_at > SLOW_SECONDS
        ):
            self._send_again(assignment, "message_lost")
        elif (seconds := beat.held.get(assignment.message.ticket)) is not None:
            if assignment.started_at is None:
                assignment.started_at = max(assignment.sent_at, self._now - seconds)
            if self._now - assignment.started_at > self._task_timeout:
                cause = f"it ran for more than {self._task_timeout:g} s (--task-timeout)"
                self._send_again(assignment, "hung", cause)
            elif self._now - assignment.started_at > SLOW_SECONDS:
                assignment.mark_slow()

    def _misplaced(self, assignment: Assignment) -> bool:
        """Whether a message that waits on a blocked worker would start sooner from the top."""
        if not assignment.worker.slots:
            return True
        if assignment in assignment.worker.slow:
            return False
        elsewhere = any(w.compatible and w.idle_slots for w in self.workers.values())
        return elsewhere or not assignment.share.slow

    def _lose(self, worker: Worker) -> None:
        blameless = not worker.slots or self._outage_at >= worker.heard_at
        for assignment in youngest_first(worker.assignments):
            suspect = assignment.started_at is not None and not blameless
            self._send_again(assignment, "worker_lost", "its worker vanished" if suspect else None)
        self._forget(worker)

    def _forget(self, worker: Worker) -> None:
        log.info("Worker %s %s", worker.name, "fell silent" if worker.slots else "left")
        del self.workers[worker.name]
        self._executor.drop_worker(worker.name)

    def _send_again(
        self, assignment: Assignment, reason: ResendReason, cause: str | None = None
    ) -> None:
        """With a `cause`, the message may be to blame, and uses an attempt."""
        self._land(assignment)
        self.counts[resend_counter(reason)] += 1
        job = assignment.share.job
        if cause is None:
            job.send_again(assignment.batch)
        else:
            log.warning("A task of job %s failed on %s: %s", job.id, assignment.worker.name, cause)
            use_attempt(job, assignment.batch, reason, cause)

    def _move(self, assignments: Iterable[Assignment]) -> None:
        for assignment in self._recall(assignments):
            assignment.share.job.send_again(assignment.batch)

    def _recall(self, assignments: Iterable[Assignment]) -> list[Assignment]:
        recalled = youngest_first(assignments)
        tickets = defaultdict(list)
        for assignment in recalled:
            self._land(assignment)
            tickets[assignment.worker.name].append(assignment.message.ticket)
        for worker, held in tickets.items():
            self._executor.recall(worker, held)
        return recalled

    def _land(self, assignment: Assignment) -> None:
        del self._assignments[assignment.message.ticket]
        assignment.leave()


def _load(worker: Worker) -> float:
    return len(worker.assignments) / worker.slots
