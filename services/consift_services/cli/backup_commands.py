"""`consift backup` and `consift restore`."""

import os
import shutil
import sys
import tempfile
from pathlib import Path
from typing import BinaryIO

import click

from consift.errors import ConsiftError, InputError, explaining
from consift_services.cli.role_options import store_options


@click.command()
@click.argument("file", type=click.Path(dir_okay=False, allow_dash=True, path_type=Path))
@store_options
def backup(file: Path, data_dir: Path, store: str | None) -> None:
    """Copy a server's store to a new FILE, also while jobs run.

    With - for FILE, it goes to standard output, by way of the temporary folder (TMPDIR) or
    --data-dir, whichever has more room.
    """
    from consift.service.store.backup import copy_store

    piped = str(file) == "-"
    if piped and sys.stdout.isatty():
        raise InputError("Send the output to a file, and give `docker compose exec` -T.")
    if not piped and file.exists():
        raise InputError(f"{file} already exists. Choose another name for the backup.")
    place = "standard output" if piped else file
    with (
        explaining(f"Cannot write the backup to {place}", kind=ConsiftError),
        tempfile.TemporaryDirectory(dir=_roomiest(data_dir) if piped else file.parent) as scratch,
    ):
        copy = copy_store(store or data_dir, Path(scratch))
        if piped:
            with copy.open("rb") as content:
                shutil.copyfileobj(content, sys.stdout.buffer)
            sys.stdout.buffer.flush()
        else:
            copy.rename(file)


@click.command()
@click.argument("file", type=click.File("rb"))
@store_options
def restore(file: BinaryIO, data_dir: Path, store: str | None) -> None:
    """Put a backup in the place of a stopped server's store.

    A backup of SQLite can be restored to PostgreSQL, and the other way round. The old store is kept
    beside the new. With - for FILE, it reads standard input.
    """
    from consift.service.store.backup import restore_store

    if file.isatty():
        raise InputError("Give the backup on standard input: consift restore - < FILE.")
    place = "PostgreSQL" if store else data_dir
    with explaining(f"Cannot restore to {place}", kind=ConsiftError):
        replaced = restore_store(file, store or data_dir)
    if replaced:
        click.echo(f"The old store is now in {replaced}", err=True)
    click.echo(f"Restored the store in {place}", err=True)


def _roomiest(data_dir: Path) -> Path:
    """In a container the temporary folder is often memory, and smaller than the store."""
    folders = [Path(tempfile.gettempdir()), *([data_dir] if os.access(data_dir, os.W_OK) else [])]
    return max(folders, key=lambda folder: shutil.disk_usage(folder).free)
