"""A backup moves a store between SQLite and PostgreSQL, also one that 0.2.0 took."""

import gzip
import json

import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from click.testing import CliRunner
from sqlalchemy import select

from consift import Result
from consift.service.store import Store
from consift.service.store.schema import metadata
from consift_services.cli.main import main
from tests.released.test_released import (
    RELEASES,
    STORED,
    assert_predicts_as_released,
    saved_document,
)
from tests.unit.service.simulated import InlineCoordinator, SimulatedExecutor
from tests.unit.store.test_contract import queue

FOLDER = RELEASES[0]


def consift(command, file, location):
    option = "--store" if isinstance(location, str) else "--data-dir"
    return CliRunner().invoke(main, [command, str(file), option, str(location)])


def rows(location):
    database = Store(location).database
    with database.reading() as connection:
        found = {
            name: connection.execute(select(table).order_by(*table.primary_key)).all()
            for name, table in metadata.tables.items()
            if name not in {"lease", "cluster"}
        }
    database.close()
    return found


@pytest.fixture
def released(tmp_path):
    path = tmp_path / "released.backup"
    path.write_bytes(gzip.decompress((FOLDER / "store.db.gz").read_bytes()))
    return path


@pytest.mark.parametrize("release", RELEASES, ids=lambda folder: folder.name)
def test_the_migrations_lead_to_the_declared_schema(release, tmp_path):
    (tmp_path / "consift.db").write_bytes(gzip.decompress((release / "store.db.gz").read_bytes()))

    with Store(tmp_path).database.reading() as connection:
        assert compare_metadata(MigrationContext.configure(connection), metadata) == []


def test_a_backup_of_0_2_0_restores_whole_and_its_jobs_go_on(released, location):
    assert consift("restore", released, location).exit_code == 0

    store = Store(location)
    succeeded, running = (
        store.jobs.get(STORED[FOLDER]["succeeded"]["id"]),
        STORED[FOLDER]["running"],
    )
    document = saved_document(FOLDER, "default")
    assert json.loads(store.jobs.document(succeeded.id)) == document
    assert succeeded.score.value == document["estimate"]["selected"]["mean"]
    assert store.jobs.get(STORED[FOLDER]["succeeded_compare"]["id"]).score.value > 0
    assert (
        store.uploads.content(STORED[FOLDER]["upload"]["id"]) == (FOLDER / "wide.csv").read_bytes()
    )
    assert store.jobs.page(1, 0, None, succeeded.targets[0].upper())[1] == len(STORED[FOLDER]) - 1
    for job_id in set(store.jobs.unfinished()) - {running["id"]}:
        store.jobs.cancel(job_id)
    newest = queue(store)
    InlineCoordinator(store, SimulatedExecutor(a=1)).finish()
    assert_predicts_as_released(
        Result.from_bytes(store.jobs.archive(running["id"])), FOLDER, running["job"]
    )
    assert store.jobs.page(1, 0, "succeeded")[0][0].id == newest


def test_a_store_goes_to_postgresql_and_back_unchanged(released, postgres, tmp_path):
    url, there, back = postgres.new_database(), tmp_path / "there", tmp_path / "back"
    consift("restore", released, there)
    queue(Store(there), label="Größe")

    for number, (source, target) in enumerate([(there, url), (url, back)]):
        assert consift("backup", tmp_path / f"{number}.backup", source).exit_code == 0
        assert consift("restore", tmp_path / f"{number}.backup", target).exit_code == 0

    assert rows(there) == rows(url) == rows(back)
    assert (tmp_path / "1.backup").stat().st_mode & 0o077 == 0


def test_postgresql_keeps_what_a_restore_replaces_and_refuses_one_while_in_use(released, postgres):
    url = postgres.new_database()
    assert "There is no store" in consift("backup", f"{released}.new", url).stderr
    job_id = queue(store := Store(url))
    assert "in use" in consift("restore", released, url).stderr
    store.database.close()

    done = consift("restore", released, url)

    schema = done.stderr.split("schema ")[1].split()[0]
    with store.database.reading() as connection:
        assert connection.exec_driver_sql(f"SELECT id FROM {schema}.jobs").all() == [(job_id,)]
    assert store.jobs.page(1, 0)[1] == len(STORED[FOLDER]) - 1
