"""What is wrong with the service, if anything is, in words for its user."""

from consift.store import Store
from consift.store.activity import ClusterState
from consift.store.errors import DiskFull


def why_not_ready(store: Store) -> str | None:
    return _fault(store, store.activity.cluster())


def why_waiting(store: Store) -> str | None:
    """Jobs also wait when all is ready but for workers."""
    state = store.activity.cluster()
    if (fault := _fault(store, state)) or state.slots:
        return fault
    if any(not worker.compatible for worker in state.workers):
        return "The workers run another version of Consift. Install the coordinator's on them."
    return "No worker is connected. Start one with `consift worker --broker URL`."


def _fault(store: Store, state: ClusterState) -> str | None:
    if store.database.is_full():
        return str(DiskFull())
    if not state.coordinator_up:
        return "The coordinator is not running, or cannot write to the store."
    return None if state.broker_up else "The coordinator cannot reach the broker."
