"""Backup and restore, by the commands of the operations page."""

import sqlite3
from contextlib import closing

import pytest

from consift.service.store import Store
from tests.deploy.manual import in_container
from tests.integration.jobs import QUICK, planted_table
from tests.integration.stack import comparable

SAVE, RESTORE = in_container("consift backup"), in_container("consift restore")


def test_a_backup_of_a_live_store_restores_results_and_unfinished_jobs(compose_host, expected):
    host = compose_host
    _, coordinator, worker, api = host.up("redis", "coordinator", "worker", "api")
    finished = host.client.submit(planted_table(), **QUICK)
    finished.wait(120)
    worker.process.freeze()
    unfinished = host.client.submit(planted_table(), **QUICK)
    backup = api.execute(*SAVE).stdout
    worker.process.thaw()
    host.client.submit(planted_table(), **QUICK, seed=1)
    finished.delete()

    coordinator.process.kill()
    refused = api.execute(*RESTORE, stdin=backup)
    assert refused.returncode == 1
    assert b"in use" in refused.stderr
    api.process.kill()
    assert host.create("api").execute(*RESTORE, stdin=backup).returncode == 0

    host.up("coordinator", "api")
    assert {job["id"] for job in host.client.jobs()} == {finished.id, unfinished.id}
    assert comparable(finished.result(timeout=120)) == expected
    assert comparable(unfinished.result(timeout=120)) == expected
    (replaced,) = host.volume("store").glob("replaced-*")
    with closing(sqlite3.connect(replaced / "consift.db")) as old:
        assert finished.id not in {job_id for (job_id,) in old.execute("SELECT id FROM jobs")}


@pytest.fixture
def stopped(compose_host):
    """The API's container, a store that nothing has open, and the bytes of that store."""
    api, folder = compose_host.create("api"), compose_host.volume("store")
    Store(folder).database.close()
    return api, folder / "consift.db", (folder / "consift.db").read_bytes()


@pytest.mark.parametrize(
    "spoil",
    [lambda _: b"", lambda _: b"x,y\n1,2\n", lambda b: b[: len(b) // 2], lambda b: b[:-1]],
    ids=["empty", "another file", "half", "last byte lost"],
)
def test_a_bad_backup_changes_nothing(stopped, spoil):
    api, store, content = stopped
    before = sorted(store.parent.iterdir())
    done = api.execute(*RESTORE, stdin=spoil(content))
    assert done.returncode == 2
    assert b"not a whole backup" in done.stderr
    assert store.read_bytes() == content
    assert sorted(store.parent.iterdir()) == before


def test_a_damaged_store_gives_no_backup_but_can_be_replaced(stopped):
    api, store, content = stopped
    store.write_bytes(content[:4096] + b"?" * (len(content) - 4096))
    done = api.execute(*SAVE)
    assert (done.returncode, done.stdout) == (1, b"")
    assert api.execute(*RESTORE, stdin=content).returncode == 0
    assert store.read_bytes() == content


def test_an_empty_volume_gives_no_backup_but_can_be_filled(stopped):
    api, store, content = stopped
    store.unlink()
    done = api.execute(*SAVE)
    assert (done.returncode, done.stdout) == (2, b"")
    assert not store.exists()
    assert api.execute(*RESTORE, stdin=content).returncode == 0
    assert store.read_bytes() == content
