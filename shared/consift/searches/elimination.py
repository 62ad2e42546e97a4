"""Fit, drop the features that explain least, and repeat."""

import math

import numpy as np

from consift.data.subsets import members, ranked, size_besides, subset_of
from consift.searches.base import Effort, Run, Search
from consift.spec.method import Method
from consift.study.steps import Steps

_DROPPED_SHARE = 0.3
_WORK_OF_RANKING = 0.7
"""Its share of the run's progress. The rest is scoring the rounds."""


def elimination(run: Run) -> Steps[None]:
    """A feature's vote is 1 / sqrt(its rank in the last round that it reached).

    The votes come from training rows alone. The run's own selection is the round that scores best.
    """
    keep, alive = run.keep, run.free
    votes = np.zeros(len(run.dataset.features))
    votes[members(keep)] = 1.0
    rounds = [subset_of(alive) | keep]
    while len(alive) > 1:
        _, gains = yield from run.importances(rounds[-1])
        order = ranked(alive, gains)
        votes[order] = 1 / np.sqrt(np.arange(1, len(order) + 1))
        alive = sorted(order[: -max(1, round(len(order) * _DROPPED_SHARE))])
        rounds.append(subset_of(alive) | keep)
        run.weights = votes
        run.fraction = _WORK_OF_RANKING * (1 - len(alive) / len(run.free))
    votes[alive] = 1.0
    run.weights = votes
    allowed = [subset for subset in rounds if size_besides(subset, keep) <= run.limit]
    losses = yield from run.losses(allowed)
    for subset, loss in zip(allowed, losses, strict=True):
        run.note(subset, loss)
        if loss <= run.loss:
            run.selected, run.loss = subset, loss


def _effort(method: Method, n_free: int) -> Effort:
    n_rounds = 1 + math.log(max(n_free, 1)) / -math.log(1 - _DROPPED_SHARE)
    return Effort(2 * n_rounds, 2 * n_free / _DROPPED_SHARE / n_rounds)


ELIMINATION = Search(elimination, _effort)
