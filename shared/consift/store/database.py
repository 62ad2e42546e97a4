"""The SQLite file: its connections, transactions, schema version and disk space."""

import shutil
import sqlite3
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TypeVar

import alembic.command
import alembic.config
import alembic.util
from filelock import FileLock
from sqlalchemy import URL, Connection, create_engine, event
from sqlalchemy.exc import DatabaseError

from consift.store.errors import DiskFull, StoreError

T = TypeVar("T")

FILE_NAME = "consift.db"

_LOCK_WAIT_SECONDS = 30
_SHRINK_WAIT_MILLISECONDS = 200
_SPARE_BYTES = 1 << 20
_DISK_TROUBLE = {sqlite3.SQLITE_FULL, sqlite3.SQLITE_IOERR}


class Database:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self._spare = folder / "spare-room"
        self._engine = create_engine(
            URL.create("sqlite", database=str(folder / FILE_NAME)),
            # The driver opens no transactions by itself, so `writing` can choose their kind.
            connect_args={"isolation_level": None, "timeout": _LOCK_WAIT_SECONDS},
            pool_size=0,
            pool_use_lifo=True,
            hide_parameters=True,
        )
        event.listen(self._engine, "connect", self._configure)
        try:
            folder.mkdir(mode=0o700, parents=True, exist_ok=True)
            with FileLock(folder / "schema.lock"):
                if not (folder / FILE_NAME).exists():
                    # The folder may be an older, open one. SQLite's logs take this file's mode.
                    (folder / FILE_NAME).touch(0o600)
                self._with_spare_room(self._migrate)
        except OSError as error:
            raise StoreError(
                f"Cannot keep the store in {folder}: {error.strerror}. Choose another --data-dir."
            ) from None

    @contextmanager
    def reading(self) -> Iterator[Connection]:
        """Readers never wait for a writer."""
        try:
            with self._engine.connect() as connection:
                yield connection
        except DatabaseError as error:
            if getattr(error.orig, "sqlite_errorcode", 0) & 0xFF in _DISK_TROUBLE:
                raise DiskFull from error
            raise StoreError(f"The store cannot be used: {error.orig}.") from error

    @contextmanager
    def writing(self, *, durable: bool = True) -> Iterator[Connection]:
        """A durable commit waits for the disk. A power cut may undo the others."""
        with self.reading() as connection, connection.begin():
            connection.exec_driver_sql(f"PRAGMA synchronous = {'FULL' if durable else 'NORMAL'}")
            # A transaction that reads first and locks later would fail rather than wait.
            connection.exec_driver_sql("BEGIN IMMEDIATE")
            yield connection

    def free(self, delete: Callable[[Connection], T]) -> T:
        """Run a transaction that deletes, and hand the space back to the file system."""

        def attempt() -> T:
            with self.writing() as connection:
                outcome = delete(connection)
            self._shrink()
            return outcome

        return self._with_spare_room(attempt)

    def size(self) -> int:
        return sum(path.stat().st_size for path in self.folder.glob(f"{FILE_NAME}*"))

    def free_bytes(self) -> int:
        return shutil.disk_usage(self.folder).free

    def is_full(self) -> bool:
        return self.free_bytes() < _SPARE_BYTES

    def close(self) -> None:
        self._engine.dispose()

    def _shrink(self) -> None:
        """This holds up every writer while it waits for readers, so it soon gives up.

        Behind a long reader, such as a backup, the space returns at a later checkpoint.
        """
        with suppress(DiskFull), self.reading() as connection:
            connection.exec_driver_sql(f"PRAGMA busy_timeout = {_SHRINK_WAIT_MILLISECONDS}")
            try:
                connection.exec_driver_sql("PRAGMA wal_checkpoint(TRUNCATE)").all()
            finally:
                connection.exec_driver_sql(f"PRAGMA busy_timeout = {_LOCK_WAIT_SECONDS * 1000}")

    def _with_spare_room(self, work: Callable[[], T]) -> T:
        """Even opening and deleting write to the disk, so some room is held back for them."""
        try:
            outcome = work()
        except DiskFull:
            self._spare.unlink(missing_ok=True)
            outcome = work()
        if not self._spare.exists() and self.free_bytes() > 2 * _SPARE_BYTES:
            with suppress(OSError):
                self._spare.write_bytes(bytes(_SPARE_BYTES))
        return outcome

    def _configure(self, connection: sqlite3.Connection, _: object) -> None:
        if not connection.execute("PRAGMA page_count").fetchone()[0]:
            # Deleting then shrinks the file. It can be chosen only while the file is empty.
            connection.execute("PRAGMA auto_vacuum = FULL")
        connection.executescript(
            f"""
            PRAGMA journal_mode = WAL;
            PRAGMA journal_size_limit = {8 << 20};
            PRAGMA foreign_keys = ON;
            PRAGMA secure_delete = FAST;
            """
        )

    def _migrate(self) -> None:
        config = alembic.config.Config()
        config.set_main_option("script_location", "consift.store:migrations")
        with self.writing() as connection:
            config.attributes["connection"] = connection
            try:
                alembic.command.upgrade(config, "head")
            except alembic.util.CommandError as unknown:
                raise StoreError(
                    f"The store in {self.folder} was written by a later Consift ({unknown}). "
                    "Upgrade Consift, or choose another --data-dir."
                ) from None
