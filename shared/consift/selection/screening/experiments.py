"""Screening for a small experiment, whose factors hide each other when they enter one by one."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import partial

import numpy as np

from consift.arrays import Ints, normalised_rows, quantised
from consift.data.dataset import Dataset
from consift.inspection.surfaces import TargetSurface, surfaces
from consift.selection.screening.outcome import LEVEL, Screening

_LIKELY = 0.8
"""An interaction is listed from this posterior chance on."""
_DRAWS = 99
"""The tables of noise in the global test."""
_BATCH_SD = 3.0
"""Over that of replicates, in those tables, where replicates are no independent runs."""


def screen_experiment(dataset: Dataset, rows: Ints, seed: int, design: Dataset) -> Screening:
    """A factor's p-value is the posterior chance that none of its terms is active.

    The prior allows for the number of factors, and Bonferroni's bound for that of the targets.
    As in Fisher's protected test, no factor is confirmed unless the global test finds a signal.
    """
    fits = list(surfaces(dataset, rows, dataset.everything, seed, {}))
    p_values, sizes = np.ones(len(dataset.features)), np.zeros(len(dataset.features))
    for _, _, training, fitted, features in fits:
        contributions = (
            np.square(fitted.coefficients) * fitted.design.var(axis=0) / training.y.var()
        )
        for feature in set(features):
            terms = np.array([feature in [features[f] for f in t.factors] for t in fitted.terms])
            inactive = max(1 - fitted.chance_of_any(terms), 1 / len(fitted.visits))
            p_values[feature] = min(p_values[feature], inactive)
            sizes[feature] += contributions[terms[fitted.term_of_column]].sum()
    y = normalised_rows(dataset.y[rows].T)
    eigenvalues = np.linalg.eigvalsh(y @ y.T)
    n_targets = max(eigenvalues.sum() ** 2 / np.square(eigenvalues).sum().clip(1e-300), 1)
    p_adjusted = (p_values * round(n_targets, 6)).clip(max=1)
    are_runs = all(fit.fitted.independence > 0.5 for fit in fits)
    # One over a Bayes factor is a p-value, by Markov's inequality, but a conservative one.
    p_global = np.exp(-max(_log_bayes_factor(fits), 0)) * round(n_targets, 6)
    if p_global > LEVEL and fits:
        by_noise = _monte_carlo_p_value(_log_bayes_factor(fits), design, are_runs, seed)
        p_global = min(p_global, by_noise * round(n_targets, 6), 1)
    p_adjusted = np.maximum(p_adjusted, p_global)
    by_size = np.argsort(-quantised(sizes), stable=True)
    return Screening(
        p_values=p_values.tolist(),
        p_adjusted=p_adjusted.tolist(),
        confirmed=by_size[p_adjusted[by_size] <= LEVEL].tolist(),
        eligible=np.flatnonzero(p_adjusted < 0.5).tolist(),
        labels=sorted({feature for fit in fits for feature in _numbered_blocks(fit)}),
        signal=bool(p_global <= LEVEL),
        products=[product for fit in fits for product in _products(fit)],
        replicates_are_runs=are_runs,
    )


def _numbered_blocks(surface: TargetSurface) -> Iterator[int]:
    """Yield columns numbered 1, 2, 3 ... whose levels zigzag, as no amount's effect does."""
    fitted = surface.fitted
    for term, chance in zip(fitted.terms, fitted.visits.mean(axis=0), strict=True):
        if term.by_level and chance > 0.5:
            x = surface.training.x[:, fitted.factors[term.factors[0]].columns[0]]
            levels, rows = np.unique(x, return_index=True)
            alone = np.array([{*t.factors} == {*term.factors} for t in fitted.terms])
            effects = fitted.design[rows] @ (fitted.coefficients * alone[fitted.term_of_column])
            # A curve with one peak rises and falls by at most twice its height.
            zigzags = np.abs(np.diff(effects)).sum() > 2 * np.ptp(effects)
            if zigzags and (np.diff(levels) == 1).all():
                yield surface.features[term.factors[0]]


def _log_bayes_factor(fits: Iterable[TargetSurface]) -> float:
    return max((fit.fitted.log_bayes_factor for fit in fits), default=-np.inf)


def _monte_carlo_p_value(observed: float, design: Dataset, are_runs: bool, seed: int) -> float:
    """Return how often noise on this design gets so large a Bayes factor.

    The draws stop early (Besag and Clifford 1991).
    """

    def of_noise(draw: int) -> float:
        random, rows = np.random.RandomState([seed, draw]), np.arange(len(design.y))
        by_row, by_group = random.normal(size=(2, len(rows), 1))
        noise = replace(design, y=by_row + _BATCH_SD * (not are_runs) * by_group[design.groups])
        return _log_bayes_factor(surfaces(noise, rows, noise.everything, seed, {}))

    exceeded = 0
    for draw in range(_DRAWS):
        # The folds of one table share the draws.
        exceeded += design.cached((seed, draw, are_runs), partial(of_noise, draw)) >= observed
        if exceeded > LEVEL * _DRAWS:
            return (exceeded + 1) / (draw + 2)
    return (exceeded + 1) / (_DRAWS + 1)


def _products(surface: TargetSurface) -> list[tuple[int, int, int, float]]:
    """Of aliased products each plausible one is listed, unless a main effect is among them."""
    fitted, products = surface.fitted, []
    for at, (term, aliases) in enumerate(zip(fitted.terms, fitted.aliases(), strict=True)):
        features, chance = {surface.features[f] for f in term.factors}, fitted.visits[:, at].mean()
        is_product = all(len(fitted.terms[other].factors) > 1 for other in np.flatnonzero(aliases))
        is_likely = fitted.chance_of_any(aliases) > _LIKELY and chance > 1 - _LIKELY
        if len(features) == 2 and is_product and is_likely:
            columns = aliases[fitted.term_of_column]
            effect = fitted.design[:, columns] @ fitted.coefficients[columns]
            strength = round(float(effect.std() / surface.training.y.std()), 3)
            products.append((min(features), max(features), surface.output, strength))
    return products
