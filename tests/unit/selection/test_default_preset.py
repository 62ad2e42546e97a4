from collections import defaultdict
from itertools import product

import numpy as np
import pandas as pd
import pytest

import consift
from consift.data.preparation.prepare import prepare
from consift.data.splits import Split, folds
from consift.selection import stacking
from consift.service import local_run
from consift.simulation import dissolution_table, small_table
from consift.spec.given import parse_spec
from consift.study.evaluation import evaluate


@pytest.mark.parametrize("seed", [0, 11])
def test_it_finds_the_planted_features_of_a_dissolution_table(seed):
    table, truth = dissolution_table(seed=seed)
    result = consift.select(table, 1, outer_folds=0, **truth["spec"])
    assert (
        sum(each["confirmed"] for each in result.features if each["name"] in truth["planted"]) >= 9
    )
    assert len(set(result.selected) - set(truth["planted"] + truth["times"])) <= 3


def test_forward_search_goes_on_from_the_consensus(normal_table):
    table = normal_table(150, 12).eval("y = 2 * x1 + 2 * x2 + x3")
    result = consift.select(table, targets="y", outer_folds=0, n_jobs=1)
    forward = [run for run in result["runs"] if run["search"] == "forward"]
    assert len(forward) == 5
    assert all({"x1", "x2", "x3"} <= set(run["selected"]) for run in forward)
    assert not {"x1", "x2", "x3"} & {
        step.get("added") for run in forward for step in run["history"]
    }


def test_a_weak_but_real_signal_is_not_taken_for_noise(normal_table):
    table = normal_table(400, 6)
    table["y"] = table["x0"] + table["x1"] + np.random.default_rng(1).normal(0, 2.2, 400)
    result = consift.select(table, targets="y", resampling={"repeats": 3})
    assert 0.8 < result["estimate"]["selected"]["mean"] < 1
    assert {"x0", "x1"} <= set(result["selected"])


def test_a_head_start_needs_another_method(normal_table):
    methods = [{"search": "forward", "start": "consensus"}]
    with pytest.raises(consift.InputError, match="Add a method"):
        consift.select(normal_table(), targets="x0", methods=methods)


@pytest.mark.parametrize("seed", range(3))
def test_the_estimate_has_no_say_in_the_selection(normal_table, seed):
    table = normal_table(40, 4, seed).eval("y = 0.5 * x0 + x3").drop(columns="x3")
    result, without = (consift.select(table, 1, targets="y", outer_folds=n) for n in (2, 0))
    selector = consift.ConsensusSelector().fit(table.drop(columns="y"), table.y)
    assert result.selected == without.selected
    assert sorted(result.selected) == selector.get_feature_names_out().tolist()
    assert bool(result.selected) == result.estimate["signal"]


@pytest.mark.parametrize(
    ("formula", "names"),
    [
        ("sin(2 * x0) + x1 * x1", {"gaussian_process"}),
        ("2.0 * (x0 > 0.3) * (x1 > -0.5) + 1.0 * (x1 > 1)", {"bagging", "extra_trees"}),
    ],
)
def test_the_model_suits_the_table_and_is_named(normal_table, formula, names):
    table = normal_table(200, 12).eval(f"y = {formula} + 0.05 * x11").drop(columns="x11")
    result = consift.select(table, 1, targets="y", outer_folds=0)
    assert sorted(result.selected) == ["x0", "x1"]
    assert result.model[0]["name"] in names
    assert sum(member["weight"] for member in result.model) == 1
    assert {run["model"] for run in result.runs} == {"extra_trees", "ridge"}
    assert "Predictions come from a" in repr(result)
    assert repr(result).startswith("Confirmed beyond chance: x")


def test_a_band_behind_a_baseline_is_found():
    random, axis = np.random.default_rng(0), np.linspace(0, 1, 80)
    amount = random.normal(size=70)
    x = random.normal(0, 30, (70, 2)) @ [axis, 1 - axis] + random.normal(0, 0.05, (70, 80))
    table = pd.DataFrame(x + np.outer(amount, np.exp(-(((axis - 0.4) / 0.1) ** 2)))).add_prefix(
        "nm"
    )
    result = consift.select(table[:60].assign(y=amount[:60]), 1, targets="y", outer_folds=0)
    assert np.abs(result.predict(table[60:]).y - amount[60:]).max() < 0.15


