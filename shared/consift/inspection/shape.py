"""A curve's direction, and the two points between which its size is read."""

from typing import NamedTuple

import numpy as np

from consift.arrays import Floats, Mask, coarse
from consift.inspection.axes import Axis
from consift.inspection.correction import Curves

_ALPHA = 0.02
"""How often a feature without any effect gets a direction."""
_ALPHA_IF_CONFIRMED = 0.06
"""A looser alpha, as the feature is already confirmed for some target."""
_ALPHA_OF_EXTREMUM = 0.1
"""A peak or a dip must differ from both ends of its curve at this alpha."""
_LEAST_TURN = 0.15
"""The share of its height that a curve must give back to have a peak."""
_NEGLIGIBLE = 0.02
"""An effect of less than this share of the target's SD is flat, however certain it is."""


class Evidence(NamedTuple):
    """What the job has found out about a feature."""

    is_confirmed: bool
    is_label: bool
    alpha_multiplier: float
    """Below 1 where the feature may have been selected for looking good."""


class Shape(NamedTuple):
    """`start` and `end` are the axis's points between which the effect's size is read."""

    direction: str
    start: int
    end: int


def shapes_of(axis: Axis, curves: Curves, spreads: Floats, evidence: Evidence) -> list[Shape]:
    """Return one for each output. `spreads` are the targets' standard deviations."""
    count, points = len(axis.grid), np.eye(len(axis.points))
    contrasts = points[:count] - axis.shares
    # A higher lot number is not more of anything.
    is_ordered = axis.is_ordered and not evidence.is_label
    if is_ordered:  # a slope and a bend
        contrasts = axis.shapes[:, : min(2, count - 1)].T * axis.shares
    p_values = len(contrasts) * _p_values(curves, contrasts).min(axis=1, initial=1.0)
    alphas = np.full(len(spreads), _ALPHA * evidence.alpha_multiplier)
    if evidence.is_confirmed:
        alphas[p_values.argmin()] = max(_ALPHA_IF_CONFIRMED / len(spreads), _ALPHA)
    clear = p_values < alphas
    clear &= np.ptp(curves.values[:, :count], axis=1) > _NEGLIGIBLE * spreads
    from_ends = np.vstack([points - points[0], points - points[count - 1]])
    turns = np.logical_and(*np.hsplit(_p_values(curves, from_ends) < _ALPHA_OF_EXTREMUM, 2))
    blank_differs = np.zeros(len(clear), bool)
    if axis.has_blank:
        blank_differs = _p_values(curves, points[-1:])[:, 0] < alphas
        blank_differs &= np.abs(curves.values[:, -1]) > _NEGLIGIBLE * spreads
    shapes = []
    for at, values in enumerate(curves.values):
        if clear[at]:
            shapes.append(_shape(coarse(values[:count]), turns[at], is_ordered))
        elif blank_differs[at]:
            shapes.append(Shape("differs", int(axis.steps[-1, 0]), count))
        else:
            shapes.append(Shape("flat", 0, count - 1))
    return shapes


def _shape(values: Floats, turns: Mask, is_ordered: bool) -> Shape:
    lowest, highest, last = int(values.argmin()), int(values.argmax()), len(values) - 1
    if not is_ordered:
        return Shape("differs", lowest, highest)
    low_end, high_end = (0, last) if values[0] <= values[last] else (last, 0)
    peak = (values[highest] - values[high_end]) * turns[highest]
    dip = (values[low_end] - values[lowest]) * turns[lowest]
    if max(peak, dip) > _LEAST_TURN * np.ptp(values):
        return Shape("peaks", low_end, highest) if peak >= dip else Shape("dips", high_end, lowest)
    return Shape("rises" if high_end else "falls", 0, last)


def _p_values(curves: Curves, contrasts: Floats) -> Floats:
    from scipy.special import stdtr

    ratios = np.abs(curves.values @ contrasts.T) / curves.errors(contrasts).clip(1e-150)
    return np.asarray(2 * stdtr(curves.df[:, None], -ratios))
