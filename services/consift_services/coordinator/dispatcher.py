"""Keeps the slots full, shares them fairly among customers, and sends again whatever is lost."""

import itertools
import logging
import secrets
from collections import defaultdict
from collections.abc import Iterable, Iterator

from consift.service.messages import (
    Answered,
    Crashed,
    Heartbeat,
    Message,
    Report,
    TableMissing,
    worker_version,
)
from consift.service.store.activity import ResendReason, duration_counter, resend_counter
from consift_services.coordinator.conversation import Capacity
from consift_services.coordinator.customers import Customer
from consift_services.coordinator.failures import Failure
from consift_services.coordinator.roster import (
    PLACES_PER_SLOT,
    Attempt,
    Share,
    Worker,
    youngest_first,
)
from consift_services.coordinator.sharing import must_yield, to_interrupt
from consift_services.executors.executor import Executor, TableRefused

log = logging.getLogger(__name__)

SILENT_SECONDS = 5.0
SLOW_SECONDS = 1.0
_SLOW_WHEN_URGENT_SECONDS = 0.5
LOST_AFTER_HEARTBEATS = 8
# A job waits for a message of another at each of its steps, so they are short while jobs share.
_SHARED_SECONDS = 0.1
_LOST_PROBE_SECONDS = 3.0


