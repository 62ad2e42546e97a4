"""The same spec and seed give the same result, and held-out rows teach nothing."""

import json
import random
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.linear_model import LinearRegression

import consift
from consift.data.preparation.prepare import prepare
from consift.data.splits import Split, folds
from consift.job import Study
from consift.metrics import f2
from consift.service import local_run
from consift.simulation import dissolution_table
from consift.spec.given import parse_spec
from consift.study.evaluation import evaluate
from consift.study.outputs import HeldOutPredictions
from consift.study.tasks import Answer, Task

TABLE, TRUTH = dissolution_table(70)
TABLE = TABLE[TRUTH["planted"] + TRUTH["times"] + TRUTH["families"]["drug"][:6] + TRUTH["targets"]]
SPEC = {
    "targets": TRUTH["targets"],
    "metric": "f2",
    "methods": [
        {"search": "forward", "model": {"name": "bagging", "trees": 8}, "max_features": 3},
        {"search": "forward", "model": {"name": "bagging", "trees": 12}, "max_features": 3},
        {"search": "genetic", "model": {"trees": 5}, "population": 6, "generations": 3},
        {"search": "elimination", "model": {"trees": 5}},
    ],
    "final_model": {"trees": 10},
    "resampling": {"repeats": 2},
    "outer_folds": 2,
}


def comparable(result):
    document = result.to_dict()
    return document | {"cost": document["cost"]["candidates"]}


def finish(dataset, spec):
    study = Study(dataset, spec)
    for task, answer in local_run.answers(study, 1):
        study.deliver(task, answer)
    return study.result()


@pytest.fixture(scope="module")
def expected():
    return comparable(consift.select(TABLE, n_jobs=1, **SPEC))


@settings(max_examples=6)
@given(st.integers(0, 1000))
def test_batches_order_and_repeats_of_answers_change_nothing(expected, seed):
    chance = random.Random(seed)
    study = Study(*prepare(TABLE, parse_spec(SPEC)))
    under_way = []
    while not study.done:
        if task := study.take(chance.choice([1, 50]), chance.choice([0, 1e-4, 1])):
            under_way += chance.choice([[task], [task, task], task.singly()])
        if under_way and (task is None or chance.random() < 0.5):
            task = under_way.pop(chance.randrange(len(under_way)))
            sent = Task.from_json(json.loads(json.dumps(task.to_json())))
            answer = json.dumps(evaluate(study.dataset, sent).to_json())
            study.deliver(sent, Answer.from_json(json.loads(answer)))
    assert comparable(study.result()) == expected


def test_threads_give_the_same_result(expected):
    assert comparable(consift.select(TABLE, n_jobs=2, **SPEC)) == expected


def test_processes_give_the_same_result_with_a_users_estimator(monkeypatch):
    monkeypatch.setattr(local_run, "_PROCESS_START_SECONDS", 0)
    method = {"search": "forward", "model": LinearRegression(), "max_features": 2}
    spec = SPEC | {"methods": [method], "outer_folds": 0}
    one, two = (comparable(consift.select(TABLE, n_jobs=n, **spec)) for n in (1, 2))
    assert one == two


def test_a_stopped_job_goes_on_without_scoring_anything_twice(expected, tmp_path, monkeypatch):
    scored = []

    def stop_once(dataset, task):
        if len(scored) > 300 and not stopped:
            stopped.append(True)
            raise KeyboardInterrupt
        scored.extend((task.setup.key, candidate) for candidate in task.candidates)
        return evaluate(dataset, task)

    stopped = []
    monkeypatch.setattr(local_run, "evaluate", stop_once)
    with pytest.raises(KeyboardInterrupt):
        consift.select(TABLE, n_jobs=1, checkpoint=tmp_path, **SPEC)
    (checkpoint,) = tmp_path.iterdir()
    checkpoint.write_bytes(checkpoint.read_bytes() + b'[{"setup": {"spl')
    assert comparable(consift.select(TABLE, n_jobs=1, checkpoint=tmp_path, **SPEC)) == expected
    assert len(scored) == len(set(scored))
    assert not checkpoint.exists()


@pytest.mark.parametrize("methods", [SPEC["methods"], None])
def test_held_out_rows_cannot_reach_their_own_predictions(methods):
    holes = np.random.default_rng(0).random(TABLE.shape) < 0.05
    spec = parse_spec(SPEC | {"metric": "arrmse", "methods": methods})
    dataset, spec = prepare(TABLE.mask(holes), spec)
    honest = finish(dataset, spec).held_out
    watched, *others = honest.rows[honest.folds == 0]
    x, y = dataset.x.copy(), dataset.y.copy()
    x[others] = x[others] * 1000 + 7
    y[[watched, *others]] *= -50
    tampered = finish(replace(dataset, x=x, y=y), spec).held_out
    np.testing.assert_array_equal(tampered.predicted[watched], honest.predicted[watched])
    assert not np.allclose(
        tampered.predicted[honest.folds == 1], honest.predicted[honest.folds == 1]
    )


