"""Copying a store's rows between PostgreSQL and an SQLite file."""

import secrets
import time
from contextlib import closing
from pathlib import Path

from sqlalchemy import Connection, LargeBinary, insert, inspect, select, text

from consift.errors import InputError
from consift.service.store.postgres import APPLICATION, Postgres
from consift.service.store.schema import cluster, jobs, journal, lease, metadata, queries
from consift.service.store.sqlite import SQLite
from consift.service.store.store_errors import InUse

_VERSIONS = "alembic_version"
_ROWS_AT_ONCE = 100
_LASTING = [table for table in metadata.sorted_tables if table not in {cluster, lease, queries}]
_OTHERS = text(
    "SELECT count(*) FROM pg_stat_activity WHERE datname = current_database() "
    f"AND application_name = '{APPLICATION}' AND pid <> pg_backend_pid()"
)


def export_postgres(url: str, folder: Path) -> None:
    with (
        closing(Postgres(url, migrate=False, writes=False)) as store,
        closing(SQLite(folder)) as copy,
        copy.writing() as target,
        store.snapshot() as source,
    ):
        if not inspect(source).has_table(_VERSIONS):
            raise InputError(f"There is no store at {store}. Choose another --store.")
        if _version(source) != _version(target):
            raise InputError(f"The store at {store} is another release's. Use that one's backup.")
        _copy_rows(source, target)


def import_postgres(folder: Path, url: str) -> str | None:
    """All in one transaction. The old tables move to a schema of their own, which is returned."""
    with (
        closing(SQLite(folder)) as copy,
        closing(Postgres(url, migrate=False)) as store,
        copy.reading() as source,
        store.writing(alone=True) as target,
    ):
        if target.scalar(_OTHERS):
            raise InUse
        target.exec_driver_sql("SET LOCAL idle_in_transaction_session_timeout = 0")
        replaced = _set_aside(target) if inspect(target).has_table(_VERSIONS) else None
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


def _set_aside(connection: Connection) -> str:
    schema = f"replaced_{time.strftime('%Y%m%d_%H%M%S')}_{secrets.token_hex(2)}"
    connection.exec_driver_sql(f"CREATE SCHEMA {schema}")
    for name in (_VERSIONS, *metadata.tables):
        connection.exec_driver_sql(f"ALTER TABLE IF EXISTS {name} SET SCHEMA {schema}")
    return schema


def _version(connection: Connection) -> str:
    return str(connection.scalar(text(f"SELECT version_num FROM {_VERSIONS}")))
