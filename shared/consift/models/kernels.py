"""The numba kernels that a default job runs."""

import numpy as np

from consift.models import forest


def warm_up() -> None:
    """Load them now, compiling them if this install has not yet."""
    from consift.models.solvers.gibbs import Prior, sample_posterior  # loads numba

    forest.warm_up()
    one_term = Prior(np.array([0]), np.ones(1), np.full((1, 2), -1), np.full((1, 3), 0.5))
    sample_posterior(np.eye(4, 1), np.eye(4)[1], np.arange(4), one_term, seed=0)
