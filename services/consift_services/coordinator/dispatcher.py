"""Keeps the slots full, shares them among the flows, and sends again whatever is lost.

A free slot goes to the flow that has used the least slot time lately. If none comes free, that
flow takes one from the flow that has used the most.
"""

import logging
from collections import defaultdict
from collections.abc import Iterable, Iterator

from consift.errors import JobError
from consift.service.fair_share import FairShare
from consift.service.messages import (
    Answered,
    Crashed,
    Heartbeat,
    Message,
    Report,
    worker_version,
)
from consift.service.store.activity import ResendReason, duration_counter, resend_counter
from consift_services.coordinator.flows import (
    PLACES_PER_SLOT,
    Attempt,
    Flow,
    Worker,
    youngest_first,
)
from consift_services.coordinator.study_protocol import Answers, Capacity
from consift_services.executors.executor import Executor, TableSource

log = logging.getLogger(__name__)

_SILENT_SECONDS = 5.0
_SLOW_SECONDS = 1.0
_LOST_AFTER_HEARTBEATS = 8
# For this long after an answer, a study may be about to send its next step.
_THINK_SECONDS = 0.5
_MOST_PREEMPTIONS = 3
# A job waits for a message of another at each of its steps, so they are short while jobs share.
_SHARED_SECONDS = 0.1
# A worker may pass its self-test and fail a job's every task, as when it lacks that job's model.
_MOST_STRIKES, _REST_SECONDS = 5, 30.0


