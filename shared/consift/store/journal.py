"""What running jobs have computed so far. Replaying it is all that recovery needs."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple

from sqlalchemy import bindparam, insert, select, update

from consift.execution.journal import Entry
from consift.foundation.version import engine_version
from consift.store.activity import ClusterState, write_activity
from consift.store.database import Database
from consift.store.schema import jobs, journal, partials


class JobNews(NamedTuple):
    """What has changed in a running job since it was last saved."""

    job_id: str
    candidates: int
    fraction: float
    eta_seconds: float | None
    entries: Sequence[Entry]
    partial: str | None
    """None leaves the stored one as it is."""


_SET_PROGRESS = update(jobs).where(jobs.c.id == bindparam("job_id"), jobs.c.status == "running")
_ADD_ENTRY = insert(journal)
_SET_PARTIAL = insert(partials).prefix_with("OR REPLACE")


class Journal:
    def __init__(self, database: Database) -> None:
        self._database = database

    def save(
        self, news: Iterable[JobNews], counts: Mapping[str, float], cluster: ClusterState
    ) -> None:
        """Scores, progress and counters are saved together, so they agree after any crash."""
        with self._database.writing(durable=False) as connection:
            for job_id, candidates, fraction, eta_seconds, entries, partial in news:
                owner = {"job_id": job_id}
                done = {"candidates": candidates, "fraction": fraction, "eta_seconds": eta_seconds}
                if not connection.execute(_SET_PROGRESS, owner | done).rowcount:
                    continue
                if entries:
                    key = owner | {"engine": engine_version()}
                    connection.execute(_ADD_ENTRY, [key | entry._asdict() for entry in entries])
                if partial is not None:
                    connection.execute(_SET_PARTIAL, owner | {"document": partial})
            write_activity(connection, counts, cluster)

    def entries(self, job_id: str) -> Iterator[Entry]:
        """Yield a job's entries, except those scored by another version of the engine."""
        query = (
            select(journal.c.tasks, journal.c.answers)
            .where(journal.c.job_id == job_id, journal.c.engine == engine_version())
            .order_by(journal.c.number)
        )
        with self._database.reading() as connection:
            for row in connection.execute(query):
                yield Entry(*row)
