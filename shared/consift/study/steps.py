"""The two things that study code may wait for: outcomes, and other study code.

Study code is a generator that does no I/O. It says `yield from outcomes(...)` or
`yield from together(...)`, and a `Study` resumes it when the answer is complete.
"""

from collections.abc import Generator, Iterable, Sequence
from typing import Any, NamedTuple, TypeVar

from consift.data.subsets import Subset
from consift.mapped import Mapped
from consift.models.base import Candidate
from consift.study.tasks import Outcome, Setup

T = TypeVar("T")


class Request(NamedTuple):
    setup: Setup
    candidates: Sequence[Candidate]


Steps = Generator["Request | list[Steps[Any]]", Any, T]


def at_budget(subsets: Sequence[Subset], budget: int) -> Sequence[Candidate]:
    """Return a candidate for each subset. A lazy sequence, such as `neighbours`, stays lazy."""
    return Mapped(lambda subset: Candidate(subset, budget), subsets)


def outcomes(setup: Setup, candidates: Sequence[Candidate]) -> Steps[list[Outcome]]:
    """Wait for one outcome per candidate. Outcomes are shared, so do not change them."""
    found: list[Outcome] = yield Request(setup, candidates)
    return found


def together(parts: Iterable[Steps[T]]) -> Steps[list[T]]:
    """Advance all parts at once, and wait for what each returns."""
    returned: list[T] = yield list(parts)
    return returned
