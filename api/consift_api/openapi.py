"""What each route declares: its OpenAPI document, and the refusal of any other parameter."""

from collections.abc import Collection
from importlib.resources import files
from typing import Any

from apiflask import APIFlask
from flask import Blueprint, current_app, request
from pydantic import BaseModel
from pydantic.json_schema import models_json_schema

from consift.errors import InputError, suggestion
from consift.spec.given import CompareSpec, SelectSpec
from consift_api.guards import needs_token
from consift_api.problems import MEDIA_TYPE, Problem

FILE = {"type": "string", "format": "binary"}
_MODELS: list[Any] = [SelectSpec, CompareSpec, Problem]
_NAME = {"name": {"type": "string", "description": "What to call the table"}}
_FROM_JOB = {
    "type": "object",
    "description": "A job again, with the spec's keys to change. null removes a key.",
    "properties": {"from_job": {"type": "string"}, "dataset": {"type": "string"}} | _NAME,
    "required": ["from_job"],
}
# Swagger UI would carry a form's fields over into the JSON body when the media type changes.
_RESET = """() => document.addEventListener("change", ({target}) => {
  const operation = target.closest(".body-param-content-type")?.closest(".opblock");
  setTimeout(() => operation?.querySelector(".reset")?.click());
})"""
_FILES = ("table", "spec")


def ref(name: str) -> dict[str, str]:
    return {"$ref": f"#/components/schemas/{name}"}


def takes(
    json: type[BaseModel] | str | None = None,
    form: dict[str, Any] | None = None,
    required: tuple[str, ...] = (),
) -> dict[str, Any]:
    """Describe a body of either type, which APIFlask's `input` cannot."""
    content: dict[str, Any] = {}
    if isinstance(json, type):
        _MODELS.append(json)
        json = json.__name__
    if json:
        content["application/json"] = {"schema": ref(json)}
    if form:
        schema = {"type": "object", "properties": form, "required": ["table", *required]}
        content["multipart/form-data"] = {"schema": schema}
    return {"requestBody": {"required": True, "content": content}}


def gives(description: str, *media_types: str) -> dict[int, Any]:
    schemas = {"application/json": {"type": "object"}}
    content = {media_type: {"schema": schemas.get(media_type, FILE)} for media_type in media_types}
    return {200: {"description": description, "content": content}}


def document(app: APIFlask) -> None:
    """Serve the document, and an interactive page for it that works offline."""
    assets = str(files("flask_swagger_ui") / "dist")
    app.register_blueprint(Blueprint("docs", __name__, assets, "/docs/assets"))
    app.config.update(
        AUTO_SERVERS=False,
        AUTO_OPERATION_ID=True,
        SECURITY_SCHEMES={"token": {"type": "http", "scheme": "bearer"}},
        DOCS_FAVICON="/docs/assets/favicon-32x32.png",
        SWAGGER_UI_CSS="/docs/assets/swagger-ui.css",
        SWAGGER_UI_BUNDLE_JS="/docs/assets/swagger-ui-bundle.js",
        SWAGGER_UI_STANDALONE_PRESET_JS="/docs/assets/swagger-ui-standalone-preset.js",
        SWAGGER_UI_CONFIG={
            "validatorUrl": None,
            "defaultModelsExpandDepth": 0,
            "onComplete": _RESET,
        },
    )
    app.spec_processor(_complete)


def _complete(spec: Any) -> Any:
    schemas = spec["components"]["schemas"]
    for replaced in ("HTTPError", "ValidationError"):
        schemas.pop(replaced, None)
    schemas |= _request_schemas()
    problem = {"description": "A problem", "content": {MEDIA_TYPE: {"schema": ref("Problem")}}}
    for operation in (each for path in spec["paths"].values() for each in path.values()):
        answers = operation["responses"].items()
        operation["responses"] = {status: answer for status, answer in answers if status < "400"}
        operation["responses"] |= {"4XX": problem, "5XX": problem}
        if needs_token(operation["tags"][0].lower()):
            operation["security"] = [{"token": []}]
    return spec


def _request_schemas() -> dict[str, Any]:
    _, document = models_json_schema(
        [(model, "validation") for model in _MODELS], ref_template=ref("{model}")["$ref"]
    )
    schemas: dict[str, Any] = document["$defs"]
    kinds = [schemas.pop(name) for name in ("SelectSpec", "CompareSpec")]
    dataset = {"dataset": {"type": "string", "description": "An id from POST /v1/datasets"}}

    def of_either_kind(required: list[str], more: dict[str, Any]) -> dict[str, Any]:
        def variant(kind: dict[str, Any]) -> dict[str, Any]:
            needed = [*required, *(set(kind["required"]) - {"targets"})]
            return kind | {"properties": more | kind["properties"], "required": needed}

        return {"oneOf": list(map(variant, kinds))}

    return schemas | {
        "Spec": of_either_kind(["targets"], {}) | {"examples": [{"targets": ["y"]}]},
        "PartialSpec": of_either_kind([], {}) | {"examples": [{"targets": ["y"]}]},
        "JobRequest": {
            "anyOf": [of_either_kind(["dataset", "targets"], dataset | _NAME), _FROM_JOB],
            "examples": [{"dataset": "ID", "targets": ["y"]}],
        },
    }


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
