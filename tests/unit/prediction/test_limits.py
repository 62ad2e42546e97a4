"""Predictions stay within what a target can be."""

import numpy as np
import pandas as pd
import pytest

import consift
from consift.prediction import Prediction
from consift.report.prediction_text import describe

TIMES = [10, 20, 40]
RELEASE = [f"q{time}" for time in TIMES]
EXTREMES = pd.DataFrame({"x": [-30, 1, 9, 40]})


def release(n, seed=0):
    """Profiles that level off, which a straight line overshoots."""
    rng = np.random.default_rng(seed)
    x = rng.uniform(1, 9, n)
    percent = -100 * np.expm1(-np.outer(x**2 / 300, TIMES) * rng.lognormal(0, 0.3, (n, 1)))
    return pd.DataFrame(percent, columns=RELEASE).assign(x=x)


def long(table):
    melted = table.rename_axis("id").reset_index().melt(["id", "x"], RELEASE, "time", "q")
    return melted.assign(time=melted.time.str[1:].astype(int))


def compare(table, **spec):
    spec = {"models": "linear", "links": "none", "resampling": {"folds": 5}} | spec
    return consift.compare(table, n_jobs=1, **spec)


def test_percent_dissolved_stays_between_0_and_100_and_is_still_covered():
    result, fresh = compare(release(200), targets=RELEASE, metric="f2"), release(1000, seed=1)
    answer = result.predict(EXTREMES).filter(like="q").to_numpy()
    assert (answer.min(), answer.max()) == (0, 100)
    answer = result.predict(fresh)
    for target in RELEASE:
        covered = fresh[target].between(answer[f"{target}_lower"], answer[f"{target}_upper"])
        assert covered.mean() == pytest.approx(0.9, abs=0.04)


def test_an_assay_that_read_past_a_limit_widens_it():
    table = release(30)
    table.loc[0, RELEASE] = [-0.5, 60, 103]
    answer = compare(table, targets=RELEASE, metric="f2").predict(EXTREMES).filter(like="q")
    assert (answer.min(axis=None), answer.max(axis=None)) == (-0.5, 103)


def test_release_does_not_fall_where_the_fast_curves_ended_early():
    table = release(40)
    table.loc[table.q20 > 80, "q40"] = np.nan
    answer = compare(table, targets=RELEASE, metric="f2", models="extra_trees").predict(table)
    assert (np.diff(answer[RELEASE]) >= 0).all()


def test_release_may_fall_as_far_as_a_measured_curve_did():
    table = release(30).eval("q40 = q20 / 2")
    answer = compare(table, targets=RELEASE, metric="f2").predict(table.query("3 < x < 7"))
    np.testing.assert_allclose(answer.q40, answer.q20 / 2)


def test_concentrations_have_a_floor_and_no_ceiling():
    table = release(30)
    table[RELEASE] = 100 - table[RELEASE]
    answer = compare(table, targets=RELEASE).predict(EXTREMES, times=TIMES).filter(like="q")
    assert answer.min(axis=None) == 0
    assert answer.q10.max() > 200


def test_targets_that_only_look_like_percent_keep_their_predictions():
    table = release(30)
    answer = compare(table, targets=RELEASE).predict(pd.DataFrame({"x": [-30, 7, 40]}))
    wanted = np.polyval(np.polyfit(table.x, table.q40, 1), [-30, 7, 40])
    np.testing.assert_allclose(answer.q40, wanted)
    assert answer.q40_upper[1] > 100
    assert answer.q40_upper[2] > answer.q40[2] > 100


def test_a_lone_target_keeps_its_prediction():
    table = release(30)[["x", "q10"]]
    answer = compare(table, targets="q10").predict(pd.DataFrame({"x": [-30, 1.5]}))
    wanted = np.polyval(np.polyfit(table.x, table.q10, 1), [-30, 1.5])
    np.testing.assert_allclose(answer.q10, wanted)
    assert answer.q10_lower[0] < answer.q10[0] < 0
    assert answer.q10_lower[1] == 0


def test_only_concentrations_are_printed_with_kinetic_summaries():
    curve, table = {"id": "id", "time": "time", "at": TIMES}, long(release(20))
    dissolution = compare(table, targets="q", curve=curve)
    assert "Cmax" not in describe(Prediction(dissolution, EXTREMES))
    assert "Cmax" in describe(Prediction(dissolution, EXTREMES, dose=5))
    assert "t50" in describe(Prediction(dissolution, EXTREMES))
    assert "Cmax" not in dissolution.predict(EXTREMES)
    blood = compare(table.eval("q = 100 - q"), targets="q", curve=curve)
    assert "Cmax" in describe(Prediction(blood, EXTREMES))