@pytest.mark.parametrize("renames", [1, 2])
def test_a_crash_while_saving_never_mixes_two_results(tmp_path, monkeypatch, renames):
    old, new = (
        consift.compare(t, 1, targets=TRUTH["targets"], models="linear")
        for t in (TABLE, TABLE[:30])
    )
    old.save(tmp_path)
    steps = iter([Path.replace] * renames)
    monkeypatch.setattr(Path, "replace", lambda *paths: next(steps)(*paths))
    with pytest.raises(StopIteration):
        new.save(tmp_path)
    with pytest.raises(consift.InputError, match="holds no saved result"):
        consift.Result.load(tmp_path)


def test_the_estimate_is_the_score_of_the_saved_predictions(tmp_path):
    consift.select(TABLE, n_jobs=1, **SPEC).save(tmp_path)
    result = consift.Result.load(tmp_path)
    rows, fold_of_row, predicted = result.held_out
    actual = TABLE[TRUTH["targets"]].to_numpy()[rows]
    per_row = f2(actual, predicted)
    estimate = result["estimate"]["selected"]
    assert estimate["mean"] == pytest.approx(per_row.mean())
    assert estimate["sd"] == pytest.approx(
        np.std([per_row[fold_of_row % 2 == f].mean() for f in (0, 1)], ddof=1)
    )
    assert estimate["err_f2"] == np.mean(per_row <= 50)
    rmse = np.sqrt(np.mean((actual - predicted) ** 2, axis=0))
    assert list(estimate["per_target"].values()) == pytest.approx(rmse)


def test_the_paper_preset_is_the_papers_protocol():
    table = TABLE.iloc[:40, [2, 4, 10, -3, -2, -1]]
    result = consift.select(table, targets=TRUTH["targets"], preset="paper", n_jobs=2)
    assert len(result["runs"]) == 180
    assert {run["trees"] for run in result["runs"]} == {80, 100, 120}
    assert [row["trees"] for row in result["baseline"]] == list(range(10, 101, 10))
    assert len(result["profiles"]) == len(result["best_subsets"]) == 7
    assert result["estimate"] is None
    assert result["spec"]["final_model"]["node_share"] == 1 / 3
    for feature in result["features"]:
        assert feature["score"] == pytest.approx(np.mean(list(feature["by_selector"].values())))
    profile = result["profiles"][0]
    best = max(profile["score"])
    assert profile["score"][profile["threshold"].index(result["threshold"])] == best
    assert profile["percent_removed"] == sorted(profile["percent_removed"])


def test_progress_only_rises_and_the_partial_consensus_is_json():
    study = Study(*prepare(TABLE, parse_spec(SPEC)))
    fractions = []
    for task, answer in local_run.answers(study, 1):
        study.deliver(task, answer)
        fractions.append(study.progress().fraction)
        partial = json.loads(json.dumps(study.plan.partial(), allow_nan=False))
    assert fractions == sorted(fractions)
    assert len(set(fractions)) > 10
    assert study.progress().fraction == 1
    assert partial["features"][0]["name"] == study.result()["features"][0]["name"]


@given(st.integers(0, 1000), st.sampled_from([Split("holdout", 0.3), Split("kfold", 5)]))
def test_splits_spread_the_classes_evenly(seed, split):
    table = TABLE.iloc[:60, :6].assign(y=np.repeat(["rare", "some", "many"], [10, 20, 30]))
    dataset, _ = prepare(table, parse_spec({"targets": "y", "group": False}))
    share = 0.3 if split.kind == "holdout" else 0.2
    for train, held_out in folds(dataset, split._replace(seed=seed)):
        assert sorted([*train, *held_out]) == list(range(60))
        np.testing.assert_allclose(dataset.y[held_out].sum(axis=0), share * dataset.y.sum(axis=0))


def test_no_row_is_predicted_with_features_that_it_helped_to_choose():
    study = Study(*prepare(TABLE, parse_spec(SPEC | {"outer_folds": 3})))
    choosing, predicted = {}, []
    for task, answer in local_run.answers(study, 1):
        study.deliver(task, answer)
        split = task.setup.split
        for train, held_out in folds(study.dataset, split):
            if split.within:
                choosing.setdefault(split.within.part[0], set()).update(train, held_out)
            elif isinstance(task.setup.output, HeldOutPredictions):
                predicted.append((split.part[0], set(held_out), task.candidates))
    selections = study.result()["estimate"]["selections"]
    assert set().union(*(rows for _, rows, _ in predicted)) == set(range(70))
    for fold, rows, _ in predicted:
        assert not rows & choosing[fold % 3]
    by_selection = [
        rows
        for fold, rows, candidates in predicted
        if selections[fold % 3] in (study.dataset.names(subset) for subset, _ in candidates)
    ]
    assert set().union(*by_selection) == set(range(70))
