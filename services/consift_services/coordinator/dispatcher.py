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
    Parcel,
    Report,
    encode,
    worker_version,
)
from consift.store.activity import ResendReason, duration_counter, resend_counter
from consift_services.coordinator.roster import (
    PLACES_PER_SLOT,
    Flight,
    Share,
    Worker,
    youngest_first,
)
from consift_services.coordinator.running_job import Batch, Room, RunningJob
from consift_services.coordinator.setbacks import use_attempt
from consift_services.executors.base import Executor, Sending

log = logging.getLogger(__name__)

SILENT_SECONDS = 5.0
SLOW_SECONDS = 1.0
LOST_AFTER_HEARTBEATS = 8
# A job waits for a parcel of another at each of its steps, so they are short while jobs share.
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
        self._flights: dict[str, Flight] = {}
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
        self._recall(self._shares.pop(job.id).flights)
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
        elif (flight := self._flights.get(report.ticket)) is None:
            return  # A repeat, or too late.
        elif isinstance(report, Answered):
            self._land(flight)
            entry = Entry(flight.parcel.tasks, report.answers)
            added = flight.share.job.answered(flight.batch, entry)
            flight.worker.candidates.total += added
            self.counts["candidates"] += added
            self.counts["task_seconds"] += report.seconds
            self.counts[duration_counter(report.seconds)] += 1
        elif isinstance(report, Crashed):
            self._send_again(flight, "crashed", report.cause)
        else:
            self._executor.drop_table(flight.parcel.table)
            self._send_again(flight, "missing_table")

    def dispatch(self) -> None:
        """Give each free place to the job that holds the fewest."""
        workers = [w for w in self.workers.values() if w.compatible and w.slots]
        if not workers or not self._executor.connected:
            return
        shares = list(self._shares.values())
        sendings: list[Sending] = []
        places = PLACES_PER_SLOT * sum(worker.slots for worker in workers)
        seconds = min(self._task_seconds, _SHARED_SECONDS) if shares[1:] else self._task_seconds
        idle_slots = sum(worker.idle_slots for worker in workers)
        while shares:
            share = min(shares, key=lambda share: (len(share.flights), share.served_at))
            open_workers = [worker for worker in workers if worker.has_place]
            if not open_workers and share.flights:
                break
            batch = share.job.next_batch(Room(places, idle_slots - len(sendings), seconds))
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
        parcel = Parcel(f"{self._life}-{number}", dataset.digest, encode(batch.tasks))
        flight = Flight(number, parcel, batch, share, worker, self._now)
        self._flights[parcel.ticket] = flight
        flight.enter()
        if batch.seconds > SLOW_SECONDS:
            flight.mark_slow()
        return Sending(worker.name, parcel, dataset)

    def _make_room(self, workers: list[Worker]) -> Worker | None:
        """When slow parcels fill every slot, stop the youngest of the job that has most."""
        richest = max(self._shares.values(), key=lambda share: len(share.slow))
        usable = [flight for flight in youngest_first(richest.slow) if flight.worker.slots]
        if len(usable) < 2 or not all(worker.blocked for worker in workers):
            return None
        youngest, worker = usable[0], usable[0].worker
        self._move({youngest} | (worker.flights - worker.slow))
        return worker

    def _hear(self, beat: Heartbeat) -> None:
        worker = self.workers.get(beat.worker) or self._meet(beat)
        worker.slots, worker.heard_at = beat.slots, self._now
        for flight in youngest_first(worker.flights):
            self._check(flight, beat)
        if worker.blocked:
            self._move([f for f in worker.flights if f.started_at is None and self._misplaced(f)])
        if unwanted := beat.held.keys() - self._flights.keys():
            self._executor.recall(worker.name, unwanted)
        if not worker.slots and not worker.flights:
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

    def _check(self, flight: Flight, beat: Heartbeat) -> None:
        listed = flight.parcel.ticket in beat.held
        flight.unlisted = 0 if listed else flight.unlisted + 1
        if flight.unlisted >= LOST_AFTER_HEARTBEATS and self._now - flight.sent_at > SLOW_SECONDS:
            self._send_again(flight, "message_lost")
        elif (seconds := beat.held.get(flight.parcel.ticket)) is not None:
            if flight.started_at is None:
                flight.started_at = max(flight.sent_at, self._now - seconds)
            if self._now - flight.started_at > self._task_timeout:
                cause = f"it ran for more than {self._task_timeout:g} s (--task-timeout)"
                self._send_again(flight, "hung", cause)
            elif self._now - flight.started_at > SLOW_SECONDS:
                flight.mark_slow()

    def _misplaced(self, flight: Flight) -> bool:
        """Whether a parcel that waits on a blocked worker would start sooner from the top."""
        if not flight.worker.slots:
            return True
        if flight in flight.worker.slow:
            return False
        elsewhere = any(w.compatible and w.idle_slots for w in self.workers.values())
        return elsewhere or not flight.share.slow

    def _lose(self, worker: Worker) -> None:
        blameless = not worker.slots or self._outage_at >= worker.heard_at
        for flight in youngest_first(worker.flights):
            suspect = flight.started_at is not None and not blameless
            self._send_again(flight, "worker_lost", "its worker vanished" if suspect else None)
        self._forget(worker)

    def _forget(self, worker: Worker) -> None:
        log.info("Worker %s %s", worker.name, "fell silent" if worker.slots else "left")
        del self.workers[worker.name]
        self._executor.drop_worker(worker.name)

    def _send_again(self, flight: Flight, reason: ResendReason, cause: str | None = None) -> None:
        """With a `cause`, the parcel may be to blame, and uses an attempt."""
        self._land(flight)
        self.counts[resend_counter(reason)] += 1
        job = flight.share.job
        if cause is None:
            job.send_again(flight.batch)
        else:
            log.warning("A task of job %s failed on %s: %s", job.id, flight.worker.name, cause)
            use_attempt(job, flight.batch, reason, cause)

    def _move(self, flights: Iterable[Flight]) -> None:
        for flight in self._recall(flights):
            flight.share.job.send_again(flight.batch)

    def _recall(self, flights: Iterable[Flight]) -> list[Flight]:
        recalled = youngest_first(flights)
        tickets = defaultdict(list)
        for flight in recalled:
            self._land(flight)
            tickets[flight.worker.name].append(flight.parcel.ticket)
        for worker, held in tickets.items():
            self._executor.recall(worker, held)
        return recalled

    def _land(self, flight: Flight) -> None:
        del self._flights[flight.parcel.ticket]
        flight.leave()


def _load(worker: Worker) -> float:
    return len(worker.flights) / worker.slots
