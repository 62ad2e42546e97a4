"""Alembic's scripts. A released version is never edited: a change is a new version."""
