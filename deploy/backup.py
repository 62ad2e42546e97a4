"""Saves the store to standard output, and restores it from standard input."""

import os
import shutil
import sqlite3
import sys
import tempfile
import time
from contextlib import closing
from pathlib import Path

import click

from consift_services.cli.settings import data_dir_option

STORE = "consift.db"


@click.group(help=__doc__)
def main() -> None:
    pass


@main.command()
@data_dir_option
def save(data_dir: Path) -> None:
    """Write a consistent copy of the store. The service may be running."""
    if sys.stdout.isatty():
        raise click.UsageError("Send the output to a file, and give `docker compose exec` -T.")
    if not (data_dir / STORE).is_file():
        raise click.UsageError(f"There is no store in {data_dir}. Choose another --data-dir.")
    # Not beside the store, where the copy could fill the disk under running jobs.
    with tempfile.TemporaryDirectory() as scratch:
        copy = Path(scratch, STORE)
        try:
            with (
                closing(sqlite3.connect(data_dir / STORE)) as store,
                closing(sqlite3.connect(copy)) as target,
            ):
                store.backup(target)
        except sqlite3.Error as error:
            raise click.ClickException(
                f"Cannot copy the store from {data_dir} to {scratch}: {error}. "
                "If room is short, point TMPDIR at a larger disk."
            ) from None
        if fault := _fault(copy):
            raise click.ClickException(f"The store in {data_dir} is damaged: {fault}.")
        with copy.open("rb") as content:
            shutil.copyfileobj(content, sys.stdout.buffer)


@main.command()
@data_dir_option
def restore(data_dir: Path) -> None:
    """Put a saved copy in the store's place, and keep the old store in a folder beside it."""
    if sys.stdin.isatty():
        raise click.UsageError("Give the backup on standard input: restore < FILE.")
    data_dir.mkdir(mode=0o700, parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=data_dir) as scratch:
        copy = Path(scratch, STORE)
        with copy.open("wb") as content:
            shutil.copyfileobj(sys.stdin.buffer, content)
            content.flush()
            os.fsync(content.fileno())
        if fault := _fault(copy):
            raise click.UsageError(f"This is not a whole backup ({fault}). Nothing was changed.")
        if _is_open(data_dir / STORE):
            raise click.ClickException("The store is in use. Stop the API and the coordinator.")
        _set_aside(data_dir)
        copy.rename(data_dir / STORE)
    click.echo(f"Restored the store in {data_dir}", err=True)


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


def _set_aside(data_dir: Path) -> None:
    """The write-ahead log goes too: SQLite would apply it to the restored file."""
    if files := list(data_dir.glob(f"{STORE}*")):
        folder = Path(tempfile.mkdtemp(prefix=time.strftime("replaced-%Y%m%d-"), dir=data_dir))
        for file in files:
            file.rename(folder / file.name)
        click.echo(f"The old store is now in {folder}", err=True)


if __name__ == "__main__":
    try:
        main()
    except OSError as error:
        sys.exit(f"Error: {error}")
