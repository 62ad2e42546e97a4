"""Puts the API together."""

from collections.abc import Callable
from importlib.metadata import version

from apiflask import APIFlask

from consift.service.store import Store
from consift_api import openapi
from consift_api.bodies import MAX_JSON_BYTES
from consift_api.context import Service, Settings
from consift_api.dashboard import shell
from consift_api.dashboard.routes import views
from consift_api.guards import guard
from consift_api.problems import answer_errors_with_problems
from consift_api.routes import cluster_routes, dataset_routes, job_routes, result_routes


def create_app(
    store: Store, settings: Settings, wake_coordinator: Callable[[], None] = lambda: None
) -> APIFlask:
    app = APIFlask(
        __name__,
        title="Consift",
        version=version("consift"),
        docs_oauth2_redirect_path=None,
    )
    app.description = "Find the few variables of a table that matter, and how well they predict."
    app.extensions["consift"] = Service(store, settings, wake_coordinator)
    app.config.update(
        MAX_CONTENT_LENGTH=settings.max_upload_bytes, MAX_FORM_MEMORY_SIZE=MAX_JSON_BYTES
    )
    app.json.sort_keys = False  # type: ignore[attr-defined]
    guard(app)
    answer_errors_with_problems(app)
    routes = [r.blueprint for r in (job_routes, result_routes, dataset_routes, cluster_routes)]
    for blueprint in (*routes, views):
        app.register_blueprint(blueprint)
        # Unlike a hook of the app, this runs in the helper, which is where a form is parsed.
        app.before_request_funcs[blueprint.name].append(openapi.refuse_undeclared)
    app.register_blueprint(cluster_routes.health)
    app.register_blueprint(shell.blueprint)
    openapi.document(app)
    return app
