"""Values that a target cannot take: no concentration is negative, and no tablet undissolves.

Every limit is wide enough for all that was measured, so the data can overrule a rule.
"""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from consift.curves.panels import Panel, is_dissolution
from consift.foundation.arrays import Floats
from consift.results.record import Record


def within_limits(
    result: Record, panels: Sequence[Panel], predicted: Floats, half_widths: Floats
) -> tuple[Floats, Floats, Floats]:
    """Return the predictions and their intervals' lower and upper ends.

    Only what the job states can move a prediction. A limit that is merely guessed from the
    targets' names and values shortens an interval, unless the prediction itself is beyond it.
    """
    spec, y, values = result["spec"], result.dataset.y, predicted.copy()
    low, high = np.full(y.shape[1], -np.inf), np.full(y.shape[1], np.inf)
    for panel in panels:
        at, dissolves = list(panel.targets), is_dissolution(result.dataset, result.resolved, panel)
        if dissolves:
            low[at], high[at] = np.nanmin(y[:, at], initial=0), np.nanmax(y[:, at], initial=100)
        elif not (y[:, at] < 0).any():
            low[at] = 0
        if dissolves and (spec["metric"] == "f2" or spec["target_scale"] == 100):
            values[:, at] = _falling_no_faster(values[:, at], y[:, at]).clip(low[at], high[at])
        elif panel.times:
            values[:, at] = values[:, at].clip(low[at])
    lower = np.maximum(values - half_widths, np.where(values < low, -np.inf, low))
    upper = np.minimum(values + half_widths, np.where(values > high, np.inf, high))
    return values, lower, upper


def _falling_no_faster(curves: Floats, measured: Floats) -> Floats:
    """Quick curves often end early, so a late point is learned from slow ones and comes out low."""
    for before, after in pairwise(range(curves.shape[1])):
        least = curves[:, before] - np.nanmax(measured[:, before] - measured[:, after], initial=0)
        np.copyto(curves[:, after], least, where=curves[:, after] < least)
    return curves
