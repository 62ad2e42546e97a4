"""Jobs, from queued to finished. A finished job never changes again.

What the coordinator writes need not be durable: after a power cut it would do the same again.
"""

import json
import secrets
import time
from collections.abc import Collection
from datetime import datetime
from typing import Any, Literal, NamedTuple, TypeVar, cast, get_args

from pydantic import BaseModel, Field
from pydantic.json_schema import SkipJsonSchema
from sqlalchemy import Column, Connection, case, delete, func, insert, select, update

from consift.data.dataset import Dataset
from consift.errors import InputError
from consift.results.record import Record
from consift.results.saved import to_archive
from consift.service.store.database import Repository
from consift.service.store.listing import headline, matching, page_of, searchable
from consift.service.store.schema import (
    jobs,
    journal,
    listed_files,
    partials,
    results,
    specs,
    tables,
)
from consift.service.store.store_errors import QueueFull, WrongStatus, no_job
from consift.service.store.uploads import drop_unused_files, file_id, keep_file
from consift.spec.resolved import Resolved, stored_spec

T = TypeVar("T")
Status = Literal["queued", "running", "succeeded", "failed", "cancelled"]


class Progress(BaseModel):
    candidates: int
    fraction: float
    eta_seconds: float | None


class Score(BaseModel):
    metric: str
    value: float
    higher_is_better: bool


class Job(BaseModel):
    id: str
    status: Status
    name: str = Field(description="The name of the table's file")
    label: str | None
    dataset: str | None = Field(description="Its table, for wherever a dataset's id is taken")
    kind: str
    targets: list[str]
    created_at: datetime
    started_at: datetime | None
    finished_at: datetime | None
    progress: Progress
    error: str | None = Field(description="Why the job failed")
    queue_position: int | None = Field(description="Of a queued job; 1 is next")
    score: Score | None = Field(description="On held-out rows")
    n_selected: int | None
    file_id: SkipJsonSchema[str | None] = Field(exclude=True)


class NewJob(NamedTuple):
    name: str
    content: bytes | None
    """The file. None if only the prepared table of an earlier job was to be had."""
    given: str
    """The spec as it was given, as JSON text."""
    dataset: Dataset
    spec: Resolved
    is_small: bool = False
    """Whether it is so little work that it may start ahead of its turn."""


class Specs(NamedTuple):
    """As JSON text. Schema 1 kept no spec as it was given, and none of a job without a result."""

    given: str | None = None
    resolved: str | None = None


class Submission(NamedTuple):
    """How to recognise a request that is sent again."""

    idempotency_key: str | None = None
    fingerprint: str = ""


_IS_UNFINISHED = (jobs.c.status == "queued") | (jobs.c.status == "running")
_IS_LISTED = (listed_files.c.id == jobs.c.file_id) & (listed_files.c.name == jobs.c.name)
_LISTED = select(listed_files.c.id).where(_IS_LISTED).scalar_subquery()
_OTHERS = jobs.alias()
_AHEAD = select(func.count()).where(_OTHERS.c.status == "queued", _OTHERS.c.number <= jobs.c.number)
_RECORDS = select(
    jobs,
    case((jobs.c.file_id.is_not(None), func.coalesce(_LISTED, jobs.c.id))).label("dataset"),
    case((jobs.c.status == "queued", _AHEAD.scalar_subquery())).label("queue_position"),
)


