import multiprocessing
import os
import time
from functools import partial

import pytest
from sklearn.linear_model import Ridge

import consift
from consift.processes import ChildEnded, Pool
from consift.service import local_run, scorer
from consift.service.messages import Message
from consift.service.slots import Slots
from tests.integration.jobs import planted_table
from tests.integration.stack import comparable, is_alive, wait_until


def test_a_child_is_lent_again_for_its_key_and_a_kill_harms_no_other():
    pool = Pool(2)
    with pool.lend("a") as first, pool.lend("b") as second:
        assert first.call(print, "This must not get among the answers.") is None
        with pytest.raises(ValueError, match="invalid literal"):
            second.call(int, "x")
    with pool.lend("b") as again, pool.lend() as other:
        other.kill_after(0)
        with pytest.raises(ChildEnded, match="signal 9"):
            other.call(time.sleep, 600)
        pid = again.call(os.getpid)

    assert (again, other) == (second, first)
    pool.close()
    assert not is_alive(pid)


def test_a_child_keeps_to_its_memory_and_ends_when_it_is_left_idle():
    with Pool(1, 50e6, idle_seconds=0.1).lend() as child:
        with pytest.raises(MemoryError):
            child.call(bytearray, 100_000_000)
        pid = child.call(os.getpid)

    wait_until(lambda: not is_alive(pid), 10)


def test_slots_that_fail_their_self_test_say_so_and_blame_no_message(monkeypatch):
    monkeypatch.setattr(scorer, "prepare", partial(os._exit, 3))
    slots = Slots("worker", 2, (reports := []).append)
    slots.add(Message("ticket", "tasks", "table", "[]"), bytes)

    wait_until(lambda: slots.beat() or reports[-1].fault)
    slots.close()

    assert "exit code 3" in reports[-1].fault
    assert {report.kind for report in reports} == {"heartbeat"}


def select(n_jobs):
    class Unnamed(Ridge):
        """Plain pickle cannot send this, as it cannot a class from a notebook."""

    methods = [{"search": "forward", "model": Unnamed()}]
    spec = {"methods": methods, "resampling": {"repeats": 1}, "outer_folds": 0}
    result = consift.select(planted_table(30, 4), n_jobs, targets="y1", **spec)
    return comparable(result)["features"]


@pytest.mark.filterwarnings("ignore:.*fork")
def test_a_job_can_use_processes_from_inside_a_multiprocessing_pool(monkeypatch):
    monkeypatch.setattr(local_run, "_PROCESS_START_SECONDS", 0)
    with multiprocessing.get_context("fork").Pool(1) as pool:
        assert pool.apply(select, [2]) == select(1)
