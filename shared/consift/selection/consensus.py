"""From the votes of many runs to one score per feature, and how much the runs agree."""

from collections.abc import Iterable, Sequence

import numpy as np
from numpy.typing import ArrayLike

from consift.arrays import Floats
from consift.errors import InputError


def consensus(votes_by_tree_count: Iterable[Sequence[Floats]]) -> Floats:
    """Return one selector's scores: each feature's share of the votes, averaged over tree counts.

    Features of small subsets score higher. Without any vote, every score is 0.
    """
    return mean_of_shares([np.sum(votes, axis=0) for votes in votes_by_tree_count])


def mean_of_shares(scores: Sequence[Floats]) -> Floats:
    """Scale each set of scores to sum to 1, and average those that are not all 0."""
    shares = [score / score.sum() for score in scores if score.any()]
    mean: Floats = np.mean(shares, axis=0) if shares else np.zeros_like(scores[0])
    return mean


def stability(masks: ArrayLike) -> float | None:
    """Return how well selections agree: 1 if all are equal, about 0 if they are random.

    `masks` has shape (runs, features). The result is None with fewer than two runs, or if nothing
    or everything is always selected (Nogueira, Sechidis and Brown, JMLR 2018).

    >>> stability([[1, 1, 0], [1, 1, 0]])
    1.0
    """
    advice = "Give masks as one row per run, with a 0 or 1 for each feature."
    try:
        selected = np.asarray(masks, float)
    except (TypeError, ValueError):
        raise InputError(advice) from None
    if selected.size and (selected.ndim != 2 or not np.isin(selected, (0, 1)).all()):
        raise InputError(advice)
    if len(selected) < 2 or selected.all() or not selected.any():
        return None
    share = selected.mean()
    return float(1 - selected.var(axis=0, ddof=1).mean() / (share * (1 - share)))
