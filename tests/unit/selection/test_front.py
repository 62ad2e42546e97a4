import re
from itertools import combinations, pairwise

import numpy as np
import pytest
from sklearn.linear_model import LinearRegression
from sklearn.model_selection import cross_val_predict

import consift
from consift.data.splits import folds
from consift.study.splitting import outer_split


@pytest.fixture
def table(normal_table):
    table = normal_table(80, 5)
    noise = np.random.default_rng(1).normal(0, 0.3, 80)
    return table.assign(y=4 * table.x3 + 2 * table.x1 + 0.25 * table.x4 + noise)


def select(table, search="forward", **spec):
    methods = [{"search": search, "model": "linear"}]
    return consift.select(table, 1, targets="y", methods=methods, outer_folds=0, **spec)


def test_after_an_exhaustive_search_it_is_the_true_front(table):
    result = select(table, "exhaustive", metric="rmse", resampling={"repeats": 3})
    cv = [tuple(fold) for fold in folds(result.dataset, outer_split(result.resolved))]

    def error(names):
        predicted = cross_val_predict(LinearRegression(), table[[*names]], table.y, cv=cv)
        return np.sqrt(np.square(predicted - table.y).mean())

    best = [set(min(combinations(table.columns[:5], size), key=error)) for size in (1, 2, 3)]
    assert [set(point["features"]) for point in result.front[:3]] == best
    for point in result.front:
        assert (point["score"], point["estimate"]) == (
            pytest.approx(error(point["features"])),
            None,
        )


@pytest.mark.parametrize("search", ["forward", "backward", "importance", "elimination"])
def test_it_improves_at_each_point_and_has_one_knee(table, search):
    front = select(table, search, metric="r2").front
    assert [point["features"] for point in front[:2]] == [["x3"], ["x3", "x1"]]
    assert all(before["score"] < after["score"] for before, after in pairwise(front))
    assert [len(point["features"]) for point in front if point["knee"]] == [2]


def test_the_default_job_reaches_below_its_confirmed_features(table):
    result = consift.select(table, 1, targets="y", outer_folds=0)
    assert [point["features"] for point in result.front] == [["x3"], ["x3", "x1"], result.selected]
    assert re.search(r"Just 2 do nearly as well .*, against .* with 3\): x3 and x1", repr(result))


def test_a_front_of_many_features_takes_any_seed(normal_table):
    table = normal_table(80, 13)
    table["y"] = table @ np.linspace(1, 2, 13)
    spec = {"final_model": "ridge", "resampling": {"folds": 2}, "outer_folds": 0, "seed": 2**40}
    front = consift.select(table, 1, targets="y", **spec).front
    assert [len(point["features"]) for point in front] == [1, 2, 3, 4, 6, 9, 13]


def test_every_point_holds_keep(table):
    front = select(table, keep="x0").front
    wanted = [{"x0"}, {"x0", "x3"}, {"x0", "x3", "x1"}]
    assert [set(point["features"]) for point in front[:3]] == wanted
    assert all("x0" in point["features"] for point in front)


def test_there_is_no_front_where_nothing_predicts(normal_table):
    result = select(normal_table(40, 4).rename(columns={"x0": "y"}))
    assert result.front == result.effects == result.interactions == []
