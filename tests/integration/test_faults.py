"""Whatever fails in the middle of a job, it ends with the result of an undisturbed one.

The job is held back by a brake, so that each fault is sure to find it running.
"""

import json
import os
import signal
import sqlite3
import sys
from contextlib import closing, contextmanager
from itertools import accumulate
from operator import xor

import psutil
import pytest

from consift.service.broker import REPORTS_KEY
from consift.service.store import Store
from tests.integration.forwarder import Forwarder
from tests.integration.jobs import QUICK, braked, candidates, wait_for_progress
from tests.integration.stack import Stack, comparable, is_alive, wait_until

MOVES_AGAIN_SECONDS = 10


@pytest.fixture(scope="module")
def undisturbed(table_path, tmp_path_factory):
    return Stack(tmp_path_factory.mktemp("undisturbed")).in_process(table_path, **braked())


@pytest.fixture
def disturbing(table_path, undisturbed):
    @contextmanager
    def running_job(stack, server):
        stack.brake.touch()
        job = server.client.submit(table_path, **braked())
        try:
            wait_for_progress(job)
            yield job
            assert job.status()["status"] == "running"
        finally:
            stack.brake.unlink()
        result = job.result(60)
        assert comparable(result) == comparable(undisturbed)
        assert result.cost["candidates"] == undisturbed["cost"]["candidates"]
        needed = sum(each["progress"]["candidates"] for each in server.client.jobs())
        assert server.metric("consift_candidates_total") == needed

    return running_job


def resends(server, reason):
    return server.metric("consift_resends_total", reason=reason)


def kill_a_child(process, server):
    before = resends(server, "crashed")

    def killed_one_at_work():
        wait_until(process.scoring_children)[0].kill()
        try:
            return wait_until(lambda: resends(server, "crashed") > before, 3)
        except AssertionError:
            return False  # It was between two tasks.

    wait_until(killed_one_at_work, 30)


def journaled(stack):
    """Return every candidate in the journal, with its setup, as often as it was scored."""
    with closing(sqlite3.connect(stack.data_dir / "consift.db")) as store:
        rows = store.execute("SELECT tasks FROM journal").fetchall()
    return [
        (json.dumps(task["setup"]), subset, trees)
        for (tasks,) in rows
        for task in json.loads(tasks)
        for subset, trees in zip(
            accumulate(map(frozenset, task["changes"]), xor), task["budgets"], strict=True
        )
    ]


def test_a_child_of_a_worker_is_killed(cluster, disturbing):
    with disturbing(cluster.stack, cluster.server) as job:
        kill_a_child(cluster.workers[0], cluster.server)
        wait_for_progress(job, MOVES_AGAIN_SECONDS)
    assert "most often means too little memory" in cluster.workers[0].log
    assert "Traceback" not in cluster.workers[0].log


def test_one_worker_is_killed_and_the_other_frozen_then_thawed(cluster, disturbing):
    stack, _, server, (killed, frozen) = cluster
    with disturbing(stack, server) as job:
        killed.kill()
        frozen.freeze()
        server.wait_for_slots(0, MOVES_AGAIN_SECONDS)
        assert "No worker" in job.status()["waiting"]
        assert resends(server, "worker_lost") >= 2
        assert server.cluster()["totals"]["workers_lost"] == 2

        frozen.thaw()
        wait_for_progress(job, MOVES_AGAIN_SECONDS)
        killed.start()
        server.wait_for_slots(2)


def test_a_worker_is_stopped_gently_and_one_of_another_version_joins(cluster, disturbing, tmp_path):
    stack, redis, server, (leaving, _) = cluster
    info = tmp_path / "scikit_learn-99.dist-info"
    info.mkdir()
    (info / "METADATA").write_text("Name: scikit-learn\nVersion: 99\n")
    with disturbing(stack, server) as job:
        other = stack.worker(redis, env={"PYTHONPATH": f"{tmp_path}:{stack.env['PYTHONPATH']}"})
        assert leaving.stop() == 0
        server.wait_for_slots(1, 2)
        leaving.start()
        wait_until(lambda: server.metric("consift_incompatible_workers") == 1)
        wait_for_progress(job, MOVES_AGAIN_SECONDS)
    (ignored,) = [worker for worker in server.cluster()["workers"] if not worker["compatible"]]
    assert "sklearn99" in ignored["engine"]
    assert ignored["candidates"] == 0
    other.stop()
    server.wait_for_slots(2)


