import numpy as np
import pytest

import consift
from consift.simulation import dissolution_table


@pytest.mark.parametrize("seed", [0, 11])
def test_it_finds_the_planted_features_of_a_dissolution_table(seed):
    table, truth = dissolution_table(seed=seed)
    selected = set(consift.select(table, outer_folds=0, **truth["spec"])["selected"])
    assert len(selected & set(truth["planted"])) >= 9
    assert len(selected - set(truth["planted"] + truth["times"])) <= 3


def test_forward_search_goes_on_from_the_consensus(normal_table):
    table = normal_table(150, 12).eval("y = 2 * x1 + 2 * x2 + x3")
    result = consift.select(table, targets="y", outer_folds=0, n_jobs=1)
    forward = [run for run in result["runs"] if run["search"] == "forward"]
    assert len(forward) == 10
    assert all({"x1", "x2", "x3"} <= set(run["selected"]) for run in forward)
    assert not {"x1", "x2", "x3"} & {step["added"] for run in forward for step in run["history"]}


def test_a_weak_but_real_signal_is_not_taken_for_noise(normal_table):
    table = normal_table(400, 6)
    table["y"] = table["x0"] + table["x1"] + np.random.default_rng(1).normal(0, 2.2, 400)
    result = consift.select(table, targets="y", resampling={"repeats": 3})
    assert 0.85 < result["estimate"]["selected"]["mean"] < 1
    assert {"x0", "x1"} <= set(result["selected"])


def test_a_head_start_needs_another_method(normal_table):
    methods = [{"search": "forward", "start": "consensus"}]
    with pytest.raises(consift.InputError, match="Add a method"):
        consift.select(normal_table(), targets="x0", methods=methods)


@pytest.mark.parametrize("seed", range(3))
def test_only_the_estimate_can_empty_the_selection(normal_table, seed):
    table = normal_table(40, 4, seed).eval("y = 0.5 * x0 + x3").drop(columns="x3")
    result = consift.select(table, targets="y", resampling={"repeats": 3}, n_jobs=1)
    assert all(result["estimate"]["selections"])
    assert bool(result["selected"]) == result["estimate"]["signal"]
