import json

import numpy as np
import pandas as pd
import pytest

from consift.data.dataset import Column, Dataset
from consift.data.preparation.new_rows import encode_new_rows
from consift.data.preparation.prepare import prepare
from consift.data.splits import Split, folds
from consift.spec.given import parse_spec


def names(dataset):
    return dataset.names(dataset.everything)


def test_numbers_pass_through_unchanged(table, dataset_of):
    table.loc[3, "x1"] = np.nan
    before = table.copy()
    dataset = dataset_of(table, target_scale=100)
    np.testing.assert_array_equal(dataset.x, table.drop(columns="y"))
    np.testing.assert_array_equal(dataset.y[:, 0], 100 * table.y)
    assert "1 blank cell, in 'x1'" in dataset.warnings[0]
    assert Dataset.from_bytes(dataset.to_bytes()).digest == dataset.digest
    pd.testing.assert_frame_equal(table, before)


def test_the_spec_comes_back_with_names_and_gives_the_same_dataset(table):
    table = table.rename(columns={"x0": "HPMC (%)"}).assign(lot=[1, 2, 3] * 6, site="a")
    given = {
        "targets": -3,
        "keep": "hpmc(%) ",
        "ignore": 4,
        "categorical": "LOT",
        "where": {"-1": "a"},
        "bundles": {"pair": [1, "X2"]},
        "families": {"all": ["pair", 3]},
    }
    dataset, spec = prepare(table, parse_spec(given))
    assert (spec.targets, spec.keep, spec.ignore) == (["y"], ["HPMC (%)"], ["x4"])
    assert (spec.where, spec.bundles) == ({"site": ["a"]}, {"pair": ["x1", "x2"]})
    assert (spec.task, spec.metric) == ("regression", "arrmse")
    assert names(dataset) == ["HPMC (%)", "lot", "pair", "x3"]
    assert dataset.families == {"all": (2, 3)}
    assert dataset.names(dataset.keep) == ["HPMC (%)"]
    again, same = prepare(table, parse_spec(json.loads(spec.model_dump_json())))
    assert (again.digest, same.model_dump()) == (dataset.digest, spec.model_dump())


def test_repeated_names_also_among_targets(table, dataset_of, refusal):
    content = table.to_csv(index=False, header=["a", "Q", "a", "b", "Q", "Q"]).encode()
    dataset = dataset_of(content, targets=[1, "Q #2", -1])
    assert dataset.targets == ("Q #1", "Q #2", "Q #3")
    assert names(dataset) == ["a #1", "a #2", "b"]
    np.testing.assert_array_equal(dataset.y, table[["x1", "x4", "y"]])
    refusal(content, "targets", "position 1, 4, 5", targets="Q")


def test_positions_do_not_count_empty_columns(table, dataset_of):
    content = table.to_csv(index=False).replace("\n", ",,\n").encode()
    assert dataset_of(content, targets=-1).targets == ("y",)


def test_a_text_column_is_one_feature(table, dataset_of):
    dataset = dataset_of(table.assign(drug=["B", "=1+1", "B "] * 5 + ["<b>x</b>", None, "B"]))
    assert dataset.features[0] == ("drug", (0, 1, 2), ())
    assert [column.category for column in dataset.columns[:3]] == ["<b>x</b>", "=1+1", "B"]
    np.testing.assert_array_equal(dataset.x[-3:, :3], [[1, 0, 0], [np.nan] * 3, [0, 0, 1]])


def test_a_tick_column_counts_blanks_as_no(table, dataset_of):
    assert dataset_of(table.assign(coated=["x", None] * 9)).x[:2, 0].tolist() == [1, 0]


@pytest.mark.parametrize(("cell", "category"), [("2.5", "2.5"), ("2 mg", "2"), ("TRUE", "True")])
def test_one_amount_and_blanks_are_present_and_absent(table, cell, category):
    content = table.assign(talc=[cell, "-", None] * 6).to_csv(index=False).encode()
    dataset, spec = prepare(content, parse_spec({"targets": "y"}))
    assert (dataset.columns[0], dataset.x[:, 0].tolist()) == (("talc", category), [1, 0, 0] * 6)
    assert "'talc' was read as present or absent" in dataset.warnings[0]
    new = encode_new_rows({"talc": [cell, "0", None]}, dataset, spec, 1)
    assert (new.x[:, 0].tolist(), set(new.outside)) == ([1, 0, 0], {()})


