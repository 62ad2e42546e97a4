"""Which requests are heavy, and so are left to a helper process."""

import io
from collections.abc import Hashable
from contextlib import suppress
from enum import Enum, auto
from typing import NamedTuple

from flask import current_app, request

from consift.service.store.store_errors import Missing
from consift_api.bodies import body_json
from consift_api.context import service

_LARGE_BYTES = 500_000
_LIGHT_ENDINGS = ("/figures", "/settings", "/design", "/throughput")
"""Of the routes about a result, these load none themselves."""


class Lane(Enum):
    """A request waits only for others of its own lane."""

    SMALL_TABLE = auto()
    LARGE_TABLE = auto()
    PREDICTION = auto()
    REPORT = auto()
    DOWNLOAD = auto()


class Need(NamedTuple):
    lane: Lane
    subject: Hashable = None
    """What it loads that a helper can keep for the next request: a file, or a result."""
    is_last_use: bool = False
    """Whether what it loads is large, and unlikely to be asked for again."""


def need_of_request() -> Need | None:
    """Return what the current request needs of a helper, or None if it is light."""
    identity = (request.view_args or {}).get("id")
    if request.method == "OPTIONS":
        return None
    match request.endpoint:
        case "datasets.upload_dataset":
            return Need(_table_lane(None))
        case "datasets.preview_dataset":
            return Need(_table_lane(identity), identity)
        case "jobs.submit_job":
            upload_id = _named_upload()
            lane = _table_lane(upload_id)
            return Need(lane, upload_id, True) if lane is Lane.LARGE_TABLE else Need(lane)
        case "results.get_result" if _wants_stored_result():
            return Need(Lane.DOWNLOAD)
        case "views.get_example":
            return Need(Lane.REPORT)
    if request.blueprint not in {"results", "views"} or request.path.endswith(_LIGHT_ENDINGS):
        return None
    if hasattr(current_app.view_functions[str(request.endpoint)], "is_light"):
        return None
    # A prediction fits the model, and a report on the same result should not wait for that.
    lane = Lane.PREDICTION if request.method == "POST" else Lane.REPORT
    return Need(lane, (identity, lane))


def _wants_stored_result() -> bool:
    return request.args.get("format", "json") in {"json", "zip"} and "features" not in request.args


def _table_lane(upload_id: str | None) -> Lane:
    size = request.content_length or 0
    with suppress(Missing):
        size += service().store.uploads.get(upload_id).size if upload_id else 0
    return Lane.LARGE_TABLE if size > _LARGE_BYTES else Lane.SMALL_TABLE


def _named_upload() -> str | None:
    """Return the stored file that a short JSON submission names. A job's id stands for its file."""
    if not request.is_json or (request.content_length or 0) > _LARGE_BYTES:
        return None
    given = body_json("spec")
    request.stream = io.BytesIO(request.get_data())  # The helper reads it again.
    named = isinstance(given, dict) and (given.get("dataset") or given.get("from_job"))
    return named if isinstance(named, str) else None
