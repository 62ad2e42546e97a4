"""Choose the times at which to predict the curves of a long table."""

import numpy as np

from consift.arrays import Floats, Mask
from consift.data.curves.release import Points
from consift.errors import InputError

_COVERAGES = (0.8, 0.5)
"""The share of curves that must cover a time. The second applies if the first leaves too few."""
_MOST_SHARED, _MOST_MADE_UP = 24, 12
"""How many times are chosen from the sampling times, or else as round numbers."""
_ENOUGH = 3
"""The times that f2 needs."""
_NEAR = 1.2
"""Actual times scatter by about this factor around the planned one."""


def common_times(points: Points, held: Mask) -> list[float]:
    """Return times that most curves cover. `held` marks the curves that go on past their end.

    These are the sampling times that half of the curves share or, if there are too few such,
    round numbers that are spread as the sampling times are.
    """
    ends = points.ends
    starts = np.sort(points.times[np.append(0, ends[:-1] + 1)])
    stops = np.sort(np.where(held, np.inf, points.times[ends]))

    def coverage(times: Floats) -> Floats:
        return (np.searchsorted(starts, times, "right") - np.searchsorted(stops, times)) / len(ends)

    # There is nothing to predict before the dose, nor at it unless the curves have a baseline.
    at_dose = points.values[points.times == 0]
    has_baseline = 2 * np.count_nonzero(at_dose) > len(at_dose)
    sampled = points.times[(points.times > 0) | ((points.times == 0) & has_baseline)]
    distinct, counts = np.unique(sampled, return_counts=True)
    chosen = np.empty(0)
    for share in _COVERAGES:
        chosen = distinct[(2 * counts >= len(ends)) & (coverage(distinct) >= share)]
        first = starts[int(np.ceil(share * len(ends))) - 1]
        last = stops[int((1 - share) * len(ends))]
        near = sampled[(sampled >= first / _NEAR) & (sampled <= last * _NEAR)]
        wanted = min(round(len(near) / len(ends)), _MOST_MADE_UP) if first <= last else 0
        if wanted and (2 * len(chosen) <= wanted or len(chosen) < _ENOUGH <= wanted):
            spread = np.quantile(near, (np.arange(wanted) + 0.5) / wanted)
            chosen = np.unique([_round_within(time, first, last) for time in spread])
        if len(chosen) >= min(_ENOUGH, len(distinct)):
            break
    if not len(chosen):
        raise InputError("Half of the curves share no time. Choose some in `curve.at`.", "curve")
    picks = np.linspace(0, len(chosen) - 1, min(len(chosen), _MOST_SHARED)).round().astype(int)
    return [float(time) for time in chosen[picks]]


def _round_within(time: float, first: float, last: float) -> float:
    """Return the nearest time from `first` to `last`, to two digits if there is such."""
    time = min(max(time, first), last)
    step = 10.0 ** (np.floor(np.log10(time or 1)) - 1)
    nearby = (float(f"{time + shift:.2g}") for shift in (0, step, -step))
    return next((rounded for rounded in nearby if first <= rounded <= last), time)
