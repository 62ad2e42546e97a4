import random
from itertools import pairwise

import numpy as np
import pytest
from mlxtend.feature_selection import ExhaustiveFeatureSelector, SequentialFeatureSelector
from sklearn.linear_model import LinearRegression

import consift
from consift.data.preparation.prepare import prepare
from consift.data.splits import folds
from consift.errors import InputError
from consift.job import Study
from consift.spec.given import parse_spec
from consift.study.evaluation import evaluate
from consift.study.splitting import inner_splits

SEARCHES = ["forward", "backward", "genetic", "importance", "elimination", "exhaustive"]


def one_run(table, method, **spec):
    spec = {"targets": "y", "resampling": {"repeats": 1}, "outer_folds": 0} | spec
    return consift.select(table, n_jobs=1, methods=[method], **spec)


@pytest.mark.parametrize("model", ["bagging", "extra_trees"])
@pytest.mark.parametrize("search", SEARCHES)
def test_each_selector_finds_a_planted_signal(normal_table, search, model):
    table = normal_table(150, 7).eval("y = 2 * x1 - 2 * x5")
    method = {"search": search, "model": {"name": model, "trees": 30}, "generations": 6}
    result = one_run(table, method, resampling={"repeats": 3})
    assert sorted(result["selected"]) == ["x1", "x5"]
    assert sum(feature["score"] for feature in result["features"]) == pytest.approx(1)


@pytest.mark.parametrize("search", SEARCHES)
def test_each_search_takes_class_targets(normal_table, search):
    table = normal_table(150, 5)
    table["y"] = np.select([table["x1"] > 0.6, table["x3"] > 0], ["fast", "slow"], "none")
    method = {"search": search, "model": {"trees": 30}, "generations": 4}
    result = one_run(table, method, resampling={"repeats": 3}, outer_folds=2)
    assert sorted(result["selected"]) == ["x1", "x3"]
    assert result["estimate"]["metric"] == "log_loss"
    assert result["estimate"]["selected"]["mean"] < 0.4
    np.testing.assert_allclose(result.held_out.predicted.sum(axis=1), 1)


@pytest.mark.parametrize("search", SEARCHES)
def test_keep_is_in_every_subset_and_a_bundle_moves_as_one(normal_table, search):
    table = normal_table(120, 6).eval("y = x1 + x2")
    method = {"search": search, "max_features": 1, "model": {"trees": 20}, "generations": 3}
    result = one_run(table, method, keep="x0", bundles={"pair": ["x1", "x2"]})
    assert result["runs"][0]["selected"] == ["pair", "x0"]
    assert sorted(result["selected"]) == ["pair", "x0"]


@pytest.mark.parametrize("search", ["forward", "backward"])
def test_the_path_is_mlxtends(normal_table, search):
    table = normal_table(60, 7)
    table["y"] = table @ 0.7 ** np.arange(7) + np.random.default_rng(1).normal(0, 0.3, 60)
    result = one_run(table, {"search": search, "model": "linear"}, metric="rmse")
    (split,) = inner_splits(parse_spec(result["spec"]))
    peer = SequentialFeatureSelector(
        LinearRegression(),
        k_features=(1, 7),
        forward=search == "forward",
        scoring="neg_root_mean_squared_error",
        cv=[tuple(fold) for fold in folds(result.dataset, split)],
    ).fit(table.drop(columns="y"), table["y"])
    steps = [step for step in result["runs"][0]["history"] if step["size"]]
    assert len(steps) >= 4
    for step in steps:
        assert step["score"] == pytest.approx(-peer.subsets_[step["size"]]["avg_score"])


