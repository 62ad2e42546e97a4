"""How many of a machine's cores to use."""

from numbers import Integral

import loky

from consift.errors import InputError


def cores_for(n_jobs: int | None) -> int:
    """Read `n_jobs` as scikit-learn does, but with all cores as the default."""
    if n_jobs is not None and (n_jobs == 0 or not isinstance(n_jobs, Integral)):
        raise InputError(f"n_jobs is {n_jobs!r}. Give a number of cores, or -1 for all.", "n_jobs")
    if n_jobs is None or n_jobs < 0:
        return max(1, int(loky.cpu_count()) + 1 + (n_jobs or -1))
    return int(n_jobs)
