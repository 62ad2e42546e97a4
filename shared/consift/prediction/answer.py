"""What is predicted of new rows, and its form as a table."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from consift.curves.panels import Panel
from consift.data.dataset import Dataset
from consift.foundation.arrays import Floats, Ints, Mask
from consift.metrics.classes import likeliest
from consift.results.spreadsheets import plain_rows


class Similarity(NamedTuple):
    """How close each row is to a reference profile."""

    reference: Floats
    f2: Floats
    f1: Floats
    similar: Mask


@dataclass(frozen=True)
class Prediction:
    dataset: Dataset
    rows: pd.Index
    values: Floats
    """Shape (rows, outputs). For classes, each one's probability."""
    lower: Floats
    upper: Floats
    """The intervals' ends, shaped like `values`. Classes have none, so no columns."""
    level: float
    outside: list[str]
    blank: list[str]
    """For each row, the names of its columns that are outside the training data, or blank."""
    similarity: Similarity | None
    panels: list[Panel]
    summaries: dict[str, Floats]
    """By name: Cmax, Tmax and so on."""
    shows_summaries: bool
    """They describe concentrations, so a reader of dissolution profiles is spared them."""

    @property
    def likeliest(self) -> list[list[str | None]]:
        """For each class target, each row's likeliest class."""
        return [
            likeliest(self.values[:, block], classes)
            for classes, block in zip(self.dataset.classes, self.dataset.class_blocks, strict=True)
        ]

    @property
    def closest_first(self) -> Ints:
        """The rows' positions, by falling f2 if there is a reference."""
        distance = -self.similarity.f2 if self.similarity else np.zeros(len(self.rows))
        return np.argsort(distance, kind="stable")

    def to_frame(self) -> pd.DataFrame:
        """The targets come first and keep their names, even one called "f2"."""
        named: dict[str, Any] = {}
        for name, values in self._columns():
            while name in named:
                name += "_"
            named[name] = values
        return pd.DataFrame(named, index=self.rows)

    def _columns(self) -> list[tuple[str, Any]]:
        targets, classes = self.dataset.targets, self.dataset.classes
        columns: list[tuple[str, Any]]
        if classes:
            names = [f"{t}_p_{c}" for t, own in zip(targets, classes, strict=True) for c in own]
            columns = [*zip(targets, self.likeliest, strict=True)]
            columns += zip(names, self.values.T, strict=True)
        else:
            columns = [*zip(targets, self.values.T, strict=True)]
            for target, lower, upper in zip(targets, self.lower.T, self.upper.T, strict=True):
                columns += [(f"{target}_lower", lower), (f"{target}_upper", upper)]
        columns.append(("outside_training", [bool(names) for names in self.outside]))
        columns += [("outside", self.outside), ("blank", self.blank)]
        if self.similarity:
            columns += [(name, getattr(self.similarity, name)) for name in ("f2", "f1", "similar")]
        return [*columns, *self.summaries.items()]


def as_records(predictions: pd.DataFrame) -> list[dict[str, Any]]:
    """Return predictions as JSON data, each with its label as `row`."""
    names = ["row", *predictions.columns]
    return [
        dict(zip(names, (str(label), *cells), strict=True))
        for label, cells in zip(predictions.index.tolist(), plain_rows(predictions), strict=True)
    ]
