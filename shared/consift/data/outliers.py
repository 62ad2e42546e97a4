"""Values so far from the rest of their column that one of them would decide a fit."""

import numpy as np

from consift.arrays import Floats

_TAIL_SHARE = 0.05
_REACH = 3.0
_FEWEST_VALUES = 4
"""A column with fewer distinct values has no tails to cut, and lies within its fences."""
_FEW_VALUES_SQUARED = 200
"""Below about 14 distinct values, the fences move out by this over their number squared."""


def fences(train: Floats) -> tuple[Floats, Floats]:
    """Return the bounds beyond which a value is an outlier, for columns without blanks.

    A fence lies three widths beyond the middle 90% of the distinct values, so a normal column is
    untouched up to 11 standard deviations, and an amount that is mostly 0 is judged on its others.
    """
    ordered = np.sort(train, axis=0)
    levels = np.cumsum(np.diff(ordered, axis=0, prepend=ordered[:1]) > 0, axis=0)
    top, columns = levels[-1], np.arange(train.shape[1])
    cut = np.where(top + 1 >= _FEWEST_VALUES, np.ceil(_TAIL_SHARE * top), 0)
    low, high = (ordered[(levels >= level).argmax(axis=0), columns] for level in (cut, top - cut))
    # A few values, such as doses of 1, 3, 10 and 100, are a plan and not a slip.
    reach = _REACH * (high - low) * np.maximum(1, _FEW_VALUES_SQUARED / (top + 1) ** 2)
    return low - reach, high + reach
