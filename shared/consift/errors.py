"""The exceptions that Consift raises on purpose."""

import difflib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager


class ConsiftError(Exception):
    """The root of Consift's own errors. The message is written for the user."""


class InputError(ConsiftError, ValueError):
    """A bad table or spec. `field` is the spec key at fault, or "table"."""

    def __init__(self, message: str, field: str | None = None) -> None:
        super().__init__(message)
        self.field = field


class JobError(ConsiftError):
    """A job that was accepted but could not be finished."""


@contextmanager
def explaining(
    failure: str, advice: str = "", kind: type[Exception] = InputError
) -> Iterator[None]:
    """Turn an OSError into a message: what failed, the system's reason, and what to do."""
    try:
        yield
    except OSError as error:
        raise kind(f"{failure}: {error.strerror}. {advice}".rstrip()) from None


def suggestion(word: str, known: Iterable[str]) -> str:
    """Return a sentence that points from a wrong name to the nearest right ones."""
    names = list(known)
    if nearest := difflib.get_close_matches(word, names, n=1):
        return f"Did you mean {nearest[0]!r}?"
    more = f" and {len(names) - 12} more" if len(names) > 12 else ""
    return f"Choose from {', '.join(map(repr, names[:12]))}{more}."
