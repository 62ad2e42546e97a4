"""Keeps the warnings of thousands of fits from the user, and words what a fit raised."""

import threading
import warnings
from collections.abc import Iterator
from contextlib import contextmanager

from consift.errors import JobError

# Warning filters belong to the whole process, so one thread at a time may change them.
_LOCK = threading.RLock()
_open: list[set[str]] = []


@contextmanager
def quiet() -> Iterator[set[str]]:
    """Yield the class names of the warnings raised so far. An inner block shares the outer's."""
    with _LOCK:
        if _open:
            yield _open[0]
            return
        raised: set[str] = set()
        _open.append(raised)
        try:
            with warnings.catch_warnings(action="always"):
                # An MLP turns Ctrl-C into this warning, and returns half trained.
                warnings.filterwarnings("error", "Training interrupted by user")
                warnings.showwarning = lambda _, kind, *where, **more: raised.add(kind.__name__)
                yield raised
        finally:
            _open.clear()


@contextmanager
def failing_as_job() -> Iterator[None]:
    try:
        yield
    except Exception as error:
        raise JobError(cause_of(error)) from error


def cause_of(error: Exception) -> str:
    """Return one line about a failed fit, or pass on the Ctrl-C that made it fail."""
    if isinstance(error.__context__, KeyboardInterrupt):
        raise error.__context__
    return f"{type(error).__name__}: {' '.join(str(error).split())}"[:300]
