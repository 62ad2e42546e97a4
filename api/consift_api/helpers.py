"""Heavy requests are served by helper processes, each of which runs this same app.

So they take neither the GIL nor the memory of the process that answers everything else, and they
can be stopped. Requests about one table or result take turns in one helper, which keeps it loaded.
"""

import io
import sys
import threading
import time
from collections import Counter, deque
from collections.abc import Callable, Hashable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from multiprocessing.connection import Connection
from typing import NamedTuple

from flask import Flask, Response, request
from werkzeug.test import run_wsgi_app

from consift.execution.children import Child, ChildEnded
from consift.store import Store
from consift.store.database import Location
from consift_api.context import Settings, check_client, has_hung_up, service
from consift_api.problems import problem

CreateApp = Callable[[Store, Settings], Flask]

_MOST_HELPERS = 8
_MOST_IDLE = 3
_SUBJECTS = 2  # as many results, or files, as a helper keeps
# No kind of request can take every helper, and few large files are in memory at once.
_MOST_BY_KIND = {"small upload": 3, "large upload": 2, "preview": 2, "result": 3}
_LARGE_UPLOAD_BYTES = 2_000_000
_LIGHT_ENDINGS = ("/figures", "/settings", "/design")
"""Of the routes about a result, these load none themselves."""
_CHECK_SECONDS = 0.1
# Work that nobody waits for may still end soon, or load what the next request needs.
_GRACE_SECONDS = 0.5
_GRACE_WITH_FOLLOWER_SECONDS = 10.0


class _Need(NamedTuple):
    kind: str
    subject: Hashable
    """Requests with one subject load the same things."""

    is_one_off: bool = False
    """Whether it loads much that no later request needs."""

    @property
    def is_kept(self) -> bool:
        return self.kind in {"preview", "result"}


@dataclass(eq=False)
class _Helper:
    child: Child | None = None
    subjects: deque[Hashable] = field(default_factory=lambda: deque(maxlen=_SUBJECTS))


class Helpers:
    def __init__(self, app: Flask, create_app: CreateApp) -> None:
        """`app` leaves its heavy requests to them, once its guards have let those in."""
        current = service(app)
        self._arguments = create_app, current.store.database.location, current.settings
        self._changed = threading.Condition()
        self._idle: list[_Helper] = []
        self._busy: list[_Need] = []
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
        if (need := _need()) is None:
            return None
        with self._turn(need) as helper:
            try:
                if helper.child is None or not helper.child.is_alive():
                    helper.child = Child(_serve, *self._arguments)
                return self._forward(helper.child, need)
            except ChildEnded as ended:
                # SIGTERM means that the whole server is stopping, and will be back.
                status = {-9: 422, -15: 503}.get(ended.code, 500)
                return problem(status, f"This request could not be finished: {ended}.")

    def _forward(self, child: Child, need: _Need) -> Response:
        environ = {key: value for key, value in request.environ.items() if isinstance(value, str)}
        child.send((environ, request.get_data(cache=False)))
        wanted_at = time.monotonic()
        while not child.has_sent(_CHECK_SECONDS):
            grace = _GRACE_WITH_FOLLOWER_SECONDS if self._waiting[need.subject] else _GRACE_SECONDS
            if not has_hung_up():
                wanted_at = time.monotonic()
            elif time.monotonic() - wanted_at > grace:
                child.kill(wait=True)
                break
        return Response(*child.receive())

    @contextmanager
    def _turn(self, need: _Need) -> Iterator[_Helper]:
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
            if need.is_kept and need.subject not in helper.subjects:
                helper.subjects.append(need.subject)
            if need.is_one_off and helper.child and not helper.subjects:
                helper.child.kill(wait=True)  # Only that gives all its memory back.
            with self._changed:
                self._busy.remove(need)
                self._keep(helper)

    def _best_for(self, need: _Need) -> _Helper:
        """The one that knows the subject; or else the last used one that need forget nothing."""
        knowing = [each for each in self._idle if need.subject in each.subjects]
        roomy = [each for each in self._idle if len(each.subjects) < _SUBJECTS or not need.is_kept]
        return (knowing or roomy or self._idle[:1] or [_Helper()])[-1]

    def _has_room(self, need: _Need) -> bool:
        return (
            len(self._busy) < _MOST_HELPERS
            and sum(other.kind == need.kind for other in self._busy) < _MOST_BY_KIND[need.kind]
            and need not in self._busy
        )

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


def _need() -> _Need | None:
    """Return what the current request needs of a helper, or None if it is light."""
    identity = (request.view_args or {}).get("id")
    if request.method == "OPTIONS":
        return None
    if request.endpoint in {"jobs.submit_job", "datasets.upload_dataset"}:
        is_large = (request.content_length or 0) > _LARGE_UPLOAD_BYTES
        is_one_off = is_large and request.endpoint == "jobs.submit_job"
        return _Need("large upload" if is_large else "small upload", object(), is_one_off)
    if request.endpoint == "datasets.preview_dataset":
        return _Need("preview", identity)
    is_stored_form = request.args.get("format", "json") in {"json", "zip"}
    if (
        request.endpoint == "results.get_result"
        and is_stored_form
        and "features" not in request.args
    ):
        return None
    if identity and request.blueprint in {"results", "views"}:
        # Predictions need the fitted model, and reports and downloads should not wait for it.
        is_light = request.path.endswith(_LIGHT_ENDINGS)
        return None if is_light else _Need("result", (identity, request.method == "POST"))
    return None


def _serve(pipe: Connection, create_app: CreateApp, location: Location, settings: Settings) -> None:
    app = create_app(Store(location, migrate=False), settings)

    def answer(environ: dict[str, object], body: bytes) -> object:
        environ |= {"wsgi.input": io.BytesIO(body), "wsgi.errors": sys.stderr}
        environ["CONTENT_LENGTH"] = str(len(body))
        parts, status, headers = run_wsgi_app(app, environ, buffered=True)
        return b"".join(parts), status, list(headers)

    while True:
        pipe.send(answer(*pipe.recv()))
