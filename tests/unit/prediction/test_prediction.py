import json

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner
from sklearn.linear_model import LinearRegression, LogisticRegression, Ridge
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import consift
from consift.prediction import as_records, needed_columns
from consift_services.cli.main import main

TARGETS = ["Q 15 (%)", "Q 30 (%)", "Q 45 (%)"]
USED = ["HPMC (%)", "filler"]
FORWARD = {"methods": [{"search": "forward", "model": "linear"}], "resampling": {"folds": 4}}


def formulations(n, seed=0, replicates=1):
    rng = np.random.default_rng(seed)
    table = pd.DataFrame({"HPMC (%)": rng.uniform(5, 30, n), "idle": rng.normal(size=n)})
    table["filler"] = rng.choice(["lactose", "=1+1"], n)
    shift = 8.0 * (table["filler"] == "lactose") - table["HPMC (%)"]
    curves = shift.to_numpy()[:, None] + [55, 80, 100] + rng.normal(size=(n, 3)) * [1, 2, 3]
    table = table.loc[table.index.repeat(replicates)].reset_index(drop=True)
    table[TARGETS] = curves.repeat(replicates, axis=0) + rng.normal(0, 0.1, (len(table), 3))
    return table


def encoded(table):
    return np.column_stack([table["HPMC (%)"], table["filler"] == "lactose"])


def compare(table, models=("linear",), **spec):
    spec = {"targets": TARGETS, "ignore": "idle", "models": list(models), "links": "none"} | spec
    return consift.compare(table, n_jobs=1, **spec)


@pytest.fixture(scope="module")
def selection():
    return consift.select(formulations(60), n_jobs=1, targets=TARGETS, f2_cutoff=85, **FORWARD)


@pytest.fixture(scope="module")
def saved(selection, tmp_path_factory):
    folder = tmp_path_factory.mktemp("result")
    selection.save(folder)
    formulations(3, seed=1)[USED].to_csv(folder / "new.csv", index=False)
    return folder


def test_it_refits_on_all_rows_and_needs_only_the_selected_columns(selection, saved):
    train, new = formulations(60), formulations(5, seed=1).set_axis(list("vwxyz"))
    assert sorted(needed_columns(selection)) == USED
    answer = selection.predict(new[USED])
    wanted = LinearRegression().fit(encoded(train), train[TARGETS]).predict(encoded(new))
    np.testing.assert_allclose(answer[TARGETS], wanted)
    assert list(answer.index) == list("vwxyz")
    pd.testing.assert_frame_equal(consift.Result.load(saved).predict(new), answer)
    with pytest.raises(consift.InputError, match="no column 'filler'"):
        selection.predict(new[["HPMC (%)"]])


def covered(result, fresh, **options):
    answer = result.predict(fresh, **options)
    return [fresh[t].between(answer[f"{t}_lower"], answer[f"{t}_upper"]).mean() for t in TARGETS]


