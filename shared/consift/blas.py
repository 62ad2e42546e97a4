"""Limit BLAS to one thread, cheaply enough to do so around every prediction.

Our matrices are small. On them more threads gain nothing, and on a busy machine they spin while
they wait for each other, which takes several times as long.
"""

import sys
import threading
from collections.abc import Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager
from functools import lru_cache

from threadpoolctl import ThreadpoolController

_lock, _limit, _holders = threading.Lock(), ExitStack(), set[object]()


@contextmanager
def one_blas_thread() -> Iterator[None]:
    """The limit is the whole process's, so it lasts until the last thread has left this block."""
    import scipy.linalg  # noqa: F401  # it brings a BLAS of its own, which must be loaded

    with _lock:
        if not _holders:
            blas = _loaded_libraries(len(sys.modules)).select(user_api="blas")
            _limit.enter_context(blas.limit(limits=1))
        _holders.add(holder := object())
    try:
        yield
    finally:
        with _lock:
            _holders.remove(holder)
            if not _holders:
                _limit.close()


def one_thread() -> AbstractContextManager[object]:
    """Limit both BLAS and OpenMP, which boosting uses and a user's estimator may."""
    limit: AbstractContextManager[object] = _loaded_libraries(len(sys.modules)).limit(limits=1)
    return limit


@lru_cache(1)
def _loaded_libraries(n_modules: int) -> ThreadpoolController:
    """Finding them takes milliseconds. An import may add one, so `n_modules` is the cache key."""
    return ThreadpoolController()
