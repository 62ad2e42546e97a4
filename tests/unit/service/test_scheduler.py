"""The scheduler's memory is bounded, and its packing follows measured costs."""

import json
import tracemalloc
from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from consift.data.splits import Split
from consift.data.subsets import members, neighbours, subset_of
from consift.models.base import Candidate
from consift.models.spec import ModelSpec
from consift.service.messages import Entry, encode, replay
from consift.study import outcome_cache, scheduler
from consift.study.outputs import FeatureImportances, Summaries
from consift.study.scheduler import Scheduler
from consift.study.steps import at_budget, scores, together
from consift.study.tasks import Answer, Setup


def setup(seed=0, **changes):
    return replace(Setup(Split("holdout", 0.3, seed), ModelSpec(), "rmse", 0), **changes)


def score(task):
    return Answer([float(c.subset % 1009) for c in task.candidates], 0, 1e-4 * len(task.candidates))


def forward(seed, columns, steps=2):
    subset = 0
    for _ in range(steps):
        free = sorted({*range(columns)} - {*members(subset)})
        found = yield from scores(setup(seed), at_budget(neighbours(subset, free), 1))
        subset |= 1 << min(zip(found, free, strict=True))[1]
    return subset


def finish(study, answer=score):
    journal = []
    while task := study.take():
        study.deliver(task, found := answer(task))
        if answer is score:
            journal.append(Entry(encode([task]), encode([found])))
    return journal


def peak_megabytes(work):
    tracemalloc.start()
    try:
        work()
        return tracemalloc.get_traced_memory()[1] / 1e6
    finally:
        tracemalloc.stop()


@given(st.sets(st.integers(0, 3000), max_size=200))
def test_a_subset_gives_back_its_features(features):
    assert subset_of(features) == sum(2**feature for feature in features)
    assert members(subset_of(features)) == sorted(features)


def test_wide_steps_take_memory_linear_in_columns_however_many_runs_there_are():
    study = Scheduler(together(forward(seed, 20_000) for seed in range(60)))

    # One step's subsets alone would be 27 MB.
    assert peak_megabytes(study.take) < 15


def test_answers_with_lists_are_not_kept(monkeypatch):
    monkeypatch.setattr(outcome_cache, "_MOST_LISTED_VALUES", 20_000)

    def steps():
        for seed in range(30):
            yield from scores(setup(seed, output=FeatureImportances()), [Candidate(1, 1)])

    text = json.dumps({"gains": [0.5] * 10_000})
    study = Scheduler(steps())

    assert peak_megabytes(lambda: finish(study, lambda _: Answer([json.loads(text)], 0))) < 3
    assert study.candidates == 30


@pytest.mark.parametrize("tight", [False, True])
def test_a_journal_is_replayed_whole_whatever_the_bounds(monkeypatch, tight):
    def new_study():
        return Scheduler(together(forward(seed, 300, 3) for seed in range(8)))

    journal = finish(roomy := new_study())
    if tight:
        monkeypatch.setattr(scheduler, "_ENOUGH_UNSENT", 10)
        monkeypatch.setattr(outcome_cache, "_MOST_ENTRIES", 50)
    replay(replayed := new_study(), journal)
    finish(afresh := new_study())

    assert replayed.take() is None
    assert replayed.returned == afresh.returned == roomy.returned
    assert replayed.candidates == afresh.candidates == roomy.candidates


def test_long_answers_to_quick_tasks_go_a_few_at_a_time():
    study = Scheduler(together(scores(setup(seed), [Candidate(1, 1)]) for seed in range(100)))
    study.deliver(study.take(), Answer([{"gains": [0.0] * 50_000}], 0, 1e-4))

    assert len(study.pack(1, 0.25)[0]) == 5


def test_the_empty_subset_says_nothing_of_what_a_step_costs():
    def start_and_step(seed):
        yield from scores(setup(seed), [Candidate(0, 1)])
        yield from scores(setup(seed), at_budget(neighbours(0, range(12)), 1))

    study, seconds = Scheduler(together(map(start_and_step, range(50)))), []
    while tasks := study.pack(1, 0.25)[0]:
        costs = [sum(0.1 if c.subset else 1e-5 for c in task.candidates) for task in tasks]
        seconds.append(sum(costs))
        for task, cost in zip(tasks, costs, strict=True):
            study.deliver(task, Answer([1.0] * len(task.candidates), 0, cost))

    assert max(seconds) < 0.6


def test_single_tasks_are_packed_by_the_cost_of_their_kind():
    costs = {Summaries: 0.005, FeatureImportances: 0.5}
    asked = [setup(seed, output=kind()) for kind in costs for seed in range(200)]
    study, packs = Scheduler(together(scores(s, [Candidate(1, 1)]) for s in asked)), []

    while tasks := study.pack(1, 0.25)[0]:
        packs.append(sum(costs[type(task.setup.output)] for task in tasks))
        for task in tasks:
            study.deliver(task, Answer([{}], 0, costs[type(task.setup.output)]))

    assert max(packs) <= 0.5
    assert len(packs) <= 200 + 6
