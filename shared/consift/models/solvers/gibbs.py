"""Bayesian model averaging over the terms of a regression, by Gibbs sampling.

Each term is out, or has normal coefficients (George and McCulloch 1997). A product is likelier if
its parents are in (Chipman 1996). Replicates share a random intercept, whose variance may be 0.
The coefficients, the intercept and the noise's variance are integrated out.
"""

import math
from typing import NamedTuple

import numpy as np
from numba import njit

from consift.arrays import Floats, Ints, Mask

_DRAWS = 6000
"""The terms that are drawn in all, unless that makes fewer than `least_sweeps`."""
_SLAB_VARIANCES = np.geomspace(3, 1e6, 16)
"""Of a main effect, over a run's error. The prior falls as one over their root."""
_INTERCEPT_VARIANCES = np.geomspace(1, 1e6, 7)
"""Of the random intercept, over that of the noise, with a prior of the same form."""
_EVEN_ODDS = 5
"""With so many rows to a setting, they are as likely to be vessels of one batch as to be runs."""


class Prior(NamedTuple):
    term: Ints
    """Of each column. The columns of a term enter together."""
    scale: Floats
    """By term: its coefficients' variance, over the slab's."""
    parents: Ints
    """Shape (terms, 2), padded with -1."""
    chances: Floats
    """Shape (terms, 3): that a term is in, by how many of its parents are."""


class Posterior(NamedTuple):
    coefficients: Floats
    """Their means."""
    visits: Mask
    """Shape (sweeps, terms): the terms that were in."""
    independence: float
    """The chance that replicates share no intercept, and so are independent runs."""
    log_bayes_factor: float
    """Of any effect against none. It sums over the visited models, so it is a lower bound."""


