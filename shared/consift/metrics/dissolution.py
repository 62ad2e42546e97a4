"""The similarity factor f2 and the difference factor f1 of dissolution profiles, in percent."""

import numpy as np
from numpy.typing import ArrayLike

from consift.errors import InputError
from consift.foundation.arrays import Floats
from consift.metrics.base import Metric, Scored, mean_of_known, portable_log, ratio

SIMILAR_ABOVE = 50.0
FRACTIONS_UP_TO = 1.5
"""Profiles that stay below this are fractions, not percent."""


def f2(reference: ArrayLike, test: ArrayLike, cutoff: float | None = None) -> float | Floats:
    """Return the similarity factor: 100 is a perfect match, and above 50 counts as similar.

    Times are the last axis, so several profiles give one value each. Blank points are left out.
    With `cutoff`, so is every point after the reference first passes that percent.

    >>> round(f2([35, 60, 80], [45, 70, 90]), 1)
    49.9
    """
    wanted, got = _profiles(reference, test, cutoff)
    return _as_given(_f2(wanted, got), reference, test)


def f1(reference: ArrayLike, test: ArrayLike, cutoff: float | None = None) -> float | Floats:
    """Return the difference factor: 0 is a perfect match. Arguments are those of `f2`.

    >>> f1([20, 80], [25, 75])
    10.0
    """
    wanted, got = _profiles(reference, test, cutoff)
    gap = np.abs(wanted - got)
    total = np.where(np.isnan(gap), 0, wanted).sum(axis=0)
    return _as_given(100 * ratio(np.nansum(gap, axis=0), total), reference, test)


def err_f2(row_scores: Floats) -> Floats:
    """Return the share of profiles that are not similar. Profiles are the last axis."""
    return mean_of_known(np.where(np.isnan(row_scores), np.nan, row_scores <= SIMILAR_ABOVE))


def _profiles(reference: ArrayLike, test: ArrayLike, cutoff: float | None) -> tuple[Floats, Floats]:
    """Return both with shape (times, profiles)."""
    try:
        wanted, got = (np.atleast_2d(np.asarray(profile, float)).T for profile in (reference, test))
        np.broadcast_shapes(wanted.shape[1:], got.shape[1:])
    except (TypeError, ValueError):
        message = "Give profiles as numbers, with one reference or one for each test profile."
        raise InputError(message, "reference") from None
    if len(wanted) != len(got):
        raise InputError(
            f"The reference has {len(wanted)} points and the test profile {len(got)}. "
            "Give both at the same times.",
            "reference",
        )
    return _cut(wanted, cutoff), got


def _as_given(values: Floats, reference: ArrayLike, test: ArrayLike) -> float | Floats:
    return float(values[0]) if np.ndim(reference) == np.ndim(test) == 1 else values


def _cut(reference: Floats, cutoff: float | None) -> Floats:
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
    return 100 - 25 / 2.302585092994046 * portable_log(1 + mean_square)


def _f2_per_row(scored: Scored) -> Floats:
    return _f2(_cut(scored.actual, scored.f2_cutoff), scored.predicted)


F2 = Metric(
    _f2_per_row,
    higher_is_better=True,
    scale_free=False,
    per_row=True,
    error=lambda f2: 10 ** (2 - f2 / 50),
)
