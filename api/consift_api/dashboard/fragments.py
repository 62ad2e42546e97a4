"""What the dashboard asks for besides /v1: rendered results, and the figures that change."""

import json
from typing import Any

from apiflask import APIBlueprint
from flask import Response

from consift.report.figures import style
from consift.report.figures.searches import run_generations, run_paths
from consift.report.figures.selection import consensus_bars
from consift.report.pages import result_html
from consift.results.spreadsheets import xlsx_bytes
from consift.simulation import dissolution_table
from consift_api.context import service
from consift_api.dashboard import comparing, predicting
from consift_api.routes.results import load_result, rows_and_options

views = APIBlueprint("views", __name__, enable_openapi=False, url_prefix="/views")

_LEADING_FEATURES = 15


@views.get("/jobs/<id>/result")
def get_result(id: str) -> str:
    return result_html(load_result(id))


@views.get("/jobs/<id>/settings")
def get_settings(id: str) -> str:
    return comparing.settings_html(service().store.jobs.specs(id))


@views.get("/jobs/<id>/beside/<other>")
def get_side_by_side(id: str, other: str) -> str:
    jobs = service().store.jobs
    sides = [
        comparing.Side(
            job, jobs.specs(job.id), load_result(job.id) if job.status == "succeeded" else None
        )
        for job in map(jobs.get, (id, other))
    ]
    return comparing.side_by_side_html(sides)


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
    return predicting.form_html(load_result(id))


@views.get("/jobs/<id>/blank-table")
def get_blank_table(id: str) -> Response:
    workbook = xlsx_bytes({"new rows": predicting.blank_table(load_result(id))})
    return Response(workbook, mimetype="application/octet-stream")


@views.post("/jobs/<id>/predict")
def post_prediction(id: str) -> str:
    """The body is that of POST /v1/jobs/{id}/predict."""
    result = load_result(id)
    return predicting.predictions_html(result, predicting.predicted(result, *rows_and_options()))


@views.post("/jobs/<id>/predictions.<any(csv, xlsx):form>")
def post_predictions_file(id: str, form: str) -> Response:
    result = load_result(id)
    found = predicting.predicted(result, *rows_and_options())
    content = predicting.predictions_file(result, found, form)
    return Response(content, mimetype="application/octet-stream")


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
