"""An executor whose workers, clock and network are under the test's control."""

from collections import deque
from dataclasses import dataclass, field

from consift.execution.messages import HEARTBEAT_SECONDS, Heartbeat, worker_version
from consift.execution.scorer import Scorer
from consift.preparation.prepare import prepare
from consift.spec.given import parse_spec
from consift.study.study import Study
from consift_services.coordinator.dispatcher import Dispatcher
from consift_services.coordinator.running_job import RunningJob
from consift_services.executors.base import Executor


@dataclass
class SimulatedWorker:
    slots: int
    version: str = field(default_factory=worker_version)
    held: deque = field(default_factory=deque)
    """Messages in order of arrival. The first `slots` of them are running."""

    def heartbeat(self, name):
        held = {p.ticket: 0.0 if at < self.slots else None for at, p in enumerate(self.held)}
        return Heartbeat(worker=name, version=self.version, slots=self.slots, held=held)


class SimulatedExecutor(Executor):
    kind = "local"

    def __init__(self, **slots):
        self.workers = {name: SimulatedWorker(count) for name, count in slots.items()}
        self.tables = {}
        self.sent = []
        self.scorer = Scorer(self.tables.get)

    def heartbeats(self):
        return [worker.heartbeat(name) for name, worker in self.workers.items()]

    def receive(self, timeout):
        """Each worker finishes all that it holds."""
        messages = [w.held.popleft() for w in self.workers.values() for _ in range(len(w.held))]
        return [*map(self.scorer.score, messages), *self.heartbeats()]

    def send(self, sendings):
        for worker, message, dataset in sendings:
            self.sent.append(message)
            if message.table not in self.tables:
                self.tables[message.table] = dataset.to_bytes()
            if worker in self.workers:
                self.workers[worker].held.append(message)

    def recall(self, worker, tickets):
        if holder := self.workers.get(worker):
            holder.held = deque(p for p in holder.held if p.ticket not in tickets)

    def drop_table(self, digest):
        self.tables.pop(digest, None)

    def close(self):
        pass


class Simulation:
    def __init__(self, task_seconds=0.25, task_timeout=900, **slots):
        self.executor = SimulatedExecutor(**slots)
        self.workers = self.executor.workers
        self.dispatcher = Dispatcher(self.executor, task_seconds, task_timeout)
        self.jobs = []
        self.wait(HEARTBEAT_SECONDS)

    def add(self, table, **spec):
        job = RunningJob(str(len(self.jobs)), Study(*prepare(table, parse_spec(spec))), 0.0)
        self.jobs.append(job)
        self.dispatcher.add(job)
        self.dispatcher.dispatch()
        return job

    def report(self, *reports):
        for report in reports:
            self.dispatcher.handle(report)
        self.dispatcher.dispatch()
        for job in self.jobs:
            job.advance()

    def wait(self, seconds):
        """Time passes and hearts beat, but nothing is finished."""
        for _ in range(round(seconds / HEARTBEAT_SECONDS)):
            self.dispatcher.pass_time(HEARTBEAT_SECONDS)
            self.report(*self.executor.heartbeats())

    def finish(self, job):
        for _ in range(10_000):
            if job.ended:
                return job.result()
            self.dispatcher.pass_time(HEARTBEAT_SECONDS)
            self.report(*self.executor.receive(0))
        raise AssertionError("The job is stuck")

    def resends(self):
        counts = self.dispatcher.counts.items()
        return {name.partition(":")[2]: n for name, n in counts if name.startswith("resends:")}
