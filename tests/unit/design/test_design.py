"""Designs against a truth that is known."""

import json

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.stats import norm

import consift
from consift.design import design_form
from consift.service.scorer import answer_query
from consift_services.cli.main import main

CURVE, PARTS = ["q1", "q2", "q4", "q8"], ["hpmc", "wax", "peo", "mcc"]
REFERENCE = [25, 44, 68, 90]


def true_curves(t):
    log_time = 0.2 + t["hpmc"] / 35 + t["wax"] / 50 + 0.3 * (t["grade"] == "C") + 0.2 * t["coated"]
    return -100 * np.expm1(-np.outer(np.exp(-log_time.to_numpy(float)), [1, 2, 4, 8]))


def tablets(rows=90, seed=0):
    rng = np.random.default_rng(seed)
    amounts = rng.uniform(5, 30, (rows, 3)) * (rng.random((rows, 3)) < 0.7)
    table = pd.DataFrame(amounts.round(1), columns=PARTS[:3])
    table["mcc"] = (100 - table.sum(axis=1)).round(1)
    table = table.assign(
        grade=rng.choice(list("ABC"), rows),
        coated=rng.integers(2, size=rows),
        dose=rng.integers(20, 81, rows),
        force=rng.uniform(5, 25, rows).round(2),
        site=1,
    )
    table[CURVE] = true_curves(table) + rng.normal(0, 1.5, (rows, 4))
    table["hardness"] = 5 * table.force + table.wax + rng.normal(0, 6, rows)
    table["loss"] = 1 + (table.dose - 40) ** 2 / 800 + rng.normal(0, 0.03, rows)
    return table


def fitted(table, targets, model="gaussian_process", **spec):
    features = table.drop(columns={*CURVE, "hardness", "loss"} - set(targets), errors="ignore")
    spec = {"models": model, "links": "none", "resampling": {"folds": 5}} | spec
    return consift.compare(features, n_jobs=1, targets=targets, **spec)


@pytest.fixture(scope="module")
def release():
    methods = [{"search": "forward", "model": "polynomial"}]
    spec = {"targets": CURVE, "ignore": ["hardness", "loss"], "metric": "f2", "methods": methods}
    return consift.select(tablets(), n_jobs=1, resampling={"folds": 3}, outer_folds=3, **spec)


@pytest.fixture(scope="module")
def properties():
    return fitted(tablets(), ["hardness", "loss"], "polynomial")


def test_designs_are_truly_similar_varied_and_whole_recipes(release):
    designs, seen = release.design(REFERENCE), tablets()
    assert (consift.metrics.f2(REFERENCE, true_curves(designs)) > 50).all()
    assert designs["chance"].is_monotonic_decreasing
    assert designs["chance"][0] > 0.9
    assert len(designs.drop_duplicates(release.selected)) == 10
    assert np.ptp(designs["hpmc"]) > 10
    np.testing.assert_allclose(designs[PARTS].sum(axis=1), 100)  # unasked, as in all rows
    assert "force" not in release.selected
    for name in (*PARTS, "dose", "force"):
        assert designs[name].between(seen[name].min(), seen[name].max()).all()
    assert not designs["outside_training"].any()


def test_a_design_is_predicted_as_any_row_is_and_the_same_each_time(release):
    designs = release.design(REFERENCE, count=4)
    answer = release.predict(designs[[*PARTS, "grade", "coated", "dose", "force"]], REFERENCE)
    shared = [*CURVE, "q2_lower", "q2_upper", "f2"]
    pd.testing.assert_frame_equal(designs[shared], answer[shared])
    np.testing.assert_allclose(designs["chance"], answer["chance_similar"])
    again = consift.Result.from_bytes(release.to_bytes()).design(np.array(REFERENCE), count=4)
    pd.testing.assert_frame_equal(again, designs)


