"""Submitting, watching, cancelling and deleting jobs."""

import hashlib
import json
from typing import Any

from apiflask import APIBlueprint, EmptySchema
from flask import Response, url_for
from pydantic import BaseModel, Field

from consift.errors import InputError
from consift.preparation.prepare import prepare
from consift.spec.given import parse_spec
from consift.store.errors import Missing
from consift.store.jobs import Job as JobRecord
from consift.store.jobs import Submission
from consift.study.study import Study
from consift_api.bodies import Table, as_object, body_json, form_json, is_form, uploaded_table
from consift_api.context import service
from consift_api.openapi import FILE, ref, takes
from consift_api.paging import page
from consift_api.readiness import why_waiting
from consift_api.schemas import Job, JobPage, JobQuery, JobsQuery

blueprint = APIBlueprint("jobs", __name__, url_prefix="/v1/jobs")

# Towards the limit on work, a fit on a longer table counts as several.
_ROWS_PER_FIT = 5000


class SubmitHeaders(BaseModel):
    idempotency_key: str | None = Field(
        None, max_length=255, description="The same request with the same key makes one job"
    )


@blueprint.post("")
@blueprint.input(SubmitHeaders, location="headers")
@blueprint.output(Job, 202)
@blueprint.doc(extensions=takes("JobRequest", {"table": FILE, "spec": ref("Spec")}, ("spec",)))
def submit_job(headers_data: SubmitHeaders) -> Response:
    """Submit a job.

    Send a table with its spec, or the id of a dataset beside the spec's keys. A bad table or spec
    is refused with 422, and nothing is queued.
    """
    with service().heavy_work:
        job = _queue(*_table_and_spec(), headers_data.idempotency_key or None)
    response = _describe(job)
    response.status_code = 202
    response.location = url_for(".get_job", id=job.id)
    return response


@blueprint.get("")
@blueprint.input(JobsQuery, location="query")
@blueprint.output(JobPage)
def list_jobs(query_data: JobsQuery) -> dict[str, Any]:
    """List jobs, newest first."""
    jobs, total = service().store.jobs.page(query_data.limit, query_data.offset, query_data.status)
    return page(query_data, [_summary(job) for job in jobs], total)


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


def _table_and_spec() -> tuple[Table, dict[str, Any]]:
    if is_form():
        return uploaded_table(), as_object(form_json("spec"), "spec")
    spec = as_object(body_json("spec"), "spec")
    upload_id = spec.pop("dataset", None)
    if not isinstance(upload_id, str) or not upload_id.isascii():
        raise InputError(
            "Give `dataset`, an id from POST /v1/datasets; or send the table and the spec as the "
            "multipart fields `table` and `spec`.",
            "dataset",
        )
    uploads = service().store.uploads
    try:
        return Table(uploads.get(upload_id).name, uploads.content(upload_id)), spec
    except Missing as missing:
        raise InputError(str(missing), "dataset") from None


def _queue(table: Table, given: dict[str, Any], idempotency_key: str | None) -> JobRecord:
    jobs, settings = service().store.jobs, service().settings
    spec = parse_spec(given)
    fingerprint = hashlib.sha256(table.content)
    fingerprint.update(json.dumps(given, sort_keys=True).encode())
    submission = Submission(idempotency_key, fingerprint.hexdigest())
    if earlier := jobs.check_submission(submission, settings.max_queued_jobs):
        return earlier
    dataset, resolved = prepare(table.content, spec)
    fits = Study(dataset, resolved).plan.expected_fits() * max(1, len(dataset.y) / _ROWS_PER_FIT)
    if fits > settings.max_fits:
        raise InputError(
            f"This job is about {fits:,.0f} model fits, and this server's limit is "
            f"{settings.max_fits:,.0f} (--max-fits). Ask for fewer methods, repeats, trees, "
            "generations, features or rows.",
            "spec",
        )
    return jobs.add(table.name, dataset, resolved, submission, settings.max_queued_jobs)


def _summary(job: JobRecord) -> dict[str, Any]:
    fields = job._asdict()
    return fields | {"progress": fields}


def _describe(job: JobRecord, partial: str | None = None) -> Response:
    """`partial` is large and already JSON, so it is spliced in rather than parsed at each poll."""
    waiting = None if job.finished else why_waiting(service().store)
    text = Job(**_summary(job), waiting=waiting).model_dump_json(exclude={"partial"})
    return Response(f'{text[:-1]},"partial":{partial or "null"}}}', mimetype="application/json")
