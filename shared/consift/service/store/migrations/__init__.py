"""Alembic's scripts, which bring the stores of earlier releases up to date."""
