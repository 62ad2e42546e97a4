"""Heavy requests are served by helper processes, each of which runs this same app.

So they take neither the GIL nor the memory of the process that answers everything else, and they
can be stopped. Requests about one table or result take turns in one helper, which keeps it loaded.
"""

import io
import sys
import tempfile
import threading
import time
from collections import Counter, deque
from collections.abc import Callable, Hashable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from http import HTTPStatus
from multiprocessing.connection import Connection
from typing import IO, Any

from flask import Flask, Response, request
from werkzeug.exceptions import ClientDisconnected
from werkzeug.test import run_wsgi_app
from werkzeug.wsgi import wrap_file

from consift.service.children import Child, ChildEnded
from consift.service.store import Store
from consift.service.store.database import Location
from consift_api.context import Settings, check_client, has_hung_up, service
from consift_api.heavy_requests import Lane, Need, need_of_request
from consift_api.problems import problem

CreateApp = Callable[[Store, Settings], Flask]

_MOST_BY_LANE = {
    Lane.SMALL_TABLE: 3,
    Lane.LARGE_TABLE: 3,
    Lane.PREDICTION: 3,
    Lane.REPORT: 2,
    Lane.DOWNLOAD: 2,
}
_MOST_IDLE = 3
_SUBJECTS = 2  # as many results, or files, as a helper keeps
_PIECE_BYTES = 1 << 16
_BYTES_IN_MEMORY = 1 << 20  # of an answer; a longer one waits for its client in a temporary file
_CHECK_SECONDS = 0.1
# Work that nobody waits for may still end soon, or load what the next request needs.
_GRACE_SECONDS = 0.5
_GRACE_WITH_FOLLOWER_SECONDS = 10.0
# SIGKILL most often means too large a table. With the others the whole server is stopping, and
# will be back: the helper got SIGTERM, could not start, or lost the fork server.
_STATUS_OF_EXIT = {-9: 422, -15: 503, 0: 503, 255: 503}


@dataclass(eq=False)
class _Helper:
    child: Child | None = None
    subjects: deque[Hashable] = field(default_factory=lambda: deque(maxlen=_SUBJECTS))

    def note(self, need: Need) -> None:
        """Remember what it has loaded, or end it if none of that is of further use."""
        if need.is_last_use and self.child and set(self.subjects) <= {need.subject}:
            self.child.kill(wait=True)  # Only that gives all its memory back.
        elif need.subject and need.subject not in self.subjects:
            self.subjects.append(need.subject)


