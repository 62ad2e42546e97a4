"""The sampler beside an exact sum over all models."""

from itertools import product

import numpy as np
import pytest
from scipy.special import logsumexp

from consift.models.solvers.gibbs import _SLAB_VARIANCES, Prior, sample_posterior

CHANCES = np.array([[0.4] * 3, [0.4] * 3, [0.02, 0.1, 0.4]])
PRIOR = Prior(np.arange(3), np.array([1, 1, 0.25]), np.array([[-1, -1], [-1, -1], [0, 1]]), CHANCES)


def log_evidence(x, y, is_in):
    """The intercept and the noise's variance have Jeffreys' priors."""
    x, y, by_slab = (x - x.mean(axis=0))[:, is_in], y - y.mean(), []
    for slab in _SLAB_VARIANCES:
        covariance = np.eye(len(y)) + slab * x * PRIOR.scale[is_in] @ x.T
        squares = y @ np.linalg.solve(covariance, y)
        logs = np.linalg.slogdet(covariance)[1] + (len(y) - 1) * np.log(squares) + np.log(slab)
        by_slab.append(-logs / 2)
    return logsumexp(by_slab)


@pytest.mark.parametrize("slope", [0.5, 1, 3])
def test_inclusion_chances_and_the_bayes_factor_are_those_of_enumeration(slope):
    random = np.random.default_rng(0)
    a, b = random.normal(size=(2, 12))
    x, y = np.column_stack([a, b, a * b]), slope * a + random.normal(size=12)
    models = np.array(list(product([False, True], repeat=3)))
    chances = np.array([CHANCES[range(3), [0, 0, m[:2].sum()]] for m in models])
    evidence = np.array([log_evidence(x, y, model) for model in models])
    logs = evidence + np.log(np.where(models, chances, 1 - chances)).sum(axis=1)

    posterior = sample_posterior(x, y, np.arange(12), PRIOR, seed=0, least_sweeps=5000)

    wanted = np.exp(logs - logsumexp(logs)) @ models
    np.testing.assert_allclose(posterior.visits.mean(axis=0), wanted, atol=0.04)
    assert -0.1 < posterior.log_bayes_factor - (logsumexp(logs[1:]) - evidence[0]) < 1e-6
