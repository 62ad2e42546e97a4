"""Reading what a request carries: an uploaded table, and JSON."""

import json
from collections import Counter
from typing import Any, NamedTuple

from flask import request
from werkzeug.exceptions import RequestEntityTooLarge, UnsupportedMediaType

from consift.errors import InputError

MAX_JSON_BYTES = 4_000_000
_LONGEST_NAME = 200


class Table(NamedTuple):
    name: str
    content: bytes


def is_form() -> bool:
    return request.mimetype == "multipart/form-data"


def uploaded_table() -> Table:
    file = request.files.get("table")
    if file is None:
        raise InputError(
            "Send the table as a file in the multipart field `table`, as `curl -F table=@data.csv` "
            "does.",
            "table",
        )
    return Table((file.filename or "table")[:_LONGEST_NAME], file.read())


def form_json(field: str) -> Any:
    """Return the JSON of a form field, sent as text or as a file; None if it is absent."""
    file = request.files.get(field)
    content = file.read(MAX_JSON_BYTES + 1) if file else request.form.get(field, "").encode()
    return _parse(content, field) if content.strip() else None


def body_json(field: str) -> Any:
    """Return the JSON body, or None if it is empty. `field` is what an error calls it."""
    request.max_content_length = MAX_JSON_BYTES
    content = request.get_data()
    if content and not request.is_json:
        raise UnsupportedMediaType(
            f"A body of type {request.mimetype or 'unknown'!r} cannot be read here. Send JSON with "
            "`Content-Type: application/json`, or a file as multipart/form-data (`curl -F`)."
        )
    return _parse(content, field) if content else None


def as_object(given: Any, field: str) -> dict[str, Any]:
    if not isinstance(given, dict):
        raise InputError(f'`{field}` must be a JSON object, such as {{"targets": ["y"]}}.', field)
    return given


def _parse(content: bytes, field: str) -> Any:
    if len(content) > MAX_JSON_BYTES:
        raise RequestEntityTooLarge
    try:
        given = json.loads(content, object_pairs_hook=_without_repeats)
    except (ValueError, RecursionError) as error:
        raise InputError(f"`{field}` is not valid JSON: {error}.", field) from None
    # Python reads more than JSON has, and what is stored must be readable by any client.
    for key, value in given.items() if isinstance(given, dict) else [(field, given)]:
        try:
            json.dumps(value, allow_nan=False, ensure_ascii=False).encode()
        except (ValueError, RecursionError):
            fault = "holds NaN, Infinity or half of a Unicode character. Remove that."
            raise InputError(f"`{key}` {fault}", key) from None
    return given


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    if len(given := dict(pairs)) < len(pairs):
        ((key, _),) = Counter(key for key, _ in pairs).most_common(1)
        raise ValueError(f"the key {key[:80]!r} is given twice")
    return given
