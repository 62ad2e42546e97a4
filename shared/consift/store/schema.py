"""The tables as they are today. Any change here needs a new file in migrations/versions.

Large values have tables of their own, because SQLite rewrites a whole row to change one cell.
Times are seconds since 1970.
"""

from sqlalchemy import (
    JSON,
    Column,
    Float,
    ForeignKey,
    Integer,
    LargeBinary,
    MetaData,
    Table,
    Text,
)

metadata = MetaData()


def _job_id(*, once: bool) -> Column[str]:
    owner = ForeignKey("jobs.id", ondelete="CASCADE")
    return Column("job_id", Text, owner, nullable=False, primary_key=once, index=not once)


uploads = Table(
    "uploads",
    metadata,
    Column("id", Text, primary_key=True),
    Column("name", Text, nullable=False),
    Column("size", Integer, nullable=False),
    Column("created_at", Float, nullable=False),
    Column("content", LargeBinary, nullable=False),
)

jobs = Table(
    "jobs",
    metadata,
    Column("number", Integer, primary_key=True),
    Column("id", Text, nullable=False, unique=True),
    Column("status", Text, nullable=False, index=True),
    Column("name", Text, nullable=False),
    Column("kind", Text, nullable=False),
    Column("targets", JSON, nullable=False),
    Column("idempotency_key", Text, unique=True),
    Column("fingerprint", Text, nullable=False),
    Column("created_at", Float, nullable=False),
    Column("started_at", Float),
    Column("finished_at", Float),
    Column("candidates", Integer, nullable=False),
    Column("fraction", Float, nullable=False),
    Column("eta_seconds", Float),
    Column("error", Text),
)

inputs = Table(
    "inputs",
    metadata,
    _job_id(once=True),
    Column("spec", Text, nullable=False),
    Column("dataset", LargeBinary, nullable=False),
)

journal = Table(
    "journal",
    metadata,
    Column("number", Integer, primary_key=True),
    _job_id(once=False),
    Column("engine", Text, nullable=False),
    Column("tasks", Text, nullable=False),
    Column("answers", Text, nullable=False),
)

partials = Table(
    "partials",
    metadata,
    _job_id(once=True),
    Column("document", Text, nullable=False),
)

results = Table(
    "results",
    metadata,
    _job_id(once=True),
    Column("document", Text, nullable=False),
    Column("archive", LargeBinary, nullable=False),
)

counters = Table(
    "counters",
    metadata,
    Column("name", Text, primary_key=True),
    Column("value", Float, nullable=False),
)

cluster = Table(
    "cluster",
    metadata,
    Column("id", Integer, primary_key=True),
    Column("document", Text, nullable=False),
)
