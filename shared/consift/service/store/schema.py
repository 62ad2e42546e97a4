"""The tables as they are today. Any change here needs a new file in migrations/versions.

Large values have tables of their own, because SQLite rewrites a whole row to change one cell.
Times are seconds since 1970.
"""

import secrets
from typing import Any

from sqlalchemy import (
    JSON,
    BigInteger,
    Boolean,
    Column,
    Float,
    ForeignKey,
    Integer,
    LargeBinary,
    MetaData,
    Table,
    Text,
    TypeDecorator,
    event,
    false,
)

metadata = MetaData()


class SafeText(TypeDecorator[str]):
    """Text without NUL, which PostgreSQL refuses, or lone surrogates, which both refuse."""

    impl = Text
    cache_ok = True

    def process_bind_param(self, value: str | None, dialect: object) -> str | None:
        if value and not value.isascii():
            value = value.encode(errors="replace").decode()
        return value and value.replace("\0", "?")


def _job_id(*, once: bool) -> Column[str]:
    owner = ForeignKey("jobs.id", ondelete="CASCADE")
    return Column("job_id", SafeText, owner, nullable=False, primary_key=once, index=not once)


def _one_per_job(name: str, *columns: Column[Any]) -> Table:
    return Table(name, metadata, _job_id(once=True), *columns)


files = Table(
    "files",
    metadata,
    Column("id", SafeText, primary_key=True),
    Column("content", LargeBinary, nullable=False),
)

listed_files = Table(
    "listed_files",
    metadata,
    Column("id", SafeText, primary_key=True),
    Column("name", SafeText, nullable=False),
    Column("words", SafeText, nullable=False),
    Column("size", Integer, nullable=False),
    Column("created_at", Float, nullable=False),
)

jobs = Table(
    "jobs",
    metadata,
    Column("number", Integer, primary_key=True),
    Column("id", SafeText, nullable=False, unique=True),
    Column("status", SafeText, nullable=False, index=True),
    Column("name", SafeText, nullable=False),
    Column("kind", SafeText, nullable=False),
    Column("targets", JSON, nullable=False),
    Column("idempotency_key", SafeText, unique=True),
    Column("fingerprint", SafeText, nullable=False),
    Column("created_at", Float, nullable=False),
    Column("started_at", Float),
    Column("finished_at", Float),
    Column("candidates", Integer, nullable=False),
    Column("fraction", Float, nullable=False),
    Column("eta_seconds", Float),
    Column("error", SafeText),
    Column("words", SafeText, nullable=False, server_default=""),
    Column("label", SafeText),
    Column("file_id", SafeText, index=True),  # unknown for the jobs of schema 1
    Column("score", JSON(none_as_null=True)),
    Column("n_selected", Integer),
    Column("starts", Integer, nullable=False, server_default="0"),
    Column("is_small", Boolean, nullable=False, server_default=false()),
)

specs = _one_per_job(
    "specs",
    Column("given", SafeText),  # unknown for the jobs of schema 1
    Column("resolved", SafeText, nullable=False),
)
tables = _one_per_job("tables", Column("dataset", LargeBinary, nullable=False))
partials = _one_per_job("partials", Column("document", SafeText, nullable=False))
results = _one_per_job(
    "results",
    Column("document", SafeText, nullable=False),
    Column("archive", LargeBinary, nullable=False),
)

journal = Table(
    "journal",
    metadata,
    Column("number", BigInteger().with_variant(Integer, "sqlite"), primary_key=True),
    _job_id(once=False),
    Column("engine", SafeText, nullable=False),
    Column("tasks", SafeText, nullable=False),
    Column("answers", SafeText, nullable=False),
)

counters = Table(
    "counters",
    metadata,
    Column("name", SafeText, primary_key=True),
    Column("value", Float, nullable=False),
)

cluster = Table(
    "cluster",
    metadata,
    Column("id", Integer, primary_key=True),
    Column("document", SafeText, nullable=False),
)

queries = Table(
    "queries",
    metadata,
    Column("id", SafeText, primary_key=True),
    _job_id(once=False),
    Column("wanted_until", Float, nullable=False),
    Column("error", SafeText),
    Column("field", SafeText),
    Column("answer", SafeText),
    Column("body", SafeText, nullable=False),
)

lease = Table(
    "lease",
    metadata,
    Column("term", BigInteger, primary_key=True, autoincrement=False),
    Column("renewed_at", Float, nullable=False),
    Column("store_id", SafeText, nullable=False),
)


@event.listens_for(lease, "after_create")
def _add_the_lease(_: Table, connection: Any, **__: Any) -> None:
    connection.execute(lease.insert().values(term=0, renewed_at=0, store_id=secrets.token_hex(8)))