class Helpers:
    def __init__(self, app: Flask, create_app: CreateApp) -> None:
        """`app` leaves its heavy requests to them, once its guards have let those in."""
        current = service(app)
        self._arguments = create_app, current.store.database.location, current.settings
        self._changed = threading.Condition()
        self._idle: list[_Helper] = []
        self._busy: list[Need] = []
        self._waiting: Counter[Hashable] = Counter()
        app.before_request(self._serve_if_heavy)
        self._spare = threading.Thread(target=self._add_spare, name="spare helper", daemon=True)
        self._spare.start()

    def close(self) -> None:
        self._spare.join()
        with self._changed:
            for helper in self._idle:
                if helper.child:
                    helper.child.kill(wait=True)

    def _serve_if_heavy(self) -> Response | None:
        if (need := need_of_request()) is None:
            return None
        with self._turn(need) as helper:
            try:
                if helper.child is None or not helper.child.is_alive():
                    helper.child = Child(_serve, *self._arguments)
                response = self._forward(helper.child, need)
            except ChildEnded as ended:
                status = _STATUS_OF_EXIT.get(ended.code, 500)
                return problem(status, f"This request could not be finished: {ended}.")
            if response.status_code == HTTPStatus.CREATED:  # a dataset, whose previews come next
                helper.subjects.append(response.headers["Location"].rpartition("/")[2])
            return response

    def _forward(self, child: Child, need: Need) -> Response:
        """Both bodies travel in pieces, so this process never holds a large one."""
        body = tempfile.SpooledTemporaryFile(_BYTES_IN_MEMORY)  # noqa: SIM115 (waitress closes it)
        try:
            child.send({key: own for key, own in request.environ.items() if isinstance(own, str)})
            _send_body(request.stream, child.send)
            self._wait_while_wanted(child, need)
            status, headers = child.receive()
            _receive_body(child.receive, body)
        except BaseException:
            body.close()
            child.kill(wait=True)  # The next request would get the rest of this one's answer.
            raise
        return Response(wrap_file(request.environ, body), status, headers, direct_passthrough=True)

    def _wait_while_wanted(self, child: Child, need: Need) -> None:
        wanted_at = time.monotonic()
        while not child.has_sent(_CHECK_SECONDS):
            has_follower = need.subject and self._waiting[need.subject]
            grace = _GRACE_WITH_FOLLOWER_SECONDS if has_follower else _GRACE_SECONDS
            if not has_hung_up():
                wanted_at = time.monotonic()
            elif time.monotonic() - wanted_at > grace:
                raise ClientDisconnected

    @contextmanager
    def _turn(self, need: Need) -> Iterator[_Helper]:
        with self._changed:
            self._waiting[need.subject] += 1
            try:
                while not self._has_room(need):
                    self._changed.wait(_CHECK_SECONDS)
                    check_client()
            finally:
                self._waiting -= Counter([need.subject])
            self._busy.append(need)
            helper = self._best_for(need)
            self._idle = [each for each in self._idle if each is not helper]
        try:
            yield helper
        finally:
            helper.note(need)
            with self._changed:
                self._busy.remove(need)
                self._keep(helper)

    def _best_for(self, need: Need) -> _Helper:
        """Prefer the helper that has the subject, then one that need forget nothing for it."""
        if knowing := [each for each in self._idle if need.subject in each.subjects]:
            return knowing[-1]
        # It is ended afterwards, so it must keep nothing for others.
        most = 0 if need.is_last_use else _SUBJECTS - bool(need.subject)
        if roomy := [each for each in self._idle if len(each.subjects) <= most]:
            return roomy[-1]
        return self._idle[0] if self._idle and not need.is_last_use else _Helper()

    def _has_room(self, need: Need) -> bool:
        in_lane = sum(other.lane is need.lane for other in self._busy)
        is_loading = need.subject and any(other.subject == need.subject for other in self._busy)
        return in_lane < _MOST_BY_LANE[need.lane] and not is_loading

    def _add_spare(self) -> None:
        with suppress(ChildEnded):
            helper = _Helper(Child(_serve, *self._arguments))
            with self._changed:
                self._keep(helper)

    def _keep(self, helper: _Helper) -> None:
        if helper.child and helper.child.is_alive():
            self._idle.append(helper)
        if len(self._idle) > _MOST_IDLE and (oldest := self._idle.pop(0).child):
            oldest.kill()
        self._changed.notify_all()


def _send_body(body: IO[bytes], send: Callable[[bytes], None]) -> None:
    while piece := body.read(_PIECE_BYTES):
        send(piece)
    send(b"")


def _receive_body(receive: Callable[[], bytes], body: IO[bytes]) -> int:
    """Fill `body`, rewind it, and return its length."""
    length = sum(map(body.write, iter(receive, b"")))
    body.seek(0)
    return length


def _serve(pipe: Connection, create_app: CreateApp, location: Location, settings: Settings) -> None:
    app = create_app(Store(location, migrate=False), settings)

    def answer(environ: dict[str, Any]) -> None:
        environ["CONTENT_LENGTH"] = str(_receive_body(pipe.recv, body := io.BytesIO()))
        environ |= {"wsgi.input": body, "wsgi.errors": sys.stderr}
        parts, status, headers = run_wsgi_app(app, environ, buffered=True)
        pipe.send((status, list(headers)))
        _send_body(io.BytesIO(b"".join(parts)), pipe.send)

    while True:
        answer(pipe.recv())