class Dispatcher:
    """Reads no clock: `pass_time` tells it how long it has listened for reports."""

    def __init__(self, executor: Executor, task_seconds: float, task_timeout: float) -> None:
        self.workers: dict[str, Worker] = {}
        self.counts: defaultdict[str, float] = defaultdict(float)
        """What has happened since the coordinator last saved and cleared this."""
        self.executor, self.fair_share, self.now = executor, FairShare(), 0.0
        self._task_seconds, self._task_timeout = task_seconds, task_timeout
        self._flows: dict[str, Flow] = {}
        self._attempts: dict[str, Attempt] = {}
        self._outage_at = -1.0

    @property
    def slots(self) -> int:
        return sum(worker.slots for worker in self.workers.values() if worker.takes_work)

    def add(self, flow: Flow) -> None:
        self._flows[flow.name], flow.answered_at = flow, self.now

    def remove(self, flow: Flow) -> None:
        del self._flows[flow.name]
        self._requeue([attempt for attempt in self._attempts.values() if attempt.flow is flow])
        if all(other.table != flow.table for other in self._flows.values()):
            self.executor.drop_table(flow.table)
            for worker in self.workers:
                self.executor.recall(worker, [flow.table])

    def pass_time(self, seconds: float) -> None:
        self.now += seconds
        self.fair_share.decay(seconds)
        if not self.executor.connected:
            self._outage_at = self.now
        for worker in list(self.workers.values()):
            if self.now - worker.heard_at > _SILENT_SECONDS:
                self._forget(worker)

    def handle(self, report: Report) -> None:
        if isinstance(report, Heartbeat):
            self._hear(report)
        elif (attempt := self._attempts.get(report.ticket)) is None:
            pass  # It is a repeat, or too late.
        elif isinstance(report, Answered):
            self._accept(attempt, report)
        elif isinstance(report, Crashed):
            self._fail(attempt, "crashed", report.cause)
        else:
            self.executor.drop_table(attempt.flow.table)
            self._fail(attempt, "missing_table")

    def dispatch(self) -> None:
        """Tell each flow how much to have ready, and fill the workers' free places."""
        places = PLACES_PER_SLOT * self.slots if self.executor.connected else 0
        shared = len(self._flows) > 1
        seconds = min(self._task_seconds, _SHARED_SECONDS) if shared else self._task_seconds
        for flow in self._flows.values():
            if flow.capacity != (places, seconds):
                flow.capacity = Capacity(places, seconds)
                flow.tell(flow.capacity)
        if self.executor.connected:
            self.executor.send(list(self._fill_places()))

    def _fill_places(self) -> Iterator[tuple[str, Message, TableSource]]:
        workers = [worker for worker in self.workers.values() if worker.takes_work]
        contenders, reserved = dict(self._flows), 0
        while workers and contenders:
            flow = contenders[self.fair_share.in_turn(contenders)[0]]
            if not self._is_ready(flow):
                # Anticipatory scheduling: no slow message takes the slot of a flow between steps.
                reserved += not flow.in_flight and self.now - flow.answered_at < _THINK_SECONDS
                del contenders[flow.name]
                continue
            message = flow.pending[0]
            expected = max(message.seconds, flow.service_seconds)
            # A message that failed waits for another worker, if there is one that will be free.
            untried = [w for w in workers if w.name not in message.failed_on and not w.blocked]
            free = [worker for worker in untried or workers if worker.has_place]
            idle = sum(worker.slots - worker.busy_slots for worker in free)
            if expected > _SLOW_SECONDS and idle <= reserved:
                free = []
            worker = min(free, key=lambda w: len(w.attempts) / w.slots, default=None)
            if worker := worker or self._preempt(flow, expected, workers):
                yield self._assign(flow, worker)
            elif idle or message.failed_on or not untried:
                del contenders[flow.name]
            else:
                return  # Serving the next flow would keep a slot from falling idle for this one.

    def _is_ready(self, flow: Flow) -> bool:
        try:
            has_work = bool(flow.pending) and not flow.error
            return has_work and self.executor.provide_table(flow.table, flow.source)
        except JobError as refusal:
            flow.error = str(refusal)
            return False

    def _preempt(self, flow: Flow, expected: float, workers: list[Worker]) -> Worker | None:
        """Stop a slow message for a flow that has no slot. Its work is lost, hence the margins.

        The oldest message runs on, so slow work always ends. If it has the only slot, it is
        stopped a few times at most.
        """
        if flow.in_flight or not all(worker.blocked for worker in workers):
            return None
        *younger, oldest = youngest_first(a for worker in workers for a in worker.slow)
        if not younger and oldest.message.preemptions >= _MOST_PREEMPTIONS:
            return None
        used = self.fair_share.used
        victim = max(younger or [oldest], key=lambda attempt: used(attempt.flow.name))
        has_run = self.now - (victim.started_at or self.now)
        if has_run <= 2 * expected or used(victim.flow.name) <= 2 * used(flow.name):
            return None
        victim.message.preemptions += 1
        self._requeue({victim} | (victim.worker.attempts - victim.worker.slow))
        return victim.worker

    def _assign(self, flow: Flow, worker: Worker) -> tuple[str, Message, TableSource]:
        attempt = Attempt(message := flow.pending.popleft(), flow, worker, self.now)
        self._attempts[attempt.ticket] = attempt
        worker.attempts.add(attempt)
        flow.in_flight += 1
        self._charge(attempt, message.seconds)
        sent = Message(attempt.ticket, flow.source.kind, flow.table, message.body)
        return worker.name, sent, flow.source

    def _charge(self, attempt: Attempt, seconds: float) -> None:
        """A flow pays for the expected time at once, and for the true time as it becomes known."""
        self.fair_share.charge(attempt.flow.name, seconds - attempt.charged)
        attempt.charged = seconds
        if seconds > _SLOW_SECONDS:
            attempt.worker.slow.add(attempt)

    def _accept(self, attempt: Attempt, report: Answered) -> None:
        flow, message, worker = attempt.flow, attempt.message, attempt.worker
        self._end(attempt, report.seconds)
        flow.answered_at, flow.service_seconds = self.now, report.seconds
        flow.tell(Answers(message.number, report.answers))
        worker.candidates += message.unseen
        worker.strikes = 0
        for name in (message.failed_on & self.workers.keys()) - {worker.name}:
            outdone = self.workers[name]
            outdone.strikes += 1
            if outdone.strikes >= _MOST_STRIKES:
                outdone.fault, outdone.rests_until = outdone.last_crash, self.now + _REST_SECONDS
        self.counts["task_seconds"] += report.seconds
        self.counts[duration_counter(report.seconds)] += 1

    def _hear(self, beat: Heartbeat) -> None:
        """Compare what a worker holds with what it should hold."""
        worker = self.workers.get(beat.worker) or self._meet(beat)
        worker.slots, worker.heard_at = beat.slots, self.now
        worker.fault = beat.fault or (worker.last_crash if self.now < worker.rests_until else None)
        for attempt in youngest_first(worker.attempts):
            self._check(attempt, beat)
        if worker.fault:
            self._requeue(worker.attempts)
        elif worker.blocked:
            queued = worker.attempts - worker.slow if worker.slots else worker.attempts
            self._requeue(attempt for attempt in queued if attempt.started_at is None)
        if unwanted := beat.held.keys() - self._attempts.keys():
            self.executor.recall(worker.name, unwanted)
        if not worker.slots and not worker.attempts:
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

    def _check(self, attempt: Attempt, beat: Heartbeat) -> None:
        attempt.unlisted = 0 if attempt.ticket in beat.held else attempt.unlisted + 1
        is_old = self.now - attempt.sent_at > _SLOW_SECONDS
        if attempt.unlisted >= _LOST_AFTER_HEARTBEATS and is_old:
            self._fail(attempt, "message_lost")
        elif (seconds := beat.held.get(attempt.ticket)) is not None:
            if attempt.started_at is None:
                attempt.started_at = max(attempt.sent_at, self.now - seconds)
            if self.now - attempt.started_at > self._task_timeout:
                cause = f"it ran for more than {self._task_timeout:g} s (--task-timeout)"
                self._fail(attempt, "hung", cause)
            elif (seconds := self.now - attempt.started_at) > attempt.charged:
                attempt.flow.service_seconds = max(attempt.flow.service_seconds, seconds)
                self._charge(attempt, seconds)

    def _forget(self, worker: Worker) -> None:
        log.info("Worker %s %s", worker.name, "fell silent" if worker.slots else "left")
        vanished = worker.slots > 0 and self._outage_at < worker.heard_at
        self.counts["workers_lost"] += vanished
        for attempt in youngest_first(worker.attempts):
            cause = "its worker vanished, perhaps for lack of memory"
            self._fail(attempt, "worker_lost", cause if vanished and attempt.started_at else None)
        del self.workers[worker.name]
        self.executor.drop_worker(worker.name)

    def _fail(self, attempt: Attempt, reason: ResendReason, cause: str | None = None) -> None:
        """Without a `cause`, nothing is held against the message."""
        flow, worker = attempt.flow, attempt.worker
        if cause:
            log.warning("A message of %s failed on %s: %s", flow.name, worker.name, cause)
            attempt.message.failed_on.add(worker.name)
            worker.last_crash = cause
        self._end(attempt)
        self.counts[resend_counter(reason)] += 1
        flow.retry(attempt.message, reason, cause)

    def _requeue(self, attempts: Iterable[Attempt]) -> None:
        """Take messages back, to be sent again before any others."""
        tickets = defaultdict(list)
        for attempt in youngest_first(attempts):
            self._end(attempt)
            attempt.flow.pending.appendleft(attempt.message)
            tickets[attempt.worker.name].append(attempt.ticket)
        for worker, held in tickets.items():
            self.executor.recall(worker, held)

    def _end(self, attempt: Attempt, seconds: float | None = None) -> None:
        self._charge(attempt, seconds or self.now - (attempt.started_at or self.now))
        del self._attempts[attempt.ticket]
        attempt.worker.attempts.remove(attempt)
        attempt.worker.slow.discard(attempt)
        attempt.flow.in_flight -= 1
