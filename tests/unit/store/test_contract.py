"""What the store guarantees. Every test here runs on SQLite and on PostgreSQL."""

import json
from concurrent.futures import ThreadPoolExecutor

import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext

import consift
from consift.data.preparation.prepare import prepare
from consift.result import Result
from consift.service.messages import Entry
from consift.service.store import Store, activity, queries
from consift.service.store.activity import ClusterState
from consift.service.store.jobs import Progress
from consift.service.store.queries import Reply
from consift.service.store.schema import metadata
from consift.service.store.store_errors import Deposed, Missing, QueueFull, StoreError, WrongStatus
from consift.spec.given import parse_spec
from tests.integration.jobs import QUICK, planted_table
from tests.unit.service.simulated import InlineCoordinator, SimulatedExecutor
from tests.unit.service.simulated import queue as queue_table

TABLE = planted_table(30, 4)
PREPARED = prepare(TABLE, parse_spec(QUICK))
ENTRY = Entry("[]", "x" * 100_000)


def queue(store, key=None, limit=100, **spec):
    return queue_table(store, TABLE, key=key, limit=limit, **QUICK | spec)


def journal(store, job_id, entries=(ENTRY,), candidates=7):
    done = Progress(candidates=candidates, fraction=0.5, eta_seconds=3.0)
    store.journal.save(job_id, done, 0, entries, '{"so": "far"}')


def finished(store):
    job_id = queue(store)
    InlineCoordinator(store, SimulatedExecutor(a=1)).finish()
    return job_id


def test_a_new_store_has_the_declared_schema(store):
    with store.database.reading() as connection:
        assert compare_metadata(MigrationContext.configure(connection), metadata) == []


def test_a_later_store_is_refused_and_left_alone(store):
    with store.database.writing() as connection:
        connection.exec_driver_sql("UPDATE alembic_version SET version_num = '999'")

    with pytest.raises(StoreError, match="written by a later Consift"):
        Store(store.database.location)


def test_a_job_starts_with_what_was_queued(store):
    _, dataset, spec = store.jobs.start(queue(store))

    assert dataset.digest == PREPARED[0].digest
    assert spec.model_dump() == PREPARED[1].model_dump()


def test_the_journal_of_another_engine_is_not_replayed(store, monkeypatch):
    job_id = queue(store)
    store.jobs.start(job_id)
    journal(store, job_id)
    assert list(store.journal.entries(job_id)) == [ENTRY]

    monkeypatch.setattr("consift.service.store.journal.engine_version", lambda: "later")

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


def test_a_job_runs_to_the_librarys_result(store):
    job_id, expected = finished(store), consift.select(TABLE, n_jobs=1, **QUICK)

    job = store.jobs.get(job_id)
    assert Result.from_bytes(store.jobs.archive(job_id)).features == expected.features
    assert job.score.value == expected.estimate["selected"]["mean"]
    assert job.n_selected == len(expected.selected)
    assert (
        store.activity.totals().candidates == job.progress.candidates == expected.cost["candidates"]
    )
    assert (store.jobs.table(job_id), list(store.journal.entries(job_id))) == (None, [])


def test_a_long_journal_comes_back_in_order_and_a_repeated_save_counts_once(store):
    store.jobs.start(job_id := queue(store))
    entries = [Entry(str(number), "é") for number in range(100)]

    journal(store, job_id, entries)
    journal(store, job_id, [])

    assert list(store.journal.entries(job_id)) == entries
    assert store.activity.totals().candidates == 7


def test_a_file_stays_while_it_is_listed_or_a_job_has_it(store):
    content = TABLE.to_csv(index=False).encode()
    upload, (one, other) = store.uploads.add("table.csv", content), (queue(store), queue(store))
    store.jobs.cancel(one), store.jobs.fail(other, "no")
    assert store.jobs.get(one).dataset == upload.id

    store.uploads.delete(upload.id), store.jobs.delete(one)
    assert store.uploads.content(store.jobs.get(other).dataset) == content
    assert json.loads(store.jobs.specs(other).given) == QUICK
    with pytest.raises(Missing):
        store.uploads.get(upload.id)

    store.jobs.delete(other)
    with store.database.reading() as connection:
        assert connection.exec_driver_sql("SELECT count(*) FROM files").scalar() == 0


def test_search_ignores_case_and_accents_and_takes_every_character_literally(store):
    labels = ["Größe 100%", "GRÖSSE 1000", "a_b", "axb", "nul\0"]
    for label in labels:
        queue(store, label=label)
        store.uploads.add(label, label.encode())

    def found(search):
        jobs, total = store.jobs.page(9, 0, "queued", search)
        assert total == len(jobs)
        return [job.label for job in reversed(jobs)]

    assert found("größe") == found("GROSSE") == labels[:2]
    assert found(store.jobs.page(1, 2)[0][0].id) == ["a_b"]
    assert (found("100%"), found("_"), found("AXB y2 table")) == ([labels[0]], ["a_b"], ["axb"])
    assert (found("\\"), found("\ud800x"), found("nul\0")) == ([], [], ["nul?"])
    assert store.uploads.page(1, 0, "größe") == (store.uploads.page(1, 3)[0], 2)
    with pytest.raises(Missing):
        store.jobs.get("\0\ud800")


def test_a_queued_job_knows_its_place(store):
    ids = [queue(store) for _ in range(4)]
    store.jobs.start(ids[0]), store.jobs.cancel(ids[2])

    assert [store.jobs.get(each).queue_position for each in ids] == [None, 1, None, 2]


def test_equal_queries_are_one_and_lapse_when_nobody_renews_them(store, monkeypatch):
    job_id, asking = finished(store), store.queries
    query = asking.ask(job_id, "body")
    assert (asking.ask(job_id, "body"), asking.wanted()) == (query, {query: job_id})

    monkeypatch.setattr(queries, "WANTED_SECONDS", -1)
    asking.renew(query)
    assert (asking.wanted(), asking.reply(job_id, query)) == ({}, None)
    for reply, asked_again in [(Reply(error="crashed"), None), (Reply("42"), Reply("42"))]:
        asking.settle(query, reply)
        assert asking.reply(job_id, query) == reply
        assert asking.reply(job_id, asking.ask(job_id, "body")) == asked_again
    with pytest.raises(WrongStatus):
        asking.ask(queue(store), "body")


def test_one_coordinator_holds_the_lease_and_the_last_one_can_write_no_more(store, monkeypatch):
    with ThreadPoolExecutor(4) as threads:
        (term,) = filter(None, threads.map(lambda _: store.activity.claim_lease(), range(4)))
    old, job_id = Store(store.database.location, term=term), queue(store)
    old.jobs.start(job_id)
    monkeypatch.setattr(activity, "LEASE_SECONDS", 0)

    assert store.activity.claim_lease() > term

    for write in (
        lambda: journal(old, job_id),
        lambda: old.jobs.fail(job_id, "too late"),
        lambda: old.activity.save({}, ClusterState()),
        old.activity.release_lease,
    ):
        with pytest.raises(Deposed):
            write()
    assert (store.jobs.get(job_id).status, store.jobs.get(job_id).progress.candidates) == (
        "running",
        0,
    )


def test_a_job_whose_study_dies_twice_without_progress_fails(store):
    unlucky, deadly = queue(store), queue(store)
    for _ in range(2):
        store.jobs.start(unlucky), journal(store, unlucky, []), store.jobs.start(deadly)

    InlineCoordinator(store, SimulatedExecutor(a=1)).finish()

    assert store.jobs.get(unlucky).status == "succeeded"
    assert "stopped twice" in store.jobs.get(deadly).error