@pytest.mark.parametrize(("n", "replicates"), [(7, 1), (12, 4), (40, 1)])
def test_intervals_cover_nine_in_ten_fresh_rows(n, replicates):
    fresh = formulations(400, seed=99)
    results = [compare(formulations(n, seed, replicates)) for seed in range(240 // n)]
    assert 0.87 < np.mean([covered(result, fresh) for result in results]) < 0.97


def test_without_an_estimate_a_large_table_s_intervals_still_cover():
    result = consift.select(formulations(2000), n_jobs=1, targets=TARGETS, outer_folds=0, **FORWARD)
    assert covered(result, formulations(2000, seed=1)) == pytest.approx([0.9] * 3, abs=0.04)


def test_a_forest_s_intervals_follow_the_level():
    forest = {"name": "extra_trees", "trees": 20}
    spec = {"methods": [{"search": "importance", "model": forest}], "resampling": {"repeats": 2}}
    result = consift.select(formulations(300), n_jobs=1, targets=TARGETS, **spec)
    for level in (0.5, 0.9):
        share = np.mean(covered(result, formulations(1000, seed=1), level=level))
        assert share == pytest.approx(level, abs=0.05)


@pytest.mark.parametrize("link", ["none", "previous"])
@pytest.mark.parametrize("model", ["bagging", "extra_trees", "svr"])
def test_a_prediction_does_not_depend_on_the_other_new_rows(model, link):
    table, new = formulations(20), formulations(30, seed=1)
    new.loc[0, "HPMC (%)"] = table.loc[3, "filler"] = table.loc[4, TARGETS[0]] = np.nan
    result = compare(table, [{"name": model, "trees": 10}], links=link, resampling={"folds": 2})
    together = result.predict(new)[TARGETS]
    for row in (0, 1):
        np.testing.assert_allclose(result.predict(new.loc[[row]])[TARGETS], together.loc[[row]])


def test_rows_outside_the_training_data_are_flagged_and_blanks_are_named(selection):
    new = pd.DataFrame({"HPMC (%)": [15, 60, 15, None], "filler": ["lactose"] * 4, "idle": 0})
    new.loc[2, "filler"] = "starch"
    answer = selection.predict(new)
    assert list(answer["outside_training"]) == [False, True, True, False]
    assert list(answer["outside"]) == ["", "HPMC (%)", "filler", ""]
    assert list(answer["blank"]) == ["", "", "", "HPMC (%)"]
    median = new.iloc[[3]].fillna(formulations(60)["HPMC (%)"].median())
    np.testing.assert_allclose(answer.loc[[3], TARGETS], selection.predict(median)[TARGETS])


def test_a_reference_in_any_form(selection):
    new = pd.DataFrame({"HPMC (%)": [20, 30], "filler": "lactose"})
    answer = selection.predict(new, [45, 70, 86])
    gaps = answer[TARGETS].to_numpy() - [45, 70, 86]
    np.testing.assert_allclose(answer["f2"], 50 * np.log10(100 / np.sqrt(1 + (gaps**2).mean(1))))
    np.testing.assert_allclose(answer["f1"], 100 * np.abs(gaps).sum(axis=1) / 201)
    assert list(answer["similar"]) == [True, False]
    by_name = dict(zip(TARGETS[::-1], [86, "70 %", 45], strict=True))
    for reference in ("45%, 70,86", by_name, pd.Series(by_name), pd.DataFrame([by_name])):
        assert list(selection.predict(new, reference)["f2"]) == list(answer["f2"])


@pytest.mark.parametrize(
    ("options", "said"),
    [
        ({"reference": [35, 60]}, "each of the 3 targets"),
        ({"reference": "35;60;85"}, "list of numbers"),
        ({"reference": "35,inf,85"}, "list of numbers"),
        ({"reference": [0.35, 0.6, 0.85]}, "percent"),
        ({"reference": [35, 600, 85]}, "600"),
        ({"reference": [-60, 60, 85]}, "-60"),
        ({"times": [1, 3, 2]}, "later than"),
        ({"reference": ",,"}, "blank"),
        ({"reference": {"Q 15 (%)": 3}}, "Q 30"),
        ({"level": 90}, "share"),
        ({"dose": 5}, "times"),
        ({"dose": "filler", "times": [1, 2, 3]}, "numeric column.*HPMC"),
        ({"dose": [1, 2], "times": [1, 2, 3]}, "each of the 5 rows"),
    ],
)
def test_bad_options_name_the_fix(selection, options, said):
    with pytest.raises(consift.InputError, match=said):
        selection.predict(formulations(5), **options)


def test_f2_on_fractions_is_refused_until_they_are_scaled():
    table = formulations(12)
    table[TARGETS] /= 100
    with pytest.raises(consift.InputError, match="target_scale"):
        compare(table).predict(table, [35, 60, 85])
    assert compare(table, target_scale=100).predict(table, [35, 60, 85])["f2"].max() > 50


def test_a_comparison_predicts_with_its_best_chain(tmp_path):
    table = formulations(20).drop(columns="filler")
    result = compare(table, [Ridge(1e9), Ridge(99)], links="random", seed=4)
    chain = consift.LagChainRegressor(Ridge(99), "random", random_state=4)
    wanted = chain.fit(table[USED[:1]], table[TARGETS]).predict(table[USED[:1]])
    np.testing.assert_allclose(result.predict(table)[TARGETS], wanted)
    result.save(tmp_path)
    with pytest.raises(consift.InputError, match="holds no Python estimator"):
        consift.Result.load(tmp_path).predict(table)


def test_a_search_with_a_linked_estimator_selects_and_predicts():
    table = formulations(30).drop(columns="filler")
    methods = [{"search": "forward", "model": {"estimator": Ridge(), "link": "previous"}}]
    spec = {"methods": methods, "resampling": {"folds": 3}, "outer_folds": 0}
    result = consift.select(table, n_jobs=1, targets=TARGETS, **spec)
    x = table[result.selected]
    assert "HPMC (%)" in x
    wanted = consift.LagChainRegressor(Ridge()).fit(x, table[TARGETS]).predict(x)
    np.testing.assert_allclose(result.predict(table)[TARGETS], wanted)


def test_classes_get_probabilities():
    table = formulations(30)
    table["f2"] = np.where(table["Q 15 (%)"] > 40, "fast", "slow")
    result = compare(table.drop(columns=[*TARGETS, "filler"]), targets="f2")
    answer = result.predict(table)
    model = make_pipeline(StandardScaler(), LogisticRegression()).fit(table[USED[:1]], table["f2"])
    assert list(answer["f2"]) == list(model.predict(table[USED[:1]]))
    np.testing.assert_allclose(
        answer[["f2_p_fast", "f2_p_slow"]], model.predict_proba(table[USED[:1]]), atol=1e-6
    )
    with pytest.raises(consift.InputError, match="classes"):
        result.predict(table, [50])


def test_a_target_keeps_its_name_beside_a_column_of_ours():
    table = formulations(12).rename(columns={TARGETS[0]: "f2"})
    answer = compare(table, targets=["f2", *TARGETS[1:]]).predict(table, [35, 60, 85])
    assert np.abs(answer["f2"] - table["f2"]).max() < 3
    assert "f2_" in answer


def test_an_empty_selection_predicts_the_mean():
    table = formulations(30)[["idle", *TARGETS]]
    result = consift.select(table, n_jobs=1, targets=TARGETS, **FORWARD)
    assert result.selected == []
    np.testing.assert_allclose(result.predict(table)[TARGETS].iloc[0], table[TARGETS].mean())


def test_long_tables_get_a_summary_of_each_predicted_curve():
    rng, times = np.random.default_rng(0), [0.25, 1, 2, 4, 8]

    def shape(t):
        return np.exp(-0.2 * t) - np.exp(-5 * t)

    long = pd.DataFrame(
        {"id": f"s{at}", "mg": mg, "t": t, "c": mg * shape(t) * rng.lognormal(0, 0.01)}
        for at, mg in enumerate(rng.uniform(10, 20, 8))
        for t in times
    )
    curve = {"id": "id", "time": "t", "at": times}
    result = compare(long, targets="c", ignore=[], curve=curve)
    answer = result.predict(pd.DataFrame({"mg": [12, 18]}), dose=[12, 18])
    np.testing.assert_allclose(answer["Lambda_z"], 0.2, rtol=0.05)
    np.testing.assert_allclose(answer["Cl_F_obs"], 1 / 4.8, rtol=0.05)
    by_column = result.predict(pd.DataFrame({"mg": [12, 18]}), dose="mg")
    pd.testing.assert_frame_equal(by_column, answer)
    assert list(result.predict(long).index) == [f"s{at}" for at in range(8)]
    both = compare(long.assign(d=long["c"] ** 2), targets=["c", "d"], ignore=[], curve=curve)
    np.testing.assert_allclose(both.predict(long)["d Lambda_z"], 0.4, rtol=0.1)


def test_records_are_strict_json(selection):
    records = as_records(selection.predict(formulations(2), times="15,30,45"))
    assert json.loads(json.dumps(records, allow_nan=False))[1]["t50"] > 15
    assert (
        as_records(selection.predict({"HPMC (%)": 30, "filler": "=1+1"}, times="1,2,3"))[0]["t80"]
        is None
    )


def run(saved, *options):
    return CliRunner().invoke(main, ["predict", str(saved), str(saved / "new.csv"), *options])


def test_the_command_prints_json_and_text(selection, saved):
    wanted = as_records(selection.predict(saved / "new.csv", [35, 60, 85]))
    assert json.loads(run(saved, "--reference", "35,60,85", "--json").stdout) == {
        "predictions": wanted
    }
    text = run(saved, "--reference", "35,60,85").stdout
    for said in (TARGETS[0], f"{wanted[0][TARGETS[0]]:.4g}", "90%", "similar"):
        assert said in text


def test_with_out_the_command_prints_the_first_rows_and_the_closest(selection, saved, tmp_path):
    new = formulations(25, seed=1)
    new.to_csv(tmp_path / "new.csv", index=False)
    options = ["--reference", "35,60,85", "--out", str(tmp_path / "p.csv")]
    text = (
        CliRunner()
        .invoke(main, ["predict", str(saved), str(tmp_path / "new.csv"), *options])
        .stdout
    )
    answer = pd.read_csv(tmp_path / "p.csv", index_col="row")
    assert (text.count("interval "), len(answer)) == (20 * 3, 25)
    assert f"{answer.similar.sum()} of 25. Closest: Row {answer.f2.idxmax()}," in text


@pytest.mark.filterwarnings("ignore:The default engine")
@pytest.mark.parametrize(("name", "read"), [("p.csv", pd.read_csv), ("p.xlsx", pd.read_excel)])
def test_the_command_writes_spreadsheets(selection, saved, tmp_path, name, read):
    assert run(saved, "--out", str(tmp_path / name)).exit_code == 0
    wanted = selection.predict(saved / "new.csv")[TARGETS]
    np.testing.assert_allclose(read(tmp_path / name)[TARGETS], wanted)


def test_the_command_refuses_bad_input_and_spares_the_table(saved):
    before = (saved / "new.csv").read_bytes()
    for options in (
        ["--reference", "1,2"],
        ["--out", str(saved / "new.csv")],
        ["--out", str(saved / "p.doc")],
        ["--out", str(saved / "result.json")],
    ):
        refused = run(saved, *options)
        assert (refused.exit_code, refused.stdout) == (2, "")
    assert (saved / "new.csv").read_bytes() == before