def sample_posterior(
    x: Floats, y: Floats, groups: Ints, prior: Prior, seed: int, least_sweeps: int = 1
) -> Posterior:
    """Regress `y` on the columns of `x`. The rows of one of `groups` are replicates."""
    both = np.column_stack([x, (y - y.mean()) / y.std()])
    _, groups, sizes = np.unique(groups, return_inverse=True, return_counts=True)
    means = np.transpose([np.bincount(groups, column) / sizes for column in both.T])
    within = (both - means[groups]).T @ (both - means[groups])
    variances = np.append(0, _INTERCEPT_VARIANCES if sizes.max() > 1 else [])
    odds = (sizes.mean() / _EVEN_ODDS) ** 3 / (_INTERCEPT_VARIANCES**-0.5).sum()
    grams, offsets = [], []
    for variance in variances:
        weights = sizes / (1 + variance * sizes)
        centred = means - weights @ means / weights.sum()
        grams.append((within + centred.T * weights @ centred) * (1 + variance))
        log_determinant = np.log(sizes / weights).sum() + np.log(weights.sum())
        log_prior = np.log(odds / np.sqrt(variance) if variance else 1)
        offsets.append(log_prior + ((len(y) - 1) * np.log1p(variance) - log_determinant) / 2)
    random = np.random.RandomState(seed)
    n_draws = 2 * len(prior.scale) + len(_SLAB_VARIANCES) + len(grams)
    noise = random.gumbel(size=(max(least_sweeps, _DRAWS // len(prior.scale)), n_draws))
    problem = np.array(grams), np.array(offsets), len(y), prior
    slopes, visits, independence, log_weights = _sweep(*problem, noise)
    is_optional = prior.chances[:, 0] < 1
    log_weights = np.unique(log_weights[visits[:, is_optional].any(axis=1)].round(9))
    log_factor = np.logaddexp.reduce(log_weights) - _null_evidence(*problem)
    return Posterior(slopes * y.std(), visits, independence, log_factor)


@njit(cache=True)
def _null_evidence(grams: Floats, offsets: Floats, n_rows: int, prior: Prior) -> float:
    """Of the model with only the terms that are always in, summed over the variances."""
    is_in, total = prior.chances[:, 0] == 1, -np.inf
    factor, used = np.empty_like(grams[0]), np.empty(len(grams[0]), np.int64)
    for gram in range(len(grams)):
        for slab in _SLAB_VARIANCES:
            evidence = _evidence(
                grams[gram], slab, prior.term, prior.scale, is_in, n_rows, factor, used
            )
            total = np.logaddexp(total, evidence + offsets[gram] - math.log(slab) / 2)
    return total


@njit(cache=True, nogil=True)
def _sweep(
    grams: Floats, offsets: Floats, n_rows: int, prior: Prior, noise: Floats
) -> tuple[Floats, Mask, float, Floats]:
    """Each draw is the largest log posterior after adding Gumbel `noise`."""
    n_terms, burn_in, gram, independent = len(prior.scale), len(noise) // 10, 0, 0
    is_in = np.append(prior.parents[:, 0] < 0, False)  # the last stands for no parent
    slopes, visits = np.zeros(len(prior.term)), np.zeros((len(noise), n_terms), np.bool_)
    factor, used = np.empty_like(grams[0]), np.empty(len(grams[0]), np.int64)
    model = (prior.term, prior.scale, is_in, n_rows, factor, used)
    slab, log_weights = 0.0, np.zeros(len(noise))
    for sweep, draws in enumerate(noise):
        by_slab, by_gram = draws[2 * n_terms : -len(grams)], draws[-len(grams) :] + offsets
        if sweep % 4 == 0:  # its many values would otherwise take most of the time
            for at, variance in enumerate(_SLAB_VARIANCES):
                by_slab[at] += _evidence(grams[gram], variance, *model) - math.log(variance) / 2
            slab = _SLAB_VARIANCES[by_slab.argmax()]
        for at in range(len(grams)):
            by_gram[at] += _evidence(grams[at], slab, *model)
        gram = by_gram.argmax()
        current = _evidence(grams[gram], slab, *model)
        for term in range(n_terms):
            staying = current + _log_prior(prior, is_in, term) + draws[2 * term]
            is_in[term] ^= True
            flipped = _evidence(grams[gram], slab, *model)
            if flipped + _log_prior(prior, is_in, term) + draws[2 * term + 1] > staying:
                current = flipped
            else:
                is_in[term] ^= True
        if sweep >= burn_in:
            visits[sweep], independent = is_in[:-1], independent + (gram == 0)
            log_weights[sweep] = (
                _evidence(grams[gram], slab, *model) + offsets[gram] - math.log(slab) / 2
            )
            for term in range(n_terms):
                log_weights[sweep] += math.log(_chance(prior, is_in, term))
            size = is_in[prior.term].sum()
            for j in range(size - 1, -1, -1):  # back substitution
                slope = factor[size, j] / factor[j, j]
                slopes[used[j]] += slope
                for k in range(j):
                    factor[size, k] -= slope * factor[j, k]
    kept = len(noise) - burn_in
    return slopes / kept, visits[burn_in:], independent / kept, log_weights[burn_in:]


@njit(cache=True, error_model="numpy")
def _evidence(
    gram: Floats,
    slab: float,
    term: Ints,
    scale: Floats,
    is_in: Mask,
    n_rows: int,
    factor: Floats,
    used: Ints,
) -> float:
    """Return the log marginal likelihood. Leave its Cholesky `factor`, and the columns `used`."""
    size, total, y = 0, 0.0, len(term)
    for column in range(y + 1):
        if column < y and not is_in[term[column]]:
            continue
        used[size] = column
        for j in range(size + 1):
            rest = gram[column, used[j]]
            for k in range(j):
                rest -= factor[size, k] * factor[j, k]
            factor[size, j] = rest / factor[j, j] if j < size else max(rest, 1e-12)
        if column < y:
            variance = slab * scale[term[column]]
            total -= math.log(1 + variance * factor[size, size]) / 2
            factor[size, size] = math.sqrt(factor[size, size] + 1 / variance)
            size += 1
    return total - (n_rows - 1) / 2 * math.log(factor[size, size])


@njit(cache=True, inline="always")
def _log_prior(prior: Prior, is_in: Mask, term: int) -> float:
    """Of a term and its children."""
    chance = 1.0
    # Only main effects have children, and those come later.
    for child in range(term, len(prior.scale) if prior.parents[term, 0] < 0 else term + 1):
        if term in (child, prior.parents[child, 0], prior.parents[child, 1]):
            chance *= _chance(prior, is_in, child)
    return math.log(chance) if chance else -np.inf


@njit(cache=True, inline="always")
def _chance(prior: Prior, is_in: Mask, term: int) -> float:
    """That a term is as it is, given its parents."""
    n_parents = 0 + is_in[prior.parents[term, 0]] + is_in[prior.parents[term, 1]]
    chance: float = prior.chances[term, n_parents]
    return chance if is_in[term] else 1 - chance
