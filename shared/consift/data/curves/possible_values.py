"""What a prediction can be: no concentration is negative, and no tablet undissolves.

Only what the job states can move a prediction, never a guess from the targets' names. Every limit
is wide enough for all that the training rows measured.
"""

import re
from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from consift.arrays import Floats, Ints
from consift.data.curves.panels import Panel, full_release, is_cumulative, is_stated, panels_of
from consift.data.dataset import Dataset
from consift.metrics.base import mean_of_known
from consift.spec.resolved import Resolved


class _Limits(NamedTuple):
    low: float
    high: float
    binding: bool
    """Whether they hold for predictions. Otherwise they only shorten intervals."""
    in_percent: bool = False
    cumulative: bool = False


def as_delivered(
    dataset: Dataset,
    spec: Resolved,
    train: Ints,
    predicted: Floats,
    panels: Sequence[Panel] | None = None,
) -> Floats:
    """Return `predicted`, of shape (rows, outputs), within what the rows `train` show possible.

    `panels` replace the job's own, if a prediction states the times.
    """
    if dataset.classes:
        return predicted
    values = np.array(predicted, float)
    for panel in _sharing_limits(dataset, spec, panels or panels_of(dataset, spec)):
        at = list(panel.targets)
        measured = dataset.y[:, at][train]
        is_all = len(train) == len(dataset.y)
        limits = _limits_of_all(dataset, spec, panel) if is_all else _limits(measured, spec, panel)
        if limits.cumulative:
            values[:, at] = _never_falling(values[:, at].clip(limits.low, limits.high), measured)
        elif limits.binding and limits.in_percent:
            values[:, at] = _falling_no_faster(values[:, at], measured)
        if limits.binding:
            values[:, at] = values[:, at].clip(limits.low, limits.high)
    return values


def interval_ends(
    dataset: Dataset, spec: Resolved, panels: Sequence[Panel], values: Floats, half_widths: Floats
) -> tuple[Floats, Floats]:
    """Return the ends around delivered `values`. A limit holds unless the value is beyond it."""
    low, high = np.empty((2, dataset.y.shape[1]))
    for panel in _sharing_limits(dataset, spec, panels):
        at = list(panel.targets)
        low[at], high[at] = _limits_of_all(dataset, spec, panel)[:2]
    lower = np.maximum(values - half_widths, np.where(values < low, -np.inf, low))
    upper = np.minimum(values + half_widths, np.where(values > high, np.inf, high))
    return lower, upper


def _sharing_limits(dataset: Dataset, spec: Resolved, panels: Sequence[Panel]) -> Sequence[Panel]:
    count = len(dataset.targets)
    if all(is_stated(spec, panel) for panel in panels):
        return panels
    if spec.cumulative is None and len({re.sub(r"[\d.,]+", "0", t) for t in dataset.targets}) == 1:
        return [Panel("", range(count))]  # as 0.2.0 guessed
    return [Panel("", range(at, at + 1)) for at in range(count)]


def _limits_of_all(dataset: Dataset, spec: Resolved, panel: Panel) -> _Limits:
    """Every prediction needs these, so the dataset keeps them."""
    rules = (spec.cumulative, spec.metric, spec.target_scale)
    key = (_Limits, panel.targets, bool(panel.times), rules)
    return dataset.cached(key, lambda: _limits(dataset.y[:, list(panel.targets)], spec, panel))


def _limits(measured: Floats, spec: Resolved, panel: Panel) -> _Limits:
    floor = -np.inf if (measured < 0).any() else 0.0
    if spec.cumulative is None:
        return _limits_of_0_2_0(measured, spec, panel, floor)
    stated = is_stated(spec, panel)
    cumulative = stated and is_cumulative(measured, spec)
    full = full_release(measured, spec) if stated or spec.metric == "f2" else None
    if full is None:
        return _Limits(floor, np.inf, stated, cumulative=cumulative)
    low, high = np.nanmin(measured, initial=0), np.nanmax(measured, initial=full)
    return _Limits(low, high, binding=True, in_percent=True, cumulative=cumulative)


def _limits_of_0_2_0(measured: Floats, spec: Resolved, panel: Panel, floor: float) -> _Limits:
    """A stored result predicts as it did. Its spec has no `cumulative`."""
    low, high = np.nanmin(measured, initial=0), np.nanmax(measured, initial=100)
    rising = panel.is_curve and not (mean_of_known(np.diff(measured).T) < 0).any()
    like_percent = rising and low >= -10 and high <= 110
    if spec.metric == "f2" or (like_percent and spec.target_scale == 100):
        return _Limits(low, high, binding=True, in_percent=True)
    if like_percent and np.nanmax(measured) >= 90:
        return _Limits(low, high, binding=False)
    return _Limits(floor, np.inf, binding=bool(panel.times))


def _never_falling(curves: Floats, measured: Floats) -> Floats:
    """Return the nearest rising curves. A time that few curves reach gives way to the others."""
    weights = np.maximum((~np.isnan(measured)).sum(axis=0), 1)
    for row in np.flatnonzero((np.fmax.accumulate(curves, axis=1) > curves).any(axis=1)):
        from scipy.optimize import isotonic_regression  # slow to load, and seldom needed

        known = ~np.isnan(curves[row])
        curves[row, known] = isotonic_regression(curves[row, known], weights=weights[known]).x
    return curves


def _falling_no_faster(curves: Floats, measured: Floats) -> Floats:
    for before, after in pairwise(range(curves.shape[1])):
        least = curves[:, before] - np.nanmax(measured[:, before] - measured[:, after], initial=0)
        np.copyto(curves[:, after], least, where=curves[:, after] < least)
    return curves