def test_another_amount_than_the_one_is_present_and_flagged(table):
    dataset, spec = prepare(table.assign(talc=[2, None] * 9), parse_spec({"targets": "y"}))
    new = encode_new_rows({"talc": 4}, dataset, spec, 1)
    assert (new.x.tolist(), new.outside) == ([[1]], (("talc",),))


def test_kept_dates_may_have_r_s_blanks(table, dataset_of):
    dataset = dataset_of(table.assign(made=["1970-01-02", "NA", "1970-01-05"] * 6), keep="made")
    np.testing.assert_array_equal(dataset.x[:3, 0], [1, np.nan, 4])


def test_names_mixed_with_zero_are_categories(table, dataset_of):
    table = table.assign(binder=[0, 0, "PVP", 0, "HPC", 0] * 3)
    columns = dataset_of(table).columns
    assert columns[:3] == tuple(Column("binder", name) for name in ("0", "HPC", "PVP"))
    assert "binder" not in names(dataset_of(table, ignore="binder"))


def test_copies_are_one_feature_under_the_first_name(table, dataset_of):
    table = table.assign(Zeta=table.x1, alpha=table.x1, twice=2 * table.x1)
    dataset = dataset_of(table)
    assert names(dataset) == ["alpha", "twice", "x0", "x2", "x3", "x4"]
    assert dataset.features[0].same_as == ("x1", "Zeta")
    kept = dataset_of(table, keep="Zeta", families={"f": ["x1", "alpha"]})
    assert kept.features[-1] == ("Zeta", (5,), ("alpha", "x1"))
    assert (kept.names(kept.keep), kept.families) == (["Zeta"], {"f": (5,)})


def test_a_copy_of_a_bundled_column_takes_no_votes(table, dataset_of):
    dataset = dataset_of(table.assign(a=table.x1), bundles={"pair": ["x1", "x2"]}, keep="x2")
    assert dataset.features[0] == ("pair", (0, 1), ())
    assert dataset.names(dataset.keep) == ["pair"]
    assert dataset.dropped == (("a", "It is a copy of 'x1', in the bundle 'pair'."),)


