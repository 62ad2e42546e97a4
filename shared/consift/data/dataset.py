"""The prepared table: numbers only, with the user's names beside them."""

import hashlib
import io
import json
from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache, cached_property
from typing import Any, NamedTuple, Self, TypeVar, cast

import numpy as np
from pydantic import TypeAdapter

from consift.arrays import Floats, Ints, Mask
from consift.data.subsets import Subset, as_masks, members, subset_of

Value = TypeVar("Value")
_ARRAYS = ("x", "y", "groups", "samples")


class Column(NamedTuple):
    """One column of `Dataset.x`: a numeric column of the table, or one category's indicator."""

    source: str
    category: str | None = None


class Feature(NamedTuple):
    """What is selected as a whole: a numeric column, a category column or a bundle."""

    name: str
    columns: tuple[int, ...]
    same_as: tuple[str, ...] = ()


class Dropped(NamedTuple):
    name: str
    reason: str


class Timeline(NamedTuple):
    """When each row came about."""

    column: str | None
    """None for the order of the rows."""
    ranks: tuple[int, ...]
    """For each row, 0 for the earliest time, 1 for the next, and so on."""
    stated: bool
    """Whether the spec's `order` says so. Otherwise the table has dates, and splits ignore them."""
    latest: float | None = None
    """The last time in the column: its number, or its date as days since 1970."""


