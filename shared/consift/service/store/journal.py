"""What running jobs have computed so far."""

from collections.abc import Iterator, Sequence

from sqlalchemy import insert, select, update

from consift.service.messages import Entry
from consift.service.store.activity import add_counts
from consift.service.store.database import Repository
from consift.service.store.jobs import Progress
from consift.service.store.schema import jobs, journal, partials
from consift.version import engine_version

_ENTRIES_AT_ONCE = 32


class Journal(Repository):
    def save(
        self, job_id: str, done: Progress, hits: int, entries: Sequence[Entry], partial: str | None
    ) -> None:
        """Scores, progress and counters are saved together, so they agree after any crash.

        The cache's `hits` and the `entries` are those since the last save. Without a `partial`,
        the stored one stays.
        """
        running = select(jobs.c.candidates).filter_by(id=job_id, status="running")
        with self._database.writing(durable=False) as connection:
            if (counted := connection.scalar(running.with_for_update())) is None:
                return
            connection.execute(update(jobs).filter_by(id=job_id), dict(done, starts=0))
            if entries:
                key = {"job_id": job_id, "engine": engine_version()}
                connection.execute(insert(journal), [key | entry._asdict() for entry in entries])
            if partial is not None:
                connection.execute(self._database.put(partials, job_id=job_id, document=partial))
            counts = {"candidates": done.candidates - counted, "cache_hits": hits}
            add_counts(self._database, connection, counts)

    def entries(self, job_id: str) -> Iterator[Entry]:
        """Yield a job's entries, except those scored by another version of the engine."""
        ours = select(journal).filter_by(job_id=job_id, engine=engine_version())
        query, after = ours.order_by(journal.c.number).limit(_ENTRIES_AT_ONCE), 0
        while rows := self._database.rows(query.where(journal.c.number > after)):
            after = rows[-1].number
            yield from (Entry(row.tasks, row.answers) for row in rows)