class Jobs(Repository):
    def add(self, new: NewJob, submission: Submission, most_unfinished: int) -> Job:
        """Queue a prepared job, or return the one that this submission already made."""
        name, content, given, dataset, spec, is_small = new
        owner, table = {"job_id": secrets.token_hex(8)}, dataset.to_bytes()
        row: dict[str, Any] = submission._asdict() | {
            "id": owner["job_id"],
            "status": "queued",
            "name": name,
            "kind": spec.kind,
            "label": spec.label,
            "targets": list(dataset.targets),
            "words": searchable(name, spec.label, *dataset.targets),
            "file_id": None if content is None else file_id(content),
            "is_small": is_small,
            "candidates": 0,
            "fraction": 0.0,
        }
        both_specs = Specs(given, spec.model_dump_json())
        with self._database.writing(alone=True) as connection:
            if earlier := _earlier(connection, submission, most_unfinished):
                return earlier
            if content is not None:
                keep_file(connection, row["file_id"], content)
            connection.execute(insert(jobs), row | {"created_at": time.time()})
            connection.execute(insert(specs), owner | both_specs._asdict())
            connection.execute(insert(tables), owner | {"dataset": table})
            return _get(connection, row["id"])

    def check_submission(self, submission: Submission, most_unfinished: int) -> Job | None:
        """Make the checks of `add` early, before any time is spent on preparing the table."""
        with self._database.reading() as connection:
            return _earlier(connection, submission, most_unfinished)

    def get(self, job_id: str) -> Job:
        with self._database.reading() as connection:
            return _get(connection, job_id)

    def starts(self, job_id: str) -> int:
        """Return how often its study has started since it last saved any progress."""
        return self._database.scalar(select(jobs.c.starts).filter_by(id=job_id)) or 0

    def partial(self, job_id: str) -> str | None:
        """Return, as JSON text, what a running job has found so far."""
        return self._of(job_id, partials.c.document)

    def specs(self, job_id: str) -> Specs:
        rows = self._database.rows(select(specs.c.given, specs.c.resolved).filter_by(job_id=job_id))
        return Specs(*rows[0]) if rows else Specs()

    def table(self, job_id: str) -> bytes | None:
        """Return the prepared table, which a finished job keeps only if it has no file."""
        return self._of(job_id, tables.c.dataset)

    def page(
        self, limit: int, offset: int, status: Status | None = None, search: str | None = None
    ) -> tuple[list[Job], int]:
        """Return some jobs, newest first, and how many there are in all."""
        wanted = [] if status is None else [jobs.c.status == status]
        wanted += matching(jobs, search)
        query = _RECORDS.where(*wanted).order_by(jobs.c.number.desc())
        rows, total = page_of(self._database, query, limit, offset)
        return list(map(_job, rows)), total

    def count_by_status(self) -> dict[Status, int]:
        query = select(jobs.c.status, func.count()).group_by(jobs.c.status)
        return dict.fromkeys(get_args(Status), 0) | dict(self._database.rows(query))

    def unfinished(self) -> dict[str, bool]:
        """Return the ids of queued and running jobs, oldest first, and whether each is small."""
        query = select(jobs.c.id, jobs.c.is_small).where(_IS_UNFINISHED).order_by(jobs.c.number)
        return dict(self._database.rows(query))

    def start(self, job_id: str) -> tuple[Job, Dataset, Resolved]:
        """Mark a job as running, if it is not already, and return what it works on."""
        started = {
            "status": "running",
            "started_at": func.coalesce(jobs.c.started_at, time.time()),
            "starts": jobs.c.starts + 1,
        }
        starting = update(jobs).where(jobs.c.id == job_id, _IS_UNFINISHED)
        self._database.write(starting.values(started))
        job = self.get(job_id)
        table, resolved = self.table(job_id), self.specs(job_id).resolved
        if job.finished_at or table is None or resolved is None:
            raise WrongStatus(f"Job {job_id} has already ended as {job.status}.")
        return job, Dataset.from_bytes(table), stored_spec(json.loads(resolved))

    def requeue_all_but(self, job_ids: Collection[str]) -> None:
        """Their studies were stopped on purpose, which counts as no death."""
        others = update(jobs).where(jobs.c.status == "running", jobs.c.id.not_in(job_ids))
        self._database.write(others.values(status="queued", starts=0, eta_seconds=None))

    def succeed(self, job_id: str, result: Record) -> None:
        """Does nothing if the job was cancelled or deleted in the meantime; nor does `fail`."""
        document = json.dumps(result.document, allow_nan=False)
        row = {"job_id": job_id, "document": document, "archive": to_archive(result)}
        progress = {"candidates": result["cost"]["candidates"], "fraction": 1.0, "eta_seconds": 0.0}
        progress |= headline(result.document)
        with self._database.writing(durable=False) as connection:
            if _finish(connection, job_id, "succeeded", **progress):
                connection.execute(insert(results), row)

    def fail(self, job_id: str, error: str) -> None:
        with self._database.writing(durable=False) as connection:
            _finish(connection, job_id, "failed", error=error)

    def cancel(self, job_id: str) -> Job:
        with self._database.deleting(alone=False) as connection:
            _finish(connection, job_id, "cancelled")
        if (job := self.get(job_id)).status != "cancelled":
            raise WrongStatus(f"Job {job_id} has already {job.status}, so it cannot be cancelled.")
        return job

    def delete(self, job_id: str) -> None:
        """Remove a job with all that it holds. If it is running, it stops."""
        with self._database.deleting() as connection:
            if not connection.execute(delete(jobs).filter_by(id=job_id)).rowcount:
                raise no_job(job_id)
            drop_unused_files(connection)

    def document(self, job_id: str) -> str:
        """Return the result as JSON text."""
        return str(self._of_result(job_id, results.c.document))

    def archive(self, job_id: str) -> bytes:
        """Return the result in the form that `Result.from_bytes` reads."""
        return bytes(self._of_result(job_id, results.c.archive))

    def check_succeeded(self, job_id: str) -> None:
        with self._database.reading() as connection:
            check_succeeded(connection, job_id)

    def _of_result(self, job_id: str, column: Column[T]) -> T:
        self.check_succeeded(job_id)
        if (value := self._of(job_id, column)) is None:
            raise no_job(job_id)
        return value

    def _of(self, job_id: str, column: Column[T]) -> T | None:
        return cast(T | None, self._database.scalar(select(column).filter_by(job_id=job_id)))