@pytest.mark.parametrize(
    ("name", "values", "reason"),
    [
        ("leak", lambda t: t.y, "repeats the target 'y'"),
        ("leak", lambda t: t.y.mask(t.index < 3), "repeats the target 'y'"),
        ("rownames", lambda t: t.index + 1, "row number"),
        ("Sample No.", lambda t: 3 * t.index, "row number"),
        ("tabletID", lambda t: t.index + 500, "row number"),
        ("#", lambda t: t.index + 1, "row number"),
        ("note", lambda t: [f"n{row}" for row in t.index], "differs in every row"),
        ("same", lambda t: 4.5, "constant"),
        ("same", lambda t: "a", "constant"),
        ("bath", lambda t: [37] * 17 + [None], "apart from blanks"),
        ("made", lambda t: pd.date_range("2024-01-01", periods=18), "dates"),
        ("Expiry", lambda t: 45_000 + t.index // 2, "dates"),
        ("Date made", lambda t: 45_000 + t.index // 2, "dates"),
    ],
)
def test_useless_columns_are_dropped_unless_kept(table, dataset_of, name, values, reason):
    table[name] = values(table)
    [dropped] = dataset_of(table).dropped
    assert dropped.name == name
    assert reason in dropped.reason
    kept = dataset_of(table, keep=name)
    assert (kept.dropped, kept.names(kept.keep)) == ((), [name])


def test_real_features_are_never_dropped(table, dataset_of):
    table = table.assign(y=3 * table.x4, dose=range(1, 19), Wiener_index=np.arange(18) ** 2)
    measured = {"Assay": 80 + np.arange(18) * 7 % 23, "NO2": range(5, 23)}
    measured |= {"Index": np.sort(np.random.default_rng(0).choice(range(60, 90), 18, False))}
    measured |= {"Tablets produced": [30_000, 50_000, 60_000] * 6, "Repeat number": [1, 2, 5] * 6}
    measured |= {"Mw": [40_000, 45_000] * 9, "Vessel": [10, 50] * 9, "Repeat units": [1, 2] * 9}
    dataset = dataset_of(table.assign(n=np.arange(18) * 2 + 4, rare=[1] + [0] * 17, **measured))
    assert dataset.dropped == ()
    assert "'dose' counts up" in dataset.warnings[0]


def test_the_index_that_pandas_writes_is_dropped(table, dataset_of):
    content = table.sample(frac=1, random_state=0).to_csv().encode()
    assert [name for name, _ in dataset_of(content).dropped] == ["unnamed"]


def test_replicates_stay_together_in_every_split(table, dataset_of):
    table.iloc[:, :5] = table.iloc[:6, :5].to_numpy().repeat(3, axis=0)
    dataset = dataset_of(table.assign(id=range(18), time=[1, 2, 4] * 6), keep="time")
    assert dataset.groups.tolist() == np.arange(6).repeat(3).tolist()
    for split in (Split("kfold", 5), Split("holdout", 0.3, within=Split("kfold", 5).only(0))):
        for fold in folds(dataset, split):
            assert not set(dataset.groups[fold.train]) & set(dataset.groups[fold.held_out])
    assert dataset_of(table, group=False).n_groups == 18


@pytest.mark.parametrize(
    "column", [{"replicate": [1, 2, 3] * 6}, {"tablet": range(1, 19)}, {"Time (h)": [1, 2, 4] * 6}]
)
def test_a_counter_or_a_sampling_time_does_not_part_replicates(table, dataset_of, column):
    table.iloc[:, :5] = table.iloc[:6, :5].to_numpy().repeat(3, axis=0)
    assert dataset_of(table.assign(**column)).groups.tolist() == np.arange(6).repeat(3).tolist()


@pytest.mark.parametrize("column", [{"Rep no": [*range(1, 7)] * 3}, {"vessel": [*"ABCDEF"] * 3}])
def test_replicate_numbers_do_not_part_even_three_formulations(table, dataset_of, column):
    dataset = dataset_of(table[["y"]].assign(dose=np.repeat([10, 20, 40], 6), **column))
    assert dataset.groups.tolist() == np.arange(3).repeat(6).tolist()


def test_a_time_parts_rows_if_the_named_groups_would_otherwise_merge(table, dataset_of):
    crossed = table[["y"]].assign(pH=np.arange(6).repeat(3), time=[1, 2, 4] * 6, day=[*"abc"] * 6)
    assert dataset_of(crossed, group="day").n_groups == 3


def test_a_long_table_without_curve_gets_a_hint(table, dataset_of):
    table = table[["y"]].assign(dose=np.arange(6).repeat(3), time=[1, 2, 4] * 6)
    assert "set `curve`" in dataset_of(table).warnings[0]
    assert dataset_of(table.rename(columns={"time": "Mixing time"})).n_groups == 18


def test_a_time_that_is_all_that_varies_parts_rows(table, dataset_of):
    assert dataset_of(table[["y"]].assign(drug=[*"AB"] * 9, time=range(18))).n_groups == 18


def test_named_groups_are_joined_by_equal_rows(table, dataset_of):
    table = table.assign(lot=np.arange(6).repeat(3))
    table.iloc[[3, 17], :5] = table.iloc[[0, 5], :5].to_numpy()
    dataset = dataset_of(table, group="lot")
    assert dataset.groups[::3].tolist() == [0, 0, 1, 2, 3, 0]
    assert "lot" not in names(dataset)
    assert "lot" in names(dataset_of(table, group="lot", group_as_feature=True))


def test_group_columns_combine_and_may_have_blanks(table, dataset_of):
    assert dataset_of(table.assign(a=[1, 2] * 9, b=[*"uvw"] * 6), group=["a", "b"]).n_groups == 6
    merged = table.assign(lot=[name for lot in "uvwxyz" for name in (lot, None, None)])
    assert dataset_of(merged, group="lot").groups.tolist() == np.arange(6).repeat(3).tolist()
    dataset = dataset_of(table.assign(lot=[*"uuvvww", None, None, None] * 2), group="lot")
    assert dataset.n_groups == 9
    assert "blank in 6 rows" in dataset.warnings[0]


def test_a_blank_target_is_reported_and_its_row_still_counts(table, dataset_of):
    table.loc[2, "y"] = table.loc[5, ["y", "x3", "x4"]] = np.nan
    dataset = dataset_of(table, targets=["y", "x3", "x4"])
    assert (len(dataset.y), np.isnan(dataset.y).sum(), "5" in dataset.rows) == (17, 1, False)
    assert "Left out 1 row" in dataset.warnings[0]
    assert "'y' is blank in 1 row" in dataset.warnings[1]


def test_class_targets_become_indicators(table):
    table = table.assign(y=["pass", "fail", "NA"] * 6, coated=[True, False] * 9)
    file = table.assign(leak=table.y).to_csv(index=False).encode()
    dataset, spec = prepare(file, parse_spec({"targets": ["y", "coated"]}))
    assert (spec.task, spec.metric) == ("classification", "log_loss")
    assert dataset.classes == (("fail", "pass"), ("False", "True"))
    np.testing.assert_array_equal(
        dataset.y[:3], [[0, 1, 0, 1], [1, 0, 1, 0], [np.nan, np.nan, 0, 1]]
    )
    assert "'NA' was read as blank" in dataset.warnings[0]
    assert [name for name, _ in dataset.dropped] == ["leak"]


def test_numbers_are_classes_only_on_request(table, dataset_of):
    table = table.assign(y=["01", "02", "10"] * 6)
    assert dataset_of(table).y[:3, 0].tolist() == [1, 2, 10]
    assert dataset_of(table, task="classification").classes == (("01", "02", "10"),)
    regions = table.assign(y=["EU", "NA"] * 9)
    assert dataset_of(regions).classes == (("EU", "NA"),)
    file = regions.to_csv(index=False).encode()
    assert dataset_of(file, categorical="y").classes == (("EU", "NA"),)


def test_f2_refuses_fractions(table, dataset_of, refusal):
    table = table.assign(y=[*np.linspace(0.1, 1, 16), 1.05, 1.08])
    refusal(table, "target_scale", "`target_scale` to 100", metric="f2")
    assert dataset_of(table, metric="f2", target_scale=100).warnings == ()
    assert "percent" in dataset_of(table, metric="f2", target_scale=1e4).warnings[0]


def test_mape_counts_the_zeros_that_it_leaves_out(table, dataset_of):
    table.loc[:1, "y"] = 0
    assert dataset_of(table, metric="mape").warnings == (
        "`mape` leaves out 2 target values of zero.",
    )


@pytest.mark.parametrize(
    ("condition", "days"),
    [
        ({"at_least": 2, "below": 5}, [2, 3, 4]),
        ({"not": [1, 2]}, [3, 4, 5, 6]),
        ({"is": [1, 6], "above": "1"}, [6]),
        ({"at_most": 2}, [1, 2]),
    ],
)
def test_where_takes_bounds_and_exceptions(table, dataset_of, condition, days):
    table = pd.concat([table, table + 1]).assign(day=[1, 2, 3, 4, 5, 6] * 6)
    chosen = dataset_of(table, where={"day": condition})
    assert chosen.y[:, 0].tolist() == table.y[table.day.isin(days)].tolist()


def test_where_takes_bounds_on_dates(table, dataset_of, refusal):
    table["made"] = pd.date_range("2024-01-01 09:30", periods=18).strftime("%d.%m.%Y %H:%M")
    chosen = dataset_of(table, where={"made": {"above": "2024-01-03", "at_most": "2024-01-10"}})
    assert chosen.y[:, 0].tolist() == table.y[3:10].tolist()
    refusal(table, "where", "2024-01-31", where={"made": {"above": "03/01/2024"}})


def test_where_comes_before_the_cells_are_judged(table, dataset_of):
    table = table.assign(kind=["obs", "obs", "dose"] * 6, day=[1.0, 2.0] * 9)
    table["y"] = table.y.astype(object).mask(table.kind == "dose", "given")
    observed = table.query("kind == 'obs'")
    assert dataset_of(table, where={"kind": "OBS"}).y[:, 0].tolist() == observed.y.tolist()
    second = dataset_of(table, where={"kind": ["obs"], "day": "2"})
    assert second.y[:, 0].tolist() == observed.query("day == 2").y.tolist()


@pytest.mark.parametrize(
    ("columns", "spec", "field", "words"),
    [
        ({}, {"targets": "yy"}, "targets", "Did you mean 'y'"),
        ({}, {"targets": ["y", -1]}, "targets", "twice"),
        ({}, {"where": {"9" * 5000: 1}}, "where", "no column"),
        ({}, {"where": {"x0": {"above": "a"}}}, "where", "one number"),
        ({}, {"where": {"x0": {"over": 1}}}, "where", "at_least"),
        ({}, {"times": [1, 2]}, "times", "1 target"),
        ({}, {"targets": ["y", "x0"], "times": [2, 1]}, "times", "time order"),
        ({}, {"label": "a\ud800"}, "label", "Unicode"),
        ({}, {"bundles": {"\udc80": ["x0"]}}, "bundles", "Unicode"),
        ({}, {"where": {"x0": ["\udc80"]}}, "where", "Unicode"),
        ({}, {"ignore": 6}, "ignore", "6 columns"),
        ({}, {"keep": "y"}, "keep", "target"),
        ({}, {"keep": "x0", "ignore": "x0"}, "keep", "ignored"),
        ({}, {"group": "y"}, "group", "target"),
        ({}, {"bundles": {"a": ["x0"], "b": ["x0"]}}, "bundles", "'a' and 'b'"),
        ({}, {"bundles": {"x0": ["x1"]}}, "bundles", "Rename"),
        ({}, {"bundles": {"a": ["y"]}}, "bundles", "not a feature"),
        ({}, {"families": {"a": ["z"]}}, "families", "no column 'z'"),
        ({}, {"ignore": [0, 1, 2, 3, 4]}, "table", "no features"),
        ({}, {"metric": "log_loss"}, "metric", "`task`"),
        ({}, {"task": "classification"}, "targets", "Classes must repeat"),
        ({}, {"target_scale": 1e300}, "target_scale", "past"),
        ({"y": ["a", "b"] * 9}, {"metric": "rmse"}, "metric", "classes"),
        ({"y": ["a", "b"] * 9}, {"task": "regression"}, "table", "not a number"),
        ({"y": ["a", "b"] * 9}, {"targets": ["y", "x0"]}, "targets", "holds numbers"),
        ({"y": 3}, {}, "targets", "constant"),
        ({"y": "a"}, {}, "targets", "constant"),
        ({"y": np.nan}, {}, "targets", "empty"),
        ({"y": [1, 2, 3] + [None] * 15}, {}, "table", "3 rows"),
        ({"y": [np.inf, *range(17)]}, {}, "table", "infinite"),
        ({"x0": [-np.inf, *range(17)]}, {}, "table", "infinite"),
        ({"x0": np.nan}, {"keep": "x0"}, "keep", "empty"),
        ({"made": ["01/02/2024", "03/02/2024"] * 9}, {"keep": "made"}, "table", "2024-01-31"),
        ({"lot": 1}, {"group": "lot"}, "group", "one group"),
        ({"lot": ["red", "blue"] * 9}, {"where": {"lot": "bleu"}}, "where", "'blue'"),
        ({"a": [1, 2] * 9, "b": [1, 2] * 9}, {"where": {"a": 1, "b": 2}}, "where", "No row"),
    ],
)
def test_refusals(table, refusal, columns, spec, field, words):
    refusal(table.assign(**columns), field, words, **spec)


@pytest.mark.parametrize(
    ("rows", "given", "kind"),
    [(1000, None, "leave_one_out"), (1001, None, "kfold"), (1001, *["leave_one_out"] * 2)],
)
def test_a_comparison_of_many_rows_takes_folds_unless_told(rows, given, kind):
    table = pd.DataFrame(np.random.default_rng(0).normal(size=(rows, 2)), columns=["x", "y"])
    _, spec = prepare(table, parse_spec({"kind": "compare", "targets": "y", "resampling": given}))
    assert spec.resampling.kind == kind
