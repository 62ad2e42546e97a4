"""No job or request can hold up another, or outlast those who want it."""

import http.client
import io
import json
import random
import socket
import sqlite3
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing, suppress

import pandas as pd
import psutil
import pytest
import requests
from werkzeug.exceptions import ClientDisconnected

from consift import InputError, JobError
from consift.client import Client
from consift.reading import limits
from consift.service.store import Store
from consift_api.app import create_app
from consift_api.context import Settings
from consift_api.slot_queries import ask
from consift_services.coordinator.loop import SPARE_PLACES
from tests.integration.jobs import QUICK, braked, candidates, planted_table, with_model
from tests.integration.stack import Stack, comparable, is_alive, peak_bytes, wait_until
from tests.unit.api.conftest import SETTINGS

ROW = {f"x{number}": 0.5 for number in range(12)}


@pytest.fixture(scope="module")
def stack(tmp_path_factory):
    with Stack(tmp_path_factory.mktemp("isolation")) as started:
        yield started


@pytest.fixture(scope="module")
def server(stack):
    return stack.server("--concurrency", 2, "--max-job-mb", 600)


@pytest.fixture
def braked_work(stack):
    with stack.braking() as begun:
        yield begun


def connect(server):
    return closing(http.client.HTTPConnection(server.url.removeprefix("http://"), timeout=60))


def small_job_succeeds(server, table_path):
    return {"x0", "x1"} <= set(server.client.submit(table_path, **QUICK).result(120).selected)


def test_a_study_that_never_yields_holds_up_no_job_and_a_cancel_ends_it(server, table_path):
    def holds_it():
        with suppress(psutil.NoSuchProcess):
            return [p for p in server.family() if p.memory_info().rss > 450_000_000]

    job = server.client.submit(table_path, **with_model("greedy", megabytes=400))
    (study,) = wait_until(holds_it)
    assert small_job_succeeds(server, table_path)

    job.cancel()

    wait_until(lambda: not is_alive(study.pid), 10)


@pytest.mark.parametrize(
    ("params", "cause"),
    [({"megabytes": 900}, "--max-job-mb"), ({"deadly": True}, "stopped twice.*too little memory")],
)
def test_a_study_that_takes_too_much_fails_alone(server, table_path, params, cause):
    job = server.client.submit(table_path, **with_model("greedy", **params))

    with pytest.raises(JobError, match=cause):
        job.result(60)
    assert small_job_succeeds(server, table_path)


def test_a_population_of_thousands_on_a_wide_table_runs_within_its_memory(server, table_path):
    genetic = {"search": "genetic", "population": 5000, "generations": 10, "model": {"trees": 2}}
    job = server.client.submit(planted_table(658, 1680), targets=["y1", "y2"], methods=[genetic])
    wait_until(lambda: candidates(job) > 100 or job.status()["error"], 180)

    assert small_job_succeeds(server, table_path)

    assert job.cancel()["status"] == "cancelled"
    wait_until(lambda: server.cluster()["busy_slots"] == 0, 10)


def test_a_job_with_which_the_whole_server_dies_twice_fails(tmp_path, table_path):
    with Stack(tmp_path) as stack:
        server = stack.server("--concurrency", 1)
        job = server.client.submit(table_path, **with_model("greedy"))
        jobs = Store(stack.data_dir).jobs
        for starts in (1, 2):
            wait_until(lambda starts=starts: jobs.starts(job.id) == starts)
            server.kill()
            server.start()

        with pytest.raises(JobError, match=r"stopped twice.*the coordinator went down too"):
            job.result(120)
        assert small_job_succeeds(server, table_path)


def test_a_small_job_passes_a_full_coordinator_and_those_that_it_displaces_go_on(
    tmp_path, table_path
):
    with Stack(tmp_path) as stack:
        server = stack.server("--concurrency", 2, "--max-running-jobs", 1)
        client = server.client
        stack.brake.touch()
        heavy = with_model("braked") | {"resampling": {"repeats": 1000}, "outer_folds": 20}
        running, waiting = (client.submit(table_path, **heavy) for _ in range(2))
        seem_small = [client.submit(table_path, **braked()) for _ in range(SPARE_PLACES)]
        wait_until(lambda: all(map(candidates, [running, *seem_small])))

        assert small_job_succeeds(server, table_path)

        usual = server.family()[0].nice()
        assert sum(study.nice() > usual for study in server.studies()) == 1
        displaced = next(job for job in seem_small if f"Job {job.id} has left" in server.log)
        assert [job.status()["status"] for job in (running, waiting)] == ["running", "queued"]
        assert "As many jobs are running" in waiting.status()["waiting"]
        for job in {waiting, running, *seem_small} - {displaced}:
            job.cancel()
        stack.brake.unlink()
        undisturbed = client.submit(table_path, **braked())
        assert comparable(displaced.result(120)) == comparable(undisturbed.result(120))


