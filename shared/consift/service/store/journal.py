"""What running jobs have computed so far."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from sqlalchemy import bindparam, delete, insert, select, update

from consift.service.replay import Entry
from consift.service.store.activity import add_counts
from consift.service.store.database import Repository
from consift.service.store.schema import jobs, journal, partials
from consift.version import engine_version

_ENTRIES_AT_ONCE = 32


class JobNews(NamedTuple):
    """What has changed in a running job since it was last saved."""

    candidates: int
    fraction: float
    eta_seconds: float | None
    cache_hits: int
    entries: Sequence[Entry]
    partial: str | None
    """None leaves the stored one as it is."""


_IS_IT = jobs.c.id == bindparam("job_id")
_COUNTED = select(jobs.c.candidates).where(_IS_IT, jobs.c.status == "running").with_for_update()
_SET_PROGRESS = update(jobs).where(_IS_IT)
_ADD_ENTRY = insert(journal)
_DROP_PARTIAL = delete(partials).where(partials.c.job_id == bindparam("job_id"))
_ADD_PARTIAL = insert(partials)


class Journal(Repository):
    def save(self, job_id: str, news: JobNews) -> None:
        """Scores, progress and counters are saved together, so they agree after any crash."""
        candidates, fraction, eta_seconds, cache_hits, entries, partial = news
        owner = {"job_id": job_id}
        with self._database.writing(durable=False) as connection:
            if (counted := connection.scalar(_COUNTED, owner)) is None:
                return
            done = {"candidates": candidates, "fraction": fraction, "eta_seconds": eta_seconds}
            connection.execute(_SET_PROGRESS, owner | done | {"starts": 0})
            if entries:
                key = owner | {"engine": engine_version()}
                connection.execute(_ADD_ENTRY, [key | entry._asdict() for entry in entries])
            if partial is not None:
                connection.execute(_DROP_PARTIAL, owner)
                connection.execute(_ADD_PARTIAL, owner | {"document": partial})
            counts = {"candidates": candidates - counted, "cache_hits": cache_hits}
            add_counts(self._database, connection, counts)

    def entries(self, job_id: str) -> Iterator[Entry]:
        """Yield a job's entries, except those scored by another version of the engine."""
        query = (
            select(journal.c.number, journal.c.tasks, journal.c.answers)
            .where(journal.c.job_id == job_id, journal.c.engine == engine_version())
            .where(journal.c.number > bindparam("after"))
            .order_by(journal.c.number)
            .limit(_ENTRIES_AT_ONCE)
        )
        after = 0
        while rows := self._database.rows(query, after=after):
            after = rows[-1].number
            yield from (Entry(row.tasks, row.answers) for row in rows)