def test_its_resolved_spec_and_its_saved_form_give_the_same_again(tmp_path):
    table = small_table().assign(grade=list("ab") * 20).mask(np.eye(40, 7, dtype=bool))
    result = consift.select(table, 1, targets=["q15", "q30", "q60"], outer_folds=0)
    assert result.spec["final_model"] == "auto"
    assert consift.select(table, 1, **result.spec).features == result.features
    result.save(tmp_path)
    pd.testing.assert_frame_equal(
        consift.Result.load(tmp_path).predict(table), result.predict(table)
    )


def test_a_stack_keeps_to_max_features_and_keep(normal_table):
    table = normal_table(80, 6).eval("y = 3 * x0 + 2 * x1 + x2 + x3")
    methods = [{"search": name, "max_features": 2} for name in ("elimination", "genetic")]
    spec = {"methods": methods, "final_model": "auto", "keep": "x5", "resampling": {"repeats": 2}}
    assert sorted(consift.select(table, 1, targets="y", outer_folds=0, **spec).selected) == [
        "x0",
        "x1",
        "x5",
    ]


@pytest.mark.parametrize("seed", range(3))
def test_last_bits_do_not_change_a_selection(seed):
    """Rounding on another CPU is like a table that differs in its last bits. Ties are the risk."""
    x = pd.DataFrame(product([-1.0, 0, 1], repeat=3), columns=list("abc")).eval("twice = 2 * a + 1")
    table = x.eval("y = a + b + 0.5 * a * b + 0.2 * c * c")
    jitter = 1 + 2e-16 * np.random.default_rng(seed).integers(-4, 5, 27)
    one, other = (
        consift.select(each, 1, targets="y", outer_folds=0)
        for each in (table, table.assign(y=table.y * jitter))
    )
    assert set(one.selected) == set(other.selected)
    assert one.model == other.model


def test_scores_tell_strong_features_from_weak_ones(normal_table):
    table = normal_table(150, 5).eval("y = 4 * x0 + 2 * x1 + x2 + 0.5 * x4").drop(columns="x4")
    scores = [
        each["score"] for each in consift.select(table, 1, targets="y", outer_folds=0).features
    ]
    assert scores[0] > 2 * scores[1] > 4 * scores[2] > 8 * scores[3]


def test_a_long_table_is_searched_on_a_sample_and_estimated_on_all_rows(normal_table, monkeypatch):
    monkeypatch.setattr(stacking, "_SAMPLED_ROWS", (120, 120))
    seen = defaultdict(set)

    def watched(dataset, task):
        for fold in folds(dataset, task.setup.split):
            seen[type(task.setup.output).__name__].add(len(fold.train) + len(fold.held_out))
        return evaluate(dataset, task)

    monkeypatch.setattr(local_run, "evaluate", watched)
    table = normal_table(400, 6).eval("y = x0 + x1 + 0.3 * x2").drop(columns="x2")
    result = consift.select(table, 1, targets="y", outer_folds=2)
    assert set(result.selected) == {"x0", "x1"}
    assert max(seen["FeatureImportances"]) == 120
    assert seen["HeldOutPredictions"] == {120, 400}
    assert result["estimate"]["selected"]["rmse"]["y"] == pytest.approx(0.3, rel=0.15)


def test_a_sample_holds_the_rows_of_a_rare_class(normal_table):
    table = normal_table(3000, 2).assign(y=lambda each: np.where(each.x0 > 2.6, "rare", "usual"))
    dataset, _ = prepare(table, parse_spec({"targets": "y"}))
    sample = next(folds(dataset, Split("sample", 100))).train
    n_rare = (table.y == "rare").sum()
    assert dataset.y[sample, 0].sum() == n_rare > 5
    assert 100 <= len(sample) <= 100 + n_rare


def test_a_table_that_is_nearly_one_group_is_not_sampled(normal_table, monkeypatch):
    monkeypatch.setattr(stacking, "_SAMPLED_ROWS", (30, 30))
    table = normal_table(400, 2).eval("y = 3 * x0 + x1").drop(columns="x1")
    table["lot"] = np.r_[1:4, [0] * 397]
    result = consift.select(table, 1, targets="y", group="lot", outer_folds=0)
    assert result.selected == ["x0"]
