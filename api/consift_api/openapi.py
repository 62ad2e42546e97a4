"""The OpenAPI document, and an interactive page for it that works offline."""

from importlib.resources import files
from typing import Any

from apiflask import APIFlask
from flask import Blueprint
from pydantic import BaseModel
from pydantic.json_schema import models_json_schema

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
    def schema(media_type: str) -> dict[str, str]:
        return {"type": "object"} if media_type == "application/json" else FILE

    content = {media_type: {"schema": schema(media_type)} for media_type in media_types}
    return {200: {"description": description, "content": content}}


def document(app: APIFlask) -> None:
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
