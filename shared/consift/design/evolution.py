"""Search a space for rows of low loss, and pick good ones that differ from each other."""

from collections.abc import Callable

import numpy as np

from consift.arrays import Floats, Ints
from consift.design.space import Space

_POPULATION, _GENERATIONS = 96, 45
_INFEASIBLE = 1e30
"""The loss of a row that misses a total. One that the model cannot predict has half of it."""
_RELAXATIONS = (
    (0.15, 2.0),
    (0.15, 1.4),
    (0.2, 1.0),
    (0.3, 0.5),
    (0.5, 0.2),
    (0.5, 0.05),
    (np.inf, 0.05),
    (np.inf, 1e-9),
)
"""Tried in turn: how much more loss than the best a row may have, and how many standard deviations
it must lie from each row that is already picked."""


def explore(space: Space, loss_of: Callable[[Floats], Floats], seed: int) -> tuple[Floats, Floats]:
    """Return the rows that differential evolution tried, best first, and their losses.

    It starts from the best of the training rows, and of some rows drawn at random.
    """
    from scipy.optimize import differential_evolution

    tried, losses = [], []
    starts = space.trial_genes()
    base, searched = starts[0], space.searched

    def evaluate(population: Floats) -> Floats:
        genes = np.tile(base, (population.shape[1], 1))
        genes[:, searched] = population.T
        values, met = space.values_of(genes)
        loss = np.where(met, np.nan_to_num(loss_of(values), nan=_INFEASIBLE / 2), _INFEASIBLE)
        tried.append(values[met])
        losses.append(loss[met])
        return loss

    starts = starts[:, searched]
    order = np.argsort(evaluate(starts.T), kind="stable")
    if len(searched):
        distinct = order[np.sort(np.unique(starts[order], axis=0, return_index=True)[1])]
        differential_evolution(
            evaluate,
            [(0, 1)] * len(searched),
            strategy="currenttobest1bin",
            maxiter=_GENERATIONS,
            mutation=(0.4, 0.9),
            recombination=0.9,
            tol=0,
            init=starts[distinct[:_POPULATION]],
            polish=False,
            vectorized=True,
            updating="deferred",
            seed=seed % 2**32,
        )
    rows, loss = np.vstack(tried), np.concatenate(losses)
    order = np.argsort(loss, kind="stable")
    return rows[order], loss[order]


def varied(standardised: Floats, losses: Floats, count: int) -> Ints:
    """Pick up to `count` good rows that lie apart, from rows in the order of rising `losses`."""
    picked, gaps = list[int](), np.full(len(losses), np.inf)
    for tolerance, apart in _RELAXATIONS:
        while len(picked) < count:
            fitting = np.flatnonzero((losses <= losses[0] + tolerance) & (gaps >= apart**2))
            if not len(fitting):
                break
            picked.append(fitting[0])
            gaps = np.minimum(gaps, np.square(standardised - standardised[fitting[0]]).sum(axis=1))
    return np.array(picked)