@dataclass(frozen=True, eq=False)
class Dataset:
    """A table after `prepare`. Nothing in it was learned from the rows: blanks are still NaN.

    Features have consecutive columns of `x`. They are sorted by name, with numbers by their value,
    so channels lie in order along their axis and the order of the user's columns leaves no trace.
    """

    x: Floats
    """Shape (rows, columns)."""
    y: Floats
    """Shape (rows, outputs): one output per target, or one 0/1 indicator per class."""
    groups: Ints
    """Shape (rows,), numbered from 0. Rows of one group never straddle a split."""
    columns: tuple[Column, ...]
    features: tuple[Feature, ...]
    targets: tuple[str, ...]
    rows: tuple[str, ...]
    """What the user calls each row: its number in the file, or its curve's id."""
    classes: tuple[tuple[str, ...], ...] = ()
    """The classes of each target, in the order of their indicators. Empty for regression."""
    times: tuple[float, ...] = ()
    """The time of each target, if the targets came from one long curve."""
    curve_length: int = 0
    """The targets per curve of a long table, so that a chain starts again with each curve."""
    keep: Subset = 0
    families: Mapping[str, tuple[int, ...]] = field(default_factory=dict)
    """The features of each family."""
    dropped: tuple[Dropped, ...] = ()
    warnings: tuple[str, ...] = ()
    timeline: Timeline | None = None
    samples: Floats = field(default_factory=lambda: np.empty((0, 4)))
    """A long table's points, each as its target in the spec, its row, its time and its value."""
    units: Mapping[str, str] = field(default_factory=dict)
    """By column: the unit that its cells were written in."""
    blocks: Mapping[str, tuple[str, ...]] = field(default_factory=dict)
    """By `block` column: each row's level. A blank is a level."""
    groupings: Mapping[str, tuple[int, ...]] = field(default_factory=dict)
    """Further partitions of the rows that may matter: by an ignored column, or several features."""
    positive: tuple[int | None, ...] = ()
    """For each class target, the position of its positive class, or None unless it has two.

    Empty in a dataset that was stored by 0.3.0 or earlier.
    """

    @property
    def n_groups(self) -> int:
        return int(self.groups.max()) + 1

    @property
    def everything(self) -> Subset:
        return (1 << len(self.features)) - 1

    @cached_property
    def x_by_column(self) -> Floats:
        return np.ascontiguousarray(self.x.T)

    @cached_property
    def feature_of_column(self) -> Ints:
        sizes = [len(feature.columns) for feature in self.features]
        return np.repeat(np.arange(len(sizes)), sizes)

    @cached_property
    def block_codes(self) -> list[Ints]:
        return [np.unique(levels, return_inverse=True)[1] for levels in self.blocks.values()]

    @cached_property
    def class_blocks(self) -> list[slice]:
        """The outputs that belong to each class target."""
        ends = np.cumsum([len(classes) for classes in self.classes]).tolist()
        return [slice(end - len(c), end) for c, end in zip(self.classes, ends, strict=True)]

    @cached_property
    def derived(self) -> dict[Hashable, Any]:
        """A cache for what is computed from this dataset, and goes when it goes."""
        return {}

    def cached(self, key: Hashable, compute: Callable[[], Value]) -> Value:
        if key not in self.derived:
            self.derived[key] = compute()
        return cast(Value, self.derived[key])

    def names(self, subset: Subset) -> list[str]:
        return [self.features[feature].name for feature in members(subset)]

    def column_masks(self, subsets: Sequence[Subset]) -> Mask:
        """Return the columns of each subset, with shape (subsets, columns)."""
        return as_masks(subsets, len(self.features)).take(self.feature_of_column, axis=1)

    def columns_of(self, subset: Subset) -> Ints:
        return np.flatnonzero(self.column_masks([subset]))

    def levels(self, feature: int) -> Ints:
        """Number the distinct values of a feature in ascending order, with -1 for a blank.

        The `groupings` follow the features.
        """
        if feature >= len(self.features):
            return np.array(list(self.groupings.values())[feature - len(self.features)])
        x = self.x_by_column[list(self.features[feature].columns)]
        codes = np.unique(x[0], return_inverse=True)[1] if len(x) == 1 else x.argmax(axis=0)
        return np.where(np.isnan(x[0]), -1, codes)

    def part(self, rows: Ints, subset: Subset) -> "Dataset":
        """Return some rows, with the columns of `subset` as one feature."""
        columns = self.columns_of(subset)
        return Dataset(
            x=self.x_by_column[columns].take(rows, axis=1).T,
            y=self.y[rows],
            groups=self.groups[rows],
            columns=tuple(self.columns[column] for column in columns.tolist()),
            features=(Feature("inputs", tuple(range(len(columns)))),),
            targets=self.targets,
            rows=("",) * len(rows),
            classes=self.classes,
            blocks={n: tuple(np.take(each, rows).tolist()) for n, each in self.blocks.items()},
            positive=self.positive,
        )

    @cached_property
    def digest(self) -> str:
        """A hash of the whole content."""
        content = hashlib.sha256(self._labels().encode())
        for name in _ARRAYS:
            content.update(getattr(self, name).ravel().data)
        return content.hexdigest()

    def _labels(self) -> str:
        names = ("columns", "features", "targets", "rows", "classes", "times", "families")
        labels = {
            name: getattr(self, name) for name in (*names, "curve_length", "dropped", "warnings")
        }
        # Left out where empty, so that a dataset of an earlier release keeps its digest.
        optional = ("timeline", "units", "blocks", "groupings", "positive")
        later = {name: value for name in optional if (value := getattr(self, name))}
        return json.dumps(labels | {"keep": members(self.keep)} | later)

    def to_bytes(self) -> bytes:
        """Return an .npz archive that holds no pickles."""
        archive, arrays = io.BytesIO(), {name: getattr(self, name) for name in _ARRAYS}
        np.savez(archive, labels=np.frombuffer(self._labels().encode(), np.uint8), **arrays)
        return archive.getvalue()

    @classmethod
    def from_bytes(cls, content: bytes) -> Self:
        with np.load(io.BytesIO(content), allow_pickle=False) as archive:
            arrays = dict(archive)
        labels = json.loads(arrays.pop("labels").tobytes())
        labels["keep"] = subset_of(labels["keep"])
        return cls(**arrays, **{k: _adapter(k).validate_python(v) for k, v in labels.items()})


@cache
def _adapter(name: str) -> TypeAdapter[Any]:
    return TypeAdapter(Dataset.__annotations__[name])
