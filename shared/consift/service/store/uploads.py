"""Files as they were uploaded. One is kept, once, while it is listed or a job was made from it.

HTTP calls the listed ones datasets. A job's id also stands for that job's file.
"""

import hashlib
import time
from datetime import datetime

from pydantic import BaseModel, Field
from sqlalchemy import Connection, delete, exists, func, insert, select

from consift.service.store.database import Repository
from consift.service.store.listing import matching, page_of, searchable
from consift.service.store.schema import files, jobs, listed_files
from consift.service.store.store_errors import Missing


class Upload(BaseModel):
    id: str
    name: str
    size: int = Field(description="In bytes")
    created_at: datetime


_OF_JOBS = select(
    files.c.id, jobs.c.name, func.length(files.c.content).label("size"), jobs.c.created_at
).join_from(jobs, files, jobs.c.file_id == files.c.id)


class Uploads(Repository):
    def add(self, name: str, content: bytes) -> Upload:
        """The id comes from the content, so the same file is listed once, under its first name."""
        identity = file_id(content)
        row = {"id": identity, "name": name, "words": searchable(name), "size": len(content)}
        listing = self._database.upsert(listed_files).on_conflict_do_nothing()
        with self._database.writing(alone=True) as connection:
            keep_file(connection, identity, content)
            connection.execute(listing, row | {"created_at": time.time()})
        return self._find(identity)

    def get(self, upload_id: str) -> Upload:
        return self._find(upload_id).model_copy(update={"id": upload_id})

    def content(self, upload_id: str) -> bytes:
        query = select(files.c.content).filter_by(id=self._find(upload_id).id)
        if (content := self._database.scalar(query)) is None:
            raise _missing(upload_id)
        return bytes(content)

    def page(self, limit: int, offset: int, search: str | None = None) -> tuple[list[Upload], int]:
        """Return some uploads, newest first, and how many there are in all."""
        wanted = matching(listed_files, search)
        query = select(listed_files).where(*wanted).order_by(listed_files.c.created_at.desc(), "id")
        rows, total = page_of(self._database, query, limit, offset)
        return [Upload(**row._mapping) for row in rows], total

    def delete(self, upload_id: str) -> None:
        """Jobs that were made from it keep their file."""
        with self._database.deleting() as connection:
            if not connection.execute(delete(listed_files).filter_by(id=upload_id)).rowcount:
                raise _missing(upload_id)
            drop_unused_files(connection)

    def _find(self, upload_id: str) -> Upload:
        rows = self._database.rows(select(listed_files).filter_by(id=upload_id))
        for row in rows or self._database.rows(_OF_JOBS.where(jobs.c.id == upload_id)):
            return Upload(**row._mapping)
        raise _missing(upload_id)


def file_id(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()[:32]


def keep_file(connection: Connection, identity: str, content: bytes) -> None:
    if not connection.scalar(select(files.c.id).where(files.c.id == identity)):
        connection.execute(insert(files), {"id": identity, "content": content})


def drop_unused_files(connection: Connection) -> None:
    is_listed = exists().where(listed_files.c.id == files.c.id)
    has_job = exists().where(jobs.c.file_id == files.c.id)
    connection.execute(delete(files).where(~is_listed, ~has_job))


def _missing(upload_id: str) -> Missing:
    return Missing(f"There is no dataset {upload_id[:80]!r}. It may have been deleted.")