def check_succeeded(connection: Connection, job_id: str) -> None:
    job = _get(connection, job_id)
    if not job.finished_at:
        raise WrongStatus(f"Job {job_id} is still {job.status}. Ask again when it has ended.")
    if job.status != "succeeded":
        raise WrongStatus(f"Job {job_id} has no result. {job.error or 'It was cancelled.'}")


def _get(connection: Connection, job_id: str) -> Job:
    if (row := connection.execute(_RECORDS.where(jobs.c.id == job_id)).first()) is None:
        raise no_job(job_id)
    return _job(row)


def _job(row: Any) -> Job:
    return Job(**row._mapping, progress=row._asdict())


def _earlier(connection: Connection, submission: Submission, most_unfinished: int) -> Job | None:
    """Return the job that this submission has made, or else check that there is room for one."""
    key, fingerprint = submission
    query = select(jobs.c.id, jobs.c.fingerprint).where(jobs.c.idempotency_key == key)
    if key is not None and (row := connection.execute(query).first()):
        if row.fingerprint == fingerprint:
            return _get(connection, row.id)
        raise InputError(
            f"This Idempotency-Key made job {row.id}, from another table or spec. Use a new key.",
            "Idempotency-Key",
        )
    count = connection.execute(select(func.count()).where(_IS_UNFINISHED)).scalar_one()
    if count >= most_unfinished:
        raise QueueFull(
            f"{count:,} jobs are queued or running, which is the limit (--max-queued-jobs). "
            "Wait for one to end, or cancel one."
        )
    return None


def _finish(connection: Connection, job_id: str, status: Status, **values: Any) -> bool:
    """End an unfinished job, and prune what only a running job needs."""
    values = {"status": status, "finished_at": time.time(), "eta_seconds": None} | values
    ending = update(jobs).where(jobs.c.id == job_id, _IS_UNFINISHED).values(values)
    if not connection.execute(ending).rowcount:
        return False
    has_file = connection.scalar(select(jobs.c.file_id).where(jobs.c.id == job_id))
    for table in (journal, partials, tables) if has_file else (journal, partials):
        connection.execute(delete(table).where(table.c.job_id == job_id))
    return True
