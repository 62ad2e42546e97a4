"""Copying a store that may be in use, and putting such a copy in a store's place.

A backup is always an SQLite file, so it also moves a store between SQLite and PostgreSQL.
"""

import os
import shutil
import sqlite3
import tempfile
import time
from contextlib import closing
from pathlib import Path
from typing import BinaryIO

from consift.errors import InputError
from consift.service.store.database import Location
from consift.service.store.sqlite import FILE_NAME
from consift.service.store.store_errors import InUse, StoreError


def copy_store(location: Location, scratch: Path) -> Path:
    """Make a consistent, checked copy in `scratch`, and return its path."""
    copy = scratch / FILE_NAME
    if isinstance(location, Path):
        _copy_file(location, copy)
    else:
        from consift.service.store.transfer import export_postgres

        export_postgres(location, scratch)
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
            from consift.service.store.transfer import import_postgres

            return import_postgres(Path(scratch), str(location))
        if _is_open(folder / FILE_NAME):
            raise InUse
        _flush(copy)
        replaced = _set_aside(folder)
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
            store.execute("SELECT version_num FROM alembic_version").fetchall()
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


def _set_aside(folder: Path) -> Path | None:
    """The write-ahead log goes too: SQLite would apply it to the restored file."""
    files = [folder / f"{FILE_NAME}{ending}" for ending in ("", "-wal", "-shm", "-journal")]
    if not any(file.exists() for file in files):
        return None
    replaced = Path(tempfile.mkdtemp(prefix=time.strftime("replaced-%Y%m%d-"), dir=folder))
    for file in filter(Path.exists, files):
        file.rename(replaced / file.name)
    return replaced