def test_redis_is_killed_and_restarts_empty(cluster, disturbing):
    stack, redis, server, _ = cluster
    with disturbing(stack, server) as job:
        redis.kill()
        wait_until(lambda: server.get("/readyz").status_code == 503, 10)
        status = job.status()
        assert "Redis, the broker, is down" in status["waiting"]
        assert status["waiting_since"] > status["started_at"]

        redis.command += ["--requirepass", "another"]
        redis.start()
        wait_until(lambda: "refuses our password" in job.status()["waiting"], 10)
        redis.kill()
        del redis.command[-2:]

        redis.start()
        wait_for_progress(job, MOVES_AGAIN_SECONDS)
        wait_until(lambda: server.get("/readyz").ok, MOVES_AGAIN_SECONDS)


def test_redis_fails_over_behind_one_address(stack, disturbing):
    old, new = stack.redis(), stack.redis()
    with Forwarder(old.port) as address:
        stack.worker(address)
        server = stack.server("--broker", address.url)
        with disturbing(stack, server) as job:
            address.target = new.port
            old.client.replicaof("127.0.0.1", new.port)

            wait_until(lambda: new.client.keys("consift:table:*"), MOVES_AGAIN_SECONDS)
            scored = server.cluster()["totals"]["tasks"]
            wait_until(
                lambda: server.cluster()["totals"]["tasks"] > scored + 4, MOVES_AGAIN_SECONDS
            )
            wait_for_progress(job)


def test_a_standby_takes_over_and_the_frozen_one_does_no_harm(stack, disturbing):
    redis, postgres = stack.redis(), stack.postgres()
    store = ("--store", postgres.new_database())
    stack.worker(redis, 2)
    first = stack.server("--broker", redis.url, *store)
    second = stack.server("--broker", redis.url, *store)
    second.wait_for_log("Standing by")
    with disturbing(stack, second) as job:
        first.freeze()
        second.wait_for_log("in its journal", MOVES_AGAIN_SECONDS)
        first.thaw()
        first.wait_for_log("(?s)Another coordinator has taken over.*Standing by")
        wait_for_progress(job, MOVES_AGAIN_SECONDS)

        postgres.kill()
        assert [server.get("/readyz").status_code for server in (first, second)] == [503, 503]
        assert first.get("/healthz").ok
        postgres.start()
        wait_for_progress(job, MOVES_AGAIN_SECONDS)
    assert first.client.jobs() == second.client.jobs()
    assert second.metric("consift_resends_total", reason="crashed") == 0
    assert postgres.PASSWORD not in first.log + second.log


def test_postgres_fails_over_to_its_standby_behind_one_address(stack, disturbing):
    old = stack.postgres()
    url = old.new_database()
    new = stack.postgres(primary=old)
    with Forwarder(old.port) as address:
        store = url.replace(f":{old.port}/", f":{address.port}/")
        server = stack.server("--store", store, "--concurrency", 1)
        with disturbing(stack, server) as job:
            # A switchover: the old primary is fenced, and keeps its connections.
            fence = "ALTER SYSTEM SET default_transaction_read_only = on"
            old.execute(fence, "SELECT pg_reload_conf()")
            server.wait_for_log("Jobs are paused")
            sent = old.execute("SELECT pg_current_wal_lsn()")
            wait_until(lambda: new.execute(f"SELECT pg_last_wal_replay_lsn() >= '{sent}'"))
            assert new.execute("SELECT pg_promote()")
            address.target = new.port

            wait_for_progress(job, MOVES_AGAIN_SECONDS)
        both = Store(url.replace(f":{old.port}/", f":{old.port},127.0.0.1:{new.port}/"))
        assert both.jobs.get(job.id).status == "succeeded"
        both.database.close()


