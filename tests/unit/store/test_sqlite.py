import os
import resource
import sqlite3
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path

import pytest
from filelock import FileLock, Timeout

from consift.result import Result
from consift.service.store import Store
from consift.service.store.store_errors import (
    DiskFull,
    Missing,
    StoreError,
)
from tests.integration.jobs import planted_table
from tests.unit.service.simulated import InlineCoordinator, SimulatedExecutor
from tests.unit.store.test_contract import ENTRY, journal, queue


@pytest.fixture
def location(tmp_path):
    return tmp_path / "data"


def test_a_version_1_store_opens_and_its_jobs_go_on(tmp_path):
    with closing(sqlite3.connect(tmp_path / "consift.db")) as old:
        old.executescript((Path(__file__).parent / "version_1.sql").read_text())

    store = Store(tmp_path)
    queued, running, succeeded = store.jobs.page(10, 0)[0]
    InlineCoordinator(store, SimulatedExecutor(a=1)).finish()

    assert [queued.status, running.status] == ["queued", "running"]
    assert store.uploads.content(store.uploads.page(1, 0)[0][0].id).startswith(b"x0,x1")
    for job in (queued, running, succeeded):
        result = Result.from_bytes(store.jobs.archive(job.id))
        assert "x0" in result.selected
        assert len(result.predict(planted_table(3, 3))) == 3


def test_an_upgrade_that_runs_out_of_room_says_so_and_changes_nothing(tmp_path):
    with closing(sqlite3.connect(tmp_path / "consift.db")) as old:
        old.executescript((Path(__file__).parent / "version_1.sql").read_text())
        old.executescript("UPDATE uploads SET content = zeroblob(4000000)")
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)

    resource.setrlimit(resource.RLIMIT_FSIZE, (1_000_000, limits[1]))
    try:
        with pytest.raises(DiskFull):
            Store(tmp_path)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)

    assert Store(tmp_path).jobs.page(10, 0)[1] == 3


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


def test_a_write_that_finds_no_room_changes_nothing(store):
    kept = store.uploads.add("kept", b"a,b")
    with store.database.reading() as connection:
        connection.exec_driver_sql("PRAGMA max_page_count = 100")

    with pytest.raises(DiskFull, match="Free some space"):
        store.uploads.add("large", bytes(1_000_000))

    assert Store(store.database.folder).uploads.page(10, 0) == ([kept], 1)


def test_no_checkpoint_can_overlap_a_write_of_another_process(store):
    """That is what SQLite's WAL-reset bug needs. A commit may checkpoint, after its own lock."""
    rival, held = FileLock(store.database.folder / "write.lock"), []

    def note(statement):
        if statement.startswith(("COMMIT", "PRAGMA wal_checkpoint")):
            try:
                with rival.acquire(blocking=False):
                    held.append(False)
            except Timeout:
                held.append(True)

    with store.database.reading() as connection:
        connection.connection.set_trace_callback(note)
    store.uploads.delete(store.uploads.add("table", b"a,b").id)

    assert held == [True] * 3