@pytest.mark.filterwarnings("ignore:The goal is out of reach")
@settings(max_examples=25, deadline=None, derandomize=True)
@given(
    wax=st.tuples(st.sampled_from([0, 0, 2.25]), st.floats(3, 30)),
    grades=st.sets(st.sampled_from("ABC"), min_size=1),
    fixed=st.fixed_dictionaries(
        {},
        optional={"dose": st.integers(20, 80), "coated": st.booleans(), "hpmc": st.floats(0, 15)},
    ),
    polymers=st.none() | st.floats(18, 21),
    at_most=st.sampled_from([2, 3]),
)
def test_every_design_meets_its_constraints(release, wax, grades, fixed, polymers, at_most):
    total = [{"columns": PARTS, "sum": 100}]
    total.append({"columns": PARTS[:3], "sum": polymers, "at_most": at_most})
    request = {"bounds": {"wax": wax, "grade": sorted(grades)}, "fixed": fixed, "total": total}
    if polymers and at_most == 2 and wax[0] and 0 < fixed.get("hpmc", 0) < polymers - wax[1]:
        with pytest.raises(consift.InputError, match="at most"):
            release.design(REFERENCE, **request)
        return
    designs = release.design(REFERENCE, **request)
    assert len(designs) == 10
    assert designs["wax"].between(*wax).all()
    assert set(designs["grade"]) <= grades
    assert all((designs[name] == value).all() for name, value in fixed.items())
    assert designs["dose"].dtype.kind == designs["coated"].dtype.kind == "i"
    assert set(designs["coated"]) <= {0, 1}
    np.testing.assert_allclose(designs[PARTS].sum(axis=1), 100, rtol=1e-10)
    assert ((designs[PARTS[:3]] != 0).sum(axis=1) <= at_most).all()
    if polymers:
        np.testing.assert_allclose(designs[PARTS[:3]].sum(axis=1), polymers, rtol=1e-10)


def test_whole_parts_stay_whole_and_one_is_left_out_if_it_must_be():
    rng = np.random.default_rng(0)
    table = pd.DataFrame(1 + rng.multinomial(97, rng.dirichlet([0.7] * 3, 60)), columns=list("abc"))
    result = fitted(table.assign(y=table.a + rng.normal(size=60)), ["y"], "ridge")
    total = {"columns": list("abc"), "sum": 100, "at_most": 2}
    parts = result.design(goals={"y": [30, 50]}, total=total)[list("abc")]
    assert {kind.kind for kind in parts.dtypes} == {"i"}
    assert (parts.sum(axis=1) == 100).all()
    assert ((parts == 0).sum(axis=1) == 1).all()


def test_a_range_s_chance_is_its_true_one_and_min_finds_the_least(properties):
    result = fitted(tablets(400), ["hardness"], "linear")
    designs = result.design(goals={"hardness": [84, 96]})
    truth = 5 * designs.force + designs.wax
    true_chances = norm.cdf(96, truth, 6) - norm.cdf(84, truth, 6)
    np.testing.assert_allclose(designs["chance"], true_chances, atol=0.1)
    assert true_chances.min() > 0.6  # no row has more than 0.68

    designs = properties.design(goals={"hardness": [80, None], "loss": "min"})
    assert abs(designs["dose"][0] - 40) <= 6
    assert 5 * designs.force[0] + designs.wax[0] > 80
    assert designs["chance"].is_monotonic_decreasing


def test_wide_bounds_do_not_lure_the_search_from_the_data(properties):
    designs = properties.design(goals={"hardness": [60, 120]}, bounds={"force": [-500, 500]})
    assert designs["force"].between(5, 25).all()


def test_a_goal_out_of_reach_is_said_with_the_closest(release, properties):
    with pytest.warns(UserWarning, match="out of reach.*not similar"):
        designs = release.design([3, 5, 8, 12])
    assert not designs.attrs["within_reach"]
    assert designs["chance"].max() < 0.05
    assert true_curves(designs)[0, -1] < np.quantile(true_curves(tablets())[:, -1], 0.05)
    with pytest.warns(UserWarning, match=r"'hardness' 1\d\d, where at least 400 is wanted"):
        properties.design(goals={"hardness": [400, None]})


def test_a_reference_of_too_few_points_for_the_rule_is_still_matched():
    designs = fitted(tablets(), CURVE[:2]).design([30, 50], count=3)
    assert (consift.metrics.f2([30, 50], true_curves(designs)[:, :2]) > 60).all()
    assert designs["chance"][0] > 0.9
    assert "fewer than three points" in designs.attrs["notes"][0]


def test_a_class_is_a_goal():
    table = tablets()
    result = fitted(table.assign(y=np.where(table.force > 18, "hard", "soft")), ["y"], "linear")
    designs = result.design(goals={"y": "hard"})
    assert (designs["force"] > 18).all()
    np.testing.assert_allclose(designs["chance"], designs["y_p_hard"])


