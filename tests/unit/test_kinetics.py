import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import linregress

from consift import InputError, curve_summary
from consift.curves.kinetics import curve_summaries

# Theophylline, subjects 1 and 2 (Boeckmann, Sheiner and Beal 1994).
FIRST = (
    [0, 0.25, 0.57, 1.12, 2.02, 3.82, 5.1, 7.03, 9.05, 12.12, 24.37],
    [0.74, 2.84, 6.57, 10.5, 9.66, 8.58, 8.36, 7.47, 6.89, 5.94, 3.28],
)
SECOND = (
    [0, 0.27, 0.52, 1, 1.92, 3.5, 5.02, 7.03, 9, 12, 24.3],
    [0, 1.72, 7.91, 8.31, 8.33, 6.85, 6.08, 5.4, 4.55, 3.01, 0.9],
)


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
