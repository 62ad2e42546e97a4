"""Small inputs that feature selectors are known to get wrong."""

import json

import numpy as np
import pandas as pd
import pytest
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.linear_model import LinearRegression

import consift
from consift.data.preparation.prepare import prepare
from consift.data.splits import folds
from consift.job import Study
from consift.service.local_run import answers
from consift.spec.given import parse_spec

LINEAR_FORWARD = [{"search": "forward", "model": "linear"}]


def select(table, **spec):
    result = consift.select(table, n_jobs=1, **{"targets": "y"} | spec)
    json.dumps(result.to_dict(), allow_nan=False)
    return result


def tasks_of(table, **spec):
    study = Study(*prepare(table, parse_spec({"targets": "y"} | spec)))
    for task, answer in answers(study, 1):
        study.deliver(task, answer)
        yield study.dataset, task


def test_leave_one_out_r2_pools_its_predictions(normal_table):
    table = normal_table(18).eval("y = 3 * x4")
    result = select(table, methods=LINEAR_FORWARD, resampling="leave_one_out", metric="r2")
    assert result["selected"] == ["x4"]
    assert result["estimate"]["selected"]["mean"] == pytest.approx(1)


def test_a_blank_target_cell_costs_only_that_cell(normal_table):
    table = normal_table().eval("a = 2 * x3\nb = 3 * x3\nc = -x3")
    table.loc[7, "b"] = np.nan
    result = select(table, targets=["a", "b", "c"])
    assert result["selected"] == ["x3"]
    assert result["data"]["rows"] == 80
    assert result["data"]["coverage"] == {"a": 1, "b": 79 / 80, "c": 1}
    assert any("blank" in warning for warning in result["warnings"])


@pytest.mark.parametrize("methods", [None, ["forward"], ["backward"], LINEAR_FORWARD])
def test_every_feature_is_selected_if_every_feature_matters(normal_table, methods):
    table = normal_table(features=3).eval("y = x0 + x1 + x2")
    assert sorted(select(table, methods=methods)["selected"]) == ["x0", "x1", "x2"]


def test_rounding_error_is_no_gain(normal_table):
    result = select(normal_table().eval("y = 3 * x4"), methods=LINEAR_FORWARD)
    assert result["selected"] == ["x4"]
    assert all(run["selected"] == ["x4"] for run in result["runs"])


@pytest.mark.parametrize("methods", [None, LINEAR_FORWARD])
@pytest.mark.parametrize("seed", range(2))
def test_pure_noise_claims_nothing(normal_table, methods, seed):
    table = normal_table(30, 61, seed).rename(columns={"x60": "y"})
    result = select(table, metric="r2", methods=methods)
    assert result["estimate"]["selected"]["mean"] < 0.1
    assert result["selected"] == []
    assert "Nothing predicts the targets" in repr(result)


def test_copies_are_one_feature_and_column_order_changes_nothing(normal_table):
    table = normal_table().eval("y = x1 + x2\nalias = x2")
    spec = {"methods": ["forward", "elimination", {"search": "genetic", "generations": 2}]}
    spec |= {"resampling": {"repeats": 2}, "outer_folds": 2}
    first, second = (select(t, **spec).to_dict() for t in (table, table[table.columns[::-1]]))
    assert sorted(first["selected"]) == ["alias", "x1"]
    assert {f["name"]: f["same_as"] for f in first["features"]}["alias"] == ["x2"]
    assert first | {"cost": None} == second | {"cost": None}


def test_a_small_target_counts_as_much_as_a_large_one(normal_table):
    table = normal_table().eval("y1 = 2 * x0\ny2 = 1000 * x3")
    assert sorted(select(table, targets=["y1", "y2"])["selected"]) == ["x0", "x3"]


def test_a_text_column_is_selected_whole_even_with_a_rare_category(normal_table):
    table = normal_table().assign(grade=[*np.tile(["fine", "coarse", "mixed"], 27)[:79], "rare"])
    table["y"] = table["grade"].map({"fine": 0, "coarse": 5, "mixed": 9, "rare": 5})
    assert select(table)["selected"] == ["grade"]


