"""What the store asks of a database. `sqlite.py` and `postgres.py` provide it."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from pathlib import Path
from typing import Any, cast

from sqlalchemy import Connection, Engine, Executable, Table, inspect, select
from sqlalchemy.exc import DBAPIError
from sqlalchemy.exc import TimeoutError as PoolTimeoutError

from consift.errors import ConsiftError
from consift.service.store.schema import lease, metadata
from consift.service.store.store_errors import Deposed, StoreBusy, StoreError

Location = Path | str
"""A folder for SQLite, or a postgresql:// URL."""

APPLICATION = "consift"
VERSIONS = "alembic_version"
LOCK_WAIT_SECONDS = 30
SPARE_BYTES = 1 << 20
"""With less room than this, a disk counts as full."""

# The lock lets the holder renew, but makes a successor wait until this transaction has ended.
_FENCE = select(lease.c.term).with_for_update(read=True, key_share=True)


class Database(ABC):
    """It prints as its location, without any password."""

    location: Location
    upsert: Callable[[Table], Any]
    """Returns an INSERT that takes an ON CONFLICT clause."""
    term: int | None = None
    """If set, every write fails unless this is still the term of the leading coordinator."""
    _engine: Engine

    @contextmanager
    def reading(self) -> Iterator[Connection]:
        """Readers never wait for a writer. Each statement sees what was committed before it."""
        try:
            with self._engine.connect() as connection:
                yield connection
        except DBAPIError as error:
            # Cleaning up after a failed migration can fail too, and hide the cause.
            first = error.orig and error.orig.__context__
            cause = first.orig if isinstance(first, DBAPIError) else error.orig
            raise self._explain(cause) from error
        except PoolTimeoutError:
            raise StoreBusy from None

    def scalar(self, query: Executable) -> Any:
        with self.reading() as connection:
            return connection.scalar(query)

    def rows(self, query: Executable) -> list[Any]:
        with self.reading() as connection:
            return list(connection.execute(query))

    def put(self, table: Table, **values: Any) -> Executable:
        """Return a statement that inserts a row, or updates the one with its primary key."""
        row = self.upsert(table).values(values)
        return cast(
            Executable, row.on_conflict_do_update(index_elements=table.primary_key, set_=values)
        )

    def write(self, statement: Executable) -> None:
        """Run one statement that need not be durable."""
        with self.writing(durable=False) as connection:
            connection.execute(statement)

    @contextmanager
    def writing(self, *, durable: bool = True, alone: bool = False) -> Iterator[Connection]:
        """Yield a transaction.

        A power cut may undo one that is not `durable`. Those that are `alone` wait for each other,
        for checks such as a limit that two of them could pass together.
        """
        with self._transaction(durable, alone) as connection:
            if self.term is not None and connection.scalar(_FENCE) != self.term:
                raise Deposed
            yield connection

    def deleting(self, *, alone: bool = True) -> AbstractContextManager[Connection]:
        """Yield a transaction that works on a full disk, and makes its space available again."""
        return self.writing(alone=alone)

    @abstractmethod
    def now(self, connection: Connection) -> float:
        """Return the time by the one clock that all processes of the service share."""

    @abstractmethod
    def size(self) -> int: ...

    def free_bytes(self) -> int | None:
        """Return the room on the store's disk, where that can be known."""
        return None

    def sole_coordinator(self) -> AbstractContextManager[object]:
        """Refuse a second coordinator where it could be no standby."""
        return nullcontext()

    def end_stuck_writers(self) -> None:  # noqa: B027
        """Roll back the open transactions of a coordinator that froze."""

    def close(self) -> None:
        self._engine.dispose()

    def migrate(self, connection: Connection) -> None:
        import alembic.command
        import alembic.config
        import alembic.util

        config = alembic.config.Config()
        config.set_main_option("script_location", "consift.service.store:migrations")
        config.attributes["connection"] = connection
        if not inspect(connection).has_table(VERSIONS):
            metadata.create_all(connection, checkfirst=False)
            alembic.command.stamp(config, "head")
        try:
            alembic.command.upgrade(config, "head")
        except alembic.util.CommandError as unknown:
            raise StoreError(
                f"The store in {self} was written by a later Consift ({unknown}). "
                "Upgrade Consift, or choose another store."
            ) from None

    @abstractmethod
    def _transaction(self, durable: bool, alone: bool) -> AbstractContextManager[Connection]: ...

    @abstractmethod
    def _explain(self, error: Any) -> ConsiftError:
        """Turn the driver's error into one for the user."""


class Repository:
    """The operations on one kind of record."""

    def __init__(self, database: Database) -> None:
        self._database = database
