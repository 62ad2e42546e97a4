"""The one page and its assets. Nothing here holds a user's data, so it loads without a token."""

import mimetypes
from typing import get_args

from apiflask import APIBlueprint
from flask import Response, send_file, send_from_directory

from consift.metrics import METRICS
from consift.models import MODELS
from consift.report.formatting import metric_name
from consift.report.pages import ASSETS, content_policy, plotly_js
from consift.service.store.jobs import Status
from consift.spec.given import CompareSpec, SelectSpec
from consift.spec.presets import COMPARISON
from consift_api.context import service
from consift_api.dashboard.rendering import render

blueprint = APIBlueprint(
    "dashboard", __name__, enable_openapi=False, static_folder="static", static_url_path="/assets"
)

# Python asks the system for a file's type, and a Windows registry may call a script plain text.
# A browser refuses to run such a module. The fault would reach /docs too.
mimetypes.add_type("text/javascript", ".js")
mimetypes.add_type("text/css", ".css")
mimetypes.add_type("image/svg+xml", ".svg")


@blueprint.get("/")
def get_page() -> Response:
    settings = service().settings
    page = render(
        "shell.html",
        needs_token=bool(settings.token),
        max_upload_mb=settings.max_upload_mb,
        metrics={
            name: metric_name(name) + " (for classes)" * metric.for_classes
            for name, metric in METRICS.items()
        },
        metric_names={name: metric_name(name) for name in METRICS},
        statuses=get_args(Status),
        models={name: name for name in MODELS},
        spec_keys=SelectSpec.model_fields | CompareSpec.model_fields,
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
