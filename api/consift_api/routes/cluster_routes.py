"""The workers, and how the service as a whole is doing."""

from collections.abc import Iterator
from functools import partial
from itertools import accumulate
from typing import Any

from apiflask import APIBlueprint
from flask import Response
from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4, Metric, generate_latest
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, HistogramMetricFamily
from prometheus_client.registry import Collector
from prometheus_client.utils import floatToGoString

from consift.service.store import Store
from consift_api.context import service
from consift_api.openapi import gives
from consift_api.problems import problem
from consift_api.readiness import why_not_ready, why_waiting
from consift_api.schemas import Cluster, Health, Paging, WorkerPage

blueprint = APIBlueprint("cluster", __name__)
health = APIBlueprint("health", __name__)


@blueprint.get("/v1/workers")
@blueprint.input(Paging, location="query")
@blueprint.output(WorkerPage)
def list_workers(query_data: Paging) -> dict[str, Any]:
    """List the live workers."""
    workers = service().store.activity.cluster().workers
    return query_data.page(workers[query_data.offset :][: query_data.limit], len(workers))


@blueprint.get("/v1/cluster")
@blueprint.output(Cluster)
def get_cluster() -> dict[str, Any]:
    """Get the cluster at a glance."""
    store = service().store
    why, since = why_waiting(store, state := store.activity.cluster())
    counts = {"jobs": store.jobs.count_by_status(), "totals": store.activity.totals()}
    return dict(state) | counts | {"waiting": why, "waiting_since": since}


@blueprint.get("/metrics")
@blueprint.doc(responses=gives("Prometheus's text format", "text/plain"))
def get_metrics() -> Response:
    """Get the metrics."""
    text = generate_latest(StoreCollector(service().store))
    return Response(text, content_type=CONTENT_TYPE_PLAIN_0_0_4)


@health.get("/healthz")
@health.output(Health)
def get_health() -> Health:
    """Check that the API process answers."""
    return Health()


@health.get("/readyz")
@health.output(Health)
def get_readiness() -> Health | Response:
    """Check that the store, the coordinator and the broker work.

    Workers are not needed: jobs wait for them.
    """
    why, _ = why_not_ready(service().store, service().store.activity.cluster())
    return problem(503, why) if why else Health()


class StoreCollector(Collector):
    """The coordinator counts, and Prometheus's metrics are read from the store at each scrape."""

    def __init__(self, store: Store) -> None:
        self._store = store

    def collect(self) -> Iterator[Metric]:
        store, database = self._store, self._store.database
        totals, state = store.activity.totals(), store.activity.cluster()
        workers = [worker for worker in state.workers if worker.compatible and not worker.fault]
        others = sum(not worker.compatible for worker in state.workers)
        failing = sum(worker.fault is not None for worker in state.workers)
        scored = {worker.name: worker.candidates for worker in workers}
        paces = {worker.name: worker.candidates_per_second for worker in workers}
        yield _counter("candidates", "Candidates scored", totals.candidates)
        yield _counter("cache_hits", "Asked for again, and not scored again", totals.cache_hits)
        yield _counter("workers_lost", "Workers that vanished", totals.workers_lost)
        yield _counter("resends", "Tasks sent again", totals.resends_by_reason, "reason")
        yield _counter("worker_candidates", "Scored by each live worker", scored, "worker")
        yield _gauge("worker_candidates_per_second", "Its recent throughput", paces, "worker")
        yield _gauge("coordinator_up", "1 if the coordinator runs", state.coordinator_up)
        yield _gauge("broker_up", "1 if the coordinator reaches the broker", state.broker_up)
        yield _gauge("workers", "Live workers that can be given work", len(workers))
        yield _gauge("incompatible_workers", "Live workers of another engine version", others)
        yield _gauge("failing_workers", "Live workers that fail every task", failing)
        yield _gauge("slots", "Processes that can score", state.slots)
        yield _gauge("busy_slots", "Slots that hold a task", state.busy_slots)
        yield _gauge("queue_depth", "Candidates that wait for a slot", state.queue_depth)
        yield _gauge("job_stalled_seconds", "The longest wait for an answer", state.stalled_seconds)
        yield _gauge("jobs", "Jobs in the store", store.jobs.count_by_status(), "status")
        yield _gauge("store_bytes", "Size of the store", database.size())
        if (free_bytes := database.free_bytes()) is not None:
            yield _gauge("disk_free_bytes", "Room left on the store's disk", free_bytes)
        bounds = map(floatToGoString, totals.histogram)
        yield HistogramMetricFamily(
            "consift_task_duration_seconds",
            "Time that a slot spent on one queue message",
            buckets=list(zip(bounds, accumulate(totals.histogram.values()), strict=True)),
            sum_value=totals.task_seconds,
        )


def _family(kind: Any, name: str, meaning: str, values: Any, label: str | None = None) -> Any:
    """With a `label`, `values` has a number for each of that label's values."""
    family = kind(f"consift_{name}", meaning, labels=[label] if label else [])
    for key, value in values.items() if label else [("", values)]:
        family.add_metric([key], float(value))
    return family


_counter, _gauge = partial(_family, CounterMetricFamily), partial(_family, GaugeMetricFamily)
