"""D-optimal designs, by the modified Fedorov exchange of Cook and Nachtsheim (1980)."""

import numpy as np

from consift.arrays import Floats, Ints, quantised

_MOST_STARTS, _OPERATIONS = 40, 6e8
"""Random starts are tried until either runs out."""


def polynomial(coded: Floats, is_quadratic: bool) -> Floats:
    """Return the terms of a model: 1, each column, and perhaps all their products."""
    first, second = np.triu_indices(coded.shape[1] * is_quadratic)
    return np.column_stack([np.ones(len(coded)), coded, coded[:, first] * coded[:, second]])


def d_optimal(
    terms: Floats, copies: Ints, prior: Floats, random: np.random.Generator, repeats: bool = True
) -> Ints:
    """Pick rows of `terms`, each made in so many `copies`, for the most information.

    `prior` is the information that there is already. Without `repeats`, no row is picked twice.
    """
    count = int(np.clip(_OPERATIONS / (30 * len(copies) * terms.size), 1, _MOST_STARTS))
    starts = (
        random.choice(len(terms), len(copies), len(copies) > len(terms)) for _ in range(count)
    )
    designs = [exchanged(terms, start, copies, prior, repeats) for start in starts]
    merits = [np.linalg.slogdet(prior + terms[d].T * copies @ terms[d])[1] for d in designs]
    return designs[quantised(np.array(merits)).argmax()]


def exchanged(terms: Floats, picked: Ints, copies: Ints, prior: Floats, repeats: bool) -> Ints:
    """Replace each run in turn by the best row, until none improves the determinant."""
    for _ in range(10):
        before = picked.copy()
        inverse = np.linalg.inv(prior + terms[picked].T * copies @ terms[picked])
        variances = (terms @ inverse * terms).sum(axis=1)
        for run, weight in enumerate(copies):
            old = picked[run]
            shared = weight * terms @ (inverse @ terms[old])
            gains = (1 + weight * variances) * (1 - weight * variances[old]) + shared**2
            gains[picked] *= repeats
            if gains[new := quantised(gains).argmax()] > 1 + 1e-5:
                picked[run] = new
                for row, change in (new, weight), (old, -weight):  # Sherman and Morrison
                    column = inverse @ terms[row]
                    factor = change / (1 + change * column @ terms[row])
                    inverse -= factor * np.outer(column, column)
                    variances -= factor * np.square(terms @ column)
        if (picked == before).all():
            break
    return picked
