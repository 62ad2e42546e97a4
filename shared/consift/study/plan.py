"""What each kind of job tells the `Study` that runs it."""

from abc import ABC, abstractmethod
from base64 import b64decode
from importlib.metadata import version
from typing import Any, Generic, NamedTuple, TypeVar

from consift.data.dataset import Dataset
from consift.models.lookup import model_for
from consift.models.spec import ModelSpec
from consift.results.record import HeldOut
from consift.results.saved import FORMAT_VERSION
from consift.spec.resolved import Resolved
from consift.study.final import Stored
from consift.study.steps import Steps
from consift.version import engine_version

Kind = TypeVar("Kind", bound=Resolved)


class Findings(NamedTuple):
    document: dict[str, Any]
    """The keys of the result that are particular to this kind of job."""
    held_out: HeldOut
    warnings: list[str]
    members: list[Stored | None]
    """For each model that predicts, unless it could not be fitted."""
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


def provenance(dataset: Dataset, members: list[Stored | None]) -> dict[str, Any]:
    return {
        "format": FORMAT_VERSION,
        "table_hash": dataset.digest,
        "engine": engine_version(),
        "versions": {name: version(name) for name in ("consift", "numpy", "scipy", "scikit-learn")},
        "probes": [member and member["probe"] for member in members],
    }


def fitted_arrays(members: list[Stored | None]) -> list[bytes | None]:
    return [
        b64decode(member["arrays"]) if member and member["arrays"] else None for member in members
    ]
