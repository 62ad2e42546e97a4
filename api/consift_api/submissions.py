"""From a request to a queued job: which table, which spec, and whether the server will take it."""

import hashlib
import json
from contextlib import suppress
from typing import Any

import numpy as np

from consift.data.dataset import Dataset
from consift.data.preparation.prepare import prepare
from consift.errors import InputError
from consift.job import Study
from consift.reading.limits import TooManyCells
from consift.results.saved import from_archive
from consift.service.store.jobs import Job, NewJob, Submission
from consift.service.store.store_errors import Missing
from consift.service.store.uploads import file_id
from consift.spec.given import CompareSpec, SelectSpec, Spec, parse_spec
from consift.spec.resolved import Resolved, resolve
from consift.spec.table_keys import TableKeys
from consift_api.bodies import Table, as_object, body_json, form_json, is_form, uploaded_table
from consift_api.context import service

Given = dict[str, Any]

# Towards the limit on work, a fit on a longer table counts as several.
_ROWS_PER_FIT = 5000
# Held-out predictions travel and are stored as text, so an output takes more than a column.
_CELLS_PER_OUTPUT = 10
# The default job on 300 rows of 500 columns is within both.
_SMALL_CELLS, _SMALL_FITS = 200_000, 50_000
_NAMESAKES_TRIED = 3


def queue_job(idempotency_key: str | None) -> Job:
    jobs, settings = service().store.jobs, service().settings
    source, given = _source_and_spec()
    if not isinstance(name := given.pop("name", source.name), str) or not 0 < len(name) <= 255:
        raise InputError("`name` is what to call the table, in up to 255 characters.", "name")
    spec = parse_spec(given)
    fingerprint = hashlib.sha256(
        source.content if isinstance(source, Table) else source.id.encode()
    )
    fingerprint.update(json.dumps(given, sort_keys=True).encode())
    submission = Submission(idempotency_key, fingerprint.hexdigest())
    if earlier := jobs.check_submission(submission, settings.max_queued_jobs):
        return earlier
    content: bytes | None
    if isinstance(source, Table):
        content, prepared = source.content, _prepare(source.content, spec)
    else:
        content, prepared = _without_a_file(source, spec, given)
    cells, fits = _checked_size(*prepared)
    is_small = cells <= _SMALL_CELLS and fits <= _SMALL_FITS
    new = NewJob(name, content, json.dumps(given), *prepared, is_small)
    return jobs.add(new, submission, settings.max_queued_jobs)


def _source_and_spec() -> tuple[Table | Job, Given]:
    """The source is a job only if the store does not have that job's file."""
    table = uploaded_table() if is_form() else None
    given = as_object(form_json("spec") if table else body_json("spec"), "spec")
    upload_id = None if table else given.pop("dataset", None)
    if (job_id := given.pop("from_job", None)) is not None:
        try:
            earlier = service().store.jobs.get(str(job_id))
        except Missing as missing:
            raise InputError(str(missing), "from_job") from None
        given = _changed(earlier, given)
        if not table and upload_id is None:
            return (_upload(earlier.id) if earlier.dataset else earlier), given
    return table or _upload(upload_id), given


def _upload(upload_id: Any) -> Table:
    if not isinstance(upload_id, str):
        raise InputError(
            "Give `dataset`, an id from POST /v1/datasets, or `from_job`; or send the table and "
            "the spec as the multipart fields `table` and `spec`.",
            "dataset",
        )
    uploads = service().store.uploads
    try:
        return Table(uploads.get(upload_id).name, uploads.content(upload_id))
    except Missing as missing:
        raise InputError(str(missing), "dataset") from None


def _changed(earlier: Job, changes: Given) -> Given:
    given, resolved = service().store.jobs.specs(earlier.id)
    if (spec := json.loads(given or resolved or "null")) is None:
        raise InputError(
            f"Job {earlier.id} {'failed' if earlier.error else 'was cancelled'} under Consift "
            f"0.2.0, which kept neither its spec nor its table. Submit {earlier.name!r} anew.",
            "from_job",
        )
    is_comparison = (spec | changes).get("kind") == "compare"
    known = (CompareSpec if is_comparison else SelectSpec).model_fields
    kept = {key: value for key, value in spec.items() if key in known}
    return {key: value for key, value in (kept | changes).items() if value is not None}


def _without_a_file(
    earlier: Job, spec: Spec, given: Given
) -> tuple[bytes | None, tuple[Dataset, Resolved]]:
    """0.2.0 kept only a job's prepared table. Its file may still be among the datasets."""
    store, old = service().store, json.loads(service().store.jobs.specs(earlier.id).resolved or "")
    content = store.jobs.table(earlier.id)
    dataset = (
        Dataset.from_bytes(content)
        if content
        else from_archive(store.jobs.archive(earlier.id)).dataset
    )
    for upload in store.uploads.page(_NAMESAKES_TRIED, 0, earlier.name)[0]:
        with suppress(InputError, Missing):
            content = store.uploads.content(upload.id)
            if _has_same_numbers(_prepare(content, parse_spec(old))[0], dataset):
                break
    else:
        before = _changed(earlier, {})
        if changed := [k for k in TableKeys.model_fields if given.get(k) != before.get(k)]:
            raise InputError(
                f"Job {earlier.id} is from Consift 0.2.0, which kept its prepared table but not "
                f"its file, so `{changed[0]}` cannot change. Upload {earlier.name!r}, and give "
                "its id as `dataset` beside `from_job`.",
                changed[0],
            )
        roles = TableKeys.model_validate(
            {key: old[key] for key in TableKeys.model_fields if key in old}
        )
        return None, (dataset, resolve(spec, roles, dataset.n_groups))
    return content, _prepare(content, spec)


def _prepare(content: bytes, spec: Spec) -> tuple[Dataset, Resolved]:
    try:
        return prepare(
            service().files.get(file_id(content), content), spec, service().settings.max_cells
        )
    except TooManyCells as refusal:
        raise InputError(f"{refusal} The limit is this server's --max-cells.", "table") from None


def _has_same_numbers(one: Dataset, other: Dataset) -> bool:
    pairs = (one.x, other.x), (one.y, other.y)
    return one.columns == other.columns and all(np.array_equal(*p, equal_nan=True) for p in pairs)


def _checked_size(dataset: Dataset, spec: Resolved) -> tuple[int, float]:
    """Return the job's cells and fits, or refuse it if they are past the server's limits."""
    settings, (rows, outputs) = service().settings, dataset.y.shape
    if (cells := dataset.x.size + _CELLS_PER_OUTPUT * dataset.y.size) > settings.max_cells:
        raise InputError(
            f"The table has {rows:,} rows, {dataset.x.shape[1]:,} columns with one per category, "
            f"and {outputs:,} targets or classes, which count {_CELLS_PER_OUTPUT} times. That is "
            f"{cells:,} cells, and this server's limit is {settings.max_cells:,} (--max-cells). "
            "Use fewer rows, columns, categories or classes.",
            "table",
        )
    fits = Study(dataset, spec).plan.expected_fits() * max(1, rows / _ROWS_PER_FIT)
    if fits > settings.max_fits:
        raise InputError(
            f"This job is about {fits:,.0f} model fits, and this server's limit is "
            f"{settings.max_fits:,.0f} (--max-fits). Ask for fewer methods, repeats, trees, "
            "generations, features or rows.",
            "spec",
        )
    return cells, fits
