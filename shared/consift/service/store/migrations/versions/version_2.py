"""Jobs keep their spec and file and can be searched; queries; the coordinator's lease."""

import json

import sqlalchemy as sa
from alembic import op

from consift.service.store.listing import headline, searchable
from consift.service.store.schema import jobs, lease, listed_files, queries, specs, tables
from consift.spec.upgrades import upgraded

revision = "2"
down_revision = "1"


def upgrade() -> None:
    # SQLite would rebuild `jobs` to change a column, and with that delete all that jobs own.
    op.add_column("jobs", sa.Column("words", sa.Text, nullable=False, server_default=""))
    op.add_column("jobs", sa.Column("label", sa.Text))
    op.add_column("jobs", sa.Column("file_id", sa.Text, index=True))
    op.add_column("jobs", sa.Column("score", sa.JSON))
    op.add_column("jobs", sa.Column("n_selected", sa.Integer))
    op.add_column("jobs", sa.Column("starts", sa.Integer, nullable=False, server_default="0"))
    op.add_column(
        "jobs", sa.Column("is_small", sa.Boolean, nullable=False, server_default=sa.false())
    )
    op.rename_table("uploads", "files")
    # Before one of these changes in `schema.py`, copy its present definition here.
    for table in (listed_files, specs, tables, queries, lease):
        table.create(op.get_bind())
    _describe_what_is_stored()
    op.execute("INSERT INTO tables SELECT job_id, dataset FROM inputs")
    op.drop_table("inputs")
    with op.batch_alter_table("files") as files:
        for column in ("name", "size", "created_at"):
            files.drop_column(column)


def _describe_what_is_stored() -> None:
    run = op.get_bind().execute
    for upload_id, name in run(sa.text("SELECT id, name FROM files")).all():
        listing = "SELECT id, name, :words, size, created_at FROM files WHERE id = :id"
        upload = {"id": upload_id, "words": searchable(name)}
        run(sa.text(f"INSERT INTO listed_files {listing}"), upload)
    for job_id, name, targets in run(sa.text("SELECT id, name, targets FROM jobs")).all():
        job, values = {"id": job_id}, {"words": searchable(name, *json.loads(targets))}
        spec = run(sa.text("SELECT spec FROM inputs WHERE job_id = :id"), job).scalar()
        if text := run(sa.text("SELECT document FROM results WHERE job_id = :id"), job).scalar():
            document = json.loads(text)
            spec, values = json.dumps(document["spec"]), values | headline(document)
        run(sa.update(jobs).where(jobs.c.id == job_id).values(values))
        if spec:
            spec = json.dumps(upgraded(json.loads(spec)))
            run(sa.text("INSERT INTO specs VALUES (:id, NULL, :spec)"), job | {"spec": spec})
