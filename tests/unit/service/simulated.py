"""An executor whose workers, clock and network are under the test's control."""

import json
import tempfile
from collections import deque
from dataclasses import dataclass, field
from pathlib import Path
from queue import SimpleQueue

from consift.data.preparation.prepare import prepare
from consift.results.saved import from_archive
from consift.service import scorer
from consift.service.messages import HEARTBEAT_SECONDS, Heartbeat, worker_version
from consift.service.store import Store
from consift.service.store.jobs import NewJob, Submission
from consift.spec.given import parse_spec
from consift_services.coordinator import loop
from consift_services.coordinator.dispatcher import Dispatcher
from consift_services.coordinator.flows import Flow
from consift_services.coordinator.study_protocol import Ended
from consift_services.coordinator.study_runner import StudyRunner
from consift_services.executors.executor import Executor, TableSource


@dataclass
class SimulatedWorker:
    slots: int
    version: str = field(default_factory=worker_version)
    fault: str | None = None
    held: deque = field(default_factory=deque)
    """Messages in order of arrival. The first `slots` of them are running."""

    def heartbeat(self, name):
        held = {p.ticket: 0.0 if at < self.slots else None for at, p in enumerate(self.held)}
        return Heartbeat(worker=name, **vars(self) | {"held": held})


class SimulatedExecutor(Executor):
    kind = "local"
    connected = True

    def __init__(self, **slots):
        self.workers = {name: SimulatedWorker(count) for name, count in slots.items()}
        self.tables = {}
        self.sent = []

    def score(self, message):
        return scorer.score(message, lambda: self.tables.get(message.table))

    def heartbeats(self):
        return [worker.heartbeat(name) for name, worker in self.workers.items()]

    def receive(self):
        """Each worker finishes all that it holds."""
        messages = [w.held.popleft() for w in self.workers.values() for _ in range(len(w.held))]
        return [*map(self.score, messages), *self.heartbeats()]

    def provide_table(self, table, source):
        if table not in self.tables:
            self.tables[table] = source.load()
        return True

    def send(self, messages):
        for worker, message, _ in messages:
            self.sent.append(message)
            if worker in self.workers:
                self.workers[worker].held.append(message)

    def recall(self, worker, tickets):
        if holder := self.workers.get(worker):
            holder.held = deque(p for p in holder.held if p.ticket not in tickets)

    def drop_table(self, digest):
        self.tables.pop(digest, None)

    def close(self):
        pass


def queue(store, table, name="table.csv", key=None, limit=100, **spec):
    content = table.to_csv(index=False).encode()
    new = NewJob(name, content, json.dumps(spec), *prepare(table, parse_spec(spec)))
    return store.jobs.add(new, Submission(key), limit).id


class InlineStudy:
    """Runs in this thread, and only when it is given a turn."""

    def __init__(self, store, job_id, hear):
        self.runner, self.commands, self._hear = StudyRunner(store, job_id, hear), [], hear

    def turn(self):
        if not self.runner.ended:
            commands, self.commands[:] = list(self.commands), []
            self.runner.turn(commands)
            if self.runner.ended:
                self._hear(Ended())


class InlineCoordinator:
    """The real loop, whose studies and workers do all that they can at each turn."""

    def __init__(self, store, executor):
        self._store, self._executor, self._studies = store, executor, []
        self.inbox = SimpleQueue()
        settings = loop.Settings(
            task_seconds=0.25,
            task_timeout=900,
            max_running_jobs=16,
            max_job_mb=2000,
            health_file=None,
        )
        self.loop = loop.Coordinator(store, executor, self._start, self.inbox, settings)

    def turn(self):
        for report in [*self._executor.receive(), None]:
            self.inbox.put(report)
        self.loop.turn()
        for study in self._studies:
            study.turn()
        self.inbox.put(None)
        self.loop.turn()

    def finish(self):
        while self._store.jobs.unfinished():
            self.turn()

    def _start(self, job_id, is_small, hear):
        self._studies.append(study := InlineStudy(self._store, job_id, hear))
        return study.commands.append


class SimulatedJob(Flow):
    def __init__(self, store, job_id):
        super().__init__(job_id, TableSource(store.database.location, job_id, "tasks"))
        self._store = store
        self.study = InlineStudy(store, job_id, lambda n: isinstance(n, Ended) or self.hear(n))
        self.tell = self.study.commands.append

    @property
    def stored(self):
        return self._store.jobs.get(self.name)


class Simulation:
    """The dispatcher and the studies, without the loop and its clock."""

    def __init__(self, task_seconds=0.25, task_timeout=900, store=None, **slots):
        self._folder = tempfile.TemporaryDirectory()
        self.store = store or Store(Path(self._folder.name))
        self.executor = SimulatedExecutor(**slots)
        self.workers = self.executor.workers
        self.dispatcher = Dispatcher(self.executor, task_seconds, task_timeout)
        self.jobs = []
        self.wait(HEARTBEAT_SECONDS)

    def add(self, table, **spec):
        return self.resume(queue(self.store, table, **spec))

    def resume(self, job_id):
        self.jobs.append(job := SimulatedJob(self.store, job_id))
        self.dispatcher.add(job)
        self.report()
        return job

    def report(self, *reports):
        for report in reports:
            self.dispatcher.handle(report)
        self.dispatcher.dispatch()
        for job in self.jobs:
            if job.study.commands:
                job.study.turn()
        self.dispatcher.dispatch()

    def answer(self, message):
        for worker in self.workers.values():
            if message in worker.held:
                worker.held.remove(message)
        self.report(self.executor.score(message))

    def wait(self, seconds):
        """Time passes and hearts beat, but nothing is finished."""
        for _ in range(round(seconds / HEARTBEAT_SECONDS)):
            self.dispatcher.pass_time(HEARTBEAT_SECONDS)
            self.report(*self.executor.heartbeats())

    def finish(self, job):
        for _ in range(10_000):
            if job.study.runner.ended:
                return from_archive(self.store.jobs.archive(job.name))
            self.dispatcher.pass_time(HEARTBEAT_SECONDS)
            self.report(*self.executor.receive())
        raise AssertionError("The job is stuck")

    def resends(self):
        counts = self.dispatcher.counts.items()
        return {name.partition(":")[2]: n for name, n in counts if name.startswith("resends:")}
