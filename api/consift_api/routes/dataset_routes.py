"""Tables that are uploaded once and used by many jobs."""

from typing import Any

from apiflask import APIBlueprint, EmptySchema
from flask import Response, jsonify, url_for

from consift.preview import preview
from consift.reading.sources import KeptFile
from consift.service.store.uploads import Upload
from consift_api.bodies import as_object, body_json, uploaded_table
from consift_api.context import service
from consift_api.openapi import FILE, gives, takes
from consift_api.schemas import DatasetPage, Search

blueprint = APIBlueprint("datasets", __name__, url_prefix="/v1/datasets")


@blueprint.post("")
@blueprint.output(Upload, 201)
@blueprint.doc(extensions=takes(form={"table": FILE}))
def upload_dataset() -> tuple[Upload, dict[str, str]]:
    """Upload a table.

    The same content always gets the same id. A file that cannot be read is refused with 422.
    """
    table = uploaded_table()
    preview(file := KeptFile(table.content), {}, service().settings.max_cells)
    upload = service().store.uploads.add(*table)
    service().files[upload.id] = file
    return upload, {"Location": url_for(".get_dataset", id=upload.id)}


@blueprint.get("")
@blueprint.input(Search, location="query")
@blueprint.output(DatasetPage)
def list_datasets(query_data: Search) -> dict[str, Any]:
    """List datasets, newest first. `q` searches their names."""
    uploads, total = service().store.uploads.page(query_data.limit, query_data.offset, query_data.q)
    return query_data.page(uploads, total)


@blueprint.get("/<id>")
@blueprint.output(Upload)
def get_dataset(id: str) -> Upload:
    """Get a dataset's name and size."""
    return service().store.uploads.get(id)


@blueprint.post("/<id>/preview")
@blueprint.doc(responses=gives("The preview", "application/json"), extensions=takes("PartialSpec"))
def preview_dataset(id: str) -> Response:
    """See how a table is read.

    The body is as much of a spec as is known so far, or `{}`.
    """
    spec = as_object(body_json("spec") or {}, "spec")
    return jsonify(preview(service().kept_file(id), spec, service().settings.max_cells))


@blueprint.delete("/<id>")
@blueprint.output(EmptySchema, 204)
def delete_dataset(id: str) -> Response:
    """Delete a dataset. Jobs that were made from it are not affected."""
    service().store.uploads.delete(id)
    return Response(status=204)