class Dispatcher:
    """Reads no clock: `pass_time` tells it how long it has listened for reports."""

    def __init__(self, executor: Executor, task_seconds: float, task_timeout: float) -> None:
        self.workers: dict[str, Worker] = {}
        self.counts: defaultdict[str, float] = defaultdict(float)
        """What has happened since the coordinator last saved and cleared this."""
        self._executor = executor
        self._task_seconds = task_seconds
        self._task_timeout = task_timeout
        self._shares: dict[Customer, Share] = {}
        self._attempts: dict[str, Attempt] = {}
        self._ticket_prefix = secrets.token_hex(4)  # so that no predecessor's ticket is reused
        self._numbers = itertools.count(1)
        self._now = 0.0
        self._outage_at = -1.0

    @property
    def slots(self) -> int:
        return sum(worker.slots for worker in self.workers.values() if worker.sound)

    def add(self, customer: Customer) -> None:
        self._shares[customer] = Share(customer, self._now)

    def remove(self, customer: Customer) -> None:
        self._recall(self._shares.pop(customer).attempts)
        if all(other.table != customer.table for other in self._shares):
            self._executor.drop_table(customer.table)

    def pass_time(self, seconds: float) -> None:
        self._now += seconds
        if not self._executor.connected:
            self._outage_at = self._now
        for worker in [w for w in self.workers.values() if self._now - w.heard_at > SILENT_SECONDS]:
            self._lose(worker)

    def handle(self, report: Report | TableRefused) -> None:
        if isinstance(report, Heartbeat):
            self._hear(report)
        elif isinstance(report, TableRefused):
            for customer in self._shares:
                if customer.table == report.table:
                    customer.error = report.cause
        elif (attempt := self._attempts.get(report.ticket)) is None:
            self._judge_probe(report)  # or else it is a repeat, or too late
        elif isinstance(report, Answered):
            self._accept(attempt, report)
        elif isinstance(report, Crashed):
            self._suspect(attempt, "crashed", report.cause)
        else:
            self._executor.drop_table(attempt.share.customer.table)
            self._fail(attempt, "missing_table").excuse()

    def dispatch(self) -> None:
        """Tell each customer how much to have ready, and fill the workers' free places."""
        places = PLACES_PER_SLOT * self.slots if self._executor.connected else 0
        shared = len(self._shares) > 1
        seconds = min(self._task_seconds, _SHARED_SECONDS) if shared else self._task_seconds
        for customer in self._shares:
            customer.resize(Capacity(places, seconds))
        if self._executor.connected:
            self._executor.send([*self._probes(), *self._fill_places()])

    def _fill_places(self) -> Iterator[tuple[str, Message]]:
        """Serve customers in order of `_precedence`, until none is left or the next must wait."""
        workers = [worker for worker in self.workers.values() if worker.takes_work]
        shares = [share for share in self._shares.values() if workers and self._is_ready(share)]
        while shares := [share for share in shares if share.customer.pending]:
            share = min(shares, key=_precedence)
            message = share.customer.pending[0]
            # A message that failed waits for another worker, if there is one that will be free.
            untried = [w for w in workers if w.name not in message.failed_on and not w.blocked]
            is_choosy = bool(message.failed_on and untried)
            free = [worker for worker in (untried if is_choosy else workers) if worker.has_place]
            gives_way = must_yield(share, self._shares.values(), workers, self._now)
            if gives_way or (is_choosy and not free):
                shares.remove(share)
                continue
            if not free and share.attempts:
                return
            worker = min(free, key=_load, default=None) or self._make_room(share, workers)
            if worker is None and all(each.blocked for each in workers):
                shares.remove(share)  # The next one may be a newcomer, for whom room is made.
                continue
            # Stopping here, rather than serving the next job, lets a slot fall idle for this one.
            slow = message.seconds > SLOW_SECONDS or share.slow
            if worker is None or (slow and not worker.idle_slots):
                return
            yield self._assign(share, worker)

    def _is_ready(self, share: Share) -> bool:
        customer = share.customer
        if customer.error or not customer.pending:
            return False
        return self._executor.provide_table(customer.table, customer.source)

    def _assign(self, share: Share, worker: Worker) -> tuple[str, Message]:
        customer, message = share.customer, share.customer.pending.popleft()
        number = share.last_served = next(self._numbers)
        ticket = f"{self._ticket_prefix}-{number}"
        attempt = self._attempts[ticket] = Attempt(
            number, ticket, message, share, worker, self._now
        )
        attempt.register()
        if message.seconds > SLOW_SECONDS:
            attempt.mark_slow()
        return worker.name, Message(ticket, customer.source.kind, customer.table, message.body)

    def _make_room(self, share: Share, workers: list[Worker]) -> Worker | None:
        victim = to_interrupt(share, self._shares.values(), workers, self._now)
        if victim is None:
            return None
        self._requeue({victim} | (victim.worker.attempts - victim.worker.slow))
        return victim.worker

    def _accept(self, attempt: Attempt, report: Answered) -> None:
        share, message, worker = attempt.share, attempt.message, attempt.worker
        self._end(attempt)
        share.answered_at = self._now
        share.customer.answered(message, report.answers)
        worker.candidates.total += message.unseen
        worker.probation.answered()
        for name in (message.failed_on & self.workers.keys()) - {worker.name}:
            self.workers[name].probation.outdone(self._now)
        self.counts["task_seconds"] += report.seconds
        self.counts[duration_counter(report.seconds)] += 1

    def _probes(self) -> list[tuple[str, Message]]:
        probes = []
        for worker in self.workers.values():
            probation = worker.probation
            if probation.is_due(self._now) and worker.slots:
                probation.ticket = f"{self._ticket_prefix}-{next(self._numbers)}"
                probation.sent_at = self._now
                probes.append((worker.name, Message(probation.ticket, "probe", "", "")))
        return probes

    def _judge_probe(self, report: Answered | Crashed | TableMissing) -> None:
        for worker in self.workers.values():
            if worker.probation.ticket == report.ticket and isinstance(report, Crashed):
                log.warning(
                    "Worker %s gets no work: it fails the probe (%s)", worker.name, report.cause
                )
                worker.probation.failed(report.cause, self._now)
            elif worker.probation.ticket == report.ticket:
                worker.probation.passed()

    def _hear(self, beat: Heartbeat) -> None:
        """Compare what a worker holds with what it should hold."""
        worker = self.workers.get(beat.worker) or self._meet(beat)
        worker.slots, worker.heard_at = beat.slots, self._now
        for attempt in youngest_first(worker.attempts):
            self._check(attempt, beat)
        self._check_probe(worker, beat)
        if worker.blocked:
            worker.probation.excuse()  # Its probe may wait for long.
            self._requeue(
                [a for a in worker.attempts if a.started_at is None and self._misplaced(a)]
            )
        if unwanted := beat.held.keys() - self._attempts.keys() - {worker.probation.ticket}:
            self._executor.recall(worker.name, unwanted)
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
        is_old = self._now - attempt.sent_at > SLOW_SECONDS
        if attempt.unlisted >= LOST_AFTER_HEARTBEATS and is_old:
            self._fail(attempt, "message_lost").excuse()
        elif (seconds := beat.held.get(attempt.ticket)) is not None:
            if attempt.started_at is None:
                attempt.started_at = max(attempt.sent_at, self._now - seconds)
            if self._now - attempt.started_at > self._task_timeout:
                self._suspect(attempt, "hung", self._too_slow)
            elif self._now - attempt.started_at > self._slow_seconds():
                attempt.mark_slow()

    def _slow_seconds(self) -> float:
        """A message counts as slow sooner while a small job waits for its first slot."""
        urgent = (share for share in self._shares.values() if share.is_urgent)
        is_waiting = any(all(each.started_at is None for each in own.attempts) for own in urgent)
        return _SLOW_WHEN_URGENT_SECONDS if is_waiting else SLOW_SECONDS

    def _check_probe(self, worker: Worker, beat: Heartbeat) -> None:
        probation = worker.probation
        if probation.ticket is None:
            return
        if probation.ticket in beat.held:
            if (beat.held[probation.ticket] or 0) > self._task_timeout:
                probation.failed(self._too_slow, self._now)
        elif self._now - probation.sent_at > _LOST_PROBE_SECONDS:
            probation.ticket = None

    @property
    def _too_slow(self) -> str:
        return f"it ran for more than {self._task_timeout:g} s (--task-timeout)"

    def _misplaced(self, attempt: Attempt) -> bool:
        """Whether a message that waits on a blocked worker would start sooner if sent anew."""
        if not attempt.worker.slots:
            return True
        if attempt in attempt.worker.slow:
            return False
        elsewhere = any(w.takes_work and w.idle_slots for w in self.workers.values())
        return elsewhere or not attempt.share.slow

    def _lose(self, worker: Worker) -> None:
        blameless = not worker.slots or self._outage_at >= worker.heard_at
        self.counts["workers_lost"] += not blameless
        for attempt in youngest_first(worker.attempts):
            cause = "its worker vanished, perhaps for lack of memory"
            failure = self._fail(attempt, "worker_lost", cause)
            if blameless or attempt.started_at is None:
                failure.excuse()
            else:
                failure.blame()
        self._forget(worker)

    def _forget(self, worker: Worker) -> None:
        log.info("Worker %s %s", worker.name, "fell silent" if worker.slots else "left")
        worker.probation.excuse()
        del self.workers[worker.name]
        self._executor.drop_worker(worker.name)

    def _suspect(self, attempt: Attempt, reason: ResendReason, cause: str) -> None:
        """Either the message or the worker is to blame, and a probe will tell which."""
        worker, job_id = attempt.worker, attempt.share.customer.source.job_id
        log.warning("A message of job %s failed on %s: %s", job_id, worker.name, cause)
        attempt.message.failed_on.add(worker.name)
        worker.probation.crashed(self._fail(attempt, reason, cause), self._now)

    def _fail(self, attempt: Attempt, reason: ResendReason, cause: str = "") -> Failure:
        self._end(attempt)
        self.counts[resend_counter(reason)] += 1
        return Failure(attempt.share.customer, attempt.message, reason, cause)

    def _requeue(self, attempts: Iterable[Attempt]) -> None:
        """Take messages back, to be sent again before any others."""
        for attempt in self._recall(attempts):
            attempt.share.customer.pending.appendleft(attempt.message)

    def _recall(self, attempts: Iterable[Attempt]) -> list[Attempt]:
        recalled = youngest_first(attempts)
        tickets = defaultdict(list)
        for attempt in recalled:
            self._end(attempt)
            tickets[attempt.worker.name].append(attempt.ticket)
        for worker, held in tickets.items():
            self._executor.recall(worker, held)
        return recalled

    def _end(self, attempt: Attempt) -> None:
        del self._attempts[attempt.ticket]
        attempt.unregister()


def _precedence(share: Share) -> tuple[int, bool, int]:
    """Fewest messages under way; then the urgent; then by turns."""
    return len(share.attempts), not share.is_urgent, share.last_served


def _load(worker: Worker) -> float:
    return len(worker.attempts) / worker.slots
