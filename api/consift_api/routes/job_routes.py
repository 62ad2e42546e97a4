"""Submitting, watching, cancelling and deleting jobs."""

from typing import Any

from apiflask import APIBlueprint, EmptySchema
from flask import Response, request, url_for
from pydantic import BaseModel, Field

from consift.service.store.activity import ClusterState
from consift.service.store.jobs import Job as JobRecord
from consift_api.context import service
from consift_api.openapi import FILE, ref, takes
from consift_api.readiness import why_waiting
from consift_api.schemas import Job, JobPage, JobQuery, JobsQuery
from consift_api.submissions import queue_job

blueprint = APIBlueprint("jobs", __name__, url_prefix="/v1/jobs")


class SubmitHeaders(BaseModel):
    idempotency_key: str | None = Field(
        None, max_length=255, description="The same request with the same key makes one job"
    )


@blueprint.after_request
def _tell_of_changes(response: Response) -> Response:
    if request.method != "GET":
        service().wake_coordinator()
    return response


@blueprint.post("")
@blueprint.input(SubmitHeaders, location="headers")
@blueprint.output(Job, 202)
@blueprint.doc(extensions=takes("JobRequest", {"table": FILE, "spec": ref("Spec")}, ("spec",)))
def submit_job(headers_data: SubmitHeaders) -> Response:
    """Submit a job.

    Send a table with its spec, or the id of a dataset beside the spec's keys, or `from_job`
    beside the keys to change. A bad table or spec is refused with 422, and nothing is queued.
    """
    job = queue_job(headers_data.idempotency_key or None)
    response = _describe(job)
    response.status_code = 202
    response.location = url_for(".get_job", id=job.id)
    return response


@blueprint.get("")
@blueprint.input(JobsQuery, location="query")
@blueprint.output(JobPage)
def list_jobs(query_data: JobsQuery) -> dict[str, Any]:
    """List jobs, newest first. `q` searches ids, labels, table names and targets."""
    limit, offset, status = query_data.limit, query_data.offset, query_data.status
    jobs, total = service().store.jobs.page(limit, offset, status, query_data.q)
    state = service().store.activity.cluster()
    return query_data.page([_summary(job, state) for job in jobs], total)


@blueprint.get("/<id>")
@blueprint.input(JobQuery, location="query")
@blueprint.output(Job)
def get_job(id: str, query_data: JobQuery) -> Response:
    """Get a job's status and progress."""
    jobs = service().store.jobs
    job = jobs.get(id)
    wanted = query_data.partial and job.status == "running"
    return _describe(job, jobs.partial(id) if wanted else None)


@blueprint.post("/<id>/cancel")
@blueprint.output(Job)
def cancel_job(id: str) -> Response:
    """Cancel a job.

    One that has succeeded or failed answers 409.
    """
    return _describe(service().store.jobs.cancel(id))


@blueprint.delete("/<id>")
@blueprint.output(EmptySchema, 204)
def delete_job(id: str) -> Response:
    """Delete a job and its result, stopping it if it runs."""
    service().store.jobs.delete(id)
    return Response(status=204)


def _summary(job: JobRecord, state: ClusterState) -> dict[str, Any]:
    why, since = why_waiting(service().store, state, job)
    job.progress.eta_seconds = None if why else job.progress.eta_seconds
    return dict(job, waiting=why, waiting_since=since)


def _describe(job: JobRecord, partial: str | None = None) -> Response:
    """The large parts are JSON already, so they are spliced in rather than parsed at each poll."""
    store = service().store
    given, resolved = store.jobs.specs(job.id)
    parts = {"spec": given or resolved, "resolved_spec": resolved, "partial": partial}
    text = Job(**_summary(job, store.activity.cluster())).model_dump_json(exclude=set(parts))
    spliced = "".join(f',"{key}":{part or "null"}' for key, part in parts.items())
    return Response(f"{text[:-1]}{spliced}}}", mimetype="application/json")
