import json
from itertools import product

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.stats import spearmanr
from sklearn.linear_model import LinearRegression

import consift
from consift.data.preparation.prepare import prepare
from consift.inspection.axes import axes_of
from consift.inspection.local_effects import local_effects
from consift.report.effect_text import effect_sentence, leading_effects
from consift.report.summary import sentences
from consift.spec.given import parse_spec
from consift.with_features import with_features


def uniform(rows, names, seed=0):
    random = np.random.default_rng(seed)
    return pd.DataFrame(random.random((rows, len(names))), columns=list(names)), random


def job(table, model="gaussian_process", **spec):
    """Every column is kept, so that nothing but the effects is put to the test."""
    spec = {"targets": "y", "outer_folds": 0, "resampling": {"repeats": 1}} | spec
    unused = [*np.atleast_1d(spec["targets"]), spec.get("group")]
    spec.setdefault("keep", [name for name in table if name not in unused])
    method = {"search": "importance", "model": {"name": model, "flag_blanks": True}}
    return consift.select(table, 1, methods=[method], **spec)


def by_column(result):
    return {effect["column"]: effect for effect in result.effects}


@pytest.mark.parametrize("model", ["gaussian_process", "extra_trees", "linear"])
def test_each_shape_is_named_and_measured_whatever_the_model_misses(model):
    table, random = uniform(300, ["up", "down", "hill", "valley", "idle"])
    truth = {
        "up": lambda x: 4 * x,
        "down": lambda x: -3 * x**2,
        "hill": lambda x: -12 * (x - 0.5) ** 2,
        "valley": lambda x: 12 * (x - 0.55) ** 2,
        "idle": lambda x: 0 * x,
    }
    table["y"] = sum(f(table[name]) for name, f in truth.items()) + random.normal(0, 0.2, 300)
    result = job(table, model)
    effects = by_column(result)
    directions = [effects[name]["direction"] for name in truth]
    assert directions == ["rises", "falls", "peaks", "dips", "flat"]
    for name, effect in effects.items():
        change = truth[name](effect["end"]) - truth[name](effect["start"])
        assert effect["change"] == pytest.approx(change, rel=0.2, abs=0.35)
    assert result.interactions == []


def test_local_effects_never_ask_about_rows_unlike_the_data():
    table, random = uniform(400, ["a"])
    table = table.assign(b=table.a + random.normal(0, 0.03, 400), y=random.random(400))
    dataset, _ = prepare(table, parse_spec({"targets": "y"}))

    def predict(x):
        return (2 * x[:, 0] + 1000 * (np.abs(x[:, 0] - x[:, 1]) > 0.3))[:, None]

    a, b = axes = axes_of(dataset, dataset.everything)
    changes = local_effects(dataset, axes, np.arange(2), predict, 0)[0, :, 0]
    np.testing.assert_allclose(changes, [*2 * np.diff(a.grid), *0 * np.diff(b.grid)], atol=1e-9)


def test_a_line_has_the_slope_of_least_squares_and_no_narrower_a_band():
    table, random = uniform(400, "ab")
    table["b"] = 0.7 * table.a + 0.3 * table.b
    table["y"] = 3 * table.a - 2 * table.b + random.normal(0, 0.2, 400)
    x = table[["a", "b"]]
    slope = LinearRegression().fit(x, table.y).coef_[0]
    error = 0.2 * np.sqrt(np.linalg.inv(np.cov(x.T) * 399)[0, 0])
    effect = by_column(job(table, "linear"))["a"]
    assert effect["change"] / (effect["end"] - effect["start"]) == pytest.approx(slope, rel=0.04)
    plain = 1.96 * error * (effect["end"] - table.a.mean())
    assert 0.9 * plain < effect["upper"][-1] - effect["values"][-1] < 2 * plain


def test_a_factorial_design_gives_its_contrasts_though_its_folds_lose_features():
    table = pd.DataFrame(list(product([-1.0, 1.0], repeat=4)), columns=list("ABCD"))
    table["y"] = table.eval("4 * A + 3 * C + 3 * A * C") + np.random.default_rng(3).normal(
        0, 0.8, 16
    )
    effects = by_column(consift.select(table, 1, targets="y"))
    for name in "AC":
        assert effects[name]["direction"] == "rises"
        contrast = np.ptp(table.groupby(name).y.mean())
        assert effects[name]["change"] == pytest.approx(contrast, rel=0.05)


def test_repeating_rows_of_a_group_does_not_narrow_the_band():
    table, random = uniform(40, "ab")
    table["y"] = 3 * table.a + random.normal(0, 0.5, 40)
    repeated = table.loc[table.index.repeat(8)].reset_index(names="batch")
    repeated["y"] += random.normal(0, 0.01, len(repeated))
    once, often = (
        np.subtract(each["upper"], each["lower"]).mean()
        for each in (
            job(table, "linear").effects[0],
            job(repeated, "linear", group="batch").effects[0],
        )
    )
    assert often > 0.85 * once


