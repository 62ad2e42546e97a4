"""What the coordinator and its workers agree on. It is all JSON, and needs no Redis or Celery."""
