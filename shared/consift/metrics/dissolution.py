"""The similarity factor f2 and the difference factor f1 of dissolution profiles, in percent."""

import warnings
from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from consift.arrays import Floats
from consift.errors import InputError
from consift.metrics.base import Metric, Scored, mean_of_known, portable_log, ratio

SIMILAR_ABOVE = 50.0
FRACTIONS_UP_TO = 1.5
"""Profiles that stay below this are fractions, not percent."""
_LOWEST_PERCENT, _HIGHEST_PERCENT = -10, 150
_LN_10 = 2.302585092994046


def f2(reference: ArrayLike, test: ArrayLike, cutoff: float | None = None) -> float | Floats:
    """Return the similarity factor: 100 is a perfect match, and above 50 counts as similar.

    Times are the last axis, so several profiles give one value each. Blank points are left out.
    With `cutoff`, so is every point after the reference first passes that percent.
    If both have labels, as a Series or a DataFrame has, points are paired by label.

    >>> round(f2([35, 60, 80], [45, 70, 90]), 1)
    49.9
    """
    wanted, got, is_single = _paired(reference, test)
    if 0 < np.nanmax(wanted, initial=0) <= FRACTIONS_UP_TO:
        message = "f2 needs percent, but the reference looks like fractions. Multiply both by 100."
        warnings.warn(message, stacklevel=2)
    values = _f2(_cut(wanted, cutoff), got)
    return float(values[0]) if is_single else values


def f1(reference: ArrayLike, test: ArrayLike, cutoff: float | None = None) -> float | Floats:
    """Return the difference factor: 0 is a perfect match. Arguments are those of `f2`.

    >>> f1([20, 80], [25, 75])
    10.0
    """
    wanted, got, is_single = _paired(reference, test)
    _, values = factors(_cut(wanted, cutoff), got)
    return float(values[0]) if is_single else values


def factors(reference: Floats, test: Floats) -> tuple[Floats, Floats]:
    """Return f2 and f1 of profiles with the shape (times, profiles)."""
    gap = np.abs(reference - test)
    total = np.where(np.isnan(gap), 0, reference).sum(axis=0)
    return _f2(reference, test), 100 * ratio(np.nansum(gap, axis=0), total)


def percents(profile: Any) -> Floats:
    """Return numbers, of which any may be written as "72%"."""
    cells = np.asarray(list(profile.values()) if isinstance(profile, Mapping) else profile)
    if cells.dtype.kind in "OU":
        bare = [
            (c.strip(" %") or None) if isinstance(c, str) else c for c in cells.ravel().tolist()
        ]
        return np.array(bare, float).reshape(cells.shape)
    return cells.astype(float)


def check_reference(profile: Floats) -> None:
    if len(odd := profile[(profile < _LOWEST_PERCENT) | (profile > _HIGHEST_PERCENT)]):
        raise InputError(
            f"The reference has the value {odd[0]:g}, which is no percent dissolved. Give values "
            "from 0 to about 100.",
            "reference",
        )


def err_f2(row_scores: Floats) -> Floats:
    """Return the share of profiles that are not similar. Profiles are the last axis."""
    return mean_of_known(np.where(np.isnan(row_scores), np.nan, row_scores <= SIMILAR_ABOVE))


def _paired(reference: Any, test: Any) -> tuple[Floats, Floats, bool]:
    """Return both with shape (times, profiles), and whether each was given as one profile."""
    order = _pairing(reference, test)
    try:
        given = percents(reference), percents(test)
        wanted, got = (np.atleast_2d(profile).T for profile in given)
        np.broadcast_shapes(wanted.shape[1:], got.shape[1:])
    except (TypeError, ValueError):
        message = "Give profiles as numbers, with one reference or one for each test profile."
        raise InputError(message, "reference") from None
    got = got if order is None else got[order]
    if len(wanted) != len(got):
        raise InputError(
            f"The reference has {len(wanted)} points and the test profile {len(got)}. "
            "Give both at the same times.",
            "reference",
        )
    check_reference(wanted)
    return wanted, got, max(given[0].ndim, given[1].ndim) <= 1


def _pairing(reference: Any, test: Any) -> list[int] | None:
    """Return the test's position for each point of the reference, if they share labels."""
    if not (hasattr(reference, "keys") and hasattr(test, "keys")):
        return None
    wanted, got = list(reference.keys()), list(test.keys())
    if wanted == got or set(wanted).isdisjoint(got):
        return None
    if lone := [label for label in (*wanted, *got) if wanted.count(label) * got.count(label) != 1]:
        raise InputError(
            f"The point {lone[0]!r} is not in both profiles once. Give both at the same times.",
            "reference",
        )
    return [got.index(label) for label in wanted]


def _cut(reference: Floats, cutoff: float | None) -> Floats:
    """Blank the points after the first that is past `cutoff`."""
    if cutoff is None:
        return reference
    past = reference > cutoff
    return np.where(np.cumsum(past, axis=0) - past > 0, np.nan, reference)


def _f2(reference: Floats, test: Floats) -> Floats:
    """Times are the last axis but one."""
    squares = np.square(test - reference)
    known = ~np.isnan(squares)
    squares[~known] = 0.0
    mean_square = ratio(squares.sum(axis=-2), known.sum(axis=-2))
    return 100 - 25 / _LN_10 * portable_log(1 + mean_square)


def _f2_per_row(scored: Scored) -> Floats:
    return _f2(_cut(scored.actual, scored.f2_cutoff), scored.predicted)


F2 = Metric(
    _f2_per_row,
    higher_is_better=True,
    scale_free=False,
    per_row=True,
    error=lambda f2: 10 ** (2 - f2 / 50),
)
