"""Every error is an RFC 9457 problem document."""

import errno
import logging
from http import HTTPStatus

from apiflask import APIFlask, HTTPError
from flask import Response, request
from pydantic import BaseModel, Field
from werkzeug.exceptions import HTTPException, MethodNotAllowed, NotFound, RequestEntityTooLarge

from consift.errors import ConsiftError, InputError, JobError
from consift.service.store.store_errors import (
    DiskFull,
    Missing,
    NotNow,
    QueueFull,
    StoreError,
    WrongStatus,
)
from consift_api.context import Settings, service

log = logging.getLogger(__name__)

MEDIA_TYPE = "application/problem+json"

_STATUS_OF_ERROR: dict[type[ConsiftError], int] = {
    InputError: 422,
    JobError: 422,
    Missing: 404,
    WrongStatus: 409,
    QueueFull: 429,
    DiskFull: 507,
    NotNow: 503,
    StoreError: 503,
}


class Problem(BaseModel):
    type: str = "about:blank"
    title: str
    status: int
    detail: str = Field(description="What is wrong and how to mend it, written for the user")
    field: str | None = Field(None, description="The spec key or request part that is at fault")


def problem(status: int, detail: str, field: str | None = None) -> Response:
    # An error may quote the user's text, which need not be valid Unicode.
    detail, field = (t and t.encode(errors="replace").decode() for t in (detail, field or ""))
    document = Problem(
        title=HTTPStatus(status).phrase, status=status, detail=detail, field=field or None
    )
    headers = {"Retry-After": "5"} if status in {429, 503} else {}
    return Response(document.model_dump_json(), status, headers, mimetype=MEDIA_TYPE)


def too_large(settings: Settings) -> Response:
    return problem(
        413,
        f"The request is too large. An upload may have {settings.max_upload_mb:g} MB "
        "(--max-upload-mb), and a spec or other JSON 4 MB.",
    )


def temporary_folder_full() -> Response:
    return problem(507, "The server's temporary folder is full. Free some space, or set TMPDIR.")


def answer_errors_with_problems(app: APIFlask) -> None:
    for error, status in _STATUS_OF_ERROR.items():
        app.register_error_handler(
            error, lambda e, status=status: problem(status, str(e), getattr(e, "field", None))
        )
    app.register_error_handler(HTTPError, _invalid_parameter)
    app.register_error_handler(HTTPException, _http_error)
    app.register_error_handler(MemoryError, _out_of_memory)
    app.register_error_handler(Exception, _unexpected)


def _invalid_parameter(error: HTTPError) -> Response:
    """APIFlask reports faults as {location: {name: [messages]}}."""
    assert isinstance(error.detail, dict)
    name, messages = next(iter(next(iter(error.detail.values())).items()))
    return problem(error.status_code, f"{name}: {messages[0]}.", name)


def _http_error(error: HTTPException) -> Response:
    if isinstance(error, RequestEntityTooLarge):
        return too_large(service().settings)
    if isinstance(error, NotFound):
        return problem(404, f"There is nothing at {request.path[:200]}. /docs lists the API.")
    response = problem(error.code or 500, error.description or error.name)
    if isinstance(error, MethodNotAllowed):
        response.allow.update(error.valid_methods or ())
    return response


def _out_of_memory(_: MemoryError) -> Response:
    advice = "Use a smaller table, or raise --max-request-mb."
    return problem(422, f"This request needs more memory than it may have. {advice}", "table")


def _unexpected(error: Exception) -> Response:
    if getattr(error, "errno", None) in {errno.ENOSPC, errno.EDQUOT, errno.EFBIG}:
        return temporary_folder_full()
    log.error("%s %r failed", request.method, request.path, exc_info=error)
    return problem(500, "Consift met an unexpected error. The server's log has the details.")