@pytest.mark.parametrize("mark", ["x", 3])
def test_a_tick_mark_differs_from_its_blanks(mark):
    table, random = uniform(80, ["coat", "other"])
    ticked = table.coat > 0.5
    table["y"] = 5 * ticked + table.other + random.normal(0, 0.1, 80)
    result = job(table.assign(coat=np.where(ticked, mark, None)))
    effect = by_column(result)["coat"]
    assert (effect["direction"], effect["start"], effect["end"]) == ("differs", str(mark), None)
    assert effect["change"] == pytest.approx(-5, abs=0.2)


def test_categories_flags_blanks_rare_amounts_and_bundles():
    table, random = uniform(240, ["size", "wax", "p", "q"])
    table["grade"] = random.choice(["fine", "coarse", "milled"], 240)
    table["coated"] = random.integers(2, size=240)
    table["wax"] *= random.random(240) < 0.15
    table["y"] = table.grade.map({"fine": 0, "coarse": 3, "milled": 1}) - 2 * table.coated
    table["y"] += 4 * table.wax + 2 * table.p - 2 * table.q + random.normal(0, 0.1, 240)
    table.loc[::5, "size"] = np.nan
    table.loc[::5, "y"] += 1.5
    keep = ["size", "wax", "pair", "grade", "coated"]
    result = job(table, "ridge", bundles={"pair": ["p", "q"]}, keep=keep)
    effects = by_column(result)
    said = {name: effect_sentence(result, effect) for name, effect in effects.items()}
    assert said["grade"] == "With grade coarse, y is 3 higher than with fine."
    assert said["coated"] == "Having coated lowers y by 2."
    assert said["size"].startswith("Where size is blank, y is 1.")
    assert effects["size"]["change"] == pytest.approx(1.5, abs=0.15)
    assert effects["wax"]["change"] == pytest.approx(4 * effects["wax"]["end"], rel=0.1)
    assert effects["wax"]["end"] > 0.7
    assert [(effects[n]["feature"], effects[n]["direction"]) for n in "pq"] == [
        ("pair", "rises"),
        ("pair", "falls"),
    ]


def test_classes_have_curves_of_their_chances():
    table, _ = uniform(200, "ab")
    table["y"] = pd.cut(table.a, 3, labels=["low", "middle", "high"]).astype(str)
    table["z"] = np.where(table.b > 0.5, "yes", "no")
    result = job(table, "extra_trees", targets=["y", "z"], positive={"z": "yes"})
    moved = {(e["column"], e["class"]): e["direction"] for e in result.effects}
    assert len(moved) == 8
    assert {key: each for key, each in moved.items() if each != "flat"} == {
        ("a", "low"): "falls",
        ("a", "middle"): "peaks",
        ("a", "high"): "rises",
        ("b", "yes"): "rises",
    }
    assert any("More b raises the chance that z is yes" in each for each in sentences(result))


def test_an_interaction_is_found_even_without_single_effects():
    table, random = uniform(150, "abcd")
    joint = 10 * (table.a - 0.5) * (table.c - 0.5)
    table["y"] = joint + 2 * table.b + random.normal(0, 0.1, 150)
    result = job(table)
    (found,) = result.interactions
    assert sorted(found["features"]) == ["a", "c"]
    assert found["strength"] == pytest.approx(joint.std() / table.y.std(), rel=0.15)
    assert any("depends on" in each for each in sentences(result))


def test_parts_of_a_mixture_are_entangled():
    table, random = uniform(100, ["hpmc", "wax", "force"])
    table["filler"] = 2 - table.hpmc - table.wax
    table["y"] = 5 * table.hpmc + table.force + random.normal(0, 0.1, 100)
    effects = by_column(job(table, "ridge"))
    assert [name for name, each in sorted(effects.items()) if not each["entangled"]] == ["force"]
    assert effects["hpmc"]["direction"] == "rises"


def test_only_a_stated_release_curve_is_slowed():
    table, random = uniform(80, ["HPMC", "force"])
    table["HPMC"] = np.tile([10, 20, 30, 20], 20)
    for hours, top in {1: 40, 2: 80, 4: 99}.items():
        table[f"q{hours}"] = top - {1: 0.5, 2: 1.1, 4: 0.2}[hours] * (table.HPMC - 10)
        table[f"q{hours}"] += random.normal(0, 0.1, 80)
    table["HPMC"] = table.HPMC.astype(str) + "%"
    spec = {"model": "linear", "targets": ["q1", "q2", "q4"]}
    said = sentences(job(table, times=[1, 2, 4], time_unit="h", **spec))
    assert said[1] == "More HPMC slows release: from 10% to 30%, 22 points less at 2 h."
    assert "release" not in " ".join(sentences(job(table, **spec)))


