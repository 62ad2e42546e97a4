"""The coordinator's loop: news in, messages out, and the store kept in step."""

import logging
import math
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from queue import SimpleQueue
from typing import Any, NamedTuple

from consift.child_process import all_waiting
from consift.errors import ConsiftError
from consift.service.messages import Kind
from consift.service.store import Store
from consift.service.store.activity import ClusterState
from consift.service.store.queries import Reply
from consift.service.store.store_errors import StoreError
from consift_services.coordinator.dispatcher import Dispatcher
from consift_services.coordinator.flows import Flow, Query
from consift_services.coordinator.overview import Overview
from consift_services.coordinator.study_protocol import Ended, FromStudy, Hear, Stop, Tell
from consift_services.executors.executor import Executor, TableSource

log = logging.getLogger(__name__)

StartStudy = Callable[[str, bool, Hear], Tell]
"""Takes a job's id, whether it is small, and a receiver for news. Returns a command sender."""

_POLL_SECONDS = 0.1
_SAVE_SECONDS = 0.25
_IDLE_SAVE_SECONDS = 1.0
# A longer turn means that the coordinator was busy or frozen, not that the workers were silent.
_LONGEST_TURN_SECONDS = 0.5
_MOST_DEATHS = 2
_RESTART_SECONDS = 0.5
_MOST_QUERIES = 32
SPARE_PLACES = 4
"""Small jobs that run besides `max_running_jobs`, so that one starts at once."""
# The slot time after which a small job gives its spare place to one that has had less.
_QUANTUM_SECONDS = 0.5


class Settings(NamedTuple):
    task_seconds: float
    task_timeout: float
    max_running_jobs: int
    max_job_mb: float
    health_file: Path | None

    def show_life(self) -> None:
        if self.health_file:
            with suppress(OSError):
                self.health_file.touch()


