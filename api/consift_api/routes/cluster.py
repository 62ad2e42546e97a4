"""The workers, and how the service as a whole is doing."""

from typing import Any

from apiflask import APIBlueprint
from flask import Response
from prometheus_client import generate_latest

from consift.store.activity import (
    DURATION_BOUNDS,
    RESEND_REASONS,
    ClusterState,
    duration_counter,
    resend_counter,
)
from consift.store.errors import DiskFull
from consift_api.context import service
from consift_api.metrics import CONTENT_TYPE, StoreCollector
from consift_api.openapi import gives
from consift_api.paging import page
from consift_api.problems import problem
from consift_api.schemas import Cluster, Health, Paging, WorkerPage

blueprint = APIBlueprint("cluster", __name__)
health = APIBlueprint("health", __name__)


@blueprint.get("/v1/workers")
@blueprint.input(Paging, location="query")
@blueprint.output(WorkerPage)
def list_workers(query_data: Paging) -> dict[str, Any]:
    """List the live workers."""
    workers = service().store.activity.cluster().workers
    return page(query_data, workers[query_data.offset :][: query_data.limit], len(workers))


@blueprint.get("/v1/cluster")
@blueprint.output(Cluster)
def get_cluster() -> dict[str, Any]:
    """Get the cluster at a glance."""
    store = service().store
    state, counters = store.activity.cluster(), store.activity.counters()
    resends = {reason: counters.get(resend_counter(reason), 0) for reason in RESEND_REASONS}
    return {
        **dict(state),
        "waiting": why_waiting(),
        "jobs": store.jobs.count_by_status(),
        "totals": {
            "candidates": counters.get("candidates", 0),
            "cache_hits": counters.get("cache_hits", 0),
            "tasks": sum(counters.get(duration_counter(bound), 0) for bound in DURATION_BOUNDS),
            "resends": sum(resends.values()),
            "resends_by_reason": resends,
        },
    }


@blueprint.get("/metrics")
@blueprint.doc(responses=gives("Prometheus's text format", "text/plain"))
def get_metrics() -> Response:
    """Get the metrics."""
    return Response(generate_latest(StoreCollector(service().store)), content_type=CONTENT_TYPE)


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
    fault = _fault(service().store.activity.cluster())
    return problem(503, fault) if fault else Health()


def why_waiting() -> str | None:
    """Return what keeps jobs from moving, if anything does."""
    state = service().store.activity.cluster()
    if (fault := _fault(state)) or state.slots:
        return fault
    if any(not worker.compatible for worker in state.workers):
        return "The workers run another version of Consift. Install the coordinator's on them."
    return "No worker is connected. Start one with `consift worker --broker URL`."


def _fault(state: ClusterState) -> str | None:
    if service().store.database.is_full():
        return str(DiskFull())
    if not state.coordinator_up:
        return "The coordinator is not running, or cannot write to the store."
    return None if state.broker_up else "The coordinator cannot reach the broker."