def test_a_label_is_no_cause_and_stands_in_for_nothing():
    table, random = uniform(200, ["a"])
    lot = random.integers(20, size=200)
    table = table.assign(lot=lot, y=3 * table.a + random.normal(0, 1, 20)[lot])
    table["moisture"] = lot + random.normal(0, 0.3, 20)[lot]
    result = job(table, "extra_trees", group=False)
    assert by_column(result)["lot"]["label"]
    assert by_column(result)["lot"]["direction"] in ("differs", "flat")
    assert "not a cause" in effect_sentence(result, by_column(result)["lot"])
    assert "More lot" not in repr(result)
    assert with_features(result, ["a", "moisture"]).stand_ins["moisture"] == []


def test_stand_ins_are_the_unselected_features_that_go_with_a_selected_one():
    table, random = uniform(200, ["a", "b", "noise"])
    table["inverse"] = 1 / (1 + table.a + random.normal(0, 0.08, 200))
    table["band"] = pd.cut(table.b, 4, labels=list("wxyz")).astype(str)
    table = table.assign(same=table.a, y=table.a + table.b + random.normal(0, 0.01, 200))
    found = with_features(job(table, "linear", keep=["a", "b"]), ["a", "b"]).stand_ins
    assert [each["name"] for each in found["a"]] == ["same", "inverse"]
    assert found["a"][1]["similarity"] == round(-spearmanr(table.a, table.inverse).statistic, 3)
    assert [each["name"] for each in found["b"]] == ["band"]


@pytest.mark.parametrize("values", ["smooth", "unrelated", "copies", "shuffled"])
def test_values_and_not_names_make_a_spectrum(values):
    random, axis = np.random.default_rng(0), np.arange(900, 1200, 5.0)
    amounts = random.random((50, 4))
    x = amounts @ np.exp(-np.square((axis - [[930], [1010], [1090], [1170]]) / 30))
    x = {
        "smooth": x,
        "unrelated": random.random(x.shape),
        "copies": amounts[:, :1] + random.normal(0, 0.05, x.shape),
        "shuffled": random.permutation(x, axis=1),
    }[values]
    table = pd.DataFrame(x + random.normal(0, 0.002, x.shape), columns=[f"nm_{w}" for w in axis])
    result = job(table.assign(y=amounts[:, 1]), "ridge", keep=["nm_1010.0"])
    assert [each["axis"] for each in result.spectra] == ([axis.tolist()] * (values == "smooth"))
    assert ("Of the channels nm_900.0 to nm_1195.0" in repr(result)) == (values == "smooth")


COLUMNS = {
    "plain": lambda random, n: random.normal(size=n),
    "huge": lambda random, n: 1e12 + 1e9 * random.normal(size=n),
    "tiny": lambda random, n: 1e-12 * random.normal(size=n),
    "wild": lambda random, n: np.append(random.normal(size=n - 1), 1e9),
    "rare": lambda random, n: np.arange(n) == 3,
    "three": lambda random, n: np.arange(n) % 3,
    "gappy": lambda random, n: np.where(np.arange(n) % 3, random.normal(size=n), np.nan),
    "ticked": lambda random, n: np.where(np.arange(n) % 2, 5.0, np.nan),
    "words": lambda random, n: [[*"abcdefghijklmnop", None][at % 17] for at in range(2, n + 2)],
}


@settings(max_examples=30, deadline=None, derandomize=True, database=None)
@given(
    kinds=st.sets(st.sampled_from(list(COLUMNS)), max_size=4),
    rows=st.sampled_from([8, 15, 60]),
    noise=st.sampled_from([0, 1]),
    model=st.sampled_from(["linear", "ridge", "extra_trees"]),
)
def test_any_table_gives_well_formed_effects(kinds, rows, noise, model):
    table, random = uniform(rows, ["a"])
    table = table.assign(**{kind: COLUMNS[kind](random, rows) for kind in sorted(kinds)})
    table["y"] = 2 * table.a + noise * random.normal(size=rows)
    table["z"] = np.where(np.arange(rows) % 4, random.normal(size=rows), np.nan)
    result = job(table, model, targets=["y", "z"], keep=["a"])
    result = with_features(result, [each["name"] for each in result.features])
    json.dumps(result.document, allow_nan=False)
    assert [(each["feature"], each["target"]) for each in result.effects] == [
        (feature, target) for feature in result.selected for target in "yz"
    ]
    for each in result.effects:
        assert len(each["grid"]) == len(each["values"])
        assert (np.diff([each["lower"], each["values"], each["upper"]], axis=0) >= 0).all()
        assert effect_sentence(result, each).endswith(".")
    assert len(leading_effects(result)) == len(result.selected)
