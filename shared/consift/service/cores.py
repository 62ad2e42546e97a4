"""How Consift uses a machine's cores. This loads no numpy, so that it can come before."""

import os
from numbers import Integral

import loky

from consift.errors import InputError

ONE_BLAS_THREAD = {f"{library}_NUM_THREADS": "1" for library in ("OMP", "OPENBLAS", "MKL")}
"""Variables for a process that scores: the cores are already busy with other candidates."""

_NICENESS = 10


def give_way() -> None:
    """Lower this process's priority, so that the API and the coordinator go first."""
    if hasattr(os, "nice"):
        os.nice(_NICENESS)


def cores_for(n_jobs: int | None) -> int:
    """Read `n_jobs` as scikit-learn does, but with all cores as the default."""
    if n_jobs is not None and (n_jobs == 0 or not isinstance(n_jobs, Integral)):
        raise InputError(f"n_jobs is {n_jobs!r}. Give a number of cores, or -1 for all.", "n_jobs")
    if n_jobs is None or n_jobs < 0:
        return max(1, int(loky.cpu_count()) + 1 + (n_jobs or -1))
    return int(n_jobs)
