"""What is wrong with the service, if anything is, in words for its user."""

from typing import NamedTuple

from consift.service.store import Store
from consift.service.store.activity import ClusterState
from consift.service.store.database import SPARE_BYTES
from consift.service.store.jobs import Job
from consift.service.store.store_errors import DiskFull


class Waiting(NamedTuple):
    why: str | None = None
    since: float | None = None


def why_not_ready(store: Store, state: ClusterState) -> Waiting:
    if (room := store.database.free_bytes()) is not None and room < SPARE_BYTES:
        return Waiting(str(DiskFull()))
    if not state.coordinator_up:
        why = "The coordinator is not running, or cannot write to the store."
        return Waiting(why, state.seen_at or None)
    if state.broker_up:
        return Waiting()
    why = "Redis, the broker, is down or out of reach. Jobs are safe, and go on when it is back."
    if "maxmemory" in (state.broker_error or ""):
        why = "Redis, the broker, is out of memory. Jobs are safe, and go on when it has room."
    if "password" in (state.broker_error or ""):
        why = "Redis refuses our password. Restart the coordinator and workers with the right one."
    return Waiting(why, state.broker_down_since)


def why_waiting(store: Store, state: ClusterState, job: Job | None = None) -> Waiting:
    """Say what keeps a job from moving, or without one, what keeps all."""
    if job and job.finished_at:
        return Waiting()
    if (fault := why_not_ready(store, state)).why:
        return fault
    if not state.slots:
        return Waiting(_why_no_slots(state), state.no_slots_since)
    if job and job.status == "queued" and state.is_full:
        why = "As many jobs are running as the server allows. It goes on when its turn comes."
        return Waiting(why, None if job.started_at else job.created_at.timestamp())
    if job and job.id in state.without_a_slot:
        why = "Every slot is busy with other jobs or requests. It goes on when its turn comes."
        return Waiting(why, state.without_a_slot[job.id])
    return Waiting()


def _why_no_slots(state: ClusterState) -> str:
    if cause := next((worker.fault for worker in state.workers if worker.fault), None):
        return f"The workers fail every task ({cause}). Read their logs. Jobs lose nothing."
    if any(not worker.compatible for worker in state.workers):
        return "The workers run another version of Consift. Install the coordinator's on them."
    return "No worker is connected. Start one with `consift worker --broker URL`."
