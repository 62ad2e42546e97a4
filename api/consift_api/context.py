"""What every route needs: the store and the settings."""

import threading
from dataclasses import dataclass, field

from flask import Flask, current_app

from consift.errors import InputError
from consift.execution.addresses import is_loopback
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

    def __post_init__(self) -> None:
        if not self.token and not is_loopback(self.host):
            raise InputError(
                f"Serving on {self.host!r} opens Consift to the network, so it needs a token. "
                "Set CONSIFT_TOKEN to a long random text, such as that of `openssl rand -hex 24`."
            )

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


def service(app: Flask = current_app) -> Service:
    current: Service = app.extensions["consift"]
    return current
