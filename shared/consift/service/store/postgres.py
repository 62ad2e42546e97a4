"""A store in PostgreSQL, which processes on several machines can share."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any
from urllib.parse import unquote

import psycopg
from psycopg.conninfo import conninfo_to_dict
from sqlalchemy import Connection, create_engine, event, text
from sqlalchemy.dialects.postgresql import insert
from sqlalchemy.exc import DisconnectionError

from consift.errors import ConsiftError, InputError
from consift.service.store.database import APPLICATION, LOCK_WAIT_SECONDS, Database
from consift.service.store.store_errors import DiskFull, StoreBusy, StoreError, Unreachable

_CONNECTIONS = 8
_TURNS = 0x636F6E73  # the key of our advisory lock: "cons"
_DISK_FULL, _LOCK_NOT_AVAILABLE, _READ_ONLY = "53100", "55P03", "25006"
# libpq gives no code for a connection that it could not make. Waiting mends none of these.
_REFUSALS = re.compile(
    "authentication failed|no password supplied|does not exist|pg_hba.conf|permission denied"
    "|not permitted|invalid .* value|does not support SSL|certificate"
)
_IDLE_SECONDS = 15
_SLOWEST_BYTES_PER_SECOND = 100_000

# A host that vanishes is noticed in seconds, not after TCP's quarter of an hour.
_CONNECTING = {
    "connect_timeout": "5",
    "keepalives_idle": "5",
    "keepalives_interval": "2",
    "keepalives_count": "3",
    "tcp_user_timeout": "10000",
    "client_encoding": "UTF8",
}
# A process that freezes in a transaction must not hold its locks for ever.
_SESSION = f"""
    SET lock_timeout = '{LOCK_WAIT_SECONDS}s';
    SET idle_in_transaction_session_timeout = '{_IDLE_SECONDS}s';
    SET application_name = '{APPLICATION}';
"""
_NOW = text("SELECT extract(epoch FROM clock_timestamp())::float8")
_END_FENCED = text(
    """
    SELECT pg_terminate_backend(pid) FROM pg_locks
    WHERE database = (SELECT oid FROM pg_database WHERE datname = current_database())
      AND relation = 'lease'::regclass AND mode = 'RowShareLock'
    """
)


class Postgres(Database):
    upsert = staticmethod(insert)

    def __init__(self, url: str, migrate: bool = True, writes: bool = True) -> None:
        self.location, self._options = url, _parsed(url)
        primary = {"target_session_attrs": "read-write"} if writes else {}
        self._engine = create_engine(
            "postgresql+psycopg://",
            connect_args=_CONNECTING | primary | self._options,
            isolation_level="AUTOCOMMIT",
            pool_size=2,
            max_overflow=_CONNECTIONS - 2,
            pool_use_lifo=True,
            hide_parameters=True,
        )
        event.listen(self._engine, "connect", _configure)
        if writes:
            event.listen(self._engine, "checkout", _check_is_primary)
        event.listen(self._engine, "before_execute", _allow_for_size)
        if migrate:
            with self.writing(alone=True) as connection:
                encoding = connection.scalar(text("SHOW server_encoding"))
                if encoding not in {"UTF8", "SQL_ASCII"}:
                    raise StoreError(
                        f"The database at {self} is in {encoding}, which lacks most letters. Make "
                        "one with ENCODING 'UTF8'; `consift backup` and `restore` move a store."
                    )
                self.migrate(connection)

    def __str__(self) -> str:
        host, port, database = (self._options.get(key, "") for key in ("host", "port", "dbname"))
        return f"postgresql://{host}{port and ':'}{port}/{database}"

    def now(self, connection: Connection) -> float:
        return float(connection.scalar(_NOW))

    def size(self) -> int:
        return int(self.scalar(text("SELECT pg_database_size(current_database())")))

    def end_stuck_writers(self) -> None:
        self.rows(_END_FENCED)

    @contextmanager
    def snapshot(self) -> Iterator[Connection]:
        """All statements see the same moment, and may take their time."""
        with self._begun("REPEATABLE READ") as connection:
            connection.exec_driver_sql("SET LOCAL idle_in_transaction_session_timeout = 0")
            yield connection

    @contextmanager
    def _transaction(self, durable: bool, alone: bool) -> Iterator[Connection]:
        """Every commit is durable: here a crash of the server alone would undo one that is not."""
        with self._begun("READ COMMITTED") as connection:
            if alone:
                connection.exec_driver_sql(f"SELECT pg_advisory_xact_lock({_TURNS})")
            yield connection

    @contextmanager
    def _begun(self, level: str) -> Iterator[Connection]:
        with (
            self.reading() as connection,
            connection.execution_options(isolation_level=level).begin(),
        ):
            yield connection

    def _explain(self, error: Any) -> ConsiftError:
        state, cause = error.sqlstate or "", str(error).partition("\n")[0].rstrip(".")
        if state == _DISK_FULL:
            return DiskFull()
        if state == _LOCK_NOT_AVAILABLE:
            return StoreBusy()
        is_away = state.startswith(("08", "57", _READ_ONLY)) or not state
        if is_away and not _REFUSALS.search(cause):
            return Unreachable(f"The store at {self} cannot be reached: {cause}.")
        return StoreError(f"The store at {self} cannot be used: {cause}.")


def _configure(connection: Any, _: object) -> None:
    connection.execute(_SESSION)
    connection.commit()


def _check_is_primary(connection: Any, *_: object) -> None:
    """Before each use: after a failover, a pooled connection may lead to the demoted server."""
    try:
        (read_only,) = connection.execute("SHOW transaction_read_only").fetchone()
    except psycopg.Error as error:
        raise DisconnectionError from error
    if read_only == "on":
        raise DisconnectionError


def _allow_for_size(connection: Connection, _: Any, rows: Any, row: Any, __: Any) -> None:
    """The server counts a transaction as idle until a statement has arrived whole."""
    values = (value for each in (*rows, row) for value in each.values())
    size = sum(len(value) for value in values if isinstance(value, bytes | str))
    if more := size // _SLOWEST_BYTES_PER_SECOND:
        limit = f"idle_in_transaction_session_timeout = '{_IDLE_SECONDS + more}s'"
        connection.exec_driver_sql(f"SET LOCAL {limit}")


def _parsed(url: str) -> dict[str, Any]:
    """libpq reads all but the password, which it would cut at a bare @ or /, and then show."""
    parts = re.fullmatch(r"postgres(?:ql)?(?:\+psycopg)?://(?:([^:/@]*)(?::(.*))?@)?([^@]*)", url)
    if parts is None:
        raise InputError(
            "The store must be a URL such as postgresql://USER:PASSWORD@HOST:5432/DATABASE. For "
            "SQLite, give --data-dir."
        )
    try:
        options = conninfo_to_dict(f"postgresql://{parts[3]}")
    except psycopg.ProgrammingError as error:
        cause = str(error).replace(parts[3], "...").strip()
        raise StoreError(f"The store's URL cannot be used: {cause}.") from None
    login = {"user": parts[1], "password": parts[2]}
    return options | {key: unquote(value) for key, value in login.items() if value}
