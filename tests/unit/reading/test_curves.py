"""Long tables."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from consift.data.preparation.new_rows import encode_new_rows
from consift.data.preparation.prepare import prepare
from consift.spec.given import parse_spec

CURVE = {"id": "id", "time": "t", "at": [1, 4]}


@pytest.fixture
def long():
    """Six straight curves, y = 3 * dose * t, at irregular and unsorted times."""
    rows = [(f"F{dose}", dose, t, 3 * dose * t) for dose in range(2, 8) for t in (5, 0.5, 2, 0)]
    return pd.DataFrame(rows, columns=["id", "dose", "t", "y"])


@pytest.fixture
def trial(long):
    """Dose rows and a second endpoint among the observations."""
    observed = long.assign(amt=0, kind="conc", evid=0).drop(columns="dose")
    doses = long[long.t == 0].rename(columns={"dose": "amt"}).assign(kind="conc", evid=1)
    effects = observed.assign(kind="effect", y=100)
    return pd.concat([doses, observed, effects]).sort_values("id", kind="stable", ignore_index=True)


LINES = np.outer(range(2, 8), [3, 12])


def test_curves_are_interpolated_and_repeats_averaged(long, dataset_of):
    long.loc[len(long)] = ["F2", 2, 2, 18]
    dataset = dataset_of(long.assign(row=range(25)), curve=CURVE | {"at": [4, 2]}, target_scale=10)
    assert (dataset.targets, dataset.times) == (("y at 2", "y at 4"), (2, 4))
    np.testing.assert_allclose(dataset.y[:2], [[150, 250], [180, 360]])
    assert dataset.rows == ("F2", "F3", "F4", "F5", "F6", "F7")
    assert dataset.names(dataset.everything) == ["dose"]
    assert [name for name, _ in dataset.dropped] == ["row"]
    assert "averaged at 1 point" in dataset.warnings[0]


def test_nothing_is_extrapolated(long, dataset_of):
    long = long.drop([0, 5, 7])  # F2 ends at 2, and F3 starts at 2
    np.testing.assert_array_equal(dataset_of(long, curve=CURVE).y[:2], [[6, np.nan], [np.nan, 36]])
    held = dataset_of(long, curve=CURVE | {"after_end": "hold"})
    np.testing.assert_array_equal(held.y[:2], [[6, 12], [np.nan, 36]])
    assert "In 1 curve, 'y' ends before the time 4" in dataset_of(long, curve=CURVE).warnings[0]
    assert not any("ends before" in warning for warning in held.warnings)


@pytest.mark.parametrize("after_end", [{}, {"after_end": "hold"}])
def test_interpolation_agrees_with_numpy(dataset_of, after_end):
    rng, at = np.random.default_rng(0), [-1, 0, 0.3, 2, 4.5]
    times = [np.unique(rng.integers(-4, 12, rng.integers(1, 7))) / 2 for _ in range(60)]
    curves = [(t, rng.normal(size=len(t))) for t in times]
    long = pd.concat(
        pd.DataFrame({"id": c, "dose": c**2, "t": t, "y": y}) for c, (t, y) in enumerate(curves)
    )
    right = None if after_end else np.nan
    expected = np.array([np.interp(at, t, y, left=np.nan, right=right) for t, y in curves])
    got = dataset_of(long, curve=CURVE | {"at": at} | after_end).y
    np.testing.assert_allclose(got, expected[~np.isnan(expected).all(axis=1)], rtol=1e-13)


@settings(max_examples=10)
@given(st.randoms())
def test_the_order_of_rows_within_curves_changes_nothing(random):
    rows = [(c, c**2, t % 4, (c + t) / 7, t / 3) for c in range(6) for t in range(12)]
    shuffled = sorted(random.sample(rows, len(rows)), key=lambda row: row[0])
    spec = parse_spec({"targets": "y", "curve": CURVE | {"at": [1, 2.5], "reduce": {"w": "mean"}}})
    first, second = (
        prepare(pd.DataFrame(given, columns=["id", "dose", "t", "y", "w"]), spec)[0]
        for given in (rows, shuffled)
    )
    assert first.digest == second.digest


def test_values_written_only_in_the_first_row_of_a_curve(long, dataset_of):
    long = long.assign(site="A")
    long.loc[long.index % 4 > 0, ["id", "dose", "site"]] = None
    dataset = dataset_of(long.to_csv(index=False).encode(), curve=CURVE, where={"site": "A"})
    np.testing.assert_allclose(dataset.y, LINES)
    assert dataset.x[:, 0].tolist() == [2, 3, 4, 5, 6, 7]


def test_two_id_columns_and_two_targets(long, dataset_of):
    both = pd.concat([long.assign(rep=1), long.assign(rep=2)]).assign(z=lambda t: -t.y)
    dataset = dataset_of(both, targets=["y", "z"], curve=CURVE | {"id": ["id", "rep"]})
    assert (dataset.targets, dataset.times) == (("y at 1", "y at 4", "z at 1", "z at 4"), ())
    assert (dataset.rows[6], dataset.n_groups) == ("F2, 2", 6)
    np.testing.assert_allclose(dataset.y[:6], np.hstack([LINES, -LINES]))


def test_a_feature_that_changes_within_a_curve(long, dataset_of, refusal):
    long.loc[7, "dose"] = 11
    remedies = ("`where`", "`curve.reduce`", "`ignore`")
    refusal(long, "curve", "'dose'", "'F3'", "row 7", *remedies, curve=CURVE)
    for way, value in {"first": 11, "max": 11, "mean": 5}.items():
        assert dataset_of(long, curve=CURVE | {"reduce": {"1": way}}).x[1, 0] == value


def test_dose_rows_and_a_second_endpoint(trial):
    curve = CURVE | {"reduce": {"amt": "max"}}
    given = {"targets": "y", "where": {"kind": "conc", "evid": 0}, "curve": curve}
    dataset, spec = prepare(trial, parse_spec(given))
    np.testing.assert_allclose(dataset.y, LINES)
    assert dataset.x.tolist() == [[dose] for dose in range(2, 8)]
    new = encode_new_rows(trial.drop(columns="y"), dataset, spec, 1)
    assert (new.rows, new.x.tolist()) == (dataset.rows, dataset.x.tolist())
    assert encode_new_rows([{"amt": 3}], dataset, spec, 1).x.tolist() == [[3]]


def test_points_that_differ_in_an_ignored_column_are_not_averaged(trial, dataset_of, refusal):
    curve = CURVE | {"reduce": {"amt": "max"}}
    refusal(trial, "curve", "'kind'", "'conc', 'effect'", curve=curve, ignore=["kind", "evid"])
    replicates = trial.rename(columns={"kind": "replicate"})
    [_, warning] = dataset_of(replicates, curve=curve, ignore=["replicate", "evid"]).warnings
    assert "differ in 'replicate'" in warning


@pytest.mark.parametrize(
    ("cell", "curve", "field", "words"),
    [
        (("id", None), {}, "curve", "Row 5 has no curve id"),
        (("t", None), {}, "curve", "Row 5 has a value of 'y' but no time"),
        (("t", "pre"), {}, "table", "row 5: 'pre'"),
        (("y", "BLQ"), {}, "table", "row 5: 'BLQ'"),
        (("y", 1), {"at": [1, 60]}, "curve", "0 to 5"),
        (("y", 1), {"time": "y"}, "curve", "target"),
    ],
)
def test_refusals(long, refusal, cell, curve, field, words):
    long = long.astype(object)
    long.loc[5, cell[0]] = cell[1]
    refusal(long, field, words, curve=CURVE | curve)


def test_the_zero_point_needs_no_model(long, dataset_of):
    dataset = dataset_of(long, curve=CURVE | {"at": [0, 1, 4]})
    assert (dataset.times, dataset.dropped[0].name) == ((1, 4), "y at 0")
    np.testing.assert_allclose(dataset.y, LINES)


def test_times_that_most_curves_share_are_chosen(long):
    long = pd.concat([long, long[:1].assign(t=9, y=54)])
    dataset, spec = prepare(long, parse_spec({"targets": "y", "curve": {"id": "id", "time": "t"}}))
    assert spec.curve.at == [0.5, 2, 5]
    assert "times 0.5, 2, 5" in dataset.warnings[0]


def test_actual_sampling_times_give_round_ones_that_the_curves_cover(dataset_of):
    rng = np.random.default_rng(0)
    rows = [
        (c, c**2, t * rng.lognormal(0, 0.03), c + t) for c in range(20) for t in (1, 2, 4, 8, 24)
    ]
    long = pd.DataFrame(rows, columns=["id", "dose", "t", "y"])
    dataset = dataset_of(long, curve=CURVE | {"at": None})
    np.testing.assert_allclose(dataset.times, [1, 2, 4, 8, 24], rtol=0.25)
    assert np.isnan(dataset.y).mean(axis=0).max() <= 0.2


@pytest.mark.parametrize(
    "at", [[pd.Timedelta(minutes=60), 4], np.array([1, 4], "m8[h]").astype("m8[ns]")]
)
def test_durations_are_hours(long, at):
    long["t"] = pd.to_timedelta(long.t, "h")
    curve = CURVE | {"at": at}
    dataset, spec = prepare(long, parse_spec({"targets": "y", "curve": curve}))
    np.testing.assert_allclose(dataset.y, LINES)
    assert spec.time_unit == "h"


@pytest.mark.parametrize("marks", [["EVID", "MDV"], ["MDV"], []])
def test_nonmem_s_dose_rows_are_no_measurements_and_give_the_dose(marks):
    rows = [(i, 0, 10 * i, 0.0, 1, 1) for i in range(1, 7)]
    rows += [(i, t, 0, i * 8 / t, 0, 0) for i in range(1, 7) for t in (1, 2, 4)]
    rows += [(1, 3, 0, 0.0, 0, 1)] * bool(marks)
    table = pd.DataFrame(rows, columns=["ID", "TIME", "AMT", "DV", "EVID", "MDV"])
    table = table[["ID", "TIME", "AMT", "DV", *marks]]
    given = {"targets": "DV", "curve": {"id": "ID", "time": "TIME", "at": [1, 3]}}
    dataset, spec = prepare(table, parse_spec(given))
    np.testing.assert_allclose(dataset.y, np.outer(range(1, 7), [8, 3]))
    assert dataset.x[:, 0].tolist() == [10, 20, 30, 40, 50, 60]
    new = encode_new_rows(table, dataset, spec, 1, targets=True)
    np.testing.assert_array_equal(np.hstack([new.x, new.y]), np.hstack([dataset.x, dataset.y]))
    assert list(new.kept.ID) == [1, 2, 3, 4, 5, 6]


def test_a_missing_id_among_alternating_curves_is_not_guessed(long, refusal):
    long = long.sort_values("t", ignore_index=True)
    long.loc[8, "id"] = None
    refusal(long, "curve", "Row 8 has no curve id", curve=CURVE)


def test_an_odd_feature_cell_is_named_by_its_row_in_the_file(long, refusal):
    long["dose"] = long.dose.astype(object).mask(long.id == "F3", "<1")
    refusal(long.to_csv(index=False).encode(), "table", "row 6: '<1'", curve=CURVE)


def test_several_doses_are_one_only_on_request(trial, dataset_of, refusal):
    trial = trial[trial.kind == "conc"]
    twice = pd.concat([trial, trial[trial.evid == 1].iloc[:1].assign(t=2)], ignore_index=True)
    keys = refusal(twice, "curve", "'F2' has several doses", curve=CURVE).suggestion[1]
    assert "counts as one: the max" in dataset_of(twice, **keys).warnings[0]
