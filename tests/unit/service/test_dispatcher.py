import time
from collections import Counter, deque
from functools import cache
from types import SimpleNamespace

import pytest
from hypothesis import given
from hypothesis import strategies as st

import consift
from consift.job import Study
from consift.service.messages import Answered, Crashed, TableMissing, decode_tasks
from consift_services.coordinator import study_runner
from consift_services.coordinator.flows import Query
from consift_services.coordinator.study_protocol import PendingMessage
from consift_services.executors.executor import TableSource
from tests.integration.jobs import QUICK, planted_table
from tests.integration.stack import comparable
from tests.unit.service.simulated import SimulatedWorker, Simulation

TABLE = planted_table(30, 6)
MANY_RUNS = QUICK | {"resampling": {"repeats": 20}}


@cache
def undisturbed():
    return consift.select(TABLE, n_jobs=1, **QUICK)


def size(message):
    return sum(len(task.candidates) for task in decode_tasks(message.body))


def held(simulation):
    return [message for worker in simulation.workers.values() for message in worker.held]


EVENTS = ("answer", "twice", "late", "lose message", "lose answer", "no table", "vanish", "wait")


@given(st.lists(st.tuples(st.sampled_from(EVENTS), st.sampled_from("ab")), max_size=40))
def test_no_order_of_events_changes_the_result(events):
    simulation = Simulation(a=1, b=2)
    job, late, vanished = simulation.add(TABLE, **QUICK), [], 0
    for event, name in events:
        worker = simulation.workers[name]
        if event == "vanish" and (vanished := vanished + 1) < 10:
            del simulation.workers[name]
            simulation.wait(6)
            simulation.workers[name] = worker
        if event in {"wait", "vanish"} or not worker.held:
            simulation.wait(2)
            continue
        message = worker.held.pop() if event == "lose message" else worker.held.popleft()
        answer = simulation.executor.score(message)
        late += [answer] * (event == "late")
        reports = {"answer": [answer], "twice": [answer] * 2}
        simulation.report(*reports.get(event, []))
        if event == "no table":
            simulation.report(TableMissing(ticket=message.ticket))
    simulation.wait(3)
    simulation.report(*late)

    assert comparable(simulation.finish(job)) == comparable(undisturbed())
    assert simulation.store.activity.totals().candidates == undisturbed().cost["candidates"]


def test_a_restarted_job_scores_nothing_that_is_in_its_journal(monkeypatch):
    monkeypatch.setattr(study_runner, "SAVE_SECONDS", 0)
    first = Simulation(a=1)
    interrupted = first.add(TABLE, **QUICK)
    for _ in range(3):
        first.report(*first.executor.receive())
    assert 0 < interrupted.stored.progress.candidates < undisturbed().cost["candidates"]

    second = Simulation(store=first.store, a=3)

    assert comparable(second.finish(second.resume(interrupted.name))) == comparable(undisturbed())
    scored = sum(s.dispatcher.workers["a"].candidates for s in (first, second))
    assert scored == undisturbed().cost["candidates"]


def test_the_window_is_two_messages_per_slot():
    simulation = Simulation(a=1, b=3)
    simulation.add(TABLE, **MANY_RUNS)

    assert [len(worker.held) for worker in simulation.workers.values()] == [2, 6]


def test_a_slow_message_is_not_sent_again_while_its_worker_beats():
    simulation = Simulation(a=1)
    simulation.add(TABLE, **QUICK)
    running = simulation.workers["a"].held[0]

    simulation.wait(800)

    assert simulation.workers["a"].held[0] == running
    assert simulation.resends() == {}


def work_off(simulation, job, crashes):
    """Let each worker take its turn, until the job ends. `crashes` says which messages fail."""
    for _ in range(2000):
        for name, worker in simulation.workers.items():
            if job.stored.finished_at:
                return job.stored
            if worker.held and crashes(name, worker.held[0]):
                simulation.report(Crashed(ticket=worker.held.popleft().ticket, cause="out of luck"))
            elif worker.held:
                simulation.answer(worker.held[0])
        simulation.wait(0.25 * (not held(simulation)))
    raise AssertionError("The job is stuck")


