"""Which earlier targets each target of a chain sees."""

from functools import lru_cache

import numpy as np

from consift.seeds import derive_seed

Sources = tuple[tuple[int, ...], ...]
"""For each target, the positions of the earlier targets that its model is given."""


@lru_cache(maxsize=256)
def link_sources(link: str, lags: int, n_targets: int, seed: int) -> Sources:
    """Return the sources for one curve. A random link is drawn until it differs from `previous`.

    >>> link_sources("previous", 2, 4, seed=0)
    ((), (0,), (0, 1), (1, 2))
    """
    if link == "none":
        return ((),) * n_targets
    previous = tuple(tuple(range(max(target - lags, 0), target)) for target in range(n_targets))
    drawn, generator = previous, np.random.RandomState(derive_seed(seed, "link"))
    while link == "random" and n_targets > lags + 1 and drawn == previous:
        orders = (generator.permutation(target) for target in range(n_targets))
        drawn = tuple(tuple(sorted(order[:lags].tolist())) for order in orders)
    return drawn
