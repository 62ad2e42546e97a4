"""What each kind of job tells the `Study` that runs it."""

from abc import ABC, abstractmethod
from typing import Any, Generic, NamedTuple, TypeVar

from consift.data.dataset import Dataset
from consift.models.lookup import model_for
from consift.models.spec import ModelSpec
from consift.registry import Registry
from consift.results.record import HeldOut
from consift.spec.resolved import Resolved
from consift.study.steps import Steps

Kind = TypeVar("Kind", bound=Resolved)


class Findings(NamedTuple):
    document: dict[str, Any]
    """The keys of the result that are particular to this kind of job."""
    held_out: HeldOut
    warnings: list[str]
    probes: list[Any]
    harder: dict[str, HeldOut]


class Plan(ABC, Generic[Kind]):
    """Building a plan is cheap, and raises an InputError if the job cannot work."""

    def __init__(self, dataset: Dataset, spec: Kind) -> None:
        self.dataset = dataset
        self.spec = spec

    @abstractmethod
    def models(self) -> list[ModelSpec]:
        """Every model that the job fits."""

    @abstractmethod
    def expected_fits(self) -> float:
        """Roughly how many models the job fits, each counted by `fit_size`."""

    @abstractmethod
    def steps(self) -> Steps[Findings]: ...

    @abstractmethod
    def fraction(self) -> float:
        """Roughly how much of the work is done, from 0 to 1."""

    def partial(self) -> dict[str, Any] | None:
        """What can be shown while the job runs, as JSON data."""
        return None


def fit_size(model: ModelSpec) -> float:
    """How many fits one fit of this model counts as."""
    return model.budget / 100 if model_for(model).has_budget else 1.0


PLANS: Registry[type[Plan[Any]]] = Registry(
    "kind",
    {
        "select": "consift.selection.select_job:SelectionPlan",
        "compare": "consift.study.comparison:ComparisonPlan",
    },
)
