"""What travels between the parts of the service. It needs no Redis or Celery."""
