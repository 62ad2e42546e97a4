"""Whether dissolution profiles are similar, as regulators decide it."""

from enum import IntEnum
from typing import NamedTuple

import numpy as np

from consift.arrays import Floats, Ints, Mask
from consift.data.curves.release import COMPLETE
from consift.metrics.dissolution import SIMILAR_ABOVE, factors

_FEWEST_POINTS = 3
_VERY_RAPID_MINUTES = 15
SIMILAR_MEAN_SQUARE = 10 ** (4 - SIMILAR_ABOVE / 25) - 1
"""The mean squared gap between two profiles at which f2 is 50."""


class Basis(IntEnum):
    """What a verdict rests on."""

    F2 = 0
    VERY_RAPID = 1
    """Both are past 85% within 15 minutes, as the EMA asks. The FDA accepts exactly 85% too."""
    TOO_FEW_POINTS = 2
    NO_VALUES = 3


class Similarity(NamedTuple):
    """How close each row is to a reference profile."""

    reference: Floats
    """One percent per target, NaN where it has none."""
    f2: Floats
    f1: Floats
    """Both are NaN with fewer than three points."""
    similar: Mask
    used: Mask
    """Shape (rows, targets): the points that count."""
    basis: Ints


def similarity(
    reference: Floats, curves: Floats, minutes: Floats | None = None, cutoff: float | None = None
) -> Similarity:
    """Judge `curves` of shape (rows, times) against a `reference`, all in percent.

    The points count up to the first at which either profile is past `cutoff`, 85 by default.
    Without `minutes`, the time of each point, the rule for very rapid profiles cannot apply.

    >>> judged = similarity(np.array([40.0, 65, 87, 97]), np.array([[28.0, 52, 75, 92]]))
    >>> judged.f2.round(1).tolist(), judged.similar.tolist(), judged.used.tolist()
    ([45.4], [False], [[True, True, True, False]])
    """
    used = _counted_points(reference, curves, cutoff)
    enough = used.sum(axis=1) >= _FEWEST_POINTS
    f2, f1 = factors(reference[:, None], np.where(used & enough[:, None], curves, np.nan).T)
    basis = np.select(
        [~used.any(axis=1), _are_very_rapid(reference, curves, minutes), ~enough],
        [Basis.NO_VALUES, Basis.VERY_RAPID, Basis.TOO_FEW_POINTS],
        Basis.F2,
    )
    similar = are_similar(reference, curves, minutes, cutoff)
    return Similarity(reference, f2, f1, similar, used, basis)


def are_similar(
    reference: Floats, curves: Floats, minutes: Floats | None = None, cutoff: float | None = None
) -> Mask:
    """The verdicts of `similarity` alone, quickly enough for millions of simulated curves."""
    used = _counted_points(reference, curves, cutoff)
    squares, counts = np.zeros(len(curves)), np.zeros(len(curves), np.int32)
    for point, values, counts_here in zip(reference, curves.T, used.T, strict=True):
        squares += np.where(counts_here, np.square(values - point), 0.0)
        counts += counts_here
    by_f2 = (counts >= _FEWEST_POINTS) & (squares < SIMILAR_MEAN_SQUARE * counts)
    return by_f2 | _are_very_rapid(reference, curves, minutes)


def _counted_points(reference: Floats, curves: Floats, cutoff: float | None) -> Mask:
    used, going_on = np.zeros(curves.shape, bool, order="F"), np.ones(len(curves), bool)
    cutoff = cutoff or COMPLETE
    for time in np.flatnonzero(~np.isnan(reference)):
        values = curves[:, time]
        used[:, time] = going_on & ~np.isnan(values)
        going_on &= np.isnan(values) if reference[time] > cutoff else ~(values > cutoff)
    return used


def _are_very_rapid(reference: Floats, curves: Floats, minutes: Floats | None) -> Mask:
    if minutes is None or not (reference[early := minutes <= _VERY_RAPID_MINUTES] > COMPLETE).any():
        return np.zeros(len(curves), bool)
    return np.asarray((curves[:, early] > COMPLETE).any(axis=1))
