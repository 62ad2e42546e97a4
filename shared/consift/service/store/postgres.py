"""A store in PostgreSQL, which processes on several machines can share."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from sqlalchemy import URL, Connection, Table, create_engine, event, make_url, text
from sqlalchemy.dialects.postgresql import insert
from sqlalchemy.exc import ArgumentError

from consift.errors import ConsiftError, InputError
from consift.service.store.database import LOCK_WAIT_SECONDS, Database
from consift.service.store.store_errors import DiskFull, StoreBusy, StoreError, Unreachable

APPLICATION = "consift"

_CONNECTIONS = 8
_TURNS = 0x636F6E73  # the key of our advisory lock: "cons"
_DISK_FULL, _LOCK_NOT_AVAILABLE = "53100", "55P03"
_REFUSALS = ("authentication failed", "no password supplied", "does not exist", "pg_hba.conf")

# A host that vanishes is noticed in seconds, not after TCP's quarter of an hour.
_CONNECTING = {
    "connect_timeout": "5",
    "keepalives_idle": "5",
    "keepalives_interval": "2",
    "keepalives_count": "3",
    "tcp_user_timeout": "10000",
}
# A process that freezes in a transaction must not hold its locks for ever.
_SESSION = f"""
    SET lock_timeout = '{LOCK_WAIT_SECONDS}s';
    SET idle_in_transaction_session_timeout = '15s';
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
    shared = True

    def __init__(self, url: str, migrate: bool = True) -> None:
        self.location, self._url = url, _parsed(url)
        self._engine = create_engine(
            self._url.set(
                drivername="postgresql+psycopg", query=_CONNECTING | dict(self._url.query)
            ),
            isolation_level="AUTOCOMMIT",
            pool_size=2,
            max_overflow=_CONNECTIONS - 2,
            pool_pre_ping=True,
            pool_use_lifo=True,
            hide_parameters=True,
        )
        event.listen(self._engine, "connect", _configure)
        if migrate:
            with self.writing(alone=True) as connection:
                self.migrate(connection)

    def __str__(self) -> str:
        return URL.create(
            "postgresql", host=self._url.host, port=self._url.port, database=self._url.database
        ).render_as_string()

    def now(self, connection: Connection) -> float:
        return float(connection.scalar(_NOW))

    def upsert(self, table: Table) -> Any:
        return insert(table)

    def size(self) -> int:
        with self.reading() as connection:
            return int(connection.scalar(text("SELECT pg_database_size(current_database())")))

    def end_stuck_writers(self) -> None:
        with self.reading() as connection:
            connection.execute(_END_FENCED)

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
        # libpq gives no code for a connection that it could not make.
        is_away = state[:2] in {"08", "57"} if state else type(error).__name__ != "ProgrammingError"
        if is_away and not any(refusal in cause for refusal in _REFUSALS):
            return Unreachable(f"The store at {self} cannot be reached: {cause}.")
        return StoreError(f"The store at {self} cannot be used: {cause}.")


def _configure(connection: Any, _: object) -> None:
    connection.execute(_SESSION)
    connection.commit()


def _parsed(url: str) -> URL:
    try:
        parsed = make_url(url)
    except (ArgumentError, ValueError):
        parsed = None
    schemes = {"postgresql", "postgres", "postgresql+psycopg"}
    if parsed is None or parsed.drivername not in schemes or "@" in (parsed.host or ""):
        raise InputError(
            "The store must be a URL such as postgresql://USER:PASSWORD@HOST:5432/DATABASE. "
            "Percent-encode any special characters in the password. For SQLite, give --data-dir."
        )
    return parsed
