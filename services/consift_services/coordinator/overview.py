"""The coordinator's view of the cluster, in the form that it saves for the API."""

import time
from collections import deque
from collections.abc import Collection

from consift.service.store.activity import ClusterState, WorkerState
from consift_services.coordinator.dispatcher import Dispatcher
from consift_services.coordinator.flows import Flow, youngest_first

_SAMPLE_SECONDS = 1.0
_PACE_SAMPLES = 5
_HISTORY_SAMPLES = 300
_STARVED_SECONDS = 2.0


class Overview:
    def __init__(self, dispatcher: Dispatcher) -> None:
        self._dispatcher = dispatcher
        self._counts: deque[tuple[float, dict[str, int]]] = deque(maxlen=_PACE_SAMPLES)
        self._counts.append((time.monotonic() - _SAMPLE_SECONDS, {}))
        self._history: deque[tuple[float, float]] = deque(maxlen=_HISTORY_SAMPLES)
        self._last = ClusterState()

    def state(self, jobs: Collection[Flow], is_full: bool) -> ClusterState:
        executor, now = self._dispatcher.executor, time.time()
        self._sample()
        connected = executor.connected
        workers = list(self._dispatcher.workers.values()) if connected else []
        slots = self._dispatcher.slots if connected else 0
        queued = [message for job in jobs for message in job.pending]
        queued += [a.message for w in workers for a in youngest_first(w.attempts)[: -w.slots]]
        silence = {job: self._dispatcher.now - job.answered_at for job in jobs}
        self._last = ClusterState(
            coordinator_up=True,
            broker_up=connected,
            broker_error=None if connected else executor.error,
            broker_down_since=None if connected else self._last.broker_down_since or now,
            no_slots_since=None if slots else self._last.no_slots_since or now,
            executor=executor.kind,
            workers=[WorkerState.model_validate(each, from_attributes=True) for each in workers],
            slots=slots,
            busy_slots=sum(worker.busy_slots for worker in workers),
            queue_depth=sum(job.unpacked for job in jobs) + sum(m.candidates for m in queued),
            stalled_seconds=max(silence.values(), default=0.0),
            is_full=is_full,
            without_a_slot={
                job.name: self._last.without_a_slot.get(job.name, now - seconds)
                for job, seconds in silence.items()
                if job.pending and not job.in_flight and seconds > _STARVED_SECONDS
            },
            candidates_per_second=self._history[-1][1],
            history=list(self._history),
        )
        return self._last

    def _sample(self) -> None:
        if (now := time.monotonic()) - self._counts[-1][0] >= _SAMPLE_SECONDS:
            workers = self._dispatcher.workers
            self._counts.append((now, {name: each.candidates for name, each in workers.items()}))
            then, before = self._counts[0]
            for name, worker in workers.items():
                gain = max(0, worker.candidates - before.get(name, 0))
                worker.candidates_per_second = round(gain / (now - then), 1)
            pace = sum(worker.candidates_per_second for worker in workers.values())
            self._history.append((round(time.time(), 1), round(pace, 1)))
