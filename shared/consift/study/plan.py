"""What each kind of job tells the `Study` that runs it."""

from abc import ABC, abstractmethod
from typing import Any, NamedTuple

from consift.dataset import Dataset
from consift.models.lookup import model_for
from consift.registry import Registry
from consift.result import HeldOut
from consift.spec import ModelSpec, Spec
from consift.steps import Steps


class Findings(NamedTuple):
    document: dict[str, Any]
    """The keys of the result that are particular to this kind of job."""
    held_out: HeldOut
    warnings: list[str]


class Plan(ABC):
    """Building a plan is cheap, and raises an InputError if the job cannot work."""

    def __init__(self, dataset: Dataset, spec: Spec) -> None:
        assert spec.metric is not None, "`prepare` chooses the metric"
        self.dataset = dataset
        self.spec = spec
        self.metric_name = spec.metric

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
    return model.trees / 100 if model_for(model).has_trees else 1.0


PLANS: Registry[type[Plan]] = Registry(
    "kind",
    {
        "select": "consift.study.selection:SelectionPlan",
        "compare": "consift.study.comparison:ComparisonPlan",
    },
)