def test_the_best_subset_of_each_size_is_mlxtends(normal_table):
    table = normal_table(60, 7).eval("x6 = x0 + x1 + 0.5 * x6\ny = x0 + x1 + 0.3 * x2")
    table["y"] += np.random.default_rng(1).normal(0, 0.2, 60)
    method = {"search": "exhaustive", "model": "linear", "max_features": 4}
    result = one_run(table, method, metric="rmse")
    (split,) = inner_splits(result.resolved)
    peer = ExhaustiveFeatureSelector(
        LinearRegression(),
        max_features=4,
        print_progress=False,
        scoring="neg_root_mean_squared_error",
        cv=[tuple(fold) for fold in folds(result.dataset, split)],
    ).fit(table.drop(columns="y"), table["y"])
    (run,) = result.runs
    assert run["selected"] == list(peer.best_feature_names_)
    assert [step["size"] for step in run["history"]] == [1, 2, 3, 4]
    for step in run["history"]:
        rivals = [
            each for each in peer.subsets_.values() if len(each["feature_idx"]) == step["size"]
        ]
        best = max(rivals, key=lambda each: each["avg_score"])
        assert step["features"] == list(best["feature_names"])
        assert step["score"] == pytest.approx(-best["avg_score"])


def test_an_exhaustive_search_holds_one_batch_at_a_time(normal_table, monkeypatch):
    monkeypatch.setattr("consift.searches.exhaustive._AT_ONCE", 25)
    spec = {"targets": "y", "resampling": {"repeats": 1}, "outer_folds": 0}
    spec["methods"] = [{"search": "exhaustive", "model": "linear"}]
    study = Study(*prepare(normal_table(40, 9).eval("y = x2 + x7"), parse_spec(spec)))
    while task := study.take():
        assert task.setup.output or study.unsent + len(task.candidates) <= 25
        study.deliver(task, evaluate(study.dataset, task))
    assert study.candidates > 2**9
    assert sorted(study.result().selected) == ["x2", "x7"]


def test_an_absurd_exhaustive_search_is_refused_with_a_size_that_fits(normal_table):
    with pytest.raises(InputError, match=r"`max_features` to 3 or less \(166,750 subsets\)"):
        one_run(normal_table(30, 100).eval("y = x0 + x1"), "exhaustive")


def test_floating_forward_drops_a_proxy_that_plain_forward_keeps(normal_table):
    table = normal_table(200).eval("y = x0 + x1 + x2\nproxy = y + 0.7 * x4").drop(columns="x4")
    plain, floating = (
        one_run(table, {"search": "forward", "model": "linear", "floating": on})["runs"][0]
        for on in (False, True)
    )
    assert plain["selected"] == ["proxy", "x0", "x1", "x2"]
    assert floating["selected"] == ["x0", "x1", "x2"]
    assert floating["history"][-1]["removed"] == "proxy"


def test_floating_backward_takes_back_a_feature_that_plain_backward_loses(normal_table):
    table = normal_table(200).eval("y = x0 + x1 + x2\nproxy = y + 0.7 * x4").drop(columns="x4")
    method = {"search": "backward", "model": "linear", "max_features": 2}
    plain, floating = (one_run(table, method | {"floating": on})["runs"][0] for on in (False, True))
    assert "proxy" not in plain["selected"]
    assert "proxy" in floating["selected"]
    assert floating["search_score"] < plain["search_score"]


def test_the_genetic_search_never_loses_its_best_and_leaves_random_alone(normal_table):
    table = normal_table(60, 20).eval("y = x0 + x1")
    random.seed(5)
    before = random.getstate()
    history = one_run(table, {"search": "genetic", "model": {"trees": 5}})["runs"][0]["history"]
    assert random.getstate() == before
    assert all(later["score"] <= earlier["score"] for earlier, later in pairwise(history))
    assert len(history) == 40 or history[-1]["score"] == history[-11]["score"]


def test_racing_decides_on_whole_forests_and_counts_a_candidate_once(normal_table):
    table = normal_table(100, 60).eval("y = 3 * x7 + 2 * x30")
    raced, exact = (
        one_run(table, {"search": "forward", "max_features": 2}, racing=on) for on in (True, False)
    )
    assert raced["runs"] == exact["runs"]
    assert raced["cost"]["candidates"] == exact["cost"]["candidates"]


def test_elimination_votes_by_rank(normal_table):
    table = normal_table(300, 4).eval("y = 8 * x2 + 4 * x0 + 2 * x3")
    features = one_run(table, "elimination")["features"]
    votes = 1 / np.sqrt([1, 2, 3, 4])
    assert [feature["name"] for feature in features] == ["x2", "x0", "x3", "x1"]
    np.testing.assert_allclose([feature["score"] for feature in features], votes / votes.sum())
