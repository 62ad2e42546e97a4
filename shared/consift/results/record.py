"""A finished job as data: its answer, its table and its held-out predictions."""

import copy
from collections.abc import Callable, Hashable
from dataclasses import dataclass, field, fields, replace
from functools import cached_property, wraps
from typing import Any, Generic, NamedTuple, Self, TypeVar, cast, overload

from consift.arrays import Floats, Ints
from consift.data.dataset import Dataset
from consift.results.parts import (
    Cost,
    DataSummary,
    Effect,
    Equation,
    Estimate,
    FeatureScore,
    FrontPoint,
    Interaction,
    Member,
    Rows,
    Spectrum,
    StandIn,
    Transform,
)
from consift.spec.resolved import Resolved, stored_common_keys

Value = TypeVar("Value")
Function = TypeVar("Function", bound=Callable[..., Any])

LATER_ROWS = "later rows"
"""The `new` of the harder estimate in time. The others have their column's name."""


class HeldOut(NamedTuple):
    """Predictions of the chosen model for rows that it was not fitted on."""

    rows: Ints
    """Positions in the dataset."""
    folds: Ints
    predicted: Floats
    """Shape (rows, outputs)."""


class Key(Generic[Value]):
    """A key of the answer as a documented attribute. One that a stored answer predates is None."""

    def __init__(self, meaning: str) -> None:
        self.__doc__ = meaning

    def __set_name__(self, owner: type, name: str) -> None:
        self._name = name

    @overload
    def __get__(self, record: None, owner: type) -> Self: ...
    @overload
    def __get__(self, record: "Record", owner: type) -> Value: ...
    def __get__(self, record: "Record | None", owner: type) -> Any:
        return self if record is None else record.document.get(self._name)


@dataclass(frozen=True, eq=False, repr=False)
class Record:
    """What every kind of job leaves. Each key is an attribute, and also `record["key"]`."""

    document: dict[str, Any]
    dataset: Dataset
    held_out: HeldOut
    live_spec: Resolved | None = None
    """The spec that the job ran on, which may hold estimators. It is not saved."""
    harder: dict[str, HeldOut] = field(default_factory=dict)
    """The predictions of each harder estimate, by its `new`."""
    fitted: list[bytes | None] = field(default_factory=list)
    """Each of `model` as plain arrays, or None for one that is fitted again when needed."""

    estimate = Key[Estimate | None]("Scores on rows that had no part in the choice.")
    model = Key[list[Member]]("What predicts: each model with its `weight` and its `features`.")
    transforms = Key[list[Transform]]("The logarithms and spectral preprocessing that it applies.")
    dropped = Key[Rows]("The columns that were left out, each with its `name` and `reason`.")
    data = Key[DataSummary]("How many rows, groups and features the job had, and its targets.")
    warnings = Key[list[str]]("Sentences for the user.")
    spec = Key[dict[str, Any]]("The spec with every default filled in. It can be given again.")
    provenance = Key[dict[str, Any]]("The format's version, the table's hash, and the code's.")
    cost = Key[Cost]("The candidates evaluated, and the time that they took.")

    def __getitem__(self, key: str) -> Any:
        return self.document[key]

    def __getstate__(self) -> dict[str, Any]:
        """A pickle leaves out the caches."""
        return {f.name: getattr(self, f.name) for f in fields(self)} | {
            "dataset": replace(self.dataset)
        }

    def to_dict(self) -> dict[str, Any]:
        """Return a copy of the answer as plain JSON data."""
        return copy.deepcopy(self.document)

    @cached_property
    def resolved(self) -> Resolved:
        """The keys of `spec` that every kind of job has, typed."""
        return self.live_spec or stored_common_keys(self.spec)

    @cached_property
    def derived(self) -> dict[Hashable, Any]:
        """A cache for what is computed from this record, such as its fitted model."""
        return {}


def cached_on_record(function: Function) -> Function:
    """Like `functools.cache`, but the first argument is a record, and the cache goes with it."""

    @wraps(function)
    def cached(record: Record, *arguments: Hashable) -> Any:
        if (key := (function, *arguments)) not in record.derived:
            record.derived[key] = function(record, *arguments)
        return record.derived[key]

    return cast(Function, cached)


class Selection(Record):
    """The answer of a `select` job."""

    selected = Key[list[str]]("The chosen features, best first.")
    features = Key[list[FeatureScore]]("Every feature with its score, best first.")
    signal = Key[bool]("Whether the features predict beyond chance, singly or together.")
    effects = Key[list[Effect]]("For each selected feature and target: a curve with its band.")
    interactions = Key[list[Interaction]]("Pairs of features that act together, strongest first.")
    equations = Key[list[Equation]]("By target, where a response surface predicts well.")
    stand_ins = Key[dict[str, list[StandIn]]]("By selected feature: the others that are like it.")
    spectra = Key[list[Spectrum]]("Runs of features that are channels along an axis.")
    front = Key[list[FrontPoint]]("The best subset of each size that beats all smaller ones.")
    stability = Key[float | None]("How well the runs agree: 1 is fully, and 0 is by chance.")
    threshold = Key[float | None]("The share of the top score that a selected feature needed.")
    profiles = Key[Rows]("For each selector, the features kept and their score by threshold.")
    baseline = Key[Rows]("The score of all features, by number of trees.")
    best_subsets = Key[Rows]("Each selector's best subset.")
    families = Key[Rows]("The share that was removed from each family of features.")
    runs = Key[Rows]("Each search on each split of the whole table, with its history.")

    @property
    def predicts_nothing(self) -> bool:
        """Whether nothing was found to predict. `keep` is selected all the same."""
        if self.estimate and self.estimate.get("optimistic"):
            return False  # the user has named the features
        signal = self.document.get("signal", not self.estimate or self.estimate["signal"])
        only_kept = len(self.selected) == self.dataset.keep.bit_count()
        return not self.selected or (only_kept and not signal)


class Comparison(Record):
    """The answer of a `compare` job."""

    rows = Key[Rows]("The errors of each model with each link.")
    best = Key[dict[str, Any] | None]("The best row among those that need no measurement.")
    metrics = Key[list[str]]("The errors that `rows` hold.")
    improvement = Key[dict[str, Rows]]("By how many percent the `previous` link beats the others.")
    times = Key[list[float] | None]("The targets' times, for a long table.")
    summaries = Key[Rows | None]("Cmax, AUClast and so on, of measured and predicted curves.")


KINDS: dict[str, type[Record]] = {"select": Selection, "compare": Comparison}
