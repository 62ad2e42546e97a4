"""The coordinator's records: what it has counted, what it last saw of the cluster, and its lease.

A coordinator that takes the lease over has a higher term, which fences off the last.
"""

import time
from bisect import bisect_left
from collections.abc import Mapping
from contextlib import suppress
from typing import Literal, get_args

from pydantic import BaseModel, Field, ValidationError
from sqlalchemy import Connection, select, update

from consift.service.store.database import Database, Repository
from consift.service.store.schema import cluster, counters, lease

ResendReason = Literal["crashed", "hung", "worker_lost", "message_lost", "missing_table"]

_DURATION_BOUNDS = (0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1.0, 2.5, 10.0, 60.0, 600.0, float("inf"))

LEASE_SECONDS = 5.0
_STALE_SECONDS = 15


def resend_counter(reason: ResendReason) -> str:
    return f"resends:{reason}"


def duration_counter(seconds: float) -> str:
    """Return the counter of the histogram bucket that a task of this length falls in."""
    return f"tasks:{_DURATION_BOUNDS[bisect_left(_DURATION_BOUNDS, seconds)]}"


class Totals(BaseModel):
    """Over the life of the store."""

    candidates: int = 0
    cache_hits: int = 0
    tasks: int
    workers_lost: int = 0
    resends: int
    resends_by_reason: dict[ResendReason, int]
    task_seconds: float = Field(0.0, exclude=True)
    histogram: dict[float, float] = Field({}, exclude=True)
    """How many tasks fell in each bucket, by its upper bound in seconds."""


class WorkerState(BaseModel):
    name: str
    slots: int
    busy_slots: int
    candidates: int = Field(description="Scored since the coordinator met this worker")
    candidates_per_second: float
    engine: str
    compatible: bool = Field(description="A worker of another engine version is sent no work")
    fault: str | None = Field(None, description="Why it is sent no work for now: it fails it all")


class ClusterState(BaseModel):
    """The defaults describe a service whose coordinator is not running."""

    seen_at: float = 0.0
    coordinator_up: bool = False
    broker_up: bool = Field(False, description="Always true with a local pool")
    broker_error: str | None = Field(None, description="Why Redis cannot be used")
    broker_down_since: float | None = Field(None, description="In seconds since 1970")
    no_slots_since: float | None = Field(None, description="In seconds since 1970")
    executor: Literal["local", "celery"] | None = None
    workers: list[WorkerState] = []
    slots: int = Field(0, description="Of the workers that are given work")
    busy_slots: int = 0
    queue_depth: int = Field(0, description="Candidates that are ready and wait for a slot")
    stalled_seconds: float = Field(0.0, description="A running job's longest wait for an answer")
    is_full: bool = Field(False, description="Whether jobs are queued for --max-running-jobs")
    without_a_slot: dict[str, float] = Field({}, description="Running jobs that wait; since when")
    candidates_per_second: float = 0.0
    history: list[tuple[float, float]] = Field([], description="Time, and candidates per second")


class Activity(Repository):
    saved_at = 0.0
    """When the last `save` that succeeded began, by `time.monotonic`."""

    def totals(self) -> Totals:
        counts = dict(self._database.rows(select(counters)))
        histogram = {bound: counts.get(duration_counter(bound), 0) for bound in _DURATION_BOUNDS}
        resends = {why: counts.get(resend_counter(why), 0) for why in get_args(ResendReason)}
        sums = {"tasks": sum(histogram.values()), "resends": sum(resends.values())}
        return Totals(**counts, **sums, resends_by_reason=resends, histogram=histogram)

    def cluster(self) -> ClusterState:
        with self._database.reading() as connection:
            document = connection.scalar(select(cluster.c.document)) or "{}"
            now = self._database.now(connection)
        # One left by an earlier version may not parse; the coordinator replaces it when it starts.
        with suppress(ValidationError):
            state = ClusterState.model_validate_json(document)
            is_fresh = now - state.seen_at < _STALE_SECONDS
            return state if is_fresh else ClusterState(seen_at=state.seen_at)
        return ClusterState()

    def save(self, counts: Mapping[str, float], state: ClusterState) -> None:
        """This is the coordinator's sign of life, so it renews the lease too."""
        started = time.monotonic()
        with self._database.writing(durable=False) as connection:
            now = self._database.now(connection)
            document = state.model_copy(update={"seen_at": now}).model_dump_json()
            connection.execute(self._database.put(cluster, id=1, document=document))
            connection.execute(update(lease).values(renewed_at=now))
            add_counts(self._database, connection, counts)
        self.saved_at = started

    def store_id(self) -> str:
        return str(self._database.scalar(select(lease.c.store_id)))

    def claim_lease(self) -> int | None:
        """Return a new term, or None while another coordinator keeps renewing its own."""
        database = self._database
        with database.reading() as connection:
            term, renewed_at = connection.execute(select(lease.c.term, lease.c.renewed_at)).one()
            now = database.now(connection)
        if now - renewed_at < LEASE_SECONDS:
            return None
        database.end_stuck_writers()
        following = max(term + 1, int(now))  # higher even than one that a restore has undone
        unchanged = (lease.c.term == term) & (lease.c.renewed_at == renewed_at)
        with database.writing() as connection:
            claim = update(lease).where(unchanged).values(term=following, renewed_at=now)
            return following if connection.execute(claim).rowcount else None

    def release_lease(self) -> None:
        """Let a standby take over at once."""
        self._database.write(update(lease).values(renewed_at=0))


def add_counts(database: Database, connection: Connection, counts: Mapping[str, float]) -> None:
    """In order of name, so that two transactions never wait for each other."""
    if rows := [{"name": name, "value": n} for name, n in sorted(counts.items()) if n > 0]:
        row = database.upsert(counters)
        total = {"value": counters.c.value + row.excluded.value}
        connection.execute(row.on_conflict_do_update(index_elements=["name"], set_=total), rows)
