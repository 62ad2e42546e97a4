"""What every route needs: the store and the settings."""

import threading
from dataclasses import dataclass, field

from flask import current_app

from consift.store import Store

_HEAVY_REQUESTS = 2


@dataclass(frozen=True)
class Settings:
    host: str
    token: str | None = field(repr=False)
    allowed_hosts: tuple[str, ...]
    max_upload_mb: float
    max_fits: float
    max_queued_jobs: int

    @property
    def max_upload_bytes(self) -> int:
        return int(self.max_upload_mb * 1_000_000)


@dataclass(frozen=True)
class Service:
    store: Store
    settings: Settings
    heavy_work: threading.Semaphore = field(
        default_factory=lambda: threading.Semaphore(_HEAVY_REQUESTS)
    )
    """Held while a table is in memory, so that many uploads at once take turns."""


def service() -> Service:
    current: Service = current_app.extensions["consift"]
    return current
