"""Whether a column runs through a series of sampling times within each subject."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from consift.foundation.arrays import Floats, Ints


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


def schedule_of(values: Floats, subjects: Ints) -> Schedule | None:
    """Return None if the column does not tell a subject's rows apart, or does not start afresh."""
    from scipy.special import bdtr, gammaln, pdtr

    known = ~np.isnan(values)
    if 2 * known.sum() <= len(values):
        return None
    values, subjects = values[known], pd.factorize(subjects[known])[0]
    sizes, ranks = np.bincount(subjects), pd.Series(values).rank().to_numpy()
    length = float(np.median(sizes[subjects]))
    by_value = np.lexsort((ranks, subjects))
    gaps = np.diff(ranks[by_value])[np.diff(subjects[by_value]) == 0]
    own_means = (np.bincount(subjects, ranks) / sizes)[subjects]
    if length < 2 or np.mean(gaps == 0) > 0.45 or own_means.var() > 0.6 * ranks.var():
        return None

    # A third of the ranks that each sampling time would fill.
    near = len(values) / (3 * length)
    pairs = float((sizes * (sizes - 1)).sum() / 2)
    share_close = _close_pairs(np.sort(ranks), near) / (len(ranks) * (len(ranks) - 1) / 2)
    close = _close_pairs((ranks + 2.0 * len(ranks) * subjects)[by_value], near)

    by_row = np.argsort(subjects, kind="stable")
    falls = (np.diff(values[by_row]) < 0) & (np.diff(subjects[by_row]) == 0)
    disordered = len(np.unique(subjects[by_row][1:][falls]))
    several = sizes[sizes > 1]
    rises_by_chance = float(np.exp(-gammaln(several + 1)).mean())
    # In a table that is sorted by this column, it rises within any subjects.
    telling = (np.diff(values) < 0).any() and 5 * disordered <= len(several)

    levels = np.unique(values)
    return Schedule(
        length,
        nominal=len(levels) <= 1.25 * sizes.max() and bool(np.mean(gaps == 0) < 0.1),
        evenly_spaced=evenly_spaced(levels),
        chance_so_spread=float(pdtr(close, pairs * share_close)),
        chance_so_ordered=float(bdtr(disordered, len(several), 1 - rises_by_chance))
        if telling
        else 1.0,
    )


def evenly_spaced(levels: Floats) -> bool:
    steps = np.diff(levels)
    return bool(np.allclose(steps, steps[:1], rtol=0.02, atol=0))


def _close_pairs(rising: Floats, near: float) -> int:
    return int((np.searchsorted(rising, rising + near) - np.arange(len(rising)) - 1).sum())
