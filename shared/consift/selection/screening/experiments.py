"""Screening for a small experiment, whose factors hide each other when they enter one by one."""

import numpy as np

from consift.arrays import Ints, coarse, unit_rows
from consift.data.dataset import Dataset
from consift.inspection.surfaces import TargetSurface, surfaces
from consift.selection.screening.outcome import LEVEL, Screening

_LIKELY = 0.8
"""An interaction is listed from this posterior chance on."""


def screen_experiment(dataset: Dataset, rows: Ints, seed: int) -> Screening:
    """A factor's p-value is the posterior chance that none of its terms is active.

    The prior allows for the number of factors, and Bonferroni's bound for that of the targets.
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
    y = unit_rows(dataset.y[rows].T)
    eigenvalues = np.linalg.eigvalsh(y @ y.T)
    n_targets = max(eigenvalues.sum() ** 2 / np.square(eigenvalues).sum().clip(1e-300), 1)
    p_adjusted = (p_values * round(n_targets, 6)).clip(max=1)
    # Aliases share their chance, so that no factor may be sure though an effect is.
    of_aliases = [1 - f.fitted.chance_of_any(alike) for f in fits for alike in f.fitted.aliases()]
    by_size = np.argsort(-coarse(sizes), stable=True)
    return Screening(
        p_values=p_values.tolist(),
        p_adjusted=p_adjusted.tolist(),
        confirmed=by_size[p_adjusted[by_size] <= LEVEL].tolist(),
        eligible=np.flatnonzero(p_adjusted < 0.5).tolist(),
        labels=[],
        signal=bool(min(p_adjusted.min(), n_targets * min(of_aliases, default=1)) <= LEVEL),
        products=[product for fit in fits for product in _products(fit)],
        replicates_are_runs=all(fit.fitted.independence > 0.5 for fit in fits),
    )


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
