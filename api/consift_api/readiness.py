"""What is wrong with the service, if anything is, in words for its user."""

from typing import NamedTuple

from consift.service.store import Store
from consift.service.store.activity import ClusterState
from consift.service.store.store_errors import DiskFull


class Waiting(NamedTuple):
    why: str
    since: float | None = None


def why_not_ready(store: Store) -> Waiting | None:
    return _fault(store, store.activity.cluster())


def why_waiting(store: Store) -> Waiting | None:
    """Jobs also wait when all is ready but for workers."""
    state = store.activity.cluster()
    if (fault := _fault(store, state)) or state.slots:
        return fault
    if cause := next((worker.fault for worker in state.workers if worker.fault), None):
        why = (
            f"The workers fail every task ({cause}). Read their logs; jobs wait, and lose nothing."
        )
    elif any(not worker.compatible for worker in state.workers):
        why = "The workers run another version of Consift. Install the coordinator's on them."
    else:
        why = "No worker is connected. Start one with `consift worker --broker URL`."
    return Waiting(why, state.no_slots_since)


def _fault(store: Store, state: ClusterState) -> Waiting | None:
    if store.database.is_full():
        return Waiting(str(DiskFull()))
    if not state.coordinator_up:
        why = "The coordinator is not running, or cannot write to the store."
        return Waiting(why, state.seen_at or None)
    if state.broker_up:
        return None
    is_full = "maxmemory" in (state.broker_error or "")
    why = f"Redis, the broker, is {'out of memory' if is_full else 'down or out of reach'}."
    return Waiting(f"{why} Jobs are safe, and go on when it is back.", state.broker_down_since)