class Coordinator:
    """It only passes things on. Studies, tables and results are handled in other processes.

    The `inbox` takes what an executor posts. After None it looks at the store without a pause.
    """

    def __init__(
        self,
        store: Store,
        executor: Executor,
        start_study: StartStudy,
        inbox: "SimpleQueue[Any]",
        settings: Settings,
    ) -> None:
        self._store, self._inbox, self._settings = store, inbox, settings
        self._start_study = start_study
        self._dispatcher = Dispatcher(executor, settings.task_seconds, settings.task_timeout)
        self._overview = Overview(self._dispatcher)
        self._jobs: dict[str, Flow] = {}
        self._queries: dict[str, Query] = {}
        self._deaths: dict[str, tuple[str, float]] = {}
        self._admitted: set[str] = set()
        self._is_full = False
        self._turned_at = time.monotonic()
        self._polled_at = self._saved_at = 0.0
        self._store_trouble: StoreError | None = None

    def run(self, stop: threading.Event) -> None:
        """Raises `Deposed` if another coordinator has taken over."""
        while not stop.is_set():
            self.turn()
        with suppress(StoreError):
            self._store.jobs.requeue_all_but(())
            self._store.activity.save(self._dispatcher.counts, ClusterState())
            self._store.activity.release_lease()

    def turn(self) -> None:
        news = all_waiting(self._inbox.get, _POLL_SECONDS)
        now = time.monotonic()
        self._dispatcher.pass_time(min(now - self._turned_at, _LONGEST_TURN_SECONDS))
        self._turned_at = now
        for item in news:
            self._handle(item)
        self._dispatcher.dispatch()
        try:
            self._keep_store_in_step(now)
        except StoreError as trouble:
            if self._store_trouble is None:
                log.error("Jobs are paused. %s", trouble)
            self._store_trouble = trouble

    def _handle(self, item: Any) -> None:
        if isinstance(item, ConsiftError):
            raise item
        if item is None:
            self._polled_at = 0.0
        elif isinstance(item, tuple):
            self._hear_study(*item)
        else:
            self._dispatcher.handle(item)

    def _hear_study(self, job: Flow, news: FromStudy) -> None:
        if self._jobs.get(job.name) is not job:
            return
        if not isinstance(news, Ended):
            job.hear(news)
            return
        if news.death:
            log.warning("The study of job %s stopped: %s", job.name, news.death)
            self._deaths[job.name] = news.death, time.monotonic()
        self._let_go(job)

    def _keep_store_in_step(self, now: float) -> None:
        pause = _SAVE_SECONDS if self._jobs or self._queries else _IDLE_SAVE_SECONDS
        if now - self._saved_at >= pause:
            self._saved_at = now
            self._save()
        self._record_endings()
        if now - self._polled_at >= _POLL_SECONDS:
            self._polled_at = now
            self._follow_jobs()
            self._follow_queries()
            self._dispatcher.dispatch()

    def _save(self) -> None:
        self._settings.show_life()
        state = self._overview.state(self._jobs.values(), self._is_full)
        self._store.activity.save(self._dispatcher.counts, state)
        self._dispatcher.counts.clear()
        if self._store_trouble is not None:
            log.info("The store can be written again")
            self._store_trouble = None

    def _record_endings(self) -> None:
        for job in list(self._jobs.values()):
            if job.error:
                self._store.jobs.fail(job.name, job.error)
                self._let_go(job)
        for query in list(self._queries.values()):
            if query.reply or query.error:
                self._store.queries.settle(query.name, query.reply or Reply(error=query.error))
                self._dispatcher.remove(self._queries.pop(query.name))

    def _follow_jobs(self) -> None:
        """Let go of jobs that were cancelled, deleted or displaced, and start the admitted."""
        unfinished = self._store.jobs.unfinished()
        for job_id in self._jobs.keys() - unfinished.keys():
            self._let_go(self._jobs[job_id])
        for job_id in self._deaths.keys() - unfinished.keys():
            del self._deaths[job_id]
        if self._store_trouble or not self._dispatcher.slots:
            return
        admitted = self._admit(unfinished)
        self._is_full = len(unfinished) > len(admitted)
        if admitted != self._admitted and self._is_full:
            self._store.jobs.requeue_all_but(admitted)
        self._admitted = admitted
        for job_id in self._jobs.keys() - admitted:
            self._let_go(self._jobs[job_id])
        for job_id, is_small in unfinished.items():
            if job_id in admitted and job_id not in self._jobs:
                self._start(job_id, is_small)

    def _admit(self, is_small: dict[str, bool]) -> set[str]:
        """Return the oldest jobs, and the small ones whose turn it is for the spare places."""
        jobs, most = list(is_small), self._settings.max_running_jobs
        small = [job for job in jobs[most:] if is_small[job]]
        # Only the newest contend, and of those that have used as much, one that runs stays.
        contenders = [job for job in small[-SPARE_PLACES:] if job not in self._jobs]
        contenders += [job for job in small if job in self._jobs]
        in_turn = self._dispatcher.fair_share.in_turn(contenders, _QUANTUM_SECONDS)
        return {*jobs[:most], *in_turn[:SPARE_PLACES]}

    def _start(self, job_id: str, is_small: bool) -> None:
        death, died_at = self._deaths.get(job_id, ("the coordinator went down too", -math.inf))
        if time.monotonic() - died_at < _RESTART_SECONDS:
            return
        if self._store.jobs.starts(job_id) >= _MOST_DEATHS:
            self._store.jobs.fail(
                job_id,
                f"This job's study stopped twice without getting any further: {death}. Use "
                "fewer columns, methods or repeats, or give the coordinator more memory.",
            )
            return
        job = self._jobs[job_id] = Flow(job_id, self._source(job_id, "tasks"))
        job.tell = self._start_study(job_id, is_small, lambda news: self._inbox.put((job, news)))
        self._dispatcher.add(job)

    def _follow_queries(self) -> None:
        wanted = self._store.queries.wanted()
        for query_id in self._queries.keys() - wanted.keys():
            self._dispatcher.remove(self._queries.pop(query_id))
        for query_id in [each for each in wanted if each not in self._queries]:
            if len(self._queries) < _MOST_QUERIES and (body := self._store.queries.body(query_id)):
                query = Query(query_id, self._source(wanted[query_id], "query"), body)
                self._queries[query_id] = query
                self._dispatcher.add(query)

    def _source(self, job_id: str, kind: Kind) -> TableSource:
        return TableSource(self._store.database.location, job_id, kind)

    def _let_go(self, job: Flow) -> None:
        log.info("Job %s has left the coordinator", job.name)
        del self._jobs[job.name]
        job.tell(Stop())
        self._dispatcher.remove(job)
        # Show the freed slots, and start the next job, without the usual pause.
        self._saved_at = self._polled_at = 0.0
