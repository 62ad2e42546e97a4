"""The one page and its assets. Nothing here holds a user's data, so it loads without a token."""

from apiflask import APIBlueprint
from flask import Response, send_file, send_from_directory

from consift.metrics import METRICS
from consift.models import MODELS
from consift.report.pages import ASSETS, content_policy, plotly_js
from consift.spec.presets import COMPARISON
from consift_api.context import service
from consift_api.dashboard.rendering import render

blueprint = APIBlueprint(
    "dashboard", __name__, enable_openapi=False, static_folder="static", static_url_path="/assets"
)


@blueprint.get("/")
def get_page() -> Response:
    settings = service().settings
    page = render(
        "shell.html",
        needs_token=bool(settings.token),
        max_upload_mb=settings.max_upload_mb,
        metrics=METRICS,
        models=MODELS,
        compared=COMPARISON["models"],
    )
    policy = content_policy(scripts="'self'", origin="'self'")
    return Response(page, headers={"Content-Security-Policy": policy, "Cache-Control": "no-cache"})


@blueprint.get("/assets/report/<name>")
def get_report_asset(name: str) -> Response:
    return send_from_directory(ASSETS, name)


@blueprint.get("/assets/plotly.js")
def get_plotly() -> Response:
    return send_file(plotly_js())
