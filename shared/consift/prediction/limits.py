"""Values that a target cannot take: no concentration is negative, and no tablet undissolves.

Every limit is wide enough for all that was measured, so the data can overrule a rule.
"""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from consift.arrays import Floats
from consift.panels import Panel, is_dissolution
from consift.result import Result


def within_limits(
    result: Result, panels: Sequence[Panel], predicted: Floats, half_widths: Floats
) -> tuple[Floats, Floats, Floats]:
    """Return the predictions and their intervals' lower and upper ends."""
    y, values = result.dataset.y, predicted.copy()
    low, high = np.full(y.shape[1], -np.inf), np.full(y.shape[1], np.inf)
    for panel in panels:
        at, dissolves = list(panel.targets), is_dissolution(result, panel)
        if dissolves:
            low[at], high[at] = np.nanmin(y[:, at], initial=0), np.nanmax(y[:, at], initial=100)
            for before, after in pairwise(at):
                steepest_fall = np.nanmax(y[:, before] - y[:, after], initial=0)
                least = values[:, before] - steepest_fall
                np.copyto(values[:, after], least, where=values[:, after] < least)
        elif not (y[:, at] < 0).any():
            low[at] = 0
        if dissolves or panel.is_curve:
            values[:, at] = values[:, at].clip(low[at], high[at])
    # A lone target may be a quantity that has only happened to be positive so far.
    low_of_row = np.where(values < low, -np.inf, low)
    lower = np.maximum(values - half_widths, low_of_row)
    return values, lower, np.minimum(values + half_widths, high)
