"""Carrying tasks to where they are scored. It needs no Redis or Celery."""
