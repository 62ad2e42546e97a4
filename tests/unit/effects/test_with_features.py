from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LinearRegression

import consift
from consift.errors import InputError
from consift.export import result_tables
from consift.report import html_report
from consift.result import Result
from consift.simulation import small_table

LINEAR = {"targets": "y", "methods": [{"search": "forward", "model": "linear"}], "n_jobs": 1}
RELEASED = Path(__file__).parents[2] / "released" / "0.2.0"

with_features = Result.with_features


def made(rows, seed):
    random = np.random.default_rng(seed)
    table = pd.DataFrame(random.normal(size=(rows, 5)), columns=["a", "b", "c", "d", "e, f"])
    return table.assign(y=3 * table.a - 2 * table.b + 0.3 * table.c + random.normal(0, 0.3, rows))


@pytest.fixture(scope="module")
def job():
    table = made(150, 0).assign(copy=lambda each: each.a, constant=1)
    return consift.select(table, **LINEAR)


def test_it_predicts_as_least_squares_on_those_columns_does(job):
    table, new, before = made(150, 0), made(1000, 1), job.to_dict()
    found = with_features(job, ["d", "a"])
    assert found.selected == ["a", "d"]
    predicted = found.predict(new[["a", "d"]])
    expected = LinearRegression().fit(table[["a", "d"]], table.y).predict(new[["a", "d"]])
    np.testing.assert_allclose(predicted.y, expected, atol=1e-8)
    assert new.y.between(predicted.y_lower, predicted.y_upper).mean() == pytest.approx(
        0.9, abs=0.05
    )
    assert [(each["feature"], each["direction"]) for each in found.effects] == [
        ("a", "rises"),
        ("d", "flat"),
    ]
    assert job.to_dict() == before


def test_its_score_is_labelled_also_after_saving_and_a_second_change(job, tmp_path):
    with_features(job, "a").save(tmp_path)
    found = with_features(Result.load(tmp_path), "a, b")
    assert found.estimate["optimistic"]
    assert found.estimate["honest"] == job.estimate["selected"]
    assert found.estimate["selected"] == with_features(job, ["b", "a"]).estimate["selected"]
    assert "optimistic" in repr(found)
    assert "optimistic" in html_report(found)
    assert result_tables(found)
    assert "optimistic" not in repr(job)


def test_a_point_the_knee_and_a_name_with_a_comma(job):
    assert with_features(job, job.front[0]).selected == ["a"]
    assert with_features(job, "knee").selected == ["a", "b"]
    assert with_features(job, "e, f").selected == ["e, f"]
    assert with_features(job, job.selected[::-1]) is job
    assert with_features(job, "a,b") is with_features(job, ["b", "a"])


@pytest.mark.parametrize(
    ("names", "message"),
    [
        ([], "one or more"),
        ([3], "one or more"),
        (None, "one or more"),
        (["a", "aa"], "no feature 'aa'. Did you mean 'a'"),
        ("y", "it is a target"),
        ("copy", "copy of 'a'"),
        ("constant", "the job dropped it"),
    ],
)
def test_a_wrong_name_is_explained(job, names, message):
    with pytest.raises(InputError, match=message):
        with_features(job, names)


def test_the_default_job_chooses_its_models_again():
    random = np.random.default_rng(0)
    table = pd.DataFrame({"a": random.uniform(-1, 1, 40), "b": random.normal(size=40)})
    table = table.assign(y=table.a.abs() + random.normal(0, 0.02, 40))
    table["line"] = table.y + random.normal(0, 0.001, 40)
    found = with_features(consift.select(table, 1, targets="y", outer_folds=0), "a")
    assert found.model[0]["name"] == "gaussian_process"
    assert found.estimate["honest"] is None
    assert found.effects[0]["direction"] == "dips"


def test_a_comparison_is_refused():
    compared = consift.compare(small_table(), 1, targets="q60", models="linear")
    with pytest.raises(InputError, match="comparison"):
        with_features(compared, "binder")


def test_results_of_0_2_0_print_without_effects_and_take_other_features():
    stored = [Result.from_bytes(path.read_bytes()) for path in sorted(RELEASED.glob("*.zip"))]
    selections = [
        each for each in stored if each.spec["kind"] == "select" and len(each.selected) > 1
    ]
    assert selections
    for old in selections:
        assert old.effects is old.front is None
        assert old.selected[0] in repr(old)
        found = Result.from_bytes(with_features(old, old.selected[0]).to_bytes())
        assert {each["feature"] for each in found.effects} == {old.selected[0]}
        assert "optimistic" in repr(found)
