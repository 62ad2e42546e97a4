"""Search a region for rows of low loss, and pick good ones that differ from each other."""

from collections.abc import Callable, Iterable

import numpy as np

from consift.arrays import Floats, Ints
from consift.design.recipes import Recipes

_POPULATION, _CROSSOVER, _MUTATION = 96, 0.9, (0.4, 0.9)
_PRICE_OF_SAMENESS = 0.5
"""What a row adds to the loss of its copy. That falls by e with each standard deviation."""


def explore(
    recipes: Recipes, loss_of: Callable[[Floats], Floats], generations: int
) -> tuple[Floats, Floats]:
    """Return the rows that differential evolution tried, best first, and their losses.

    This is DE/current-to-pbest/1 (Zhang and Sanderson 2009). Unlike scipy's, its population holds
    repaired rows, which is what lets it move along a total.
    """
    random = recipes.random
    tried, losses = [recipes.starts], [np.nan_to_num(loss_of(recipes.starts), nan=np.inf)]
    kept = np.resize(np.argsort(losses[0], kind="stable"), _POPULATION)
    rows, loss = tried[0][kept], losses[0][kept]
    for _ in range(generations):
        best = random.choice(np.argsort(loss, kind="stable")[: _POPULATION // 8], _POPULATION)
        step = rows[best] - rows + random.permutation(rows) - random.permutation(rows)
        step *= random.uniform(*_MUTATION, (_POPULATION, 1))
        step *= random.random(rows.shape) < _CROSSOVER
        trials, met = recipes.region.repaired(rows + step)
        trial_loss = np.where(met, np.nan_to_num(loss_of(trials), nan=np.inf), np.inf)
        better = trial_loss < loss
        rows[better], loss[better] = trials[better], trial_loss[better]
        tried.append(trials[met])
        losses.append(trial_loss[met])
    order = np.argsort(np.concatenate(losses), kind="stable")
    return np.vstack(tried)[order], np.concatenate(losses)[order]


def varied(standardised: Floats, losses: Floats, count: int, others: Iterable[Floats] = ()) -> Ints:
    """Pick up to `count` distinct rows, each penalised for being near `others` or earlier picks."""
    picked, gaps = list[int](), np.full(len(losses), np.inf)
    for other in others:
        gaps = np.minimum(gaps, np.linalg.norm(standardised - other, axis=1).clip(1e-9))
    while len(picked) < count and gaps.any():
        penalised = losses.clip(max=1e30) + _PRICE_OF_SAMENESS * np.exp(-gaps)
        picked.append(int(np.where(gaps > 0, penalised, np.inf).argmin()))
        gaps = np.minimum(gaps, np.linalg.norm(standardised - standardised[picked[-1]], axis=1))
    return np.array(picked)
