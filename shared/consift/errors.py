"""The exceptions that Consift raises on purpose."""

import difflib
from collections.abc import Iterable


class ConsiftError(Exception):
    """The root of Consift's own errors. The message is written for the user."""


class InputError(ConsiftError, ValueError):
    """A bad table or spec. `field` is the spec key at fault, or "table"."""

    def __init__(self, message: str, field: str | None = None) -> None:
        super().__init__(message)
        self.field = field


class JobError(ConsiftError):
    """A job that was accepted but could not be finished."""


def suggestion(word: str, known: Iterable[str]) -> str:
    """Return a sentence that points from a wrong name to the nearest right ones."""
    names = list(known)
    if nearest := difflib.get_close_matches(word, names, n=1):
        return f"Did you mean {nearest[0]!r}?"
    more = f" and {len(names) - 12} more" if len(names) > 12 else ""
    return f"Choose from {', '.join(map(repr, names[:12]))}{more}."
