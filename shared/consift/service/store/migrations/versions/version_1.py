"""The first schema."""

from typing import Any

import sqlalchemy as sa
from alembic import op

revision = "1"
down_revision = None


def upgrade() -> None:
    op.create_table(
        "uploads",
        sa.Column("id", sa.Text, primary_key=True),
        *_required(name=sa.Text, size=sa.Integer, created_at=sa.Float, content=sa.LargeBinary),
    )
    op.create_table(
        "jobs",
        sa.Column("number", sa.Integer, primary_key=True),
        sa.Column("id", sa.Text, nullable=False, unique=True),
        sa.Column("status", sa.Text, nullable=False, index=True),
        *_required(name=sa.Text, kind=sa.Text, targets=sa.JSON, fingerprint=sa.Text),
        *_required(created_at=sa.Float, candidates=sa.Integer, fraction=sa.Float),
        *(sa.Column(name, sa.Float) for name in ("started_at", "finished_at", "eta_seconds")),
        sa.Column("idempotency_key", sa.Text, unique=True),
        sa.Column("error", sa.Text),
    )
    op.create_table(
        "journal",
        sa.Column("number", sa.Integer, primary_key=True),
        _job_id(nullable=False, index=True),
        *_required(engine=sa.Text, tasks=sa.Text, answers=sa.Text),
    )
    for table, columns in {
        "inputs": _required(spec=sa.Text, dataset=sa.LargeBinary),
        "partials": _required(document=sa.Text),
        "results": _required(document=sa.Text, archive=sa.LargeBinary),
    }.items():
        op.create_table(table, _job_id(primary_key=True), *columns)
    op.create_table(
        "counters", sa.Column("name", sa.Text, primary_key=True), *_required(value=sa.Float)
    )
    op.create_table(
        "cluster", sa.Column("id", sa.Integer, primary_key=True), *_required(document=sa.Text)
    )


def _required(**types: Any) -> list[sa.Column[Any]]:
    return [sa.Column(name, kind, nullable=False) for name, kind in types.items()]


def _job_id(**options: Any) -> sa.Column[str]:
    return sa.Column("job_id", sa.Text, sa.ForeignKey("jobs.id", ondelete="CASCADE"), **options)