def test_blank_features_and_an_awkward_header(normal_table):
    table = normal_table().eval("y = 2 * x3").rename(columns={"x3": "HPMC (%)"})
    table.iloc[::9, :5] = np.nan
    result = select(table, group=False, families={"polymers": ["HPMC (%)", "x1"]})
    assert result["selected"] == result["best_subsets"][0]["features"] == ["HPMC (%)"]
    assert result["families"][0]["selected"] == ["HPMC (%)"]
    assert result["families"][0]["percent_removed"] == 50


def test_the_vessels_of_a_batch_stay_together_in_every_split(normal_table):
    batches = normal_table(10, 3).eval("y = x0 + 0.3 * x2").drop(columns="x2")
    table = batches.loc[np.repeat(range(10), 3)].reset_index(drop=True)
    table["y"] += np.random.default_rng(1).normal(0, 0.01, 30)
    depths = set()
    for dataset, task in tasks_of(table):
        depths.add(task.setup.split.within is None)
        for train, held_out in folds(dataset, task.setup.split):
            assert len(held_out) or task.setup.split.kind in ("whole", "sample")
            assert not set(train // 3) & set(held_out // 3)
    assert depths == {True, False}


def test_genetic_candidates_respect_the_cap(normal_table):
    table = normal_table(40, 200).eval("y = x0 + x1")
    method = {"search": "genetic", "max_features": 2, "model": {"trees": 3}, "generations": 8}
    tasks = tasks_of(table, methods=[method], resampling={"repeats": 1}, outer_folds=0)
    searched = [c for _, task in tasks if not task.setup.output for c in task.candidates]
    assert len(searched) > 100
    assert {candidate.subset.bit_count() for candidate in searched} == {1, 2}


class FailsOnOutliers(RegressorMixin, BaseEstimator):
    def fit(self, x, y):
        if np.abs(x).max() > 100:
            raise ArithmeticError("an outlier")
        self.model_ = LinearRegression().fit(x, y)
        return self

    def predict(self, x):
        return self.model_.predict(x)


def test_a_candidate_that_fails_on_some_folds_fails_with_the_cause(normal_table):
    table = normal_table(40, 3).eval("y = 5 * x0 + x1")
    table.loc[0, "x0"] = 1e3
    method = {"search": "forward", "model": FailsOnOutliers()}
    result = select(table, methods=[method], resampling="kfold", outer_folds=0)
    assert "x0" not in result["runs"][0]["selected"]
    assert any("an outlier" in warning for warning in result["warnings"])
    assert result["baseline"][0]["score"] is None


def test_a_model_that_never_fits_fails_the_job_with_the_cause(normal_table):
    table = normal_table(40, 3).eval("y = x0") * 1e6
    with pytest.raises(consift.JobError, match="an outlier"):
        select(table.eval("y = 2 * y"), methods=[{"search": "forward", "model": FailsOnOutliers()}])


def test_f2_on_fractions_is_refused(normal_table):
    table = normal_table().assign(y=np.linspace(0.1, 1.08, 80))
    with pytest.raises(consift.InputError, match="target_scale"):
        select(table, metric="f2")


def test_mape_leaves_zero_targets_out_and_says_so(normal_table):
    table = normal_table().eval("y = 20 + 3 * x2")
    table.loc[3, "y"] = 0
    result = select(table, metric="mape", outer_folds=2)
    assert result["estimate"]["selected"]["mean"] < 0.2
    assert any("mape" in warning for warning in result["warnings"])


def test_a_split_whose_targets_are_constant_does_not_fail_the_job():
    table = pd.DataFrame({"x": np.arange(10.0) ** 2, "y": [0.0] * 6 + [5.0] * 4})
    assert select(table, metric="r2", resampling={"repeats": 30})["selected"] == ["x"]


@pytest.mark.parametrize("repeats", [1, 10])
def test_max_features_also_caps_the_consensus(normal_table, repeats):
    table = normal_table(60, 12)
    table["y"] = table.iloc[:, :8].sum(axis=1)
    method = {"search": "forward", "model": "linear", "max_features": 2}
    result = select(table, methods=method, resampling={"repeats": repeats}, outer_folds=0)
    assert 1 <= len(result["selected"]) <= 2


def test_kept_features_do_not_hide_that_nothing_predicts(normal_table):
    result = select(normal_table(60, 6).rename(columns={"x5": "y"}), keep="x0", outer_folds=2)
    assert result["selected"] == ["x0"]
    assert repr(result).startswith("Nothing predicts the targets")
    assert "besides `keep`" in result["warnings"][0]


def test_random_classes_claim_nothing_and_the_mean_scores_as_chance(normal_table):
    table = normal_table(30, 10).assign(y=np.random.default_rng(10).permutation(["a", "b"] * 15))
    result = select(table, metric="balanced_accuracy", resampling={"repeats": 2})
    assert result["selected"] == []
    assert result["estimate"]["no_features"]["mean"] == 0.5


def test_the_spec_takes_ordinary_python_and_numpy_values():
    mlp = {"name": "mlp", "params": {"hidden_layer_sizes": (np.int64(3),)}}
    given = {
        "targets": pd.Index(["a"]),
        "group": np.False_,
        "methods": "forward",
        "final_model": mlp,
    }
    spec = parse_spec(given | {"resampling": {"kind": "leave_one_out", "repeats": 3}})
    assert (spec.targets, spec.group, spec.resampling.repeats) == (["a"], False, 1)
    assert spec.final_model.params == {"hidden_layer_sizes": [3]}


@pytest.mark.parametrize(
    ("job", "key"), [(consift.select, "models"), (consift.compare, "final_model")]
)
def test_a_key_of_the_other_kind_is_an_error(job, key, normal_table):
    with pytest.raises(consift.InputError, match=f"'{key}' belongs to") as raised:
        job(normal_table().eval("y = 2 * x0"), targets="y", **{key: "linear"})
    assert raised.value.field == key


def test_a_damaged_result_is_named_as_such(normal_table, tmp_path):
    select(normal_table().eval("y = 2 * x0"), methods="importance", outer_folds=0).save(tmp_path)
    (tmp_path / "result.json").write_text('{"selected": [')
    with pytest.raises(consift.InputError, match="damaged"):
        consift.Result.load(tmp_path)


def test_splits_that_cannot_be_scored_do_not_count_against_a_feature():
    table = pd.DataFrame({"x": np.arange(10.0) ** 2, "y": [0.0] * 6 + [5.0] * 4})
    spec = {"metric": "r2", "resampling": {"repeats": 30}, "methods": ["forward", "elimination"]}
    assert select(table, outer_folds=0, **spec).features[0]["frequency"] == 1


@pytest.mark.parametrize("methods", [None, [{"search": "forward", "model": "linear"}]])
def test_one_wild_value_in_a_useless_column_does_no_harm(normal_table, methods):
    table = normal_table(40, 4).eval("y = 3 * x0 + 0.3 * x3").drop(columns="x3")
    table["descriptor"] = [2e37, *10 ** np.random.default_rng(2).uniform(1, 6, 39)]
    assert "x0" in select(table, methods=methods, outer_folds=0).selected


def test_runs_that_overfit_cannot_outvote_a_confirmed_feature():
    random = np.random.default_rng(9)
    x = pd.DataFrame(random.normal(size=(560, 80))).add_prefix("x")
    table = x.assign(y=2 * x.x1 + x.x5 + random.normal(0, 1, 560))[:60]
    methods = [{"search": "forward", "model": "linear"}]
    assert "x1" in select(table, methods=methods, resampling={"repeats": 3}, outer_folds=0).selected