def test_a_drug_keeps_its_own_properties_unless_it_is_a_new_one():
    rng = np.random.default_rng(0)
    drugs = pd.DataFrame(rng.uniform(1, 9, (8, 3)).round(3), columns=["mw", "logp", "pka"])
    table = drugs.sample(80, replace=True, random_state=0).assign(load=rng.uniform(0, 9, 80))
    table["y"] = table.mw - table.logp + table.load + rng.normal(0, 0.2, 80)
    result, goals = fitted(table, ["y"], "ridge", group=False), {"y": [3, 7]}
    assert len(result.design(goals=goals).merge(drugs)) == 10
    for mw in (drugs.mw[2], drugs.mw[2].round(2)):
        designs = result.design(goals=goals, fixed={"mw": mw})
        assert len(designs.merge(drugs[2:3].assign(mw=mw))) == 10
    assert len(result.design(goals=goals, ties=False).merge(drugs)) < 5
    new = result.design(goals=goals, fixed={"mw": 5, "logp": 4, "pka": 3})
    assert len(new) == 10
    assert new["load"].between(2, 6).all()


def test_a_label_is_not_chosen_as_if_it_were_a_cause():
    rng = np.random.default_rng(0)
    numbers = np.r_[np.arange(15).repeat(6), [7] * 4]
    table = pd.DataFrame({"paper": [f"p{n}" for n in numbers], "u": rng.uniform(0, 9, 94)})
    table["y"] = table.u + rng.normal(0, 4, 15)[numbers] + rng.normal(0, 0.2, 94)
    methods = [{"search": "importance", "model": "ridge"}]
    result = consift.select(
        table, n_jobs=1, targets="y", methods=methods, resampling={"repeats": 2}
    )
    held = result.design(goals={"y": "max"})
    assert set(held["paper"]) == {"p7"}
    assert held["u"][0] > 8
    new = result.design(goals={"y": "max"}, fixed={"paper": "ours"})
    assert set(new["paper"]) == {"ours"}
    assert (new.y_upper - new.y_lower).min() > 3 * (held.y_upper - held.y_lower).max()


def test_columns_that_the_job_left_out_may_be_named(release):
    designs = release.design(REFERENCE, fixed={"site": 2}, bounds={"hardness": [80, 90]})
    assert (designs["site"] == 2).all()
    assert designs["hardness"].between(80, 90).all()


@pytest.mark.parametrize(
    ("request_", "said"),
    [
        ({"reference": None}, "reference.*goals"),
        ({"reference": [1, 50]}, "each of the 4 targets"),
        ({"goals": {"q3": "min"}}, "no target 'q3'"),
        ({"goals": {"wax": "min"}}, "use `bounds` or `fixed`"),
        ({"goals": {"q1": 30}}, "a range"),
        ({"goals": {"q1": [40, 30]}}, "'q1' is to be at least 40 and at most 30"),
        ({"bounds": {"wx": [0, 1]}}, "Did you mean 'wax'"),
        ({"bounds": {"q1": [0, 1]}}, "under `goals`"),
        ({"bounds": {"wax": {"from": 1, "to": 3}}}, "step"),
        ({"bounds": {"wax": [-20, -5]}}, "cannot be below 0"),
        ({"fixed": {"force": 1e308}}, "up to 1e100"),
        ({"goals": {"q1": "min", "Q1": "max"}}, "two goals"),
        ({"bounds": {"wax": ["low", 2]}}, "takes numbers"),
        ({"bounds": {"wax": [50, None]}}, "give both ends"),
        ({"bounds": {"grade": ["A", "Z"]}}, "no category 'Z'"),
        ({"bounds": {"grade": []}}, "no category"),
        ({"fixed": {"coated": 0.5}}, "0 or 1"),
        ({"fixed": {"wax": float("nan")}}, "wax"),
        ({"fixed": {"wax": 20}, "bounds": {"wax": [0, 15]}}, "'wax' as 20.*from 0 to 15"),
        (
            {"fixed": {"grade": "C"}, "bounds": {"grade": ["A"]}},
            "'grade' as C.*only 'grade' as 'A'",
        ),
        ({"fixed": {"hpmc": 60, "mcc": 60}}, "sum to 100 in the job's rows.*at least 120"),
        ({"total": {"columns": PARTS[:2], "sum": 100}}, "'hpmc', 'wax' sum to 100.*training range"),
        ({"total": {"columns": ["wax", "grade"], "sum": 9}}, "categories"),
        ({"total": {"columns": ["wax", "site"], "sum": 9}}, "left 'site' out"),
        ({"total": {"columns": ["wax", "wax"], "sum": 9}}, "twice"),
        ({"total": {"columns": PARTS, "sun": 9}}, "Did you mean 'sum'"),
        (
            {"total": {"columns": PARTS[:3], "at_most": 1}, "fixed": {"hpmc": 9, "wax": 9}},
            "at most 1.*'hpmc' fixed at 9, 'wax' fixed at 9",
        ),
        (
            {"total": [{"columns": PARTS[:2], "sum": 40}, {"columns": PARTS[:3], "sum": 30}]},
            "sum to 40;.*sum to 30",
        ),
        ({"count": 0}, "count"),
    ],
)
def test_a_bad_request_names_its_fault(release, request_, said):
    with pytest.raises(consift.InputError, match=said):
        release.design(**{"reference": REFERENCE} | request_)


