"""The Celery app that scores candidates."""
