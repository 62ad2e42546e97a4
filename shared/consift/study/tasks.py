"""What travels between a study and whoever evaluates for it. All of it has a JSON form."""

import hashlib
import json
import pkgutil
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Generic, NamedTuple, Self, TypeVar, cast

from consift.data.dataset import Dataset
from consift.data.splits import Split
from consift.data.subsets import members, subset_of
from consift.errors import JobError
from consift.models.base import Candidate, Failure
from consift.models.spec import ModelSpec

UNSCORABLE = Failure(
    "the held-out targets are blank, constant or too few, so the metric has no value"
)
"""This is about the split, not the candidate."""

Outcome = float | dict[str, Any] | Failure
"""A score, the details that an `Output` gives, or why there are none."""

Details = TypeVar("Details", covariant=True)


class Output(ABC, Generic[Details]):
    """What a task asks about its candidates: a dataclass whose fields and details are JSON data."""

    @abstractmethod
    def compute(self, dataset: Dataset, task: "Task") -> Sequence[Details | Failure]:
        """Return one outcome for each candidate. This is what a worker runs."""

    def to_json(self) -> list[Any]:
        kind = type(self)
        return [f"{kind.__module__.removeprefix('consift.')}:{kind.__name__}", vars(self)]

    @staticmethod
    def from_json(data: list[Any]) -> "Output[Any]":
        kind = pkgutil.resolve_name(f"consift.{data[0]}")
        if not issubclass(kind, Output):
            raise TypeError(f"{data[0]} is no output of a task.")
        return cast(Output[Any], kind(**data[1]))


@dataclass(frozen=True, eq=False)
class Setup:
    """All that an outcome depends on, besides the dataset, the candidate and the engine."""

    split: Split
    model: ModelSpec
    """Its tree count is not used: each candidate brings its own."""
    metric: str
    seed: int
    f2_cutoff: float | None = None
    output: Output[Any] | None = None
    """None asks for the metric's score."""
    base: list[int] | None = None
    """For `Model.steps_from_base`: the features that each candidate differs from by one."""

    @cached_property
    def key(self) -> str:
        """Equal for setups that give equal outcomes, and short whatever they hold."""
        estimator = self.model.estimator
        text = json.dumps([self.to_json(), None if estimator is None else id(estimator)])
        return hashlib.sha256(text.encode()).hexdigest()[:32]

    def to_json(self) -> dict[str, Any]:
        return {
            "split": self.split.to_json(),
            "model": self.model.model_dump(exclude={"trees"}),
            "metric": self.metric,
            "seed": self.seed,
            "f2_cutoff": self.f2_cutoff,
            "output": self.output and self.output.to_json(),
            "base": self.base,
        }

    @classmethod
    def from_json(cls, data: dict[str, Any]) -> Self:
        typed: dict[str, Any] = {
            "split": Split.from_json(data["split"]),
            "model": ModelSpec.model_validate(data["model"]),
            "output": data["output"] and Output.from_json(data["output"]),
        }
        return cls(**data | typed)


class Task(NamedTuple):
    """A batch of candidates that share a setup."""

    setup: Setup
    candidates: tuple[Candidate, ...]

    def singly(self) -> list["Task"]:
        return [Task(self.setup, (candidate,)) for candidate in self.candidates]

    def to_json(self) -> dict[str, Any]:
        """Each subset is written as its difference from the one before, which is short."""
        subsets = [candidate.subset for candidate in self.candidates]
        return {
            "setup": self.setup.to_json(),
            "changes": [members(a ^ b) for a, b in zip([0, *subsets], subsets, strict=False)],
            "budgets": [candidate.budget for candidate in self.candidates],
        }

    @classmethod
    def from_json(cls, data: dict[str, Any]) -> Self:
        subset, candidates = 0, []
        for change, budget in zip(data["changes"], data["budgets"], strict=True):
            subset ^= subset_of(change)
            candidates.append(Candidate(subset, budget))
        return cls(Setup.from_json(data["setup"]), tuple(candidates))

    def each(self, outcome_of: Callable[[Candidate], Details]) -> list[Details | Failure]:
        """Return each candidate's outcome. A JobError fails that candidate alone."""
        outcomes: list[Details | Failure] = []
        for candidate in self.candidates:
            try:
                outcomes.append(outcome_of(candidate))
            except JobError as error:
                outcomes.append(Failure(str(error)))
        return outcomes


class Answer(NamedTuple):
    """One outcome for each candidate of a task, in its order."""

    outcomes: list[Outcome]
    cpu_seconds: float
    seconds: float = 0.0
    """By the clock, which is what tasks are packed by."""

    def to_json(self) -> dict[str, Any]:
        outcomes = [o.cause if isinstance(o, Failure) else o for o in self.outcomes]
        return self._asdict() | {"outcomes": outcomes}

    @classmethod
    def from_json(cls, data: dict[str, Any]) -> Self:
        outcomes = [Failure(o) if isinstance(o, str) else o for o in data["outcomes"]]
        return cls(outcomes, data["cpu_seconds"], data["seconds"])
