"""Non-compartmental summaries of a concentration curve."""

import math

import numpy as np
from numpy.typing import ArrayLike

from consift.arrays import Floats
from consift.errors import InputError

NAMES = ("Cmax", "Tmax", "Tlag", "AUClast", "Lambda_z", "AUCINF_obs")
NAMES_WITH_DOSE = ("Cl_F_obs", "Vz_F_obs")

_FEWEST_TAIL_POINTS = 3
_R2_TOLERANCE = 1e-4


def curve_summary(
    times: ArrayLike, concentrations: ArrayLike, dose: float | None = None
) -> dict[str, float | None]:
    """Summarise one curve by WinNonlin's rules, with linear trapezoids.

    Returns Cmax, Tmax, Tlag, AUClast, Lambda_z and AUCINF_obs, and with a dose Cl_F_obs and
    Vz_F_obs. A value that the curve does not define is None. Blank points are left out, repeats
    at one time are averaged, and a negative concentration counts as 0. Areas start at the first
    time given.

    >>> summary = curve_summary([0, 1, 2, 3, 4], [0, 8, 4, 2, 1])
    >>> summary["AUClast"], round(summary["Lambda_z"], 4)
    (14.5, 0.6931)
    """
    time, level = _points(times, concentrations)
    if dose is not None and not (isinstance(dose, int | float | np.number) and 0 < dose < math.inf):
        raise InputError(f"The dose must be a number above 0, but got {dose!r}.", "dose")
    summary: dict[str, float | None] = dict.fromkeys(NAMES + (NAMES_WITH_DOSE if dose else ()))
    if not len(time):
        return summary
    peak, positive = int(level.argmax()), np.flatnonzero(level > 0)
    summary |= {"Cmax": float(level[peak]), "Tmax": float(time[peak]), "AUClast": 0.0}
    if not len(positive):
        return summary
    last, tail = positive[-1], positive[positive > peak]
    area = float(np.trapezoid(level[: last + 1], time[: last + 1]))
    lag = float(time[positive[0] - 1]) if positive[0] else 0.0
    summary |= {"Tlag": lag, "AUClast": area}
    if rate := _terminal_rate(time[tail], np.log(level[tail])):
        total = area + float(level[last]) / rate
        summary |= {"Lambda_z": rate, "AUCINF_obs": total}
        if dose:
            summary |= {"Cl_F_obs": float(dose) / total, "Vz_F_obs": float(dose) / total / rate}
    return summary


def _points(times: ArrayLike, concentrations: ArrayLike) -> tuple[Floats, Floats]:
    try:
        time, level = np.asarray(times, float), np.asarray(concentrations, float)
    except (TypeError, ValueError) as error:
        raise InputError(f"Times and concentrations must be numbers: {error}.") from None
    if time.ndim != 1 or time.shape != level.shape:
        raise InputError(
            "Give one list of times and one of concentrations, of equal length. "
            f"Their shapes are {time.shape} and {level.shape}."
        )
    known = ~np.isnan(level)
    if not np.isfinite([time[known], level[known]]).all():
        raise InputError("Each concentration needs a time, and both must be finite.")
    time, point = np.unique(time[known], return_inverse=True)
    return time, np.maximum(np.bincount(point, level[known]) / np.bincount(point), 0.0)


def _terminal_rate(time: Floats, log_level: Floats) -> float | None:
    """Fit lines to the last 3, 4, ... points. The longest of the best falling ones wins."""
    fits = []
    for count in range(_FEWEST_TAIL_POINTS, len(time) + 1):
        x, y = time[-count:] - time[-count:].mean(), log_level[-count:] - log_level[-count:].mean()
        if x @ y < 0 and np.ptp(log_level[-count:]) > 0:
            r2 = (x @ y) ** 2 / (x @ x) / (y @ y)
            fits.append((1 - (1 - r2) * (count - 1) / (count - 2), float(-(x @ y) / (x @ x))))
    best = max((adjusted for adjusted, _ in fits), default=0.0)
    return next(
        (rate for adjusted, rate in reversed(fits) if adjusted >= best - _R2_TOLERANCE), None
    )