def test_a_crashed_batch_goes_again_whole_then_singly_and_then_fails_its_job():
    simulation, sizes = Simulation(a=1), []
    job = simulation.add(TABLE, **QUICK | {"resampling": {"repeats": 1}, "outer_folds": 0})

    def crashes(_, message):
        tasks = decode_tasks(message.body)
        if is_bad := any(c.subset == 1 << 2 for task in tasks for c in task.candidates):
            sizes.append(size(message))
        return is_bad

    error = work_off(simulation, job, crashes).error

    assert sizes[0] == sizes[1] > 1
    assert sizes[2:] == [1, 1, 1]
    assert error == "Scoring failed 5 times: out of luck. It was extra_trees on 'x2'."


def test_a_worker_that_fails_all_that_others_can_do_gets_no_more_work_and_fails_no_job():
    simulation, crashed = Simulation(bad=4, good=1), []
    job = simulation.add(TABLE, **MANY_RUNS)

    def crashes(name, message):
        crashed.extend([message] * (name == "bad"))
        return name == "bad"

    assert work_off(simulation, job, crashes).status == "succeeded"
    simulation.wait(0.25)
    assert simulation.dispatcher.workers["bad"].fault == "out of luck"
    assert len(crashed) <= 40


def test_a_job_waits_for_its_only_worker_to_mend():
    simulation = Simulation(a=2)
    job = simulation.add(TABLE, **QUICK)
    simulation.workers["a"].fault = "broken"
    simulation.wait(100)
    assert (simulation.dispatcher.slots, held(simulation)) == (0, [])
    assert not any(message.failures for message in job.pending)

    simulation.workers["a"].fault = None

    assert comparable(simulation.finish(job)) == comparable(undisturbed())


def test_the_time_left_leaves_out_a_pause(monkeypatch):
    monkeypatch.setattr(study_runner, "SAVE_SECONDS", 0)
    simulation, clock = Simulation(a=1), [0.0]
    monkeypatch.setattr(time, "monotonic", lambda: clock[0])
    monkeypatch.setattr(Study, "progress", lambda _: SimpleNamespace(fraction=clock[0] % 60 / 50))
    job = simulation.add(TABLE, **MANY_RUNS)
    for seconds, connected in [*[(1, True)] * 9, (1, False), (3600, True), (1, True)]:
        clock[0] += seconds
        simulation.executor.connected = connected
        simulation.report(*simulation.executor.receive())

    assert job.stored.progress.eta_seconds == pytest.approx(39)


def test_outages_use_no_attempts_but_a_worker_that_always_vanishes_does():
    def lose_the_worker_often(connected):
        simulation = Simulation(a=1)
        job = simulation.add(TABLE, **QUICK)
        for _ in range(15):
            simulation.wait(1)
            del simulation.workers["a"]
            simulation.executor.connected = connected
            simulation.wait(6)
            simulation.executor.connected = True
            simulation.workers["a"] = SimulatedWorker(1)
        return job.stored.error

    assert lose_the_worker_often(connected=False) is None
    assert "its worker vanished" in lose_the_worker_often(connected=True)


def test_a_worker_of_another_version_is_sent_nothing():
    simulation = Simulation()
    simulation.workers["old"] = SimulatedWorker(4, version="older")
    simulation.add(TABLE, **QUICK)

    simulation.wait(5)

    assert simulation.executor.sent == []
    assert simulation.dispatcher.slots == 0


def test_a_new_job_gets_the_next_free_places():
    simulation = Simulation(a=2)
    simulation.add(TABLE, **MANY_RUNS)
    small = simulation.add(planted_table(30, 6, seed=1), **QUICK)

    for _ in range(2):
        simulation.report(simulation.executor.score(simulation.workers["a"].held.popleft()))

    ours = [message.table == small.table for message in held(simulation)]
    assert ours == [False, False, True, True]


@pytest.mark.parametrize("lengths", [(0.25, 2.5), (0.5, 0.25, 0.25), (2.0, 0.25, 1.0, 1.5)])
@pytest.mark.parametrize("slots", [1, 2, 5])
def test_flows_get_equal_shares_of_slot_time_however_long_their_messages(lengths, slots):
    simulation, ran = Simulation(a=slots), Counter()
    source, used = TableSource(simulation.store.database.location, "", "query"), Counter()
    simulation.executor.provide_table = lambda *_: True
    flows = [Query(str(number), source, "") for number in range(len(lengths))]
    for flow, seconds in zip(flows, lengths, strict=True):
        flow.pending = deque(PendingMessage(0, flow.name, seconds) for _ in range(3000))
        flow.tell = lambda _: None
        simulation.dispatcher.add(flow)

    for _ in range(1200):
        simulation.wait(0.25)
        for message in held(simulation)[:slots]:
            used[message.body] += 0.25
            ran[message.ticket] += 0.25
            if (seconds := ran[message.ticket]) == lengths[int(message.body)]:
                simulation.workers["a"].held.remove(message)
                simulation.dispatcher.handle(
                    Answered(ticket=message.ticket, answers="", seconds=seconds)
                )

    assert [used[flow.name] for flow in flows] == pytest.approx(
        [300 * slots / len(flows)] * len(flows), rel=0.2
    )


