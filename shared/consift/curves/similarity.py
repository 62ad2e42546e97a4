"""Whether dissolution profiles are similar, as regulators decide it."""

from enum import IntEnum
from typing import NamedTuple

import numpy as np

from consift.curves.release import COMPLETE
from consift.foundation.arrays import Floats, Ints, Mask
from consift.metrics.dissolution import SIMILAR_ABOVE, factors

_FEWEST_POINTS = 3
_VERY_RAPID_MINUTES = 15


class Basis(IntEnum):
    """What a verdict rests on."""

    F2 = 0
    VERY_RAPID = 1
    """Both are past 85% within 15 minutes, and so similar without f2."""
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

    >>> found = similarity(np.array([40.0, 65, 87, 97]), np.array([[28.0, 52, 75, 92]]))
    >>> found.f2.round(1).tolist(), found.similar.tolist(), found.used.tolist()
    ([45.4], [False], [[True, True, True, False]])
    """
    known = ~np.isnan(curves - reference)
    past = known & (np.fmax(curves, reference) > (cutoff or COMPLETE))
    used = known & (np.cumsum(past, axis=1) - past == 0)
    enough = used.sum(axis=1) >= _FEWEST_POINTS
    f2, f1 = factors(reference[:, None], np.where(used & enough[:, None], curves, np.nan).T)
    early = np.zeros(len(reference), bool) if minutes is None else minutes <= _VERY_RAPID_MINUTES
    rapid = (curves[:, early] > COMPLETE).any(axis=1) & (reference[early] > COMPLETE).any()
    basis = np.select(
        [~known.any(axis=1), rapid, ~enough],
        [Basis.NO_VALUES, Basis.VERY_RAPID, Basis.TOO_FEW_POINTS],
        Basis.F2,
    )
    return Similarity(reference, f2, f1, rapid | (f2 > SIMILAR_ABOVE), used, basis)