def test_the_form_and_the_query_are_json(release):
    form = json.loads(json.dumps(design_form(release), allow_nan=False))
    kinds = {c["name"]: c["kind"] for c in form["columns"]}
    assert [kinds[name] for name in ("wax", "dose", "coated", "grade")] == [
        *("number", "whole", "flag", "category")
    ]
    assert [c["name"] for c in form["columns"] if c["used"]] == release.selected
    assert form["totals"] == [{"columns": sorted(PARTS), "sum": 100, "whole": None}]
    query = json.dumps(["design", {"reference": REFERENCE}])
    answer, *_ = json.loads(answer_query(release, query))
    assert [row["wax"] for row in json.loads(answer)["designs"]] == list(
        release.design(REFERENCE)["wax"]
    )


def test_the_command_asks_what_python_does(release, tmp_path):
    release.save(tmp_path)
    request = {
        "goals": {"q1": [None, 30]},
        "bounds": {"wax": [0, 15], "grade": ["A", "B"]},
        "fixed": {"dose": 50},
        "total": {"columns": PARTS, "sum": 100, "at_most": 3},
    }
    wanted = release.design(REFERENCE, count=3, **request)
    (tmp_path / "request.json").write_text(json.dumps(request))
    command = ["design", str(tmp_path), "--reference", "25,44,68,90", "--count", "3"]
    options = "--goal q1=..30 --bound wax=0..15 --bound grade=A,B --fix dose=50 --total"
    options = [*options.split(), "hpmc,wax,peo,mcc=100:3"]
    for arguments in (options, ["--request", str(tmp_path / "request.json")]):
        answer = json.loads(CliRunner().invoke(main, [*command, *arguments, "--json"]).stdout)
        assert [row["hpmc"] for row in answer["designs"]] == list(wanted["hpmc"])
    text = CliRunner().invoke(main, [*command, *options, "--out", str(tmp_path / "d.csv")]).stdout
    assert text.startswith(wanted.attrs["verdict"])
    np.testing.assert_allclose(pd.read_csv(tmp_path / "d.csv")["chance"], wanted["chance"])
    uncoated = CliRunner().invoke(main, [*command, "--fix", "coated=0", "--fix", "peo=0"]).stdout
    assert "0 in every design: coated, peo." in uncoated
    refused = CliRunner().invoke(main, [*command, "--fix", "dose"])
    assert (refused.exit_code, refused.stdout) == (2, "")


@pytest.mark.filterwarnings("ignore:The goal is out of reach")
def test_a_forest_s_lucky_rows_do_not_pass_for_good_designs():
    stated, true = [], []
    for seed in range(8):
        rng = np.random.default_rng(seed)
        table = pd.DataFrame(rng.uniform(-1, 1, (90, 3)), columns=list("abc"))
        table["y"] = table.eval("1.5 * a + b - c**2") + rng.normal(0, 0.8, 90)
        designs = fitted(table, ["y"], {"name": "extra_trees", "trees": 30}).design(
            goals={"y": [1.8, None]}
        )
        stated.append(designs["chance"])
        true.append(norm.sf(1.8, designs.eval("1.5 * a + b - c**2"), 0.8))
    assert np.mean(stated) == pytest.approx(np.mean(true), abs=0.1)