def test_predictions_hold_up_nothing_stop_unwanted_and_fit_once(server, stack, table_path, request):
    job = server.client.submit(table_path, **QUICK, final_model={"name": "slow_to_fit", "trees": 5})
    job.wait(60)
    braked_work = request.getfixturevalue("braked_work")
    path, body = f"/v1/jobs/{job.id}", json.dumps({"rows": [ROW]})
    with ExitStack() as clients:
        for _ in range(8):
            client = clients.enter_context(connect(server))
            client.request("POST", f"{path}/predict", body, {"Content-Type": "application/json"})
        fitting = wait_until(braked_work)[0]
        for other in ("/v1/jobs", f"{path}/result", f"{path}/result?format=csv"):
            assert server.get(other).ok
        assert small_job_succeeds(server, table_path)
    wait_until(lambda: not is_alive(fitting), 10)
    stack.brake.unlink()

    answers = [requests.post(f"{server.url}{path}/predict", json=[ROW]).json() for _ in range(3)]

    assert answers[0]["predictions"] == answers[2]["predictions"]
    assert len(braked_work()) == 2


def test_a_prediction_takes_memory_by_the_columns_that_it_uses(tmp_path):
    """With all of the job's columns, these rows would take 670 MB."""
    rows = planted_table(50_000, 2)[["x0", "x1"]]
    spec = with_model("extra_trees") | {"outer_folds": 0, "keep": list(rows)}
    spec["methods"][0]["max_features"] = 2
    with Stack(tmp_path) as stack:
        server = stack.server("--concurrency", 1)
        job = server.client.submit(planted_table(60, 1680), **spec)
        expected = job.result(120).predict(rows[-3:])
        server.limit_memory(400_000_000)

        def predict(content):
            address = f"{server.url}/v1/jobs/{job.id}/predict?format=csv"
            return requests.post(address, files={"table": content})

        predicted = pd.read_csv(io.BytesIO(predict(rows.to_csv(index=False)).content))
        too_many = predict("x0,x1\n" + "1,2\n" * (limits.NEW_ROWS + 1))

    assert len(predicted) == len(rows)
    assert list(predicted["y1"][-3:]) == pytest.approx(list(expected["y1"]))
    assert "limit is 1,000,000" in too_many.json()["detail"]


def test_a_workbook_is_read_once_for_all_its_previews(server, stack):
    planted_table().to_excel(workbook := io.BytesIO(), index=False)
    upload = requests.post(f"{server.url}/v1/datasets", files={"table": workbook.getvalue()})
    with Store(stack.data_dir).database.writing() as store:
        store.exec_driver_sql("UPDATE files SET content = x'' WHERE id = ?", (upload.json()["id"],))

    def ignored_by(number):
        address = f"{server.url}{upload.headers['Location']}/preview"
        columns = requests.post(address, json={"ignore": [number]}).json()["columns"]
        return [column["name"] for column in columns if column["role"] == "ignored"]

    with ThreadPoolExecutor(12) as threads:
        assert list(threads.map(ignored_by, range(12))) == [[name] for name in ROW]


def test_a_query_is_done_by_a_slot_and_stops_unwanted(server, stack, table_path, braked_work):
    job = server.client.submit(table_path, **QUICK)
    selected = job.result(60).selected
    app = create_app(Store(stack.data_dir), Settings(**SETTINGS))
    hangs_up_once_it_runs = {"waitress.client_disconnected": braked_work}

    with app.test_request_context():
        assert ask(job.id, "count", key="selected") == len(selected)
        with pytest.raises(InputError, match="There is no colour") as refusal:
            ask(job.id, "count", key="colour")
    with (
        app.test_request_context(environ_base=hangs_up_once_it_runs),
        pytest.raises(ClientDisconnected),
    ):
        ask(job.id, "count", key="selected", slowly=True)

    assert refusal.value.field == "key"
    (slot,) = map(psutil.Process, braked_work())
    assert slot in server.scoring_children()
    wait_until(lambda: not is_alive(slot.pid), 10)


