"""The /views routes, which only the dashboard uses: rendered results, and figures that change."""

import json
from typing import Any

import pandas as pd
from apiflask import APIBlueprint
from flask import Response, jsonify, request

from consift.design import (
    DesignRequest,
    DesignSpaceRequest,
    NextRunsRequest,
    PlanRequest,
    plan_query,
)
from consift.export import result_tables
from consift.prediction import needed_columns
from consift.prediction.predicting import prediction_to_score
from consift.report import html_report
from consift.report.figures import style
from consift.report.figures.selection_figures import consensus, generations, paths
from consift.report.figures.surfaces import contour
from consift.result import Result
from consift.results.spreadsheets import csv_bytes, xlsx_bytes
from consift.simulation import dissolution_table
from consift.validation import Checked, checked
from consift_api.bodies import body_json
from consift_api.context import service
from consift_api.dashboard import design_page, predict_page
from consift_api.dashboard.model_pages import chosen_from, features_at, model_html
from consift_api.dashboard.profiler_page import Move, profile
from consift_api.dashboard.rendering import render
from consift_api.dashboard.side_by_side import side_by_side_html
from consift_api.routes.result_routes import load_result, report_of, rows_and_options
from consift_api.schemas import PredictionRequest
from consift_api.slot_queries import ask

views = APIBlueprint("views", __name__, enable_openapi=False, url_prefix="/views")

_LEADING_FEATURES = 15


@views.get("/jobs/<id>/<any(result, predict, profiler, designs):page>")
def get_tab(id: str, page: str) -> str:
    return model_html(f"{page}_page.html", _chosen(id), load_result(id))


@views.get("/jobs/<id>/result.<any(html, xlsx, json):form>")
def get_result_file(id: str, form: str) -> Response:
    """An address has room for the features' positions, where the API takes their names."""
    result = _chosen(id)
    if form == "xlsx":
        return _file(xlsx_bytes(result_tables(result)))
    return _file(report_of(id, result) if form == "html" else json.dumps(result.document))


@views.get("/jobs/<id>/settings")
def get_settings(id: str) -> str:
    given, resolved = (text and json.loads(text) for text in service().store.jobs.specs(id))
    return render("settings.html", given=given, resolved=resolved)


@views.get("/jobs/<id>/beside/<other>")
def get_side_by_side(id: str, other: str) -> str:
    return side_by_side_html(id, other)


@views.get("/jobs/<id>/figures")
def get_running_figures(id: str) -> dict[str, Any]:
    partial = json.loads(service().store.jobs.partial(id) or "null")
    if not partial:
        return {}
    names = [feature["name"] for feature in partial["features"]]
    so_far = partial | {"spec": {"metric": partial["metric"]}, "selected": names}
    bars = consensus(so_far, _LEADING_FEATURES) if names else None
    return {"consensus": bars, "paths": paths(so_far), "generations": generations(so_far)}


@views.get("/jobs/<id>/blank-table")
def get_blank_table(id: str) -> Response:
    return _file(xlsx_bytes({"new rows": pd.DataFrame(columns=needed_columns(_chosen(id)))}))


@views.post("/jobs/<id>/predict")
@views.post("/jobs/<id>/predict.<any(csv, xlsx):form>")
def post_prediction(id: str, form: str | None = None) -> str | Response:
    """The body is that of POST /v1/jobs/{id}/predict."""
    result, (table, options) = _chosen(id), rows_and_options(PredictionRequest)
    prediction, unscored = prediction_to_score(result, table, **options.model_dump())
    if form:
        return _file(predict_page.predictions_file(result, prediction, form))
    return predict_page.predictions_html(result, prediction, unscored)


@views.post("/jobs/<id>/profiler")
def post_move(id: str) -> Any:
    move = checked(Move, body_json("rows"), "request")
    return profile(_chosen(id), move.rows[0], move.reference, move.moved)


@views.post("/jobs/<id>/contour")
def post_contour(id: str) -> Response:
    move = checked(Move, body_json("rows"), "request")
    options = move.model_dump(include={"x", "y", "target", "goals", "reference", "ranges"})
    return jsonify(contour(_chosen(id), at=move.rows[0], **options))


@views.post("/jobs/<id>/designs")
@views.post("/jobs/<id>/designs.<any(csv, xlsx):form>")
def post_designs(id: str, form: str | None = None) -> str | Response:
    """The search has the job's seed, so a file has the designs that are on the screen."""
    asked, reply = _ask(id, "design", DesignRequest)
    if form:
        return _file(design_page.designs_file(_chosen(id), asked, reply, form))
    return design_page.designs_html(_chosen(id), asked, reply, "Design")


@views.post("/jobs/<id>/next-runs")
@views.post("/jobs/<id>/next-runs.<any(csv, xlsx):form>")
def post_next_runs(id: str, form: str | None = None) -> str | Response:
    (asked, reply), store = _ask(id, "next_runs", NextRunsRequest), service().store
    if not form:
        return design_page.designs_html(_chosen(id), asked, reply, "Run")
    content = store.uploads.content(store.jobs.get(id).dataset or "")
    sheet = design_page.run_sheet(_chosen(id), reply, content)
    return _file(csv_bytes(sheet) if form == "csv" else xlsx_bytes({"runs": sheet}))


@views.post("/jobs/<id>/design-space")
@views.post("/jobs/<id>/design-space.<any(html):form>")
def post_design_space(id: str, form: str | None = None) -> str | Response:
    result, name = _chosen(id), service().store.jobs.get(id).name
    if form:
        return _file(html_report(result, table=name, design_space=body_json("design")))
    asked, space = _ask(id, "design_space", DesignSpaceRequest)
    return model_html("space_answer.html", result, result, asked=asked, space=space)


@views.post("/plan")
def post_plan() -> str:
    asked = checked(PlanRequest, body_json("plan"), "plan")
    return render("plan.html", plan=plan_query(**asked.model_dump()), asked=asked)


@views.get("/throughput")
def get_throughput() -> style.Figure:
    state = service().store.activity.cluster()
    minutes = [(time - state.seen_at) / 60 for time, _ in state.history]
    trace = style.line(minutes, [rate for _, rate in state.history], "", style.colour(0))
    trace |= {"mode": "lines", "hovertemplate": "%{y:,.0f} per second<extra></extra>"}
    ticks = {"tickvals": list(range(-5, 1)), "ticktext": [*"54321", "now"]}
    ago = style.axis("Minutes ago", range=[-5, 0], **ticks)
    return style.figure([trace], ago, style.axis("", rangemode="tozero"), height=260)


@views.get("/example")
def get_example() -> dict[str, Any]:
    table, truth = dissolution_table()
    return {"csv": table.to_csv(index=False), "spec": truth["spec"]}


def _chosen(job_id: str) -> Result:
    return chosen_from(load_result(job_id), request.args.get("features", ""))


def _ask(job_id: str, query: str, model: type[Checked]) -> tuple[Checked, Any]:
    asked = checked(model, body_json("design"), "design")
    features = features_at(load_result(job_id), request.args.get("features", "")) or None
    return asked, ask(job_id, query, **asked.model_dump(mode="json") | {"features": features})


def _file(content: bytes | str) -> Response:
    return Response(content, mimetype="application/octet-stream")
