"""A task that always crashes or hangs fails its own job, and the slots serve other jobs."""

import pytest

from consift import JobError
from tests.integration.jobs import QUICK, with_model
from tests.integration.stack import Stack, is_alive, wait_until


@pytest.fixture(scope="module", params=["local", "celery"])
def impatient(request, tmp_path_factory):
    """A server of two slots that takes a task of over 2 s for hung, and its stack."""
    with Stack(tmp_path_factory.mktemp(request.param)) as stack:
        if request.param == "local":
            server = stack.server("--task-timeout", 2, "--concurrency", 2)
        else:
            redis = stack.redis()
            stack.worker(redis, 2)
            server = stack.server("--task-timeout", 2, "--broker", redis.url)
        server.wait_for_slots(2)
        yield server, stack


def test_each_kind_of_bad_task_fails_its_job_with_the_cause(impatient, table_path):
    server, _ = impatient
    once = {"resampling": {"repeats": 1}, "outer_folds": 0}
    causes = {
        "raising": "RuntimeError: the licence server is down",
        "crashing": r"signal 9\), which most often means too little memory. Give the workers",
        "hanging": r"more than 2 s \(--task-timeout\). Raise that limit",
    }
    bad = {name: server.client.submit(table_path, **with_model(name) | once) for name in causes}
    good = server.client.submit(table_path, **QUICK)

    assert {"x0", "x1"} <= set(good.result(60).selected)
    for name, cause in causes.items():
        with pytest.raises(JobError, match=f"failed . times: .*{cause}.* It was {name} on 'x3'"):
            bad[name].result(60)
    server.wait_for_slots(2)


def test_cancelling_stops_a_candidate_that_would_run_on(impatient, table_path):
    server, stack = impatient
    with stack.braking() as stuck:
        job = server.client.submit(table_path, **with_model("stuck"))
        wait_until(lambda: len(stuck()) >= 2)

        assert job.cancel()["status"] == "cancelled"

        wait_until(lambda: not any(map(is_alive, stuck())), 10)
    assert {"x0", "x1"} <= set(server.client.submit(table_path, **QUICK).result(60).selected)
    assert job.status()["status"] == "cancelled"