def test_queries_that_fill_every_slot_hold_up_no_small_job(server, stack, table_path, braked_work):
    job = server.client.submit(table_path, **QUICK)
    job.wait(60)
    app = create_app(Store(stack.data_dir), Settings(**SETTINGS))

    def query(key):
        with app.test_request_context():
            return ask(job.id, "count", key=key, slowly=True)

    with ThreadPoolExecutor(2) as threads:
        answers = threads.map(query, ["features", "selected"])
        try:
            wait_until(lambda: len(braked_work()) == 2)
            assert small_job_succeeds(server, table_path)
        finally:
            stack.brake.unlink()
    assert list(answers) == [12, len(job.result().selected)]


def test_a_crowd_of_slow_submissions_holds_up_no_poll(server, stack, table_path, braked_work):
    before = server.get("/v1/jobs").json()["total"]

    def submit(_):
        return Client(server.url).submit(table_path, **with_model("slow_to_check"))

    with ThreadPoolExecutor(12) as threads:
        accepted = threads.map(submit, range(12))
        try:
            wait_until(lambda: len(server.family()[0].net_connections()) > 12)
            assert server.get("/v1/jobs").json()["total"] == before
        finally:
            stack.brake.unlink()
    ids = {job.id for job in accepted}
    assert len(ids) == 12
    assert ids <= {job["id"] for job in server.client.jobs()}
    for job_id in ids:
        server.client.job(job_id).delete()


def test_slow_submissions_of_a_large_dataset_hold_up_no_small_one(server, table_path, braked_work):
    large = planted_table(3000, 30).to_csv(index=False)
    dataset = requests.post(f"{server.url}/v1/datasets", files={"table": large}).json()["id"]
    body = json.dumps(with_model("slow_to_check") | {"dataset": dataset})
    with ExitStack() as clients:
        for _ in range(4):
            client = clients.enter_context(connect(server))
            client.request("POST", "/v1/jobs", body, {"Content-Type": "application/json"})
        wait_until(braked_work)

        assert small_job_succeeds(server, table_path)

    wait_until(lambda: not any(map(is_alive, braked_work())), 20)


def test_no_large_body_is_held_by_the_process_that_answers_everyone(tmp_path, table_path):
    content = random.randbytes(80_000_000)
    with Stack(tmp_path) as stack:
        server = stack.server("--concurrency", 1)
        job = server.client.submit(table_path, **QUICK)
        job.result(60)
        with Store(stack.data_dir).database.writing() as store:
            store.exec_driver_sql("UPDATE results SET archive = ?", (content,))
        before = peak_bytes(server.popen.pid)

        def download(_):
            return server.get(f"/v1/jobs/{job.id}/result?format=zip").content == content

        with ThreadPoolExecutor(4) as threads:
            assert all(threads.map(download, range(4)))
        refused = requests.post(f"{server.url}/v1/datasets", files={"table": content})

        assert (refused.status_code, refused.json()["field"]) == (422, "table")
        assert peak_bytes(server.popen.pid) - before < len(content)


def test_idle_connections_make_room_under_a_low_limit_on_open_files(tmp_path):
    with Stack(tmp_path) as stack, ExitStack() as crowd:
        server = stack.server(role="api", prefix=["prlimit", "--nofile=256:512"])
        address = "127.0.0.1", server.url.rpartition(":")[2]
        oldest, *_ = [
            crowd.enter_context(socket.create_connection(address, 60)) for _ in range(520)
        ]

        assert server.get("/healthz").ok
        assert server.get("/v1/jobs").ok
        assert oldest.recv(1) == b""


def test_behind_a_write_lock_health_is_answered_and_the_limit_is_named(server, stack, table_path):
    job = server.client.submit(table_path, **with_model("sleeping", seconds=60))
    with closing(sqlite3.connect(stack.data_dir / "consift.db", 60)) as lock, ExitStack() as crowd:
        lock.execute("BEGIN IMMEDIATE")
        cancels = [crowd.enter_context(connect(server)) for _ in range(210)]
        for client in cancels:
            client.request("POST", f"/v1/jobs/{job.id}/cancel")
        wait_until(lambda: server.get("/v1/jobs").status_code == 503)

        assert "200 requests are under way" in server.get("/v1/jobs").json()["detail"]
        assert server.get("/healthz").ok
        lock.rollback()
        assert {client.getresponse().status for client in cancels} == {200, 503}
