"""A parameter that a route does not declare is refused, never ignored."""

from collections.abc import Collection
from typing import Any

from flask import current_app, request

from consift.errors import InputError, suggestion

_FILES = ("table", "spec")


def refuse_undeclared() -> None:
    """It reads what APIFlask has noted on the view, from which /openapi.json is made too."""
    declared = getattr(current_app.view_functions[str(request.endpoint)], "_spec", {})
    models = [model for model, location in declared.get("args", ()) if location == "query"]
    in_query = [name for model in models for name in model.model_fields]
    if request.blueprint == "views":  # The dashboard's routes are not in /openapi.json.
        _check(request.args, [*in_query, "features"], "query parameter")
        return
    content = (declared.get("extensions") or {}).get("requestBody", {}).get("content", {})
    advice = " A key of the request goes in its body." if content else ""
    _check(request.args, in_query, "query parameter", advice)
    if request.mimetype in content and (form := content.get("multipart/form-data")):
        fields = form["schema"]["properties"]
        _check(request.form, fields, "form field")
        _check(request.files, [n for n in _FILES if n in fields and n not in request.form], "file")
    elif not content and request.get_data().strip() not in {b"", b"{}"}:
        raise InputError("This request takes no body. Send it without one.", "body")


def _check(given: Any, known: Collection[str], noun: str, advice: str = "") -> None:
    for key, values in given.lists():
        name = key or ""  # A part of a form may have none.
        if name not in known:
            hint = suggestion(name, known) if known else "It takes none."
            raise InputError(f"This request has no {noun} {name[:80]!r}. {hint}{advice}", name)
        if len(values) > 1:
            raise InputError(f"The {noun} {name!r} is given {len(values)} times. Give one.", name)