def test_answers_arrive_twice_and_late(cluster, disturbing):
    stack, redis, server, _ = cluster
    with disturbing(stack, server) as job, redis.client.monitor() as monitor:
        seen = []
        while len(seen) < 5:
            command = monitor.next_command()["command"]
            if command.startswith("XADD") and '"answered"' in command:
                seen.append(
                    json.loads(command[command.index("{") : command.index(',"answers"')] + "}")
                )
        wait_for_progress(job)
        for report in seen:
            # If it were taken for a first answer, this would fail the job.
            again = report | {"answers": "[]", "seconds": 0}
            redis.client.xadd(REPORTS_KEY, {"report": json.dumps(again)})
        redis.client.xadd(REPORTS_KEY, {"report": "from some later version"})
        wait_for_progress(job, MOVES_AGAIN_SECONDS)


def test_the_coordinator_is_killed_while_the_api_lives(stack, disturbing):
    redis = stack.redis()
    stack.worker(redis, 2)
    coordinator = stack.coordinator("--broker", redis.url)
    api = stack.server(role="api")
    with disturbing(stack, api) as job:
        second = stack.coordinator("--broker", redis.url)
        assert second.popen.wait(60) == 1
        assert "Another coordinator is already running" in second.log

        coordinator.kill()
        saved = candidates(job)
        coordinator.start()
        coordinator.wait_for_log(f"with {saved} candidates in its journal")
        wait_for_progress(job, MOVES_AGAIN_SECONDS)
        scored = journaled(stack)
        assert len(scored) == len(set(scored)) > saved


def test_the_embedded_server_loses_a_child_and_is_then_killed(stack, disturbing, table_path):
    server = stack.server("--concurrency", 2)
    with disturbing(stack, server) as job:
        kill_a_child(server, server)
        wait_for_progress(job, MOVES_AGAIN_SECONDS)
        accepted = server.client.submit(table_path, **QUICK)

        _, *children = server.family()
        server.popen.send_signal(signal.SIGKILL)
        wait_until(
            lambda: not any(is_alive(child.pid) for child in children), 10, "the children to follow"
        )
        server.kill()
        server.start()
        server.wait_until_serving()
        wait_for_progress(job, MOVES_AGAIN_SECONDS)
        assert {"x0", "x1"} <= set(accepted.result(60).selected)
        scored = journaled(stack)
        assert len(scored) == len(set(scored))
    assert journaled(stack) == []
    assert server.stop() == 0
    assert "Traceback" not in server.log


def test_the_server_stops_whichever_thread_gets_the_signal(stack):
    """Linux hands a signal to the thread that is named. After a freeze it may go to any."""
    server = stack.server("--concurrency", 1)
    server.wait_for_slots(1)
    threads = {thread.id for thread in psutil.Process(server.popen.pid).threads()}

    os.kill(max(threads - {server.popen.pid}), signal.SIGTERM)

    assert server.popen.wait(20) == 0


@pytest.mark.parametrize(("role", "stop"), [("serve", "SIGINT"), ("api", "SIGTERM")])
def test_a_signal_that_comes_with_the_announcement_is_a_clean_stop(stack, role, stop):
    code = (
        "import click, signal, consift_services.cli.main as cli\n"
        "signal.signal(signal.SIGINT, signal.default_int_handler)\n"
        f"click.echo = lambda line='', **_: print(line) or signal.raise_signal(signal.{stop})\n"
        f"cli.main([{role!r}, '--port', '0'])"
    )
    server = stack.start([sys.executable, "-c", code], role)

    assert server.popen.wait(120) == 0
    assert "Consift is serving at" in server.log
    assert "Traceback" not in server.log
