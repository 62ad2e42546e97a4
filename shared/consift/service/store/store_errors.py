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


class StoreBusy(StoreError):
    def __init__(self) -> None:
        super().__init__("The store is busy with another write. Try again.")


class InUse(StoreError):
    def __init__(self) -> None:
        super().__init__("The store is in use. Stop every API and coordinator.")


class Unreachable(StoreError):
    """The database's server is away, and may come back."""


class Deposed(ConsiftError):
    """Another coordinator has taken over from the one that tried to write."""


class Missing(ConsiftError):
    """There is no such job or dataset."""


class WrongStatus(ConsiftError):
    """The job's status does not allow this."""


class NotNow(ConsiftError):
    """The work needs a part of the service that is away."""


class QueueFull(ConsiftError):
    """As many jobs are unfinished as the limit allows."""


def no_job(job_id: str) -> Missing:
    return Missing(f"There is no job {job_id[:80]!r}. It may have been deleted.")
