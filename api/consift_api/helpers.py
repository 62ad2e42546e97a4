"""Heavy requests are served by helper processes, each of which runs this same app.

So they take neither the GIL nor the memory of the process that answers everything else, and they
can be stopped. Requests about one table or result take turns in one helper, which keeps it loaded.
"""

import errno
import io
import sys
import tempfile
import threading
import time
from collections.abc import Callable, Hashable, Iterator
from contextlib import contextmanager
from functools import cache
from typing import IO, Any

from flask import Flask, Response, request
from werkzeug.test import run_wsgi_app
from werkzeug.wsgi import wrap_file

from consift.child_process import from_parent, memory, to_parent
from consift.processes import Child, ChildEnded, Pool
from consift.service.fair_share import FairShare
from consift.service.store import Store
from consift.service.store.database import Location
from consift_api.app import create_app
from consift_api.bodies import body_json
from consift_api.context import Settings, check_client, service
from consift_api.problems import problem

Flow = tuple[Hashable, str | None]
"""The requests about one subject, or else those of one kind."""

_READ_TABLES = {"datasets.upload_dataset", "datasets.preview_dataset", "jobs.submit_job"}
_ASK_A_SLOT = {"results.design_rows", "results.next_runs", "results.design_space"}
_LOAD_NO_RESULT = {"views.get_settings", "views.get_running_figures", "views.get_throughput"}
_MOST_BUSY, _MOST_OF_A_KIND, _MOST_IDLE = 12, 3, 3
_LARGE_BYTES = 500_000
_MOST_KEPT_BYTES = 600 << 20
_PIECE_BYTES = 1 << 16
_BYTES_IN_MEMORY = 1 << 20  # of an answer; a longer one waits for its client in a temporary file
# Work that nobody waits for may still end soon, or load what the next request needs.
_GRACE_SECONDS, _GRACE_WITH_FOLLOWER_SECONDS = 0.5, 10.0
# The first two mean too large a table. With the others the whole server is stopping, and will be
# back: the helper got SIGTERM, could not start, or lost the fork server.
_STATUS_OF_EXIT = {-9: 422, errno.ENOMEM: 422, -15: 503, 0: 503, 255: 503}


class Helpers:
    def __init__(self, app: Flask) -> None:
        """`app` leaves its heavy requests to them, once its guards have let those in."""
        settings = service(app).settings
        self._arguments = service(app).store.database.location, settings
        self._pool = Pool(_MOST_IDLE, settings.max_request_mb * 1e6)
        self.close = self._pool.close
        self._changed = threading.Condition()
        self._fair_share, self._decayed_at = FairShare(), time.monotonic()
        self._busy: list[Flow] = []
        self._waiting: list[Flow] = []
        app.before_request(self._serve_if_heavy)

    def _serve_if_heavy(self) -> Response | None:
        if not _is_heavy():
            return None
        subject = _subject()
        kind = "large" if (request.content_length or 0) > _LARGE_BYTES else request.endpoint
        flow = subject, None if subject else kind
        try:
            with self._turn(flow), self._pool.lend(subject) as child:
                child.kill_when(self._is_abandoned(subject))
                return self._forward(child)
        except ChildEnded as ended:
            status = _STATUS_OF_EXIT.get(ended.code, 500)
            return problem(status, f"This request could not be finished: {ended}.")

    def _forward(self, child: Child) -> Response:
        """Both bodies travel in pieces, so this process never holds a large one."""
        environ = {key: value for key, value in request.environ.items() if isinstance(value, str)}
        child.start(_answer, environ, *self._arguments)
        _send_body(request.stream, child.send)
        status, headers = child.receive()
        body = tempfile.SpooledTemporaryFile(_BYTES_IN_MEMORY)  # noqa: SIM115 (waitress closes it)
        _receive_body(child.receive, body)
        response = Response(wrap_file(request.environ, body), status, headers)
        response.direct_passthrough = True
        # Only a process's end returns all its memory. A dataset's is kept for its previews.
        if child.receive() > _MOST_KEPT_BYTES and request.blueprint != "datasets":
            child.kill()
        if response.status_code == 201:
            child.keys.append(response.location.rpartition("/")[2])
        return response

    def _is_abandoned(self, subject: Hashable) -> Callable[[], bool]:
        has_hung_up = request.environ.get("waitress.client_disconnected", bool)
        wanted_at = time.monotonic()

        def is_abandoned() -> bool:
            nonlocal wanted_at
            wanted_at = wanted_at if has_hung_up() else time.monotonic()
            has_follower = (subject, None) in self._waiting
            grace = _GRACE_WITH_FOLLOWER_SECONDS if has_follower else _GRACE_SECONDS
            return time.monotonic() - wanted_at > grace

        return is_abandoned

    @contextmanager
    def _turn(self, flow: Flow) -> Iterator[None]:
        with self._changed:
            self._waiting.append(flow)
            try:
                while len(self._busy) >= _MOST_BUSY or self._next() != [flow]:
                    self._changed.wait(0.1)
                    check_client()
            finally:
                self._waiting.remove(flow)
                self._changed.notify_all()
            self._busy.append(flow)
        started = time.monotonic()
        try:
            yield
        finally:
            with self._changed:
                self._busy.remove(flow)
                self._fair_share.decay((now := time.monotonic()) - self._decayed_at)
                self._fair_share.charge(flow, now - started)
                self._decayed_at = now
                self._changed.notify_all()

    def _next(self) -> list[Flow]:
        free = (f for f in self._waiting if self._busy.count(f) < (1 if f[0] else _MOST_OF_A_KIND))
        return self._fair_share.in_turn(free)[:1]


def _is_heavy() -> bool:
    if request.method != "OPTIONS" and request.blueprint in {"results", "views"}:
        return request.endpoint not in _ASK_A_SLOT | _LOAD_NO_RESULT
    return request.method == "POST" and request.endpoint in _READ_TABLES


def _subject() -> Hashable:
    """Return the stored file or result that the request loads. A job's id stands for its file."""
    if identity := (request.view_args or {}).get("id"):
        # A prediction fits the model, and a report on the same result should not wait for that.
        return identity if request.blueprint == "datasets" else (identity, request.method)
    if not request.is_json or (request.content_length or 0) > _LARGE_BYTES:
        return None
    given = body_json("spec")
    request.stream = io.BytesIO(request.get_data())  # The helper reads it again.
    named = isinstance(given, dict) and (given.get("dataset") or given.get("from_job"))
    return named if isinstance(named, str) else None


def _send_body(body: IO[bytes], send: Callable[[bytes], None]) -> None:
    while piece := body.read(_PIECE_BYTES):
        send(piece)
    send(b"")


def _receive_body(receive: Callable[[], bytes], body: IO[bytes]) -> int:
    """Fill `body`, rewind it, and return its length."""
    length = sum(map(body.write, iter(receive, b"")))
    body.seek(0)
    return length


def _answer(environ: dict[str, Any], location: Location, settings: Settings) -> int:
    """In a helper: serve one request, and return the memory that is then in use."""
    environ["CONTENT_LENGTH"] = str(_receive_body(from_parent, body := io.BytesIO()))
    environ |= {"wsgi.input": body, "wsgi.errors": sys.stderr}
    parts, status, headers = run_wsgi_app(_app(location, settings), environ, buffered=True)
    to_parent((status, list(headers)))
    _send_body(io.BytesIO(b"".join(parts)), to_parent)
    return memory()


@cache
def _app(location: Location, settings: Settings) -> Flask:
    return create_app(Store(location, migrate=False), settings)
