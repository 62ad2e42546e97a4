"""Recipes keep the rules of their table, also where a few of its rows do not."""

from itertools import product

import numpy as np
import pandas as pd
import pytest

import consift

PARTS = ["drug", "mg1", "mg2"]
pytestmark = pytest.mark.filterwarnings("ignore:The goal is out of reach")


def tablets(rows=120, seed=0):
    rng = np.random.default_rng(seed)
    names = np.array([rng.permutation(["mcc", "lactose", "dcp"])[:2] for _ in range(rows)], object)
    names[rng.random((rows, 2)) < [0.2, 0.5]] = "none"
    table = pd.DataFrame({"drug": rng.integers(10, 80, rows), "force": rng.integers(5, 25, rows)})
    table[["filler1", "filler2"]] = names
    table[["mg1", "mg2"]] = rng.uniform(10, 120, (rows, 2)).round(1) * (names != "none")
    table["weight"] = table[PARTS].sum(axis=1)
    liked = 9 * (names == "mcc").sum(axis=1)
    return table.assign(y=liked + table.mg2 / 9 + table.force + rng.normal(size=rows))


@pytest.fixture(scope="module")
def with_slips(regression):
    table = tablets()
    table.loc[table.query("mg2 > 0").index[:3], "filler2"] = "none"
    table.loc[[10, 11, 12], "weight"] *= 2
    return regression(table, "ridge")


@pytest.mark.parametrize(
    "fixed", [{}, {"weight": 150}, {"filler2": "none"}, {"mg1": 0}, {"mg2": 40}]
)
def test_amounts_have_names_and_sum_to_the_weight(with_slips, fixed):
    designs = with_slips.design(goals={"y": "max"}, fixed=fixed)
    assert len(designs) == 10
    assert all((designs[name] == value).all() for name, value in fixed.items())
    for slot in "12":
        assert ((designs[f"filler{slot}"] == "none") == (designs[f"mg{slot}"] == 0)).all()
        assert list(designs).index(f"mg{slot}") == list(designs).index(f"filler{slot}") + 1
    assert not ((designs.filler1 == designs.filler2) & (designs.filler1 != "none")).any()
    np.testing.assert_allclose(designs[PARTS].sum(axis=1), designs.weight)


def test_the_weight_follows_parts_that_are_all_fixed(with_slips):
    designs = with_slips.design(goals={"y": "max"}, fixed={"drug": 20, "mg1": 50.5, "mg2": 30})
    assert set(designs.weight) == {100.5}


def selected(table, features):
    method = {"search": "importance", "model": "ridge"}
    spec = {"methods": [method], "outer_folds": 0, "resampling": {"repeats": 1}, "group": False}
    return consift.select(table, 1, targets="y", **spec).with_features(features)


def test_no_range_of_a_part_exceeds_the_weight():
    result = selected(tablets().eval("y = force + y / 99"), "force")
    ranges = result.design_space({"y": [10, None]}, fixed={"weight": 70})["ranges"]
    assert max(ranges[part][1] for part in PARTS) < 70


def test_a_drug_is_not_confused_with_one_of_nearly_its_weight():
    rng = np.random.default_rng(0)
    drugs = pd.DataFrame({"mw": [371.8, 371.9, *range(100, 700, 100)], "area": rng.random(8)})
    drugs["donors"] = [2, 3, 0, 0, 1, 4, 5, 6]
    table = drugs.sample(96, replace=True, random_state=0).assign(load=rng.uniform(0, 9, 96))
    table["y"] = table.load + 3 * table.area + rng.normal(0, 0.2, 96)
    result = selected(table, ["load", "area"])
    assert len(result.design(goals={"y": [3, 7]}).merge(drugs)) == 10
    designs = result.design(goals={"y": [3, 7]}, fixed={"mw": 371.8})
    assert len(designs.merge(drugs[:1])) == 10


def test_a_row_that_breaks_a_rule_is_flagged(with_slips):
    good = {"drug": 40, "force": 9, "filler1": "mcc", "mg1": 50, "filler2": "dcp", "mg2": 60}
    changes = [{}, {"filler2": "none"}, {"filler2": "mcc"}, {"weight": 130}]
    said = with_slips.predict([good | {"weight": 150} | change for change in changes])["outside"]
    named = ["filler2, mg2", "filler1, filler2", "drug, mg1, mg2, weight"]
    assert list(said) == ["", *(f"the combination of {names}" for names in named)]
    assert with_slips.predict(tablets(500, 1))["outside"].str.contains("combination").mean() < 0.02


def test_factors_at_a_few_settings_are_continuous_and_combine_freely(regression):
    table = pd.DataFrame(product([-1, 0, 1], "AB", "CD"), columns=["a", "u", "v"]).loc[
        [*range(12)] * 2
    ]
    table = table.query("not (u == 'B' and v == 'D' and a > -1)").reset_index(drop=True)
    table["y"] = 80 + 10 * table.a + np.random.default_rng(0).normal(0, 0.3, len(table))
    result, goals = regression(table), {"y": [84, 86]}
    assert result.design(goals=goals, fixed={"u": "B", "v": "D"}).a.between(0.4, 0.6).all()
    for levels in [-1, 0.45, 0.9], {"from": -0.05, "to": 1, "step": 0.25}:
        assert result.design(goals=goals, bounds={"a": levels}).a[0] == 0.45


def test_a_dilution_series_keeps_its_decimals(regression):
    table = pd.DataFrame(
        product([0.001, 0.002, 0.005, 0.01, 0.1, 1, 10, 30], [5, 6, 7]), columns=["c", "ph"]
    )
    table["y"] = 10 * np.log10(table.c) + table.ph
    designs = regression(table, {"name": "extra_trees", "trees": 20}).design(
        goals={"y": [-22, -16]}
    )
    assert 0.0015 < designs.c[0] < 0.0065


def test_parts_in_steps_still_make_their_total(regression):
    rng = np.random.default_rng(0)
    table = pd.DataFrame(100 * rng.dirichlet([2] * 3, 40), columns=list("abc")).round(1)
    result = regression(table.assign(y=table.a + rng.normal(size=40)), "ridge")
    steps = dict.fromkeys("abc", {"from": 0, "to": 80, "step": 5})  # noqa: RUF024
    parts = result.design(goals={"y": [30, 50]}, bounds=steps)[list("abc")]
    assert len(parts) == 10
    assert (parts % 5 == 0).all(axis=None)
    assert (parts.sum(axis=1) == 100).all()


@pytest.mark.parametrize(
    ("request_", "said"),
    [
        (
            {"goals": {"y": [1.2, None]}, "fixed": {"a": 0.1, "c": 0.5}},
            "value of 'a'.*then over 99%",
        ),
        ({"goals": {"y": [1.5, None], "z": [None, 0.4]}}, "'y', 'z' contradict each other"),
        (
            {"goals": {"y": [9, None], "z": [1, 2]}, "fixed": {"c": 0.5}},
            "Nothing.*goal for 'y'\\.$",
        ),
        ({"goals": {"y": "max"}}, r"chance of 'y' at least 1\.\d+ is"),
    ],
)
def test_the_verdict_names_what_is_in_the_way(regression, request_, said):
    rng = np.random.default_rng(0)
    table = pd.DataFrame(rng.random((40, 3)), columns=list("abc"))
    table[["y", "z"]] = (table.a + table.b).to_numpy()[:, None] + rng.normal(0, 0.02, (40, 2))
    verdict = regression(table, targets=["y", "z"]).design(**request_).attrs["verdict"]
    assert pd.Series([verdict]).str.contains(said).item(), verdict
