"""Where things are kept in Redis, and how both ends connect to it."""

import ssl
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any
from urllib.parse import parse_qsl, urlsplit

from consift.errors import InputError
from consift.service.addresses import is_loopback

TASK_NAME = "consift.score"
PREFIX = "consift:"
REPORTS_KEY = f"{PREFIX}reports"

TIMEOUT_SECONDS = 3
SOCKET_OPTIONS: dict[str, Any] = {
    "socket_timeout": TIMEOUT_SECONDS,
    "socket_connect_timeout": TIMEOUT_SECONDS,
}


def queue_key(worker: str) -> str:
    """Each worker has its own Celery queue, so the coordinator knows who holds what."""
    return f"{PREFIX}queue:{worker}"


def recall_key(worker: str) -> str:
    """The tickets and tables that a worker should give up."""
    return f"{PREFIX}recall:{worker}"


def table_key(digest: str) -> str:
    """A list of the table's pieces."""
    return f"{PREFIX}table:{digest}"


@dataclass(frozen=True, repr=False)
class Broker:
    """A checked Redis URL. It prints without its password."""

    url: str

    def __post_init__(self) -> None:
        try:
            parts = urlsplit(self.url)
            valid = parts.scheme in {"redis", "rediss"} and parts.port != 0
        except ValueError:
            valid = False
        if not valid or not parts.hostname or not (parts.path.strip("/") or "0").isdecimal():
            raise InputError(
                "The broker must be a URL such as redis://:PASSWORD@HOST:6379/0, or rediss:// for "
                "TLS. Percent-encode any special characters in the password."
            )
        # kombu takes these, and fails on any other.
        for option, _ in parse_qsl(parts.query):
            if not option.startswith("ssl_") and option != "credential_provider":
                raise InputError(
                    f"The broker's URL cannot take the option {option[:40]!r}. Remove it: only "
                    "those for TLS are read, such as ssl_ca_certs."
                )
        if not parts.password and not is_loopback(parts.hostname):
            raise InputError(
                f"The broker {self!r} is on the network, so it needs a password. Set one in Redis "
                "(requirepass), and give it as redis://:PASSWORD@HOST:6379/0."
            )

    def __repr__(self) -> str:
        parts = urlsplit(self.url)
        return f"{parts.scheme}://{parts.netloc.rpartition('@')[2]}{parts.path}"

    @property
    def tls_options(self) -> dict[str, Any] | None:
        """For kombu, which would otherwise accept any certificate."""
        secure = urlsplit(self.url).scheme == "rediss"
        return {"ssl_cert_reqs": ssl.CERT_REQUIRED} if secure else None

    def check_server(self, info: Mapping[str, Any]) -> None:
        """`info` is the server's answer to INFO."""
        if info.get("cluster_enabled"):
            raise InputError(
                f"The broker {self!r} runs in cluster mode, which Consift cannot use. Give it a "
                "Redis with one primary (cluster-enabled no); replicas and failover are fine."
            )

    def refusal(self) -> InputError:
        return InputError(f"The broker {self!r} refused the password in its URL, or needs one.")
