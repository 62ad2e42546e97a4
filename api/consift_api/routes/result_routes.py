"""What a finished job offers: its result, report, downloads, predictions, scores and designs."""

import json
from functools import lru_cache
from typing import Any, TypeVar

import pandas as pd
from apiflask import APIBlueprint
from flask import Response, jsonify, request

from consift import design
from consift.errors import InputError, suggestion
from consift.export import result_tables
from consift.prediction import Prediction, as_records, needed_columns, score_of
from consift.prediction.scoring import scored_frame
from consift.report import html_report
from consift.result import Result
from consift.results.spreadsheets import csv_bytes, xlsx_bytes
from consift.service.store import Store
from consift.validation import Section, checked
from consift.with_features import with_features
from consift_api.bodies import as_object, body_json, form_json, is_form, uploaded_table
from consift_api.context import service
from consift_api.openapi import FILE, gives, takes
from consift_api.schemas import (
    FeaturesQuery,
    PredictionInputs,
    PredictionQuery,
    PredictionRequest,
    Predictions,
    ResultQuery,
    ScoreRequest,
)
from consift_api.slot_queries import ask

blueprint = APIBlueprint("results", __name__, url_prefix="/v1")

Options = TypeVar("Options", bound=ScoreRequest)

_MEDIA_TYPES = {
    "json": "application/json",
    "csv": "text/csv",
    "xlsx": "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet",
    "zip": "application/zip",
}
_JSON, *_ = _TABLE_TYPES = [_MEDIA_TYPES[form] for form in ("json", "csv", "xlsx")]


def _takes_rows(model: type[ScoreRequest]) -> dict[str, Any]:
    # The page at /docs sends a field's example, or makes one up if it has no default.
    texts = {
        name: {"type": "string", "default": "", "description": field.description}
        for name, field in model.model_fields.items()
        if name != "rows"
    }
    return takes(model, {"table": FILE} | texts | {"level": {"type": "number", "default": 0.9}})


@blueprint.get("/jobs/<id>/result")
@blueprint.input(ResultQuery, location="query")
@blueprint.doc(responses=gives("The result", *_MEDIA_TYPES.values()))
def get_result(id: str, query_data: ResultQuery) -> Response:
    """Get a job's result.

    A job that has not succeeded answers 409.
    """
    jobs, form, features = service().store.jobs, query_data.format, query_data.features
    if query_data.table is not None and form in {"json", "zip"}:
        raise InputError("`table` is for spreadsheets. Give format=csv or format=xlsx.", "table")
    if form == "json":
        text = json.dumps(load_result(id, features).document) if features else jobs.document(id)
        return Response(text, mimetype=_MEDIA_TYPES[form])
    if form == "zip":
        archive = load_result(id, features).to_bytes() if features else jobs.archive(id)
        return _download(archive, f"consift-{id}", form)
    tables = result_tables(load_result(id, features))
    return _spreadsheet(tables, query_data.table, f"consift-{id}", form)


@blueprint.get("/jobs/<id>/report")
@blueprint.input(FeaturesQuery, location="query")
@blueprint.doc(responses=gives("The report", "text/html"))
def get_report(id: str, query_data: FeaturesQuery) -> Response:
    """Get the result as one self-contained page."""
    return Response(report_of(id, load_result(id, query_data.features)), mimetype="text/html")


@blueprint.get("/jobs/<id>/predict")
@blueprint.input(FeaturesQuery, location="query")
@blueprint.output(PredictionInputs)
def get_prediction_inputs(id: str, query_data: FeaturesQuery) -> dict[str, Any]:
    """See which columns a prediction needs."""
    result = load_result(id, query_data.features)
    row = {c["name"]: c["typical"] for c in design.design_form(result)["columns"] if c["used"]}
    return {
        "columns": needed_columns(result),
        "targets": result.dataset.targets,
        "example": {"rows": [row]},
    }


@blueprint.post("/jobs/<id>/predict")
@blueprint.input(PredictionQuery, location="query")
@blueprint.output(Predictions)
@blueprint.doc(
    responses=gives("The predictions", _MEDIA_TYPES["csv"], _MEDIA_TYPES["xlsx"]),
    extensions=_takes_rows(PredictionRequest),
)
def predict_rows(id: str, query_data: PredictionQuery) -> Response:
    """Predict the targets of new rows.

    Only the selected columns are needed. For a JSON body that suits the job, take the `example`
    that GET at this address gives.
    """
    service().store.jobs.check_succeeded(id)
    table, options = rows_and_options(PredictionRequest)
    result = load_result(id, options.features)
    frame = result.predict(table, **options.model_dump())
    if query_data.format == "json":
        return jsonify(predictions=as_records(frame))
    tables = {"predictions": frame.rename_axis("row")}
    return _spreadsheet(tables, None, f"consift-{id}", query_data.format)