def test_a_new_job_takes_a_slot_from_one_whose_candidates_never_end():
    simulation = Simulation(a=2)
    stuck = simulation.add(TABLE, **MANY_RUNS)
    simulation.wait(3)
    oldest = held(simulation)[0]

    small = simulation.add(planted_table(30, 6, seed=1), **QUICK)
    for _ in range(1000):
        running = [p for p in held(simulation)[:2] if p.table == small.table]
        if not running:
            break
        simulation.workers["a"].held.remove(running[0])
        simulation.report(simulation.executor.score(running[0]))

    assert small.stored.status == "succeeded"
    assert held(simulation)[0] == oldest
    assert not stuck.stored.finished_at


def test_a_new_job_takes_even_the_only_slot_but_not_again_and_again():
    simulation = Simulation(a=1)
    stuck, served = simulation.add(TABLE, **MANY_RUNS), []
    for seed in range(1, 5):
        simulation.wait(3)
        small = simulation.add(planted_table(30, 6, seed=seed), **QUICK)
        while held(simulation) and held(simulation)[0].table == small.table:
            simulation.answer(held(simulation)[0])
        served.append(bool(small.stored.finished_at))
        simulation.dispatcher.remove(small)

    assert served == [True, True, True, False]
    assert held(simulation)[0].table == stuck.table


def test_any_number_of_new_jobs_get_a_slot_while_the_oldest_slow_message_runs_on():
    simulation = Simulation(a=1, b=1)
    for seed in (10, 11):
        simulation.add(planted_table(30, 6, seed=seed), **MANY_RUNS)
        simulation.wait(11)
    oldest = simulation.executor.sent[0]

    for seed in range(1, 9):
        small = simulation.add(planted_table(30, 6, seed=seed), **QUICK)
        while ours := [message for message in held(simulation) if message.table == small.table]:
            simulation.answer(ours[0])
        assert small.stored.status == "succeeded"
        simulation.dispatcher.remove(small)
        simulation.wait(3)

    assert oldest in held(simulation)


def test_a_small_job_goes_before_other_new_ones_also_when_its_message_was_moved():
    simulation = Simulation(a=1)
    for _ in range(4):
        simulation.add(TABLE, **MANY_RUNS)
    small = simulation.add(planted_table(30, 6, seed=1), **QUICK)

    simulation.answer(held(simulation)[0])
    assert [message.table == small.table for message in held(simulation)] == [False, True]

    simulation.wait(1.5)  # The message before it turns out to be slow.
    assert held(simulation)[0].table == small.table


def test_a_message_that_waits_behind_a_slow_one_moves_to_an_idle_worker():
    simulation = Simulation(a=1)
    simulation.add(TABLE, **QUICK)
    waiting = simulation.workers["a"].held[1]
    simulation.workers["b"] = SimulatedWorker(50)

    simulation.wait(3)

    assert len(simulation.workers["a"].held) == 1
    assert waiting.body in [message.body for message in simulation.workers["b"].held]


def test_removing_a_job_recalls_its_messages_and_its_table():
    simulation = Simulation(a=2)
    job = simulation.add(TABLE, **QUICK)

    simulation.dispatcher.remove(job)

    assert held(simulation) == []
    assert simulation.executor.tables == {}


def test_zero_task_seconds_sends_each_candidate_alone():
    simulation = Simulation(task_seconds=0, a=2)

    result = simulation.finish(simulation.add(TABLE, **QUICK))

    assert comparable(result) == comparable(undisturbed())
    for message in simulation.executor.sent:
        (task,) = decode_tasks(message.body)
        assert len({candidate.subset for candidate in task.candidates}) == 1


def test_a_message_does_not_grow_with_the_rows():
    def first_message(rows):
        simulation = Simulation(a=1)
        simulation.add(planted_table(rows, 6), **QUICK)
        return simulation.executor.sent[0].body

    assert first_message(30) == first_message(30_000)
