import os
import sqlite3
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path

import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext

import consift
from consift.execution.journal import Entry
from consift.jobs.result import Result
from consift.preparation.prepare import prepare
from consift.spec.given import parse_spec
from consift.store import Store
from consift.store.activity import ClusterState
from consift.store.errors import DiskFull, Missing, QueueFull, StoreError, WrongStatus
from consift.store.jobs import Submission
from consift.store.journal import JobNews
from consift.store.schema import metadata
from consift_services.coordinator.loop import Coordinator, Settings
from tests.integration.jobs import QUICK, planted_table
from tests.unit.service.simulated import SimulatedExecutor

PREPARED = prepare(planted_table(30, 4), parse_spec(QUICK))
ENTRY = Entry("[]", "x" * 100_000)


@pytest.fixture
def store(tmp_path):
    return Store(tmp_path / "data")


def queue(store, key=None, limit=100):
    return store.jobs.add("table.csv", *PREPARED, Submission(key), limit).id


def journal(store, job_id, entries=(ENTRY,)):
    news = JobNews(job_id, 7, 0.5, 3.0, entries, '{"so": "far"}')
    store.journal.save([news], {"candidates": 7}, ClusterState())


def test_the_migrations_build_the_declared_schema(store):
    with store.database.reading() as connection:
        assert compare_metadata(MigrationContext.configure(connection), metadata) == []


def test_a_version_1_store_opens_and_its_jobs_go_on(tmp_path):
    with closing(sqlite3.connect(tmp_path / "consift.db")) as old:
        old.executescript((Path(__file__).parent / "version_1.sql").read_text())

    store = Store(tmp_path)
    queued, running, succeeded = store.jobs.page(10, 0)[0]
    coordinator = Coordinator(store, SimulatedExecutor(a=1), Settings(0.25, 900, 16))
    while store.jobs.unfinished():
        coordinator.turn()

    assert [queued.status, running.status] == ["queued", "running"]
    assert store.uploads.content(store.uploads.page(1, 0)[0][0].id).startswith(b"x0,x1")
    for job in (queued, running, succeeded):
        result = Result.from_bytes(store.jobs.archive(job.id))
        assert "x0" in result.selected
        assert len(result.predict(planted_table(3, 3))) == 3


def test_a_later_store_is_refused_and_left_alone(store):
    with store.database.writing() as connection:
        connection.exec_driver_sql("UPDATE alembic_version SET version_num = '999'")

    with pytest.raises(StoreError, match="written by a later Consift"):
        Store(store.database.folder)


def test_a_file_that_is_no_store_gets_a_message(tmp_path):
    (tmp_path / "consift.db").write_text("a shopping list\n" * 100)

    with pytest.raises(StoreError, match="not a database"):
        Store(tmp_path)


def test_only_its_owner_can_enter_a_new_store(store):
    assert store.database.folder.stat().st_mode & 0o077 == 0


def test_a_store_in_an_open_folder_is_private_too(tmp_path):
    tmp_path.chmod(0o755)

    queue(Store(tmp_path))

    assert {file.stat().st_mode & 0o077 for file in tmp_path.glob("consift.db*")} == {0}


def test_a_job_starts_with_what_was_queued(store):
    _, dataset, spec = store.jobs.start(queue(store))

    assert dataset.digest == PREPARED[0].digest
    assert spec.model_dump() == PREPARED[1].model_dump()


def test_the_journal_of_another_engine_is_not_replayed(store, monkeypatch):
    job_id = queue(store)
    store.jobs.start(job_id)
    journal(store, job_id)
    assert list(store.journal.entries(job_id)) == [ENTRY]

    monkeypatch.setattr("consift.store.journal.engine_version", lambda: "later")

    assert list(store.journal.entries(job_id)) == []


def test_a_cancelled_job_takes_no_more_news(store):
    job_id = queue(store)
    store.jobs.start(job_id)
    journal(store, job_id)
    store.jobs.cancel(job_id)

    journal(store, job_id)
    store.jobs.fail(job_id, "too late")
    store.jobs.succeed(job_id, consift.select(planted_table(30, 4), n_jobs=1, **QUICK))

    assert store.jobs.get(job_id).status == "cancelled"
    assert list(store.journal.entries(job_id)) == []
    assert store.jobs.partial(job_id) is None
    with pytest.raises(WrongStatus, match="cancelled"):
        store.jobs.document(job_id)


def test_deleting_gives_the_space_back(store):
    store.uploads.delete(store.uploads.add("first", b"x").id)
    empty = store.database.size()
    upload, job_id = store.uploads.add("large", os.urandom(3_000_000)), queue(store)
    store.jobs.start(job_id)
    journal(store, job_id, [ENTRY] * 30)
    assert store.database.size() > 6_000_000

    store.jobs.delete(job_id)
    store.uploads.delete(upload.id)

    assert store.database.size() == empty
    with pytest.raises(Missing):
        store.jobs.get(job_id)


def test_cancelling_does_not_wait_for_a_reader_such_as_a_backup(store):
    job_id = queue(store)
    with (
        ThreadPoolExecutor(1) as thread,
        closing(sqlite3.connect(store.database.folder / "consift.db")) as reader,
    ):
        reader.execute("BEGIN").execute("SELECT * FROM jobs").fetchall()

        assert thread.submit(store.jobs.cancel, job_id).result(20).status == "cancelled"


def test_a_new_job_wakes_the_coordinator(store, monkeypatch):
    coordinator = Coordinator(store, SimulatedExecutor(a=1), Settings(0.25, 900, 16))
    coordinator.turn()
    monkeypatch.setattr("consift_services.coordinator.loop._POLL_SECONDS", 20)

    job_id = queue(store)
    coordinator.turn()

    assert store.jobs.get(job_id).status == "running"


def test_requests_that_race_make_one_job_per_key_and_keep_to_the_limit(store):
    def attempt(key):
        try:
            return queue(store, key, limit=3)
        except QueueFull:
            return None

    with ThreadPoolExecutor(8) as threads:
        same = set(threads.map(attempt, ["key"] * 8))
        others = list(threads.map(attempt, [None] * 8))

    assert len(same) == 1
    assert others.count(None) == 6


def test_a_write_that_finds_no_room_changes_nothing(store):
    kept = store.uploads.add("kept", b"a,b")
    with store.database.reading() as connection:
        connection.exec_driver_sql("PRAGMA max_page_count = 100")

    with pytest.raises(DiskFull, match="Free some space"):
        store.uploads.add("large", bytes(1_000_000))

    assert Store(store.database.folder).uploads.page(10, 0) == ([kept], 1)
