"""Columns that cannot be chosen apart, such as the weight and the melting point of a drug."""

from collections.abc import Iterator

import numpy as np

from consift.foundation.arrays import Floats, Ints

_MOST_KEYS = 300
_FEWEST_LEVELS = 3
_MOST_DISTINCT = 0.6
"""Of the rows. A column with more values tells formulations apart, some of them tested twice."""
_MOST_SLIPS = 0.15
"""Two papers may give one drug two melting points."""
_MOSTLY_ONE_VALUE = 0.6
"""A rare ingredient, which one paper used, agrees with whatever else that paper did."""
_BEYOND_CHANCE = 12.0
"""Minus the log of the chance that unrelated columns would agree so often."""


def ties_in(seen: Floats, groups: Ints, eligible: list[int]) -> Iterator[list[int]]:
    """Yield sets of variables in which the first one's value settles all the others'.

    Only agreement between groups counts, since the rows of one group agree anyway.
    """
    levels = {at: np.unique(seen[:, at], return_inverse=True)[1] for at in eligible}
    by_chance = np.ones(seen.shape[1])
    by_chance[eligible] = [np.square(np.bincount(own) / len(own)).sum() for own in levels.values()]
    sizes = {at: own.max() + 1 for at, own in levels.items()}
    keys = [at for at in eligible if _FEWEST_LEVELS <= sizes[at] < _MOST_DISTINCT * len(seen)]
    left = np.array(eligible)
    for key in sorted(keys, key=lambda at: -sizes[at])[:_MOST_KEYS]:
        if key not in left:
            continue
        own = levels[key]
        firsts = np.unique(own, return_index=True)[1]
        repeats = len(np.unique(own * (groups.max() + 1) + groups)) - len(firsts)
        differs = seen[:, left] != seen[np.ix_(firsts[own], left)]
        slipped = np.zeros((len(firsts), len(left)), bool)
        np.logical_or.at(slipped, own, differs)
        slips, chance = slipped.sum(axis=0), by_chance[left]
        evidence = -(repeats - slips) * np.log(chance) - slips * np.log(repeats + 1)
        rare = (chance < _MOSTLY_ONE_VALUE) & (slips <= _MOST_SLIPS * (1 - chance) * len(firsts))
        rare &= differs.mean(axis=0) <= _MOST_SLIPS * (1 - chance)
        if tied := [at for at in left[rare & (evidence > _BEYOND_CHANCE)].tolist() if at != key]:
            yield [key, *tied]
            left = np.setdiff1d(left, [key, *tied])
