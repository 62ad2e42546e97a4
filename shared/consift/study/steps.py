"""The two things that study code may wait for: outcomes, and other study code.

Study code is a generator that does no I/O. It says `yield from scores(...)`, `ask(...)` or
`together(...)`, and a `Study` resumes it when the answer is complete.
"""

from collections.abc import Generator, Iterable, Sequence
from dataclasses import replace
from typing import Any, NamedTuple, TypeVar, cast

from consift.data.subsets import Subset
from consift.errors import JobError
from consift.mapped import Mapped
from consift.models.base import Candidate, Failure
from consift.models.lookup import model_for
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


class Tally:
    """How much of what some steps have asked for is answered, by the models' rough costs."""

    def __init__(self) -> None:
        self._asked = self._answered = 0.0

    @property
    def fraction(self) -> float:
        return self._answered / (self._asked or 1.0)

    def finish(self) -> None:
        self._asked = self._answered = 1.0

    def of(self, steps: Steps[T], is_part: bool = False) -> Steps[T]:
        received = None
        while True:
            try:
                wanted = steps.send(received)
            except StopIteration as stop:
                if not is_part:
                    self.finish()
                return cast(T, stop.value)
            if isinstance(wanted, Request):
                cost = model_for(wanted.setup.model).relative_cost * len(wanted.candidates)
                self._asked += cost
                received = yield wanted
                self._answered += cost
            else:
                received = yield [self.of(part, is_part=True) for part in wanted]
