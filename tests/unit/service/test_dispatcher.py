from functools import cache

from hypothesis import given
from hypothesis import strategies as st

import consift
from consift.execution.messages import Crashed, TableMissing, decode_tasks
from tests.integration.jobs import QUICK, planted_table
from tests.integration.stack import comparable
from tests.unit.service.simulated import SimulatedWorker, Simulation

TABLE = planted_table(30, 6)
MANY_RUNS = QUICK | {"resampling": {"repeats": 20}}


@cache
def undisturbed():
    return consift.select(TABLE, n_jobs=1, **QUICK)


def size(message):
    return sum(len(task.candidates) for task in decode_tasks(message.tasks))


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
        answer = simulation.executor.scorer.score(message)
        late += [answer] * (event == "late")
        reports = {"answer": [answer], "twice": [answer] * 2}
        simulation.report(*reports.get(event, []))
        if event == "no table":
            simulation.report(TableMissing(ticket=message.ticket))
    simulation.wait(3)
    simulation.report(*late)

    assert comparable(simulation.finish(job)) == comparable(undisturbed())
    assert simulation.dispatcher.counts["candidates"] == undisturbed().cost["candidates"]


def test_a_restarted_job_scores_nothing_that_is_in_its_journal():
    first = Simulation(a=1)
    interrupted = first.add(TABLE, **QUICK)
    for _ in range(3):
        first.report(*first.executor.receive(0))

    second = Simulation()
    resumed = second.add(TABLE, **QUICK)
    resumed.replay(interrupted.entries)
    second.workers["a"] = SimulatedWorker(3)

    assert comparable(second.finish(resumed)) == comparable(undisturbed())
    assert 0 < interrupted.study.candidates < undisturbed().cost["candidates"]
    scored = first.dispatcher.counts["candidates"] + second.dispatcher.counts["candidates"]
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


def test_a_crashed_batch_goes_again_whole_then_singly_and_then_fails_its_job():
    simulation = Simulation(a=1)
    job = simulation.add(TABLE, **QUICK)
    worker, sizes = simulation.workers["a"], []
    while size(message := worker.held[0]) == 1:
        simulation.report(simulation.executor.scorer.score(worker.held.popleft()))
    while not job.ended:
        worker.held.remove(message)
        sizes.append(size(message))
        simulation.report(Crashed(ticket=message.ticket, cause="out of luck"))
        message = simulation.executor.sent[-1]

    assert sizes[0] == sizes[1] > 1
    assert sizes[2:] == [1, 1, 1]
    assert job.error.startswith("Scoring extra_trees on ")
    assert job.error.endswith("failed 5 times: out of luck.")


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
        return job.error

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
        simulation.report(simulation.executor.scorer.score(simulation.workers["a"].held.popleft()))

    ours = [message.table == small.study.dataset.digest for message in held(simulation)]
    assert ours == [False, False, True, True]


def test_a_new_job_takes_a_slot_from_one_whose_candidates_never_end():
    simulation = Simulation(a=2)
    stuck = simulation.add(TABLE, **MANY_RUNS)
    simulation.wait(3)
    oldest = held(simulation)[0]

    small = simulation.add(planted_table(30, 6, seed=1), **QUICK)
    for _ in range(1000):
        running = [p for p in held(simulation)[:2] if p.table == small.study.dataset.digest]
        if not running:
            break
        simulation.workers["a"].held.remove(running[0])
        simulation.report(simulation.executor.scorer.score(running[0]))

    assert small.study.done
    assert held(simulation)[0] == oldest
    assert not stuck.ended


def test_a_message_that_waits_behind_a_slow_one_moves_to_an_idle_worker():
    simulation = Simulation(a=1)
    simulation.add(TABLE, **QUICK)
    waiting = simulation.workers["a"].held[1]
    simulation.workers["b"] = SimulatedWorker(50)

    simulation.wait(3)

    assert len(simulation.workers["a"].held) == 1
    assert waiting.tasks in [message.tasks for message in simulation.workers["b"].held]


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
        (task,) = decode_tasks(message.tasks)
        assert len({candidate.subset for candidate in task.candidates}) == 1


def test_a_message_does_not_grow_with_the_rows():
    def first_message(rows):
        simulation = Simulation(a=1)
        simulation.add(planted_table(rows, 6), **QUICK)
        return simulation.executor.sent[0].tasks

    assert first_message(30) == first_message(30_000)
