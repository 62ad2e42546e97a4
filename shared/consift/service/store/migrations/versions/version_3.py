"""Searches ignore accents."""

import sqlalchemy as sa
from alembic import op

from consift.service.store.listing import searchable

revision = "3"
down_revision = "2"


def upgrade() -> None:
    run = op.get_bind().execute
    for table in ("jobs", "listed_files"):
        change = sa.text(f"UPDATE {table} SET words = :words WHERE id = :id")
        for identity, words in run(sa.text(f"SELECT id, words FROM {table}")).all():
            if not words.isascii():
                run(change, {"id": identity, "words": searchable(words)})
