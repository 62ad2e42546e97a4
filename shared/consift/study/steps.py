"""The two things that study code may wait for: outcomes, and other study code.

Study code is a generator that does no I/O. It says `yield from scores(...)`, `ask(...)` or
`together(...)`, and a `Study` resumes it when the answer is complete.
"""

from collections.abc import Generator, Iterable, Sequence
from dataclasses import replace
from typing import Any, NamedTuple, TypeVar

from consift.data.subsets import Subset
from consift.errors import JobError
from consift.mapped import Mapped
from consift.models.base import Candidate, Failure
from consift.study.tasks import Output, Setup

T = TypeVar("T")


class Request(NamedTuple):
    setup: Setup
    candidates: Sequence[Candidate]


Steps = Generator["Request | list[Steps[Any]]", Any, T]


def at_budget(subsets: Sequence[Subset], budget: int) -> Sequence[Candidate]:
    """Return a candidate for each subset. A lazy sequence, such as `neighbours`, stays lazy."""
    return Mapped(lambda subset: Candidate(subset, budget), subsets)


def scores(setup: Setup, candidates: Sequence[Candidate]) -> Steps[list[float | Failure]]:
    """Wait for each candidate's score in the setup's metric."""
    outcomes: list[float | Failure] = yield Request(setup, candidates)
    return outcomes


def ask(
    setup: Setup, output: Output[T], candidates: Sequence[Candidate]
) -> Steps[list[T | Failure]]:
    """Wait for one outcome per candidate. Outcomes are shared, so do not change them."""
    outcomes: list[T | Failure] = yield Request(replace(setup, output=output), candidates)
    return outcomes


def ask_about(setup: Setup, output: Output[T], subset: Subset) -> Steps[T]:
    """Like `ask`, for one subset with the model's whole budget. A failure is a JobError."""
    (outcome,) = yield from ask(setup, output, [Candidate(subset, setup.model.budget)])
    if isinstance(outcome, Failure):
        raise JobError(outcome.cause)
    return outcome


def together(parts: Iterable[Steps[T]]) -> Steps[list[T]]:
    """Advance all parts at once, and wait for what each returns."""
    returned: list[T] = yield list(parts)
    return returned
