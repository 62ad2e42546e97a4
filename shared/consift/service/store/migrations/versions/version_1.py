"""The schema of 0.2.0, which had only SQLite. A new store is made from `schema.py` instead."""

revision = "1"
down_revision = None
