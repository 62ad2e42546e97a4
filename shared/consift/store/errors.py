"""Why the store did not do what it was asked."""

from consift.errors import ConsiftError


class StoreError(ConsiftError):
    """The store cannot be read or written."""


class DiskFull(StoreError):
    def __init__(self) -> None:
        super().__init__(
            "The disk that holds the store is full, or refuses writes. Free some space, or delete "
            "old jobs and datasets. Accepted jobs are kept, and go on once there is room."
        )


class Missing(ConsiftError):
    """There is no such job or dataset."""


class WrongStatus(ConsiftError):
    """The job's status does not allow this."""


class QueueFull(ConsiftError):
    """As many jobs are unfinished as the limit allows."""
