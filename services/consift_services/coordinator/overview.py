"""The coordinator's view of the cluster, in the form that it saves for the API."""

import time
from collections import deque
from collections.abc import Collection

from consift.service.store.activity import ClusterState, WorkerState
from consift_services.coordinator.customers import RunningJob
from consift_services.coordinator.roster import Worker, youngest_first
from consift_services.executors.executor import Executor

_SAMPLE_SECONDS = 1.0
_HISTORY_SAMPLES = 300


class Overview:
    def __init__(self, executor: Executor) -> None:
        self._executor = executor
        self._history: deque[tuple[float, float]] = deque(maxlen=_HISTORY_SAMPLES)
        self._sampled_at = 0.0
        self._broker_down_since: float | None = None
        self._no_slots_since: float | None = None

    def state(self, workers: Collection[Worker], jobs: Collection[RunningJob]) -> ClusterState:
        now = time.monotonic()
        if now - self._sampled_at >= _SAMPLE_SECONDS:
            self._sampled_at = now
            for worker in workers:
                worker.candidates.sample(now)
            pace = sum(worker.candidates.per_second for worker in workers)
            self._history.append((round(time.time(), 1), round(pace, 1)))
        connected = self._executor.connected
        live = [_state(worker) for worker in workers if connected]
        slots = sum(worker.slots for worker in workers if connected and worker.sound)
        self._broker_down_since = None if connected else self._broker_down_since or time.time()
        self._no_slots_since = None if slots else self._no_slots_since or time.time()
        return ClusterState(
            coordinator_up=True,
            broker_up=connected,
            broker_error=None if connected else self._executor.error,
            broker_down_since=self._broker_down_since,
            no_slots_since=self._no_slots_since,
            executor=self._executor.kind,
            workers=live,
            slots=slots,
            busy_slots=sum(worker.busy_slots for worker in live),
            queue_depth=sum(job.waiting_candidates for job in jobs)
            + sum(map(_waiting_candidates, workers)),
            stalled_seconds=max((now - job.answered_at for job in jobs), default=0.0),
            candidates_per_second=self._history[-1][1],
            history=list(self._history),
        )


def _state(worker: Worker) -> WorkerState:
    return WorkerState(
        name=worker.name,
        slots=worker.slots,
        busy_slots=worker.slots - worker.idle_slots,
        candidates=worker.candidates.total,
        candidates_per_second=worker.candidates.per_second,
        engine=worker.version,
        compatible=worker.compatible,
        fault=worker.probation.fault,
    )


def _waiting_candidates(worker: Worker) -> int:
    waiting = youngest_first(worker.attempts)[: -worker.slots]
    return sum(attempt.message.candidates for attempt in waiting)
