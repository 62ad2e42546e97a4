"""What travels between a study and whoever evaluates for it. All of it has a JSON form."""

import hashlib
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple, Self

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
"""A score, the details that `Setup.output` asks for, or why there are none."""

Output = str
"""A key of `consift.study.evaluation.OUTPUTS`."""


@dataclass(frozen=True, eq=False)
class Setup:
    """All that an outcome depends on, besides the dataset, the candidate and the engine."""

    split: Split
    model: ModelSpec
    """Its tree count is not used: each candidate brings its own."""
    metric: str
    seed: int
    f2_cutoff: float | None = None
    output: Output = "score"
    options: dict[str, Any] = field(default_factory=dict)
    """Settings of the output."""

    @cached_property
    def key(self) -> str:
        """Equal for setups that give equal outcomes, and short whatever the options."""
        estimator = self.model.estimator
        text = repr((self.to_json(), None if estimator is None else id(estimator)))
        return hashlib.sha256(text.encode()).hexdigest()[:32]

    def to_json(self) -> dict[str, Any]:
        return {
            "split": self.split.to_json(),
            "model": self.model.model_dump(exclude={"trees"}),
            "metric": self.metric,
            "seed": self.seed,
            "f2_cutoff": self.f2_cutoff,
            "output": self.output,
            "options": self.options,
        }

    @classmethod
    def from_json(cls, data: dict[str, Any]) -> Self:
        plain = {key: value for key, value in data.items() if key not in ("split", "model")}
        return cls(Split.from_json(data["split"]), ModelSpec.model_validate(data["model"]), **plain)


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

    def each(self, outcome_of: Callable[[Candidate], Outcome]) -> list[Outcome]:
        """Return each candidate's outcome. A JobError fails that candidate alone."""
        found: list[Outcome] = []
        for candidate in self.candidates:
            try:
                found.append(outcome_of(candidate))
            except JobError as error:
                found.append(Failure(str(error)))
        return found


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
