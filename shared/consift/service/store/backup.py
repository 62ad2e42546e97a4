"""Copying a store that may be in use, and putting such a copy in a store's place.

A backup is always an SQLite file, so it also moves a store between SQLite and PostgreSQL.
"""

import os
import secrets
import shutil
import sqlite3
import tempfile
import time
from contextlib import closing
from pathlib import Path
from typing import BinaryIO

from sqlalchemy import Connection, LargeBinary, insert, inspect, select, text

from consift.errors import InputError
from consift.service.store.database import APPLICATION, VERSIONS, Location
from consift.service.store.schema import cluster, jobs, journal, lease, metadata, queries
from consift.service.store.sqlite import FILE_NAME, SQLite
from consift.service.store.store_errors import InUse, StoreError

_ROWS_AT_ONCE = 100
_LASTING = [table for table in metadata.sorted_tables if table not in {cluster, lease, queries}]
_OTHERS = text(
    "SELECT count(*) FROM pg_stat_activity WHERE datname = current_database() "
    f"AND application_name = '{APPLICATION}' AND pid <> pg_backend_pid()"
)


def copy_store(location: Location, scratch: Path) -> Path:
    """Make a consistent, checked copy in `scratch`, and return its path."""
    copy = scratch / FILE_NAME
    if isinstance(location, Path):
        _copy_file(location, copy)
    else:
        _export_postgres(location, scratch)
    if fault := _fault(copy):
        raise StoreError(f"The store is damaged: {fault}.")
    _flush(copy)
    return copy


def restore_store(backup: BinaryIO, location: Location) -> str | None:
    """Return where the old store is now, if there was one."""
    folder = location if isinstance(location, Path) else None
    if folder:
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=folder) as scratch:
        copy = Path(scratch, FILE_NAME)
        copy.touch(0o600)
        with copy.open("wb") as content:
            shutil.copyfileobj(backup, content)
        if fault := _fault(copy):
            raise InputError(f"This is not a whole backup ({fault}). Nothing was changed.")
        if folder is None:
            return _import_postgres(Path(scratch), str(location))
        if _is_open(folder / FILE_NAME):
            raise InUse
        _flush(copy)
        replaced = _set_files_aside(folder)
        copy.rename(folder / FILE_NAME)
    return str(replaced) if replaced else None


def _copy_file(folder: Path, copy: Path) -> None:
    if not (folder / FILE_NAME).is_file():
        raise InputError(f"There is no store in {folder}. Choose another --data-dir.")
    copy.touch(0o600)
    try:
        with (
            closing(sqlite3.connect(folder / FILE_NAME)) as store,
            closing(sqlite3.connect(copy)) as target,
        ):
            store.backup(target)
    except sqlite3.Error as error:
        raise StoreError(f"Cannot copy the store in {folder} to {copy.parent}: {error}.") from None


def _flush(path: Path) -> None:
    with path.open("r+b") as file:
        os.fsync(file.fileno())


def _fault(path: Path) -> str | None:
    try:
        with closing(sqlite3.connect(path)) as store:
            store.execute(f"SELECT version_num FROM {VERSIONS}").fetchall()
            (verdict,) = store.execute("PRAGMA integrity_check(1)").fetchone()
            (pages,) = store.execute("PRAGMA page_count").fetchone()
            (page_size,) = store.execute("PRAGMA page_size").fetchone()
    except sqlite3.DatabaseError as error:
        return str(error)
    # SQLite reads the missing end of a last page as zeros, and may find nothing wrong.
    if path.stat().st_size != pages * page_size:
        return "its length is wrong"
    return None if verdict == "ok" else str(verdict)


def _is_open(path: Path) -> bool:
    """In WAL mode, even an idle connection holds a lock that rules out an exclusive one."""
    if not path.exists():
        return False
    try:
        with closing(sqlite3.connect(path, timeout=0)) as store:
            store.executescript("PRAGMA locking_mode = EXCLUSIVE; BEGIN EXCLUSIVE; ROLLBACK;")
    except sqlite3.DatabaseError as error:
        return error.sqlite_errorcode & 0xFF == sqlite3.SQLITE_BUSY
    return False


def _set_files_aside(folder: Path) -> Path | None:
    """The write-ahead log goes too: SQLite would apply it to the restored file."""
    files = [folder / f"{FILE_NAME}{ending}" for ending in ("", "-wal", "-shm", "-journal")]
    if not any(file.exists() for file in files):
        return None
    replaced = Path(tempfile.mkdtemp(prefix=time.strftime("replaced-%Y%m%d-"), dir=folder))
    for file in filter(Path.exists, files):
        file.rename(replaced / file.name)
    return replaced


def _export_postgres(url: str, folder: Path) -> None:
    from consift.service.store.postgres import Postgres

    with (
        closing(Postgres(url, migrate=False, writes=False)) as store,
        closing(SQLite(folder)) as copy,
        copy.writing() as target,
        store.snapshot() as source,
    ):
        if not inspect(source).has_table(VERSIONS):
            raise InputError(f"There is no store at {store}. Choose another --store.")
        if _version(source) != _version(target):
            raise InputError(f"The store at {store} is another release's. Use that one's backup.")
        _copy_rows(source, target)


def _import_postgres(folder: Path, url: str) -> str | None:
    """All in one transaction. The old tables move to a schema of their own, which is returned."""
    from consift.service.store.postgres import Postgres

    with (
        closing(SQLite(folder)) as copy,
        closing(Postgres(url, migrate=False)) as store,
        copy.reading() as source,
        store.writing(alone=True) as target,
    ):
        if target.scalar(_OTHERS):
            raise InUse
        target.exec_driver_sql("SET LOCAL idle_in_transaction_session_timeout = 0")
        replaced = _set_tables_aside(target) if inspect(target).has_table(VERSIONS) else None
        store.migrate(target)
        _copy_rows(source, target)
        for table in (jobs, journal):
            sequence = f"pg_get_serial_sequence('{table.name}', 'number')"
            target.exec_driver_sql(f"SELECT setval({sequence}, max(number)) FROM {table.name}")
    return replaced and f"the schema {replaced}"


def _copy_rows(source: Connection, target: Connection) -> None:
    for table in _LASTING:
        is_large = any(isinstance(column.type, LargeBinary) for column in table.columns)
        rows = source.execute(
            select(table).execution_options(yield_per=1 if is_large else _ROWS_AT_ONCE)
        )
        for part in rows.mappings().partitions():
            target.execute(insert(table), [dict(row) for row in part])


def _set_tables_aside(connection: Connection) -> str:
    schema = f"replaced_{time.strftime('%Y%m%d_%H%M%S')}_{secrets.token_hex(2)}"
    connection.exec_driver_sql(f"CREATE SCHEMA {schema}")
    for name in (VERSIONS, *metadata.tables):
        connection.exec_driver_sql(f"ALTER TABLE IF EXISTS {name} SET SCHEMA {schema}")
    return schema


def _version(connection: Connection) -> str:
    return str(connection.scalar(text(f"SELECT version_num FROM {VERSIONS}")))
