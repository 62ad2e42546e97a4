"""What a procedure chooses: the models that predict, each with its features and its weight."""

from collections.abc import Iterable
from typing import Any, NamedTuple, Self

from consift.data.dataset import Dataset
from consift.data.subsets import Subset
from consift.models.base import Candidate
from consift.models.spec import ModelSpec
from consift.spec.resolved import Resolved
from consift.study.final import ALL_ROWS, Probes
from consift.study.splitting import setup_for
from consift.study.steps import Steps, ask, together


class Member(NamedTuple):
    model: ModelSpec
    subset: Subset
    weight: float = 1.0


class Choice(NamedTuple):
    members: tuple[Member, ...]
    threshold: float | None = None
    """The share of the top score that a feature needed. None if only `keep` is selected."""

    @classmethod
    def of(cls, model: ModelSpec, subset: Subset, threshold: float | None = None) -> Self:
        return cls((Member(model, subset),), threshold)

    @property
    def subset(self) -> Subset:
        return union(member.subset for member in self.members)

    def on(self, subset: Subset) -> "Choice":
        """The same models and weights, on other features."""
        return Choice(tuple(member._replace(subset=subset) for member in self.members))

    def to_json(self, dataset: Dataset) -> list[dict[str, Any]]:
        return [
            {
                "name": model.name if subset else "mean",
                "weight": weight,
                "features": dataset.names(subset),
                "spec": model.model_dump(mode="json"),
            }
            for model, subset, weight in self.members
        ]


def union(subsets: Iterable[Subset]) -> Subset:
    found = 0
    for subset in subsets:
        found |= subset
    return found


def probed(spec: Resolved, choice: Choice) -> Steps[list[Any]]:
    """Return what each member predicts for a few made-up rows, or None if it cannot be fitted."""
    found = yield from together(
        ask(
            setup_for(spec, ALL_ROWS, model),
            Probes(spec.kind == "compare"),
            [Candidate(subset, model.budget)],
        )
        for model, subset, _ in choice.members
    )
    return [own["predicted"] if isinstance(own, dict) else None for [own] in found]