@blueprint.post("/jobs/<id>/score")
@blueprint.input(PredictionQuery, location="query")
@blueprint.doc(responses=gives("The score", *_TABLE_TYPES), extensions=_takes_rows(ScoreRequest))
def score_rows(id: str, query_data: PredictionQuery) -> Response:
    """Score the model on new rows whose targets were measured.

    A spreadsheet has the rows alone.
    """
    service().store.jobs.check_succeeded(id)
    table, options = rows_and_options(ScoreRequest)
    result = load_result(id, options.features)
    prediction = Prediction(result, table, level=options.level, measured=True)
    score = score_of(result, prediction)
    if query_data.format == "json":
        return jsonify(score)
    tables = {"scored": scored_frame(prediction, score).rename_axis("row")}
    return _spreadsheet(tables, None, f"consift-{id}", query_data.format)


@blueprint.post("/jobs/<id>/design")
@blueprint.doc(responses=gives("The designs", _JSON), extensions=takes(design.DesignRequest))
def design_rows(id: str) -> Response:
    """Propose rows that are likely to meet some goals."""
    return _asked(id, "design", design.DesignRequest)


@blueprint.post("/jobs/<id>/next-runs")
@blueprint.doc(responses=gives("The runs", _JSON), extensions=takes(design.NextRunsRequest))
def next_runs(id: str) -> Response:
    """Propose the next batch of runs."""
    return _asked(id, "next_runs", design.NextRunsRequest)


@blueprint.post("/jobs/<id>/design-space")
@blueprint.doc(responses=gives("The ranges", _JSON), extensions=takes(design.DesignSpaceRequest))
def design_space(id: str) -> Response:
    """Find the ranges within which all goals are met with a stated chance."""
    return _asked(id, "design_space", design.DesignSpaceRequest)


@blueprint.post("/plans")
@blueprint.input(PredictionQuery, location="query")
@blueprint.doc(responses=gives("The runs", *_TABLE_TYPES), extensions=takes(design.PlanRequest))
def plan_runs(query_data: PredictionQuery) -> Response:
    """Plan the first runs of a study."""
    given = as_object(body_json("plan"), "plan")
    if query_data.format == "json":
        return jsonify(design.plan_query(**given))
    return _spreadsheet({"runs": design.plan_for(given)}, None, "consift", query_data.format)


def _asked(job_id: str, name: str, model: type[Section]) -> Response:
    """A worker does the search, so with none the answer is 503."""
    asked = checked(model, as_object(body_json(name), name), name)
    return jsonify(ask(job_id, name, **asked.model_dump(mode="json")))


def load_result(job_id: str, features: list[str] | str | None = None) -> Result:
    """Others share it, with its fitted model, so do not change it."""
    service().store.jobs.check_succeeded(job_id)
    result = _loaded(service().store, job_id)
    return with_features(result, features) if features else result


@lru_cache(maxsize=2)  # A fitted forest keeps up to 200 MB of trees, whatever its table's size.
def _loaded(store: Store, job_id: str) -> Result:
    return Result.from_bytes(store.jobs.archive(job_id))


def report_of(job_id: str, result: Result) -> str:
    job = service().store.jobs.get(job_id)
    made = (job.finished_at or job.created_at).astimezone().date()
    return html_report(result, table=job.name, made=made)


def rows_and_options(model: type[Options]) -> tuple[Any, Options]:
    example = 'A request looks like {"rows": [{"column": 1.5}], "level": 0.9}.'
    if is_form():
        fields: dict[str, Any] = {name: text for name, text in request.form.items() if text}
        if "times" in fields:
            fields["times"] = fields["times"].split(",")
        if "goals" in fields:
            fields["goals"] = form_json("goals")
        return uploaded_table().content, checked(model, {"rows": [{}]} | fields, "request", example)
    body = body_json("rows")
    given = checked(model, body if isinstance(body, dict) else {"rows": body}, "request", example)
    return given.rows, given


def _spreadsheet(
    tables: dict[str, pd.DataFrame], wanted: str | None, name: str, form: str
) -> Response:
    """A workbook holds every table, and a CSV file the first, unless one is `wanted`."""
    if wanted is not None and wanted not in tables:
        raise InputError(f"There is no table {wanted!r}. {suggestion(wanted, tables)}", "table")
    if form == "xlsx" and wanted is None:
        return _download(xlsx_bytes(tables), name, form)
    title = wanted or next(iter(tables))
    content = csv_bytes(tables[title]) if form == "csv" else xlsx_bytes({title: tables[title]})
    return _download(content, f"{name}-{title}", form)


def _download(content: bytes, name: str, form: str) -> Response:
    response = Response(content, mimetype=_MEDIA_TYPES[form])
    response.headers.set("Content-Disposition", "attachment", filename=f"{name}.{form}")
    return response
