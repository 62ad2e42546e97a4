"""Columns that cannot be chosen apart, such as the weight and the melting point of a drug."""

from collections.abc import Iterator

import numpy as np

from consift.foundation.arrays import Floats, Ints

_MOST_KEYS = 300
_FEWEST_LEVELS = 3
_BEYOND_CHANCE = 12.0
"""Minus the log of the chance that unrelated columns would agree so often."""


def ties_in(seen: Floats, groups: Ints, eligible: list[int]) -> Iterator[list[int]]:
    """Yield sets of variables in which the first one's value settles all the others'.

    Only agreement between groups counts, since the rows of one group agree anyway.
    """
    levels = {at: np.unique(seen[:, at], return_inverse=True)[1] for at in eligible}
    surprise = {
        at: -np.log(np.square(np.bincount(own) / len(own)).sum()) for at, own in levels.items()
    }
    repeating = [at for at in eligible if _FEWEST_LEVELS <= levels[at].max() + 1 < 0.8 * len(seen)]
    left = np.array(eligible)
    for key in sorted(repeating, key=lambda at: -levels[at].max())[:_MOST_KEYS]:
        if key not in left:
            continue
        firsts = np.unique(levels[key], return_index=True)[1]
        repeats = len(np.unique(levels[key] * len(groups) + groups)) - len(firsts)
        settled = left[(seen[:, left] == seen[np.ix_(firsts[levels[key]], left)]).all(axis=0)]
        tied = [
            at for at in settled.tolist() if at != key and repeats * surprise[at] > _BEYOND_CHANCE
        ]
        if tied:
            yield [key, *tied]
            left = np.setdiff1d(left, [key, *tied])
