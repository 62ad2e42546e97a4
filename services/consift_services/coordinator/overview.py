"""The coordinator's view of the cluster, in the form that it saves for the API."""

import time
from collections import deque
from collections.abc import Collection

from consift.store.activity import ClusterState, WorkerState
from consift_services.coordinator.roster import Worker, youngest_first
from consift_services.coordinator.running_job import RunningJob
from consift_services.executors.base import Executor

_SAMPLE_SECONDS = 1.0
_HISTORY_SAMPLES = 300


class Overview:
    def __init__(self, executor: Executor) -> None:
        self._executor = executor
        self._history: deque[tuple[float, float]] = deque(maxlen=_HISTORY_SAMPLES)
        self._sampled_at = 0.0

    def state(self, workers: Collection[Worker], jobs: Collection[RunningJob]) -> ClusterState:
        now = time.monotonic()
        if now - self._sampled_at >= _SAMPLE_SECONDS:
            self._sampled_at = now
            for worker in workers:
                worker.candidates.sample(now)
            pace = sum(worker.candidates.per_second for worker in workers)
            self._history.append((round(time.time(), 1), round(pace, 1)))
        live = [_state(worker) for worker in workers if self._executor.connected]
        return ClusterState(
            seen_at=time.time(),
            coordinator_up=True,
            broker_up=self._executor.connected,
            executor=self._executor.kind,
            workers=live,
            slots=sum(worker.slots for worker in live if worker.compatible),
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
    )


def _waiting_candidates(worker: Worker) -> int:
    waiting = youngest_first(worker.assignments)[: -worker.slots]
    return sum(assignment.batch.candidates for assignment in waiting)
