"""Non-compartmental summaries of concentration curves."""

import math

import numpy as np
from numpy.typing import ArrayLike

from consift.arrays import Floats, Mask
from consift.durations import in_hours
from consift.errors import InputError

_NAMES = ("Cmax", "Tmax", "Tlag", "AUClast", "Lambda_z", "AUCINF_obs")
_FEWEST_TAIL_POINTS = 3
_R2_TOLERANCE = 1e-4
"""WinNonlin's: of tails whose adjusted R² is this close to the best, it takes the longest."""
_ROUNDING = 1e-12


def curve_summary(
    times: ArrayLike, concentrations: ArrayLike, dose: float | None = None
) -> dict[str, float | None]:
    """Summarise one curve by WinNonlin's rules, with linear trapezoids.

    Returns Cmax, Tmax, Tlag, AUClast, Lambda_z and AUCINF_obs, and with a dose Cl_F_obs and
    Vz_F_obs. A value that the curve does not define is None. Blank points are left out, repeats
    at one time are averaged, and a negative concentration counts as 0. The dose is at time 0,
    where the curve starts from 0 unless it has a sample, and earlier samples do not count.
    Durations count as hours. If the first sample after the dose is the highest, the peak may have
    been missed, and there is no AUCINF_obs, Cl_F_obs or Vz_F_obs.

    >>> summary = curve_summary([1, 2, 3, 4, 5], [6, 8, 4, 2, 1])
    >>> summary["AUClast"], round(summary["Lambda_z"], 4)
    (20.5, 0.6931)
    """
    if getattr(getattr(times, "dtype", None), "kind", "") == "M":
        raise InputError("The times are dates. Subtract the time of the dose from them.")
    try:
        time, level = np.asarray(in_hours(times), float), np.asarray(concentrations, float)
    except (TypeError, ValueError) as error:
        raise InputError(f"Times and concentrations must be numbers: {error}.") from None
    if time.ndim != 1 or time.shape != level.shape:
        raise InputError(
            "Give one list of times and one of concentrations, of equal length. "
            f"Their shapes are {time.shape} and {level.shape}."
        )
    doses = None if dose is None else np.array([checked_dose(dose)])
    figures = curve_summaries(time, level[None], doses)
    return {name: None if math.isnan(value) else float(value) for name, [value] in figures.items()}


def checked_dose(dose: object) -> float:
    if not (isinstance(dose, int | float | np.number) and 0 < dose < math.inf):
        raise InputError(f"The dose must be a number above 0, but got {dose!r}.", "dose")
    return float(dose)


def curve_summaries(times: Floats, curves: Floats, doses: Floats | None) -> dict[str, Floats]:
    """Like `curve_summary`, for `curves` of shape (rows, times). What is undefined is NaN.

    A time at which all curves are blank is left out. A curve with another blank has no summary.
    """
    time, level = _distinct_points(times, curves)
    figures = np.full((len(_NAMES), len(level)), np.nan)
    if len(time):
        whole = ~np.isnan(level).any(axis=1)
        figures[:, whole] = _summaries(time, level[whole])
    summaries = dict(zip(_NAMES, figures, strict=True))
    if doses is not None:
        clearance = doses / summaries["AUCINF_obs"]
        summaries |= {"Cl_F_obs": clearance, "Vz_F_obs": clearance / summaries["Lambda_z"]}
    return summaries


def _distinct_points(times: Floats, curves: Floats) -> tuple[Floats, Floats]:
    known = ~np.isnan(curves).all(axis=0)
    if not np.isfinite(times[known]).all() or np.isinf(curves).any():
        raise InputError("Each concentration needs a time, and both must be finite.")
    known &= times >= 0
    time, point, repeats = np.unique(times[known], return_inverse=True, return_counts=True)
    sums = np.zeros((len(curves), len(time)))
    np.add.at(sums.T, point, curves.T[known])
    level = np.maximum(sums / repeats, 0.0)
    if len(time) and time[0] > 0:
        return np.append(0.0, time), np.pad(level, ((0, 0), (1, 0)))
    return time, level


def _summaries(time: Floats, level: Floats) -> list[Floats]:
    """Return the values of `_NAMES`."""
    rows, points, positive = np.arange(len(level)), np.arange(len(time)), level > 0
    peak, first, last = level.argmax(axis=1), positive.argmax(axis=1), (positive * points).argmax(1)
    lag = np.where(positive.any(axis=1), np.where(first, time[first - 1], 0.0), np.nan)
    trapezoids = np.diff(time) * (level[:, 1:] + level[:, :-1]) / 2
    area = trapezoids.sum(axis=1, where=points[1:] <= last[:, None])
    # Measured from the last point, a flat tail is exactly 0 and the sums of squares stay precise.
    logs = np.log(np.where(positive, level, 1.0))
    tail = positive & (points > peak[:, None])
    rate = _terminal_rate(time - time[last, None], logs - logs[rows, last, None], tail)
    # Any part of the exposure may lie before a first sample that is already the highest.
    whole_area = np.where(peak == 1, np.nan, area + level[rows, last] / rate)
    return [level[rows, peak], time[peak], lag, area, rate, whole_area]


def _terminal_rate(x: Floats, y: Floats, tail: Mask) -> Floats:
    """Fit lines to a tail's last 3, 4, ... points. The longest of the best falling ones wins."""

    def sum_to_end(values: Floats | float) -> Floats:
        return np.where(tail, values, 0.0)[:, ::-1].cumsum(axis=1)[:, ::-1]

    count, sum_x, sum_y = sum_to_end(1.0), sum_to_end(x), sum_to_end(y)
    with np.errstate(divide="ignore", invalid="ignore"):
        xx = sum_to_end(x * x) - sum_x * sum_x / count
        xy = sum_to_end(x * y) - sum_x * sum_y / count
        yy = sum_to_end(y * y) - sum_y * sum_y / count
        falling = (count >= _FEWEST_TAIL_POINTS) & (xy < -_ROUNDING * np.sqrt(xx * yy))
        unexplained = (1 - xy**2 / xx / yy) * (count - 1) / (count - 2)
        adjusted_r2 = np.where(falling, 1 - unexplained, -np.inf)
        rates = np.where(falling, -xy / xx, np.nan)
    among_best = adjusted_r2 >= adjusted_r2.max(axis=1, keepdims=True) - _R2_TOLERANCE
    return np.asarray(rates[np.arange(len(rates)), among_best.argmax(axis=1)])
