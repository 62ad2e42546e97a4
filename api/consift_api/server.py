"""Serves the API with waitress."""

import logging
import re
import socket
from typing import Any

from flask import Flask
from waitress.channel import HTTPChannel
from waitress.server import create_server
from waitress.task import ErrorTask, ThreadedTaskDispatcher

from consift.errors import ConsiftError
from consift_api.context import Settings, service
from consift_api.problems import MEDIA_TYPE, problem, too_large

_THREADS_PER_LANE = 6
_QUICK_PATH = re.compile(r"/v1/(jobs/\w+(/cancel)?|cluster|workers)|/metrics|/healthz|/readyz")
_CONNECTIONS = 500


class Server:
    """Listens as soon as it is made. Port 0 takes any free one."""

    def __init__(self, app: Flask, port: int) -> None:
        settings = service(app).settings
        listener = _listen(settings.host, port)
        host = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(settings.host, settings.host)
        self.url = f"http://{f'[{host}]' if ':' in host else host}:{listener.getsockname()[1]}"
        self._server = create_server(
            app,
            sockets=[listener],
            threads=_THREADS_PER_LANE,
            connection_limit=_CONNECTIONS,
            asyncore_use_poll=True,
            # waitress reads a whole body before the app sees it, so the limit must be here too.
            max_request_body_size=settings.max_upload_bytes,
            ident="consift",
        )
        self._server.task_dispatcher = _TwoLanes(self._server.task_dispatcher)
        self._server.channel_class = _channel_class(settings)
        # It warns whenever a request waits for a thread, which is normal under load.
        logging.getLogger("waitress.queue").setLevel(logging.ERROR)

    def run(self) -> None:
        self._server.run()


class _TwoLanes:
    """Polls and health checks have their own threads, so no crowd of uploads can hold them up."""

    def __init__(self, main: Any) -> None:
        self._main, self._quick = main, ThreadedTaskDispatcher()
        self._quick.set_thread_count(_THREADS_PER_LANE)

    def add_task(self, channel: Any) -> None:
        quick = _QUICK_PATH.fullmatch(getattr(channel.requests[0], "path", ""))
        (self._quick if quick else self._main).add_task(channel)

    def shutdown(self) -> None:
        self._quick.shutdown()
        self._main.shutdown()


def _listen(host: str, port: int) -> socket.socket:
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        return socket.create_server((host, port), family=family)
    except OSError as error:
        raise ConsiftError(
            f"Cannot listen on {host}, port {port}: {error.strerror}. "
            "Choose another --host or --port; port 0 takes any free one."
        ) from None


def _channel_class(settings: Settings) -> type[Any]:
    """Make the refusals of waitress itself problem documents too."""

    class ProblemTask(ErrorTask):  # type: ignore[misc]
        def execute(self) -> None:
            error = self.request.error
            # Its own message may quote a header, and so the token.
            answer = too_large(settings) if error.code == 413 else problem(error.code, error.reason)
            self.status = f"{error.code} {error.reason}"
            self.response_headers.append(("Content-Type", MEDIA_TYPE))
            self.set_close_on_finish()
            self.content_length = len(answer.data)
            self.write(answer.data)

    class Channel(HTTPChannel):  # type: ignore[misc]
        error_task_class = ProblemTask

        def writable(self) -> Any:
            """Wait for a thread that is sending. waitress would spin, and keep the GIL from it."""
            with self.outbuf_lock:
                return super().writable()

    return Channel
