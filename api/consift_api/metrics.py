"""Prometheus's metrics. The coordinator counts, and they are read from the store at each scrape."""

from collections.abc import Iterator, Mapping
from itertools import accumulate
from typing import Any

from prometheus_client import Metric
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, HistogramMetricFamily
from prometheus_client.registry import Collector
from prometheus_client.utils import floatToGoString

from consift.service.store import Store
from consift.service.store.activity import ClusterState, Totals

CONTENT_TYPE = "text/plain; version=0.0.4; charset=utf-8"


class StoreCollector(Collector):
    def __init__(self, store: Store) -> None:
        self._store = store

    def collect(self) -> Iterator[Metric]:
        yield from _totals(self._store.activity.totals())
        yield from _cluster(self._store.activity.cluster())
        jobs = GaugeMetricFamily("consift_jobs", "Jobs in the store", labels=["status"])
        yield _filled(jobs, self._store.jobs.count_by_status())
        database = self._store.database
        yield _gauge("store_bytes", "Size of the store", database.size())
        if (free_bytes := database.free_bytes()) is not None:
            yield _gauge("disk_free_bytes", "Room left on the store's disk", free_bytes)


def _totals(totals: Totals) -> Iterator[Metric]:
    yield CounterMetricFamily("consift_candidates", "Candidates scored", totals.candidates)
    yield CounterMetricFamily(
        "consift_cache_hits",
        "Candidates that were asked for again, and not scored again",
        totals.cache_hits,
    )
    yield CounterMetricFamily("consift_workers_lost", "Workers that vanished", totals.workers_lost)
    resends = CounterMetricFamily("consift_resends", "Tasks sent again", labels=["reason"])
    yield _filled(resends, totals.resends_by_reason)
    bounds, counts = map(floatToGoString, totals.histogram), accumulate(totals.histogram.values())
    yield HistogramMetricFamily(
        "consift_task_duration_seconds",
        "Time that a slot spent on one queue message",
        buckets=list(zip(bounds, counts, strict=True)),
        sum_value=totals.task_seconds,
    )


def _cluster(state: ClusterState) -> Iterator[Metric]:
    workers = [worker for worker in state.workers if worker.compatible and not worker.fault]
    others = sum(not worker.compatible for worker in state.workers)
    failing = sum(worker.fault is not None for worker in state.workers)
    yield _gauge("coordinator_up", "1 if the coordinator runs", state.coordinator_up)
    yield _gauge("broker_up", "1 if the coordinator reaches the broker", state.broker_up)
    yield _gauge("workers", "Live workers that can be given work", len(workers))
    yield _gauge("incompatible_workers", "Live workers of another engine version", others)
    yield _gauge("failing_workers", "Live workers that fail every task", failing)
    yield _gauge("slots", "Processes that can score", state.slots)
    yield _gauge("busy_slots", "Slots that hold a task", state.busy_slots)
    yield _gauge("queue_depth", "Candidates that wait for a slot", state.queue_depth)
    yield _gauge(
        "job_stalled_seconds", "A running job's longest wait for an answer", state.stalled_seconds
    )
    scored = CounterMetricFamily(
        "consift_worker_candidates", "Candidates scored by each live worker", labels=["worker"]
    )
    yield _filled(scored, {worker.name: worker.candidates for worker in workers})
    pace = GaugeMetricFamily(
        "consift_worker_candidates_per_second", "Its recent throughput", labels=["worker"]
    )
    yield _filled(pace, {worker.name: worker.candidates_per_second for worker in workers})


def _gauge(name: str, meaning: str, value: float) -> Metric:
    return GaugeMetricFamily(f"consift_{name}", meaning, float(value))


def _filled(family: CounterMetricFamily | GaugeMetricFamily, values: Mapping[Any, float]) -> Metric:
    for label, value in values.items():
        family.add_metric([label], value)
    return family
