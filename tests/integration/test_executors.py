"""Either executor gives what the library gives in process."""

import sys

import numpy as np
import pytest

import consift
from tests.integration.jobs import QUICK, candidates, planted_table, with_model
from tests.integration.stack import comparable, free_port, is_alive, wait_until

SEARCHES = ("forward", "backward", "genetic", "importance", "elimination")
EVERY_SEARCH = QUICK | {
    "methods": [
        {"search": search, "model": {"name": name, "trees": 40}, "population": 8, "generations": 3}
        for search in SEARCHES
        for name in ("bagging", "extra_trees")
    ]
}
COMPARISON = {"targets": ["y1", "y2"], "models": ["linear", "pls"], "resampling": "kfold"}


@pytest.fixture(params=["local", "celery"])
def service(request):
    if request.param == "local":
        return request.getfixturevalue("server")
    return request.getfixturevalue("cluster").server


def test_a_selection_equals_the_one_in_process(service, table_path):
    expected = consift.select(table_path, n_jobs=1, **EVERY_SEARCH)
    before = service.metric("consift_candidates_total")

    result = service.client.submit(table_path, **EVERY_SEARCH).result(120)

    assert {"x0", "x1"} <= set(result.selected)
    assert comparable(result) == comparable(expected)
    np.testing.assert_array_equal(result.held_out.predicted, expected.held_out.predicted)
    assert result.cost["candidates"] == expected.cost["candidates"]
    assert service.metric("consift_candidates_total") - before == expected.cost["candidates"]


def test_a_comparison_equals_the_one_in_process(service, table_path):
    result = service.client.submit(table_path, kind="compare", **COMPARISON).result(120)

    assert comparable(result) == comparable(consift.compare(table_path, n_jobs=1, **COMPARISON))


def test_a_design_is_made_by_a_slot(service, table_path):
    job, wish = service.client.submit(table_path, **QUICK), {"goals": {"y2": "max"}, "count": 2}
    expected = job.result(120).design(**wish)

    answer = service.client.request("POST", f"/v1/jobs/{job.id}/design", json=wish).json()

    assert [row["y2"] for row in answer["designs"]] == pytest.approx(list(expected["y2"]))


def test_a_cancel_frees_the_memory_that_its_table_took_in_the_slots(service, request):
    is_local = service.cluster()["executor"] == "local"
    parents = [service] if is_local else request.getfixturevalue("cluster").workers
    table = planted_table(20_000, 300)
    table_bytes = table.to_numpy().nbytes

    def held():
        slots = [slot for parent in parents for slot in parent.scoring_children()]
        return {slot: slot.memory_info().rss for slot in slots}

    spec = with_model("sleeping", seconds=0.01) | {"resampling": {"repeats": 20}}
    job = service.client.submit(table, **spec)
    wait_until(lambda: candidates(job) > 300, 120)
    during = held()
    job.cancel()

    def has_freed(slot):
        return not is_alive(slot.pid) or slot.memory_info().rss < during[slot] - 0.8 * table_bytes

    assert len(during) == 2
    wait_until(lambda: all(map(has_freed, during)), 20)


def test_both_workers_score_and_redis_is_left_empty(cluster, table_path):
    cluster.server.client.submit(table_path, **EVERY_SEARCH, seed=1).result(120)

    workers = cluster.server.get("/v1/workers").json()["items"]
    assert [worker["candidates"] > 0 for worker in workers] == [True, True]
    assert cluster.server.metric("consift_resends_total") == 0
    wait_until(lambda: set(cluster.redis.client.keys()) <= {b"consift:reports"}, 10)
    assert cluster.redis.client.xlen("consift:reports") < 10


def test_another_store_may_share_the_redis_but_not_its_database(cluster, stack):
    url = cluster.redis.url

    refused = stack.run("coordinator", "--broker", url)
    beside = stack.coordinator("--broker", url.removesuffix("0") + "1")

    assert (refused.returncode, "already using the broker" in refused.stderr) == (1, True)
    beside.wait_for_log("Connected to the broker")


def test_a_coordinator_needs_no_client_commands(stack):
    redis = stack.redis()
    redis.client.execute_command("ACL SETUSER plain on >word ~* &* +@all -client")
    coordinator = stack.coordinator("--broker", redis.url.replace("//", "//plain:word@"))
    coordinator.wait_for_log("Connected to the broker", 30)


def test_of_two_coordinators_that_waited_for_redis_one_stays(stack, tmp_path):
    redis = stack.redis()
    redis.kill()
    both = [stack.coordinator("--broker", redis.url, "--data-dir", tmp_path / n) for n in "ab"]
    for coordinator in both:
        coordinator.wait_for_log("Waiting for the broker")

    redis.start()

    def said(words):
        return sum(words in coordinator.log for coordinator in both)

    wait_until(lambda: said("Connected to the broker") + said("already using the broker") == 2)
    assert (said("Error: Another coordinator"), said("Traceback")) == (1, 0)


def test_a_worker_whose_children_are_spawned_works(stack, table_path):
    """Windows starts them so."""
    redis = stack.redis()
    code = (
        "import consift.processes, consift_services.cli.main as cli\n"
        "consift.processes.preload = len\n"
        "cli.main(['worker', '--concurrency', '1'])"
    )
    worker = stack.start([sys.executable, "-c", code], "worker", {"CONSIFT_BROKER": redis.url})
    server = stack.server("--broker", redis.url)

    result = server.client.submit(table_path, **QUICK).result(60)

    assert comparable(result) == comparable(consift.select(table_path, n_jobs=1, **QUICK))
    assert "consift.child_process" in " ".join(worker.scoring_children()[0].cmdline())
    assert server.metric("consift_resends_total") == 0


def test_a_table_that_redis_cannot_hold_fails_its_job_alone(cluster, table_path):
    client, redis = cluster.server.client, cluster.redis.client
    redis.config_set("maxmemory", "4mb")
    try:
        large, small = (client.submit(t, **QUICK) for t in (planted_table(6000, 100), table_path))

        with pytest.raises(consift.JobError, match=r"5\.. MB.*Raise Redis's `maxmemory`"):
            large.result(60)
        assert {"x0", "x1"} <= set(small.result(60).selected)

        redis.config_set("maxmemory", 1)
        wait_until(lambda: "Redis, the broker, is out of memory" in str(cluster.server.cluster()))
    finally:
        redis.config_set("maxmemory", 0)
    cluster.server.wait_for_slots(2)


def test_redis_in_cluster_mode_is_refused_at_the_start(stack):
    redis = stack.redis(options=["--cluster-enabled", "yes", "--cluster-port", free_port()])

    for role in ("coordinator", "worker"):
        refused = stack.run(role, "--broker", redis.url)
        assert (refused.returncode, refused.stderr.count("runs in cluster mode")) == (2, 1)
