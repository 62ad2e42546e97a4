"""Columns that cannot be chosen apart, such as the weight and the melting point of a drug."""

from collections.abc import Iterator

import numpy as np

from consift.arrays import Floats, Ints

_MOST_KEYS = 300
"""A *key* is a column that may settle others, as a drug's name does. Each takes a pass."""
_FEWEST_LEVELS = 3
_MOST_DISTINCT = 0.6
"""A key has fewer values than this share of the rows. With more it tells formulations apart."""
_MOST_SLIPS = 0.15
"""The share of exceptions that a tie may have: two papers may give one drug two melting points."""
_MOSTLY_ONE_VALUE = 0.6
"""A column in which two rows agree this often is tied to nothing. It is a rare ingredient, which
agrees with whatever else the one paper that used it did."""
_BEYOND_CHANCE = 12.0
"""Minus the log of the chance that unrelated columns would agree so often."""


def ties_in(seen: Floats, groups: Ints, eligible: list[int]) -> Iterator[list[int]]:
    """Yield sets of variables in which the first one's value settles all the others'.

    Only agreement between groups counts, since the rows of one group agree anyway.
    """
    levels = {at: np.unique(seen[:, at], return_inverse=True)[1] for at in eligible}
    by_chance = np.ones(seen.shape[1])
    by_chance[eligible] = [np.square(np.bincount(c) / len(c)).sum() for c in levels.values()]
    sizes = {at: codes.max() + 1 for at, codes in levels.items()}
    keys = [at for at in eligible if _FEWEST_LEVELS <= sizes[at] < _MOST_DISTINCT * len(seen)]
    left, by_variable = [at for at in eligible if by_chance[at] < _MOSTLY_ONE_VALUE], seen.T.copy()
    taken = set[int]()
    for key in sorted(keys, key=lambda at: -sizes[at])[:_MOST_KEYS]:
        if key in taken:
            continue
        codes, others = levels[key], np.array([at for at in left if at not in taken], int)
        firsts = np.unique(codes, return_index=True)[1]
        values = by_variable[others]
        differs = values != values.take(firsts[codes], axis=1)
        allowed = _MOST_SLIPS * (1 - by_chance[others])
        repeats = len(np.unique(codes * (groups.max() + 1) + groups)) - len(firsts)
        tied = []
        for at in np.flatnonzero((differs.mean(axis=1) <= allowed) & (others != key)):
            slips = len(np.unique(codes[differs[at]]))
            evidence = -(repeats - slips) * np.log(by_chance[others[at]]) - slips * np.log1p(
                repeats
            )
            if slips <= allowed[at] * len(firsts) and evidence > _BEYOND_CHANCE:
                tied.append(int(others[at]))
        if tied:
            yield [key, *tied]
            taken.update([key, *tied])
