"""Serves the API with waitress."""

import logging
import socket
import sys
import threading
from collections import deque
from collections.abc import Iterable
from contextlib import suppress
from typing import Any
from wsgiref.types import StartResponse, WSGIApplication, WSGIEnvironment

from flask import Flask
from waitress.channel import HTTPChannel
from waitress.parser import HTTPRequestParser
from waitress.server import create_server
from waitress.task import ErrorTask
from waitress.utilities import Error

from consift.errors import ConsiftError, explaining
from consift_api.context import Settings, service
from consift_api.helpers import Helpers
from consift_api.problems import MEDIA_TYPE, problem, temporary_folder_full, too_large

_CONNECTIONS = 500
_REQUESTS = 200
_HEALTH_PATH = "/healthz"


class Server:
    """Listens as soon as it is made. Port 0 takes any free one."""

    def __init__(self, app: Flask, port: int) -> None:
        self._helpers = Helpers(app)
        settings = service(app).settings
        listener, connections = _listen(settings.host, port), _most_connections()
        host = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(settings.host, settings.host)
        self.url = f"http://{f'[{host}]' if ':' in host else host}:{listener.getsockname()[1]}"
        server = create_server(
            _limiting_requests(app),
            sockets=[listener],
            threads=_REQUESTS + 4,  # so that requests that are stuck hold up no refusal
            # At its own limit waitress accepts nothing more, and says nothing. Ours comes first.
            connection_limit=2 * connections,
            asyncore_use_poll=True,
            channel_request_lookahead=1,  # so that it notices a client that hangs up
            # waitress reads a whole body before the app sees it, so the limit must be here too.
            max_request_body_size=settings.max_upload_bytes,
            ident="consift",
        )
        server.channel_class = _channel_class(settings, connections)
        # It warns of a queue whenever a new thread has not yet begun to wait.
        logging.getLogger("waitress.queue").setLevel(logging.ERROR)
        self.run, self._threads = server.run, server.task_dispatcher

    def close(self) -> None:
        """Give requests that are under way a few seconds, and end the helpers."""
        self._threads.shutdown()
        self._helpers.close()


class _Parser(HTTPRequestParser):  # type: ignore[misc]
    """waitress keeps a large body in a temporary file, and hangs up if it cannot write that."""

    def received(self, data: bytes) -> Any:
        try:
            return super().received(data)
        except OSError:
            with suppress(OSError):
                self.close()
            self.error = Error("")
            self.error.code = 507
            # The rest is read and dropped, or the client would not get to read the answer.
            self.body_rcv.buf = deque(maxlen=0)
            return super().received(data)

    def close(self) -> None:
        if not isinstance(getattr(self.body_rcv, "buf", None), deque):
            super().close()


def _limiting_requests(app: Flask) -> WSGIApplication:
    places = threading.Semaphore(_REQUESTS)
    refusal = f"{_REQUESTS} requests are under way, which is this server's limit. Try again soon."

    def limited(environ: WSGIEnvironment, start_response: StartResponse) -> Iterable[bytes]:
        if environ["PATH_INFO"] == _HEALTH_PATH:
            return app(environ, start_response)
        if not places.acquire(blocking=False):
            return problem(503, refusal)(environ, start_response)
        try:
            return app(environ, start_response)
        finally:
            places.release()

    return limited


def _most_connections() -> int:
    """Raise the limit on open files, which is 256 on macOS, and leave some for other uses."""
    if sys.platform == "win32":
        return _CONNECTIONS
    import resource

    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    files = max(soft, min(8 * _CONNECTIONS, hard))
    resource.setrlimit(resource.RLIMIT_NOFILE, (files, hard))
    return min(_CONNECTIONS, files // 2)


def _listen(host: str, port: int) -> socket.socket:
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    advice = "Choose another --host or --port; port 0 takes any free one."
    with explaining(f"Cannot listen on {host}, port {port}", advice, ConsiftError):
        return socket.create_server((host, port), family=family)


def _channel_class(settings: Settings, connections: int) -> type[Any]:
    """Make the refusals of waitress itself problem documents too."""

    class ProblemTask(ErrorTask):  # type: ignore[misc]
        def execute(self) -> None:
            error = self.request.error
            # Its own message may quote a header, and so the token.
            ours = {413: too_large(settings), 507: temporary_folder_full()}
            answer = ours.get(error.code) or problem(error.code, error.reason)
            self.status = answer.status
            self.response_headers.append(("Content-Type", MEDIA_TYPE))
            self.set_close_on_finish()
            self.content_length = len(answer.data)
            self.write(answer.data)

    class Channel(HTTPChannel):  # type: ignore[misc]
        error_task_class, parser_class = ProblemTask, _Parser

        def __init__(self, server: Any, *arguments: Any, **options: Any) -> None:
            """At the limit, the connection that has been idle for longest makes room."""
            channels = [each for each in server.active_channels.values() if not each.will_close]
            if len(channels) >= connections and (idle := [c for c in channels if not c.requests]):
                min(idle, key=lambda channel: channel.last_activity).will_close = True
            super().__init__(server, *arguments, **options)

        def writable(self) -> Any:
            """Wait for a thread that is sending. waitress would spin, and keep the GIL from it."""
            with self.outbuf_lock:
                return super().writable()

    return Channel
