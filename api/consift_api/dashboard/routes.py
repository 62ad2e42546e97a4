"""The /views routes, which only the dashboard uses: rendered results, and figures that change."""

import json
from typing import Any

from apiflask import APIBlueprint
from flask import Response, request

from consift.design import DesignRequest
from consift.report.figures import style
from consift.report.figures.searches import run_generations, run_paths
from consift.report.figures.selection_figures import consensus_bars
from consift.report.pages import result_html
from consift.result import Result
from consift.results.spreadsheets import xlsx_bytes
from consift.simulation import dissolution_table
from consift.validation import checked
from consift_api.bodies import body_json
from consift_api.context import service
from consift_api.dashboard import design_page, predict_page, profiler_page, side_by_side
from consift_api.dashboard.model_pages import chosen_from
from consift_api.routes.result_routes import load_result, rows_and_options
from consift_api.schemas import PredictionRequest
from consift_api.slot_queries import ask

views = APIBlueprint("views", __name__, enable_openapi=False, url_prefix="/views")

_LEADING_FEATURES = 15


@views.get("/jobs/<id>/result")
def get_result(id: str) -> str:
    return result_html(load_result(id))


@views.get("/jobs/<id>/settings")
def get_settings(id: str) -> str:
    return side_by_side.settings_html(service().store.jobs.specs(id))


@views.get("/jobs/<id>/beside/<other>")
def get_side_by_side(id: str, other: str) -> str:
    jobs = service().store.jobs
    sides = [
        side_by_side.Side(
            job, jobs.specs(job.id), load_result(job.id) if job.status == "succeeded" else None
        )
        for job in map(jobs.get, (id, other))
    ]
    return side_by_side.side_by_side_html(sides)


@views.get("/jobs/<id>/figures")
def get_running_figures(id: str) -> dict[str, Any]:
    partial = json.loads(service().store.jobs.partial(id) or "null")
    if not partial:
        return {}
    leading, runs = partial["features"][:_LEADING_FEATURES], partial["runs"]
    return {
        "consensus": consensus_bars(leading) if leading else None,
        "paths": run_paths(runs, partial["metric"]),
        "generations": run_generations(runs, partial["metric"]),
    }


@views.get("/jobs/<id>/predict")
def get_prediction_form(id: str) -> str:
    return predict_page.form_html(_chosen(id), load_result(id))


@views.get("/jobs/<id>/blank-table")
def get_blank_table(id: str) -> Response:
    return _file(xlsx_bytes({"new rows": predict_page.blank_table(_chosen(id))}))


@views.post("/jobs/<id>/predict")
def post_prediction(id: str) -> str:
    """The body is that of POST /v1/jobs/{id}/predict."""
    result = _chosen(id)
    return predict_page.predictions_html(
        result, *predict_page.predicted(result, *rows_and_options())
    )


@views.post("/jobs/<id>/predictions.<any(csv, xlsx):form>")
def post_predictions_file(id: str, form: str) -> Response:
    result = _chosen(id)
    found, _ = predict_page.predicted(result, *rows_and_options())
    return _file(predict_page.predictions_file(result, found, form))


@views.get("/jobs/<id>/profiler")
def get_profiler(id: str) -> str:
    return profiler_page.form_html(_chosen(id), load_result(id))


@views.post("/jobs/<id>/profiler")
def post_move(id: str) -> dict[str, Any]:
    """The body is the JSON of POST /v1/jobs/{id}/predict, with one row."""
    move = checked(PredictionRequest, body_json("rows"), "request")
    return profiler_page.profile(_chosen(id), move.rows[0], move)


@views.get("/jobs/<id>/designs")
def get_design_form(id: str) -> str:
    return design_page.form_html(load_result(id))


@views.post("/jobs/<id>/designs")
def post_designs(id: str) -> str:
    """The body is that of POST /v1/jobs/{id}/design."""
    return design_page.designs_html(load_result(id), *_designed(id))


@views.post("/jobs/<id>/designs.<any(csv, xlsx):form>")
def post_designs_file(id: str, form: str) -> Response:
    """The search has the job's seed, so it finds the designs on the screen again."""
    return _file(design_page.designs_file(load_result(id), *_designed(id), form))


@views.get("/throughput")
def get_throughput() -> style.Figure:
    state = service().store.activity.cluster()
    minutes = [(time - state.seen_at) / 60 for time, _ in state.history]
    trace = style.line(
        minutes,
        [rate for _, rate in state.history],
        "",
        style.colour(0),
        mode="lines",
        fill="tozeroy",
        fillcolor=style.faded(style.colour(0), 0.12),
        hovertemplate="%{y:,.0f} per second<extra></extra>",
    )
    ticks = {"tickvals": list(range(-5, 1)), "ticktext": [*"54321", "now"]}
    ago = style.axis("Minutes ago", range=[-5, 0], **ticks)
    return style.figure([trace], ago, style.axis("", rangemode="nonnegative"), height=260)


@views.get("/example")
def get_example() -> dict[str, Any]:
    table, truth = dissolution_table()
    return {"csv": table.to_csv(index=False), "spec": truth["spec"]}


def _chosen(job_id: str) -> Result:
    return chosen_from(load_result(job_id), request.args.get("features", ""))


def _designed(job_id: str) -> tuple[DesignRequest, design_page.Answer]:
    asked = checked(DesignRequest, body_json("design"), "design")
    return asked, ask(job_id, "design", **asked.model_dump(mode="json"))


def _file(content: bytes) -> Response:
    return Response(content, mimetype="application/octet-stream")
