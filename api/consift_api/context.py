"""What every route needs: the store and the settings."""

from collections.abc import Callable
from dataclasses import dataclass, field

from cachetools import LRUCache
from flask import Flask, current_app, request
from werkzeug.exceptions import ClientDisconnected

from consift.errors import InputError
from consift.reading.sources import KeptFile
from consift.service.addresses import is_loopback
from consift.service.store import Store

_KEPT_FILES = 2


@dataclass(frozen=True)
class Settings:
    host: str
    token: str | None = field(repr=False)
    allowed_hosts: tuple[str, ...]
    max_upload_mb: float
    max_fits: float
    max_queued_jobs: int
    max_cells: int = 25_000_000
    max_request_mb: float = 4000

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
    wake_coordinator: Callable[[], None]
    """One in another process does not hear this, and finds the change when it next polls."""
    files: LRUCache[str, KeptFile] = field(default_factory=lambda: LRUCache(_KEPT_FILES))
    """Only a helper uses them, one request at a time."""

    def kept_file(self, upload_id: str) -> KeptFile:
        """It keeps what has been read of it, as a form previews a file at each change."""
        self.store.uploads.get(upload_id)
        if upload_id not in self.files:
            self.files[upload_id] = KeptFile(self.store.uploads.content(upload_id))
        return self.files[upload_id]


def service(app: Flask = current_app) -> Service:
    current: Service = app.extensions["consift"]
    return current


def check_client() -> None:
    if request.environ.get("waitress.client_disconnected", bool)():
        raise ClientDisconnected
