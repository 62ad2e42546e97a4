"""Which earlier targets each target of a chain sees."""

import numpy as np

from consift.seeds import derive_seed

Sources = tuple[tuple[int, ...], ...]
"""For each target, the positions of the earlier targets that its model is given."""


def link_sources(link: str, lags: int, n_targets: int, seed: int) -> Sources:
    """
    >>> link_sources("previous", 2, 4, seed=0)
    ((), (0,), (0, 1), (1, 2))
    """

    def sources(target: int) -> tuple[int, ...]:
        if link == "none":
            return ()
        if link == "previous" or target <= lags:
            return tuple(range(max(target - lags, 0), target))
        order = np.random.RandomState(derive_seed(seed, "link", target)).permutation(target)
        return tuple(sorted(order[:lags].tolist()))

    return tuple(sources(target) for target in range(n_targets))
