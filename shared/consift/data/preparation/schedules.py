"""Whether a column runs through a series of sampling times within each subject."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from consift.arrays import Floats, Ints

_MOST_TIES = 0.45
"""The share of a subject's values that may repeat another. Duplicate samples make under half."""
_MOST_BETWEEN = 0.6
"""The share of variance that may lie between subjects. A time starts afresh with each."""
_MOST_DISORDERED = 0.2
"""The share of subjects whose rows may be out of order, if order is to count as evidence."""
_NOMINAL_LEVELS, _NOMINAL_TIES = 1.25, 0.1
"""Nominal times have few more values than the longest series has rows, and seldom repeat in one."""
_EVEN_WITHIN = 0.02
"""Even steps differ by this much once they are rounded."""


class Schedule(NamedTuple):
    """How a column varies within subjects. A chance is that of values dealt out at random."""

    length: float
    """The usual number of times per subject."""
    nominal: bool
    """Whether the subjects have the very same times."""
    evenly_spaced: bool
    chance_so_spread: float
    """That a subject's values are so seldom close together."""
    chance_so_ordered: float
    """That they rise from row to row within so many subjects."""


def schedule_of(values: Floats, subjects: Ints, repeats_removed: bool) -> Schedule | None:
    """Return None if the column does not tell a subject's rows apart, or does not start afresh.

    With `repeats_removed`, it is no evidence that a subject's values all differ.
    """
    known = ~np.isnan(values)
    if 2 * known.sum() <= len(values):
        return None
    values, subjects = values[known], pd.factorize(subjects[known])[0]
    sizes, ranks = np.bincount(subjects), np.asarray(pd.Series(values).rank(), float)
    length = float(np.median(sizes[subjects]))
    own_means = (np.bincount(subjects, ranks) / sizes)[subjects]
    if length < 2 or own_means.var() > _MOST_BETWEEN * ranks.var():
        return None
    by_value = np.lexsort((ranks, subjects))
    ties = float(np.mean(np.diff(ranks[by_value])[np.diff(subjects[by_value]) == 0] == 0))
    if ties > _MOST_TIES:
        return None
    levels = np.unique(values)
    return Schedule(
        length,
        nominal=len(levels) <= _NOMINAL_LEVELS * sizes.max() and ties < _NOMINAL_TIES,
        evenly_spaced=evenly_spaced(levels),
        chance_so_spread=_chance_so_spread(
            ranks[by_value], subjects[by_value], length, repeats_removed
        ),
        chance_so_ordered=_chance_so_ordered(values, subjects),
    )


def _chance_so_spread(ranks: Floats, subjects: Ints, length: float, skip_ties: bool) -> float:
    """A Poisson test of how few close pairs lie within subjects. Sorted by subject and rank."""
    from scipy.special import pdtr

    near = len(ranks) / (3 * length)  # a third of the ranks that each sampling time would fill
    sizes = np.bincount(subjects)
    share_within = (sizes * (sizes - 1)).sum() / (len(ranks) * (len(ranks) - 1))
    expected = share_within * _close_pairs(np.sort(ranks), near, skip_ties)
    return float(pdtr(_close_pairs(ranks + 2.0 * len(ranks) * subjects, near, skip_ties), expected))


def _chance_so_ordered(values: Floats, subjects: Ints) -> float:
    """A binomial test of how few subjects have a value that falls from one row to the next."""
    from scipy.special import bdtr, gammaln

    by_row, sizes = np.argsort(subjects, kind="stable"), np.bincount(subjects)
    falls = (np.diff(values[by_row]) < 0) & (np.diff(subjects[by_row]) == 0)
    disordered, several = len(np.unique(subjects[by_row][1:][falls])), sizes[sizes > 1]
    # In a table that is sorted by this column, it rises within any subjects.
    if (np.diff(values) >= 0).all() or disordered / len(several) > _MOST_DISORDERED:
        return 1.0
    rises_by_chance = np.exp(-gammaln(several + 1)).mean()  # one order in n!
    return float(bdtr(disordered, len(several), 1 - rises_by_chance))


def evenly_spaced(levels: Floats) -> bool:
    steps = np.diff(levels)
    return bool(np.allclose(steps, steps[:1], rtol=_EVEN_WITHIN, atol=0))


def _close_pairs(rising: Floats, near: float, skip_ties: bool) -> int:
    first = np.searchsorted(rising, rising, "right") if skip_ties else np.arange(len(rising)) + 1
    return int((np.searchsorted(rising, rising + near) - first).sum())
