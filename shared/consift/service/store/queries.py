"""Queries on finished jobs' results, which the API leaves here for the coordinator."""

import hashlib
from typing import NamedTuple

from sqlalchemy import delete, select, update

from consift.service.store.database import Repository
from consift.service.store.jobs import check_succeeded
from consift.service.store.schema import queries
from consift.service.store.store_errors import no_job

WANTED_SECONDS = 1.5
"""A query is dropped this long after it was last asked or renewed."""
_KEPT_SECONDS = 60


class Reply(NamedTuple):
    answer: str | None = None
    """JSON text."""
    error: str | None = None
    field: str | None = None


class Queries(Repository):
    def ask(self, job_id: str, body: str) -> str:
        """Return the query's id. Equal queries are one, and a recent answer is given again."""
        query_id = hashlib.sha256(f"{job_id} {body}".encode()).hexdigest()[:32]
        with self._database.writing(durable=False, alone=True) as connection:
            check_succeeded(connection, job_id)
            now = self._database.now(connection)
            connection.execute(delete(queries).where(queries.c.wanted_until < now - _KEPT_SECONDS))
            afresh = {"wanted_until": now + WANTED_SECONDS, "error": None, "field": None}
            row = self._database.put(queries, id=query_id, job_id=job_id, body=body, **afresh)
            connection.execute(row)
        return query_id

    def renew(self, query_id: str) -> None:
        with self._database.writing(durable=False) as connection:
            until = self._database.now(connection) + WANTED_SECONDS
            connection.execute(update(queries).filter_by(id=query_id), {"wanted_until": until})

    def reply(self, job_id: str, query_id: str) -> Reply | None:
        for row in self._database.rows(select(*queries.c[Reply._fields]).filter_by(id=query_id)):
            return Reply(*row) if any(row) else None
        raise no_job(job_id)

    def wanted(self) -> dict[str, str]:
        """Return the ids of the queries that somebody waits for, and of their jobs."""
        unanswered = select(queries.c.id, queries.c.job_id).filter_by(answer=None, error=None)
        with self._database.reading() as connection:
            is_wanted = queries.c.wanted_until > self._database.now(connection)
            return dict(connection.execute(unanswered.where(is_wanted)).all())

    def body(self, query_id: str) -> str:
        return self._database.scalar(select(queries.c.body).where(queries.c.id == query_id)) or ""

    def settle(self, query_id: str, reply: Reply) -> None:
        self._database.write(update(queries).filter_by(id=query_id).values(reply._asdict()))
