"""The default store: one SQLite file, with its locks and disk space."""

import shutil
import sqlite3
import threading
import time
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout
from sqlalchemy import URL, Connection, create_engine, event
from sqlalchemy.dialects.sqlite import insert

from consift.errors import ConsiftError, InputError, explaining
from consift.service.store.database import LOCK_WAIT_SECONDS, SPARE_BYTES, Database
from consift.service.store.store_errors import DiskFull, StoreBusy, StoreError

FILE_NAME = "consift.db"

_LOCK_POLL_SECONDS = 0.002
_SHRINK_WAIT_MILLISECONDS = 200
_DISK_TROUBLE = {sqlite3.SQLITE_FULL, sqlite3.SQLITE_IOERR}


class SQLite(Database):
    upsert = staticmethod(insert)

    def __init__(self, folder: Path, migrate: bool = True) -> None:
        self.location = self.folder = folder
        self._threads_turn = threading.Lock()
        self._engine = create_engine(
            URL.create("sqlite", database=str(folder / FILE_NAME)),
            # The driver opens no transactions by itself, so `writing` can choose their kind.
            connect_args={"isolation_level": None, "timeout": LOCK_WAIT_SECONDS},
            pool_size=50,
            max_overflow=-1,
            pool_use_lifo=True,
            hide_parameters=True,
        )
        event.listen(self._engine, "connect", self._configure)
        advice = "Choose another --data-dir."
        with explaining(f"Cannot keep the store in {folder}", advice, StoreError):
            folder.mkdir(mode=0o700, parents=True, exist_ok=True)
            self._processes_turn = FileLock(folder / "write.lock", thread_local=False)
            if migrate:
                with FileLock(folder / "schema.lock"):
                    if not (folder / FILE_NAME).exists():
                        # The folder may be an older, open one. SQLite's logs take this file's mode.
                        (folder / FILE_NAME).touch(0o600)
                    with self._spare_room(), self.writing() as connection:
                        self.migrate(connection)

    def __str__(self) -> str:
        return str(self.folder)

    @contextmanager
    def deleting(self, *, alone: bool = True) -> Iterator[Connection]:
        with self._spare_room():
            with self.writing() as connection:
                yield connection
            self._shrink()

    def now(self, connection: Connection) -> float:
        return time.time()

    def size(self) -> int:
        return sum(path.stat().st_size for path in self.folder.glob(f"{FILE_NAME}*"))

    def free_bytes(self) -> int:
        return shutil.disk_usage(self.folder).free

    def sole_coordinator(self) -> AbstractContextManager[object]:
        """The system releases the lock when its process dies, however it dies."""
        try:
            return FileLock(self.folder / "coordinator.lock").acquire(blocking=False)
        except Timeout:
            raise ConsiftError(
                f"Another coordinator is already running on the store in {self}. Stop it, or "
                "choose another --data-dir. A standby needs --store postgresql://..."
            ) from None

    @contextmanager
    def _transaction(self, durable: bool, alone: bool) -> Iterator[Connection]:
        with self._sole_writer(), self.reading() as connection, connection.begin():
            connection.exec_driver_sql(f"PRAGMA synchronous = {'FULL' if durable else 'NORMAL'}")
            # A transaction that reads first and locks later would fail rather than wait.
            connection.exec_driver_sql("BEGIN IMMEDIATE")
            yield connection

    @contextmanager
    def _sole_writer(self) -> Iterator[None]:
        """SQLite's own lock does not cover checkpoints, not even the one that follows a commit.

        Before 3.51.3, a checkpoint that starts while another connection resets the log can later
        lose pages (the "WAL-reset bug"). With both under this lock, they never overlap.
        """
        if not self._threads_turn.acquire(timeout=LOCK_WAIT_SECONDS):
            raise StoreBusy
        try:
            with self._processes_turn.acquire(LOCK_WAIT_SECONDS, _LOCK_POLL_SECONDS):
                yield
        except Timeout:
            raise StoreBusy from None
        except OSError as error:
            raise StoreError(f"The store cannot be used: {error.strerror}.") from error
        finally:
            self._threads_turn.release()

    def _explain(self, error: Any) -> ConsiftError:
        code = getattr(error, "sqlite_errorcode", 0) & 0xFF
        if code == sqlite3.SQLITE_TOOBIG:
            return InputError("This is more than the 1 GB that the store takes at once.", "table")
        if code in _DISK_TROUBLE:
            return DiskFull()
        return StoreError(f"The store cannot be used: {error}.")

    def _shrink(self) -> None:
        """This holds up every writer while it waits for readers, so it soon gives up.

        Behind a long reader, such as a backup, the space returns at a later checkpoint.
        """
        with suppress(StoreError), self._sole_writer(), self.reading() as connection:
            connection.exec_driver_sql(f"PRAGMA busy_timeout = {_SHRINK_WAIT_MILLISECONDS}")
            try:
                connection.exec_driver_sql("PRAGMA wal_checkpoint(TRUNCATE)").all()
            finally:
                connection.exec_driver_sql(f"PRAGMA busy_timeout = {LOCK_WAIT_SECONDS * 1000}")

    @contextmanager
    def _spare_room(self) -> Iterator[None]:
        """Even opening and deleting write to the disk, so some room is held back for them."""
        (spare := self.folder / "spare-room").unlink(missing_ok=True)
        try:
            yield
        finally:
            with suppress(OSError):
                spare.write_bytes(bytes(SPARE_BYTES))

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
