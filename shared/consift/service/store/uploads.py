"""Files as they were uploaded. One is kept, once, while it is listed or a job was made from it.

HTTP calls the listed ones datasets. A job's id also stands for that job's file.
"""

import hashlib
import time
from typing import NamedTuple

from sqlalchemy import Connection, delete, exists, func, insert, select

from consift.service.store.database import Repository
from consift.service.store.listing import matching, page_of, searchable
from consift.service.store.schema import files, jobs, listed_files
from consift.service.store.store_errors import Missing


class Upload(NamedTuple):
    id: str
    name: str
    size: int
    created_at: float


_RECORDS = select(*(listed_files.c[name] for name in Upload._fields))
_OF_JOBS = select(
    jobs.c.file_id, jobs.c.name, func.length(files.c.content), jobs.c.created_at
).join_from(jobs, files, jobs.c.file_id == files.c.id)


class Uploads(Repository):
    def add(self, name: str, content: bytes) -> Upload:
        """The id comes from the content, so the same file is listed once, under its first name."""
        upload = Upload(file_id(content), name, len(content), time.time())
        with self._database.writing(alone=True) as connection:
            keep_file(connection, upload.id, content)
            row = upload._asdict() | {"words": searchable(name)}
            connection.execute(self._database.upsert(listed_files).on_conflict_do_nothing(), row)
            return _find(connection, upload.id)

    def get(self, upload_id: str) -> Upload:
        with self._database.reading() as connection:
            return _find(connection, upload_id)._replace(id=upload_id)

    def content(self, upload_id: str) -> bytes:
        with self._database.reading() as connection:
            query = select(files.c.content).where(files.c.id == _find(connection, upload_id).id)
            content: bytes | None = connection.scalar(query)
        if content is None:
            raise _missing(upload_id)
        return content

    def page(self, limit: int, offset: int, search: str | None = None) -> tuple[list[Upload], int]:
        """Return some uploads, newest first, and how many there are in all."""
        wanted = matching(listed_files, search)
        query = _RECORDS.where(*wanted).order_by(listed_files.c.created_at.desc(), "id")
        with self._database.reading() as connection:
            rows, total = page_of(connection, query, limit, offset)
        return [Upload(*row) for row in rows], total

    def delete(self, upload_id: str) -> None:
        """Jobs that were made from it keep their file."""

        def remove(connection: Connection) -> None:
            unlist = delete(listed_files).where(listed_files.c.id == upload_id)
            if not connection.execute(unlist).rowcount:
                raise _missing(upload_id)
            drop_file_if_unused(connection, upload_id)

        self._database.free(remove, alone=True)


def file_id(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()[:32]


def keep_file(connection: Connection, identity: str, content: bytes) -> None:
    if not connection.scalar(select(files.c.id).where(files.c.id == identity)):
        connection.execute(insert(files), {"id": identity, "content": content})


def drop_file_if_unused(connection: Connection, identity: str) -> None:
    users = (
        exists().where(listed_files.c.id == identity),
        exists().where(jobs.c.file_id == identity),
    )
    connection.execute(delete(files).where(files.c.id == identity, *(~user for user in users)))


def _find(connection: Connection, upload_id: str) -> Upload:
    for query in (
        _RECORDS.where(listed_files.c.id == upload_id),
        _OF_JOBS.where(jobs.c.id == upload_id),
    ):
        if row := connection.execute(query).first():
            return Upload(*row)
    raise _missing(upload_id)


def _missing(upload_id: str) -> Missing:
    return Missing(f"There is no dataset {upload_id[:80]!r}. It may have been deleted.")
