"""The workers, and how the service as a whole is doing."""

from typing import Any

from apiflask import APIBlueprint
from flask import Response
from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4, generate_latest

from consift_api.context import service
from consift_api.metrics import StoreCollector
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
