"""Curves of release: their end, their shape, their figures and their similarity."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import consift
from consift.data.curves.panels import panels_of
from consift.data.curves.possible_values import as_delivered
from consift.data.curves.release import release_summaries
from consift.data.curves.similarity import Basis, similarity
from consift.data.preparation.prepare import prepare
from consift.metrics import f2
from consift.spec.given import parse_spec

TIMES = [5, 10, 15, 30, 60]
NAMES = [f"q{time}" for time in TIMES]


def release(count=30):
    rng = np.random.default_rng(0)
    rate = rng.uniform(0.02, 0.2, count)
    percent = -100 * np.expm1(-np.outer(rate, TIMES)) + rng.normal(0, 1, (count, 5))
    return pd.DataFrame(percent, columns=NAMES).assign(rate=rate)


def prepared(table, **spec):
    return prepare(table, parse_spec({"targets": NAMES} | spec))


def fitted(table, **spec):
    spec = {"targets": NAMES, "models": "linear", "links": "none", "resampling": "kfold"} | spec
    return consift.compare(table, n_jobs=1, **spec)


@pytest.mark.parametrize("is_long", [False, True])
def test_a_finished_curve_is_finished_later_too(is_long):
    table = release().astype(object)
    table.loc[:3, NAMES] = [
        [50, 80, 96, None, None],
        [20, 35, 50, None, None],
        [60, 75, 76, None, None],
        [50, None, 90, 95, None],
    ]
    spec, off = {"times": TIMES}, {"times": TIMES, "cumulative": False}
    if is_long:
        table = table.reset_index().melt(["index", "rate"], NAMES, "t", "q").dropna()
        table["t"] = table.t.str[1:].astype(int)
        spec = {"targets": "q", "curve": {"id": "index", "time": "t", "at": TIMES}}
        off = spec | {"curve": spec["curve"] | {"after_end": "blank"}}
    dataset = prepared(table, **spec)[0]
    np.testing.assert_array_equal(dataset.y[:4, -1], [96, np.nan, 76, 95])
    assert "In 3 " in dataset.warnings[0]
    assert np.isnan(prepared(table, **off)[0].y[:4, -1]).all()


def test_concentrations_are_never_carried_on():
    table = release()
    table[NAMES] = np.outer(0.9 + table.rate, [40, 90, 100, 60, 20])
    table.loc[0, NAMES[3:]] = None
    assert np.isnan(prepared(table, times=TIMES)[0].y[0, -1])


@settings(max_examples=25)
@given(st.lists(st.floats(-50, 150), min_size=5, max_size=5))
def test_what_is_delivered_rises_and_owes_nothing_to_other_rows(predicted):
    dataset, spec = prepared(release(), metric="f2")
    train, predicted = np.arange(20), np.array([predicted])
    delivered = as_delivered(dataset, spec, train, predicted)
    assert (np.diff(delivered) >= 0).all()
    assert 0 <= delivered.min() <= delivered.max() <= dataset.y[train].max() + 1e-9
    y = dataset.y.copy()
    y[20:] = [300, 0, -40, 500, 1]
    np.testing.assert_array_equal(
        as_delivered(replace(dataset, y=y), spec, train, predicted), delivered
    )


def test_one_curve_that_fell_does_not_let_predictions_fall():
    table = release()
    table.loc[0, "q60"] -= 30
    dataset, spec = prepared(table, times=TIMES)
    delivered = as_delivered(dataset, spec, np.arange(30), np.array([[30.0, 60, 80, 93, 81]]))
    assert delivered.tolist() == [[30, 60, 80, 87, 87]]


@pytest.mark.parametrize(
    ("names", "sizes"),
    [
        (["30 min", "1 h", "2 h"], [3]),
        (["Q 7.5", "Q 15", "Q 30"], [3]),
        (["day 1", "day 2", "day 3"], [3]),
        (["Y1", "Y2", "Y3"], [1, 1, 1]),
        (["D10", "D50", "D90"], [1, 1, 1]),
    ],
)
def test_names_may_suggest_a_curve_but_change_no_number(names, sizes):
    table, new = release()[[*NAMES[2:], "rate"]], {"rate": [-1, 0.1, 0.19, 1]}
    named = fitted(table.set_axis([*names, "rate"], axis=1), targets=names)
    plain = fitted(table.set_axis([*"abc", "rate"], axis=1), targets=[*"abc"])
    assert [len(panel.targets) for panel in panels_of(named.dataset, named.resolved)] == sizes
    np.testing.assert_array_equal(named.predict(new), plain.predict(new))
    line = np.polyfit(table.rate, table.q15, 1)
    assert named.predict(new)[names[0]].iloc[1] == pytest.approx(np.polyval(line, 0.1))


def test_times_overrule_the_names():
    assert len(panels_of(*prepared(release(), times=False))) == 5
    assert panels_of(*prepared(release(), targets=["q30", "q5"], times=[1, 2]))[0].times == [1, 2]


def test_the_figures_of_first_order_release():
    times = np.linspace(0.05, 200, 4000)
    found = release_summaries(times, -100 * np.expm1(-0.1 * times[None]))
    assert [value for [value] in found.values()] == pytest.approx(
        [10 * np.log(2), 10 * np.log(5), 10], rel=1e-4
    )


def test_a_column_of_zeros_at_the_start_changes_nothing():
    table, new = release(), {"rate": [0.03, 0.1]}
    plain = fitted(table, times=TIMES, metric="f2")
    with_zero = fitted(table.assign(q0=0), targets=["q0", *NAMES], times=[0, *TIMES], metric="f2")
    assert with_zero.best["score"] == plain.best["score"] > 50
    found = with_zero.predict(new, [0, 20, 35, 50, 70, 90])
    assert found.pop("q0").tolist() == [0, 0]
    pd.testing.assert_frame_equal(found, plain.predict(new, [20, 35, 50, 70, 90]))
    assert found.f2_points.iloc[1] == ", ".join(NAMES)


@pytest.mark.parametrize(
    ("reference", "test", "points", "similar", "basis"),
    [
        ([30, 50, 70, 80, 95], [35, 55, 86, 90, 99], 3, False, Basis.F2),
        ([30, 50, 70, 86, 95], [32, 53, 72, 80, 99], 4, True, Basis.F2),
        ([30, 86, 90, 95, 99], [30, 80, 84, 95, 99], 2, False, Basis.TOO_FEW_POINTS),
        ([90, 95, 97, 99, 99], [40, 70, 86, 95, 99], 1, True, Basis.VERY_RAPID),
        ([30, 50, 70, 86, 95], [np.nan] * 5, 0, False, Basis.NO_VALUES),
    ],
)
def test_the_verdict_follows_the_rule(reference, test, points, similar, basis):
    found = similarity(np.array(reference, float), np.array([test], float), np.array(TIMES))
    assert (found.used.sum(), found.similar[0], found.basis[0]) == (points, similar, basis)
    expected = f2(reference[:points], test[:points]) if points >= 3 else np.nan
    assert found.f2[0] == pytest.approx(expected, nan_ok=True)


@pytest.mark.parametrize(("unit", "similar"), [(None, False), ("min", True), ("h", False)])
def test_very_rapid_means_minutes(unit, similar):
    result = fitted(release(), times=TIMES, time_unit=unit)
    assert result.predict({"rate": 0.19}, [88, 95, 99, 100, 100]).similar.tolist() == [similar]


def test_a_row_without_values_gets_no_verdict():
    found = fitted(release()).predict(b"name,rate\nA,0.05\nB,\n", [25, 42, 55, 75, 90])
    assert found.similar.tolist() == [True, None]
    assert found.name.tolist() == ["A", "B"]
