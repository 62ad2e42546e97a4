"""The coordinator's loop: reports in, messages out, and the store kept in step."""

import logging
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

from filelock import FileLock, Timeout

from consift.errors import ConsiftError
from consift.execution.messages import Report
from consift.store import Store
from consift.store.activity import ClusterState
from consift.store.errors import Missing, StoreError, WrongStatus
from consift.study.study import Study
from consift_services.coordinator.dispatcher import Dispatcher
from consift_services.coordinator.overview import Overview
from consift_services.coordinator.running_job import RunningJob, describe_failure
from consift_services.executors.base import Executor

log = logging.getLogger(__name__)

_POLL_SECONDS = 0.1
_SAVE_SECONDS = 0.25
_IDLE_SAVE_SECONDS = 1.0
# While the coordinator is busy or frozen it hears nobody, which is not the workers' silence.
_LONGEST_TURN_SECONDS = 0.5


class Settings(NamedTuple):
    task_seconds: float
    task_timeout: float
    max_running_jobs: int
    health_file: Path | None = None


@contextmanager
def sole_coordinator(folder: Path) -> Iterator[None]:
    """The system releases the lock when its process dies, however it dies."""
    lock = FileLock(folder / "coordinator.lock")
    try:
        lock.acquire(blocking=False)
    except Timeout:
        raise ConsiftError(
            f"Another coordinator is already running on the store in {folder}. "
            "Stop it, or choose another --data-dir."
        ) from None
    try:
        yield
    finally:
        lock.release()


class Coordinator:
    def __init__(self, store: Store, executor: Executor, settings: Settings) -> None:
        self._store = store
        self._queue_changed = store.jobs.queue_changed
        self._executor = executor
        self._settings = settings
        self._dispatcher = Dispatcher(executor, settings.task_seconds, settings.task_timeout)
        self._overview = Overview(executor)
        self._jobs: dict[str, RunningJob] = {}
        self._turned_at = time.monotonic()
        self._polled_at = self._saved_at = 0.0
        self._store_trouble: StoreError | None = None

    def run(self, stop: threading.Event) -> None:
        while not stop.is_set():
            self.turn()
        with suppress(StoreError):
            self._save(ClusterState())

    def turn(self) -> None:
        reports = self._listen()
        now = time.monotonic()
        self._dispatcher.pass_time(min(now - self._turned_at, _LONGEST_TURN_SECONDS))
        self._turned_at = now
        for report in reports:
            self._dispatcher.handle(report)
        self._dispatch()
        for job in self._jobs.values():
            job.advance()
        try:
            self._keep_store_in_step(now)
        except StoreError as trouble:
            if self._store_trouble is None:
                log.error("Jobs are paused. %s", trouble)
            self._store_trouble = trouble

    def _listen(self) -> list[Report]:
        """Without a running job only heartbeats come, and a new job is what to wait for."""
        if self._jobs:
            return self._executor.receive(_POLL_SECONDS)
        self._queue_changed.wait(_POLL_SECONDS)
        return self._executor.receive(0)

    def _dispatch(self) -> None:
        """While answers cannot be saved no more are asked for, so they do not pile up."""
        if self._store_trouble is None:
            self._dispatcher.dispatch()

    def _keep_store_in_step(self, now: float) -> None:
        if self._queue_changed.is_set() or now - self._polled_at >= _POLL_SECONDS:
            self._queue_changed.clear()
            self._polled_at = now
            self._follow_queue()
        ended = [job for job in self._jobs.values() if job.ended]
        pause = _SAVE_SECONDS if self._jobs else _IDLE_SAVE_SECONDS
        if now - self._saved_at < pause and (self._store_trouble or not ended):
            return
        self._saved_at = now
        if self._settings.health_file:
            with suppress(OSError):
                self._settings.health_file.touch()
        self._save(self._overview.state(self._dispatcher.workers.values(), self._jobs.values()))
        for job in ended:
            self._finish(job)
        if self._store_trouble is not None:
            log.info("The store can be written again")
            self._store_trouble = None

    def _follow_queue(self) -> None:
        """Let go of jobs that were cancelled or deleted, and start those that wait."""
        unfinished = self._store.jobs.unfinished()
        for job_id in self._jobs.keys() - set(unfinished):
            log.info("Job %s was cancelled", job_id)
            self._let_go(self._jobs[job_id])
        room = self._settings.max_running_jobs - len(self._jobs) if self._dispatcher.slots else 0
        for job_id in [job_id for job_id in unfinished if job_id not in self._jobs][:room]:
            self._start(job_id)
            self._dispatch()

    def _start(self, job_id: str) -> None:
        try:
            record, dataset, spec = self._store.jobs.start(job_id)
            job = RunningJob(job_id, Study(dataset, spec), record.started_at or time.time())
        except (Missing, WrongStatus):
            return
        except StoreError:
            raise
        except Exception as error:
            self._store.jobs.fail(job_id, describe_failure(job_id, error))
            return
        job.replay(self._store.journal.entries(job_id))
        log.info("Job %s started, with %d candidates in its journal", job_id, job.study.candidates)
        self._jobs[job_id] = job
        self._dispatcher.add(job)

    def _save(self, cluster: ClusterState) -> None:
        counts = self._dispatcher.counts
        counts["cache_hits"] += sum(job.new_cache_hits() for job in self._jobs.values())
        news = [news for job in self._jobs.values() if (news := job.news())]
        self._store.journal.save(news, counts, cluster)
        counts.clear()
        for job in self._jobs.values():
            job.entries = []

    def _finish(self, job: RunningJob) -> None:
        try:
            if result := job.result():
                self._store.jobs.succeed(job.id, result)
        except StoreError:
            raise
        except Exception as error:
            job.error = describe_failure(job.id, error)
        if job.error:
            self._store.jobs.fail(job.id, job.error)
        log.info("Job %s %s", job.id, f"failed: {job.error}" if job.error else "succeeded")
        self._let_go(job)

    def _let_go(self, job: RunningJob) -> None:
        del self._jobs[job.id]
        self._dispatcher.remove(job)
        # Show the freed slots, and start the next job, without the usual pause.
        self._saved_at = 0.0
        self._queue_changed.set()
