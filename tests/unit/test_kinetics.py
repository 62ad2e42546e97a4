import math

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import linregress

from consift import InputError, curve_summary
from consift.data.curves.kinetics import curve_summaries

# Theophylline, subjects 1 and 2 (Boeckmann, Sheiner and Beal 1994).
FIRST = (
    [0, 0.25, 0.57, 1.12, 2.02, 3.82, 5.1, 7.03, 9.05, 12.12, 24.37],
    [0.74, 2.84, 6.57, 10.5, 9.66, 8.58, 8.36, 7.47, 6.89, 5.94, 3.28],
)
SECOND = (
    [0, 0.27, 0.52, 1, 1.92, 3.5, 5.02, 7.03, 9, 12, 24.3],
    [0, 1.72, 7.91, 8.31, 8.33, 6.85, 6.08, 5.4, 4.55, 3.01, 0.9],
)
# Subjects 5, 6, 7 and 10: their times, their concentrations, and what NonCompart gives with a dose
# of 320 for AUClast, Lambda_z, AUCINF_obs, Cl_F_obs and Vz_F_obs.
NONCOMPART = [
    (
        [0.0, 0.3, 0.52, 1.0, 2.02, 3.5, 5.02, 7.02, 9.1, 12.0, 24.35],
        [0.0, 2.02, 5.63, 11.4, 9.33, 8.74, 7.56, 7.09, 5.9, 4.37, 1.57],
        [121.2944, 0.08661888, 139.41978, 2.295227, 26.49799],
    ),
    (
        [0.0, 0.27, 0.58, 1.15, 2.03, 3.57, 5.0, 7.0, 9.22, 12.1, 23.85],
        [0.0, 1.29, 3.08, 6.44, 6.32, 5.53, 4.94, 4.02, 3.46, 2.78, 0.92],
        [73.77555, 0.08779574, 84.25442, 3.79802, 43.25973],
    ),
    (
        [0.0, 0.25, 0.5, 1.02, 2.02, 3.48, 5.0, 6.98, 9.0, 12.05, 24.22],
        [0.15, 0.85, 2.35, 5.02, 6.58, 7.09, 6.66, 5.25, 4.39, 3.53, 1.15],
        [90.7534, 0.0883365, 103.7718, 3.083689, 34.90844],
    ),
    (
        [0.0, 0.37, 0.77, 1.02, 2.05, 3.55, 5.05, 7.08, 9.38, 12.1, 23.7],
        [0.24, 2.89, 5.22, 6.41, 7.83, 10.21, 9.18, 8.02, 7.14, 5.68, 2.42],
        [138.3681, 0.07495982, 170.65206, 1.87516, 25.01554],
    ),
]


@pytest.mark.parametrize(("times", "levels", "expected"), NONCOMPART)
def test_against_noncompart(times, levels, expected):
    summary = curve_summary(times, levels, 320)
    assert list(summary.values())[3:] == pytest.approx(expected, rel=1e-6)


@pytest.mark.parametrize("before", [[], [(0, 0)], [(-0.5, 0)], [(-24, 3)]])
def test_a_curve_starts_from_zero_at_the_dose(before):
    points = [*before, (2, 4), (4, 10), (6, 5), (8, 2), (10, 1)]
    summary = curve_summary(*zip(*points, strict=True))
    assert (summary["AUClast"], summary["Tlag"]) == (4 + 14 + 15 + 7 + 3, 0)


@pytest.mark.parametrize("start", [[], [(0, 0)]])
def test_a_missed_peak_gives_a_rate_but_no_clearance(start):
    summary = curve_summary(*zip(*start, (12, 8), (24, 4), (36, 2), (48, 1), strict=True), 50)
    assert summary["Lambda_z"] == pytest.approx(math.log(2) / 12)
    assert [summary[key] for key in ("AUCINF_obs", "Cl_F_obs", "Vz_F_obs")] == [None] * 3


@pytest.mark.parametrize("form", [list, pd.Series, np.asarray, pd.Index])
def test_durations_are_hours(form):
    times = form(pd.to_timedelta(FIRST[0], "h"))
    summary = curve_summary(times, FIRST[1])
    assert (summary["Tmax"], summary["AUClast"]) == pytest.approx((1.12, 148.92305))


def test_published_values():
    expected = {"Cmax": 10.5, "Tmax": 1.12, "Tlag": 0, "AUClast": 148.92305, "Lambda_z": 0.048457}
    expected |= {"AUCINF_obs": 216.611933, "Cl_F_obs": 1.477296, "Vz_F_obs": 30.486748}
    assert curve_summary(*FIRST, dose=320) == pytest.approx(expected, abs=1e-6)
    second = curve_summary(*SECOND)
    assert (second["AUClast"], second["AUCINF_obs"]) == pytest.approx((91.5268, 100.17346))
    assert "Cl_F_obs" not in second


@given(st.floats(0.01, 2), st.permutations(range(8)))
def test_an_exponential_tail_gives_its_rate_in_any_order(rate, order):
    times = np.array([0, 0.5, 1, 2, 3, 5, 8, 9])
    levels = np.where(times < 1, 0, 10 * np.exp(-rate * times))
    summary = curve_summary(times[order], levels[order])
    assert (summary["Tlag"], summary["Tmax"]) == (0.5, 1)
    assert summary["Lambda_z"] == pytest.approx(rate)


def test_the_area_ends_at_the_last_positive_point():
    summary = curve_summary([0, 1, 1, 2, 3, 4, 5], [-1, 3, 5, math.nan, 2, 0, -0.5])
    assert (summary["Cmax"], summary["AUClast"]) == (4, 2 + 6)


@pytest.mark.parametrize(
    "levels", [[1, 2, 3, 4, 5], [1, 2, 9, 4, 2], [9, 1, 2, 3, 4], [9, 3, 3, 3, 3], [0] * 5]
)
def test_no_falling_tail_gives_no_rate(levels):
    summary = curve_summary(range(5), levels, dose=1)
    assert [summary[key] for key in ("Lambda_z", "AUCINF_obs", "Vz_F_obs")] == [None] * 3
    assert summary["Cmax"] == max(levels)


@given(st.lists(st.lists(st.integers(-1, 9), min_size=7, max_size=7), min_size=1, max_size=4))
def test_many_curves_at_once_match_a_line_fitted_to_each_tail(curves):
    times, curves = np.array([0, 0.5, 1, 2, 4, 7, 12]), np.array(curves, float)
    rates = curve_summaries(times, curves, None)["Lambda_z"]
    for curve, rate in zip(curves, rates, strict=True):
        tail = [at for at in range(curve.argmax() + 1, 7) if curve[at] > 0]
        fits = {
            n: linregress(times[tail[-n:]], np.log(curve[tail[-n:]]))
            for n in range(3, len(tail) + 1)
        }
        fits = {n: fit for n, fit in fits.items() if fit.slope < -1e-9}
        r2 = {n: 1 - (1 - fit.rvalue**2) * (n - 1) / (n - 2) for n, fit in fits.items()}
        best = [-fits[n].slope for n in fits if r2[n] >= max(r2.values()) - 1e-4]
        assert rate == pytest.approx(best[-1] if best else math.nan, nan_ok=True)


def test_a_blank_curve_has_no_values():
    assert set(curve_summary([1, 2], [math.nan, None]).values()) == {None}


@pytest.mark.parametrize(
    "arguments",
    [([1, 2], [1]), ([1], ["high"]), ([math.nan], [1]), ([1], [math.inf]), ([1], [1], 0)],
)
def test_bad_input(arguments):
    with pytest.raises(InputError):
        curve_summary(*arguments)
