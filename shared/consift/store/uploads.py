"""Tables as they were uploaded, kept so that several jobs can use one. HTTP calls them datasets."""

import hashlib
import time
from typing import NamedTuple

from sqlalchemy import Connection, delete, func, select
from sqlalchemy.dialects.sqlite import insert

from consift.store.database import Database
from consift.store.errors import Missing
from consift.store.schema import uploads


class Upload(NamedTuple):
    id: str
    name: str
    size: int
    created_at: float


_RECORDS = select(*(uploads.c[name] for name in Upload._fields))


class Uploads:
    def __init__(self, database: Database) -> None:
        self._database = database

    def add(self, name: str, content: bytes) -> Upload:
        """The id comes from the content, so the same file is kept once, under its latest name."""
        upload = Upload(hashlib.sha256(content).hexdigest()[:32], name, len(content), time.time())
        latest = {"name": name, "created_at": upload.created_at}
        row = insert(uploads).values(**upload._asdict(), content=content)
        with self._database.writing() as connection:
            connection.execute(row.on_conflict_do_update(index_elements=["id"], set_=latest))
        return upload

    def get(self, upload_id: str) -> Upload:
        with self._database.reading() as connection:
            row = connection.execute(_RECORDS.where(uploads.c.id == upload_id)).first()
        if row is None:
            raise _missing(upload_id)
        return Upload(*row)

    def content(self, upload_id: str) -> bytes:
        query = select(uploads.c.content).where(uploads.c.id == upload_id)
        with self._database.reading() as connection:
            content: bytes | None = connection.scalar(query)
        if content is None:
            raise _missing(upload_id)
        return content

    def page(self, limit: int, offset: int) -> tuple[list[Upload], int]:
        """Return some uploads, newest first, and how many there are in all."""
        query = _RECORDS.order_by(uploads.c.created_at.desc()).limit(limit).offset(offset)
        with self._database.reading() as connection:
            total = connection.execute(select(func.count()).select_from(uploads)).scalar_one()
            return [Upload(*row) for row in connection.execute(query)], total

    def delete(self, upload_id: str) -> None:
        """Jobs are not affected: each holds its own prepared table."""

        def remove(connection: Connection) -> None:
            if not connection.execute(delete(uploads).where(uploads.c.id == upload_id)).rowcount:
                raise _missing(upload_id)

        self._database.free(remove)


def _missing(upload_id: str) -> Missing:
    return Missing(f"There is no dataset {upload_id[:80]!r}. It may have been deleted.")
