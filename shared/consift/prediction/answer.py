"""What is predicted of new rows, and its form as a table."""

from collections.abc import Callable, Container, Iterable
from dataclasses import dataclass
from itertools import compress
from typing import Any

import numpy as np
import pandas as pd

from consift.arrays import Floats, Ints, Mask
from consift.data.curves.panels import Panel
from consift.data.curves.release import COMPLETE
from consift.data.curves.similarity import Basis, Similarity
from consift.data.dataset import Dataset
from consift.metrics.classes import likeliest
from consift.metrics.dissolution import factors
from consift.prediction.sources import by_source, decoded
from consift.results.record import LATER_ROWS
from consift.results.spreadsheets import plain_rows
from consift.spec.resolved import Resolved


@dataclass(frozen=True)
class Prediction:
    dataset: Dataset
    spec: Resolved
    rows: pd.Index
    columns: Ints
    x: Floats
    """The dataset's columns that the rows were predicted from, and their values."""
    values: Floats
    """Shape (rows, outputs). For classes, each one's probability."""
    lower: Floats
    upper: Floats
    """The intervals' ends, shaped like `values`. Classes have none, so no columns."""
    level: float
    outside: list[str]
    blank: list[str]
    """For each row, the names of its columns that are outside the training data, or blank."""
    harder: dict[str, Mask]
    """By the `new` of each clearly worse estimate: the rows that have its wider intervals."""
    measured: Floats | None
    """The table's own targets, shaped like `values`, if they were asked for and it has any."""
    similarity: Similarity | None
    chance_similar: Floats | None
    """Each row's chance of being similar to the reference once it is measured."""
    chance: Floats | None
    """Likewise, of meeting all the goals."""
    panels: list[Panel]
    summaries: dict[str, Floats]
    """By name: t50, t80 and MDT of release, or Cmax, Tmax and so on."""
    labels: tuple[str, ...]
    """What to call each row for a reader, such as "F7", "Batch 95" or "Row 3"."""
    kept: pd.DataFrame
    """The new table's columns that were neither features nor targets of the job."""
    zeros: list[str]
    """The job's first targets that are 0 in every row, and have no place in `values`."""

    @property
    def inputs(self) -> pd.DataFrame:
        """The values that the rows were predicted from. A new category is blank."""
        table: dict[str, Any] = {}
        for name, at in by_source(self.dataset, self.columns).items():
            table[name] = values = decoded(self.x[:, at])
            if any(
                labels := [self.dataset.columns[column].category for column in self.columns[at]]
            ):
                labels = labels if len(labels) > 1 else [None, *labels]
                table[name] = pd.Series(labels).reindex(values).array
        return pd.DataFrame(table, self.rows)

    def verdict(self, row: int) -> str:
        """Say whether a row is similar to the reference, and on what that rests."""
        if self.similarity is None:
            return ""
        _, f2, f1, similar, _, basis = self.similarity
        points, cutoff = self.points_used(row), self.spec.f2_cutoff or COMPLETE
        said = {
            Basis.F2: f"{'Similar' if similar[row] else 'Not similar'}: "
            f"f2 {f2[row]:.1f} and f1 {f1[row]:.1f}, on {points}",
            Basis.VERY_RAPID: "Similar without f2: both are past 85% within 15 minutes",
            Basis.TOO_FEW_POINTS: "Not shown to be similar: f2 needs three points, up to the "
            f"first at which either profile is past {cutoff:g}%, and has only {points}",
            Basis.NO_VALUES: "No verdict: the row has no values",
        }[basis[row]]
        if self.chance_similar is None or np.isnan(chance := self.chance_similar[row]):
            return said
        return f"{said}. Chance of being similar when measured: {as_percent(chance)}"

    def harder_note(self, row: int) -> str:
        """Say which harder estimates hold for a row, if any."""
        kinds = (
            new if new == LATER_ROWS else f"a new {new}"
            for new, rows in self.harder.items()
            if rows[row]
        )
        return " and ".join(kinds)

    def points_used(self, row: int) -> str:
        used = self.similarity.used[row] if self.similarity else ()
        return ", ".join(compress(self.dataset.targets, used))

    @property
    def likeliest(self) -> list[list[str | None]]:
        """For each class target, each row's likeliest class."""
        return [
            likeliest(self.values[:, block], classes)
            for classes, block in zip(self.dataset.classes, self.dataset.class_blocks, strict=True)
        ]

    @property
    def closest_first(self) -> Ints:
        """The rows' positions, by falling chance and then by f2 on all points."""
        chance = self.chance_similar if self.chance is None else self.chance
        keys: list[Floats] = [np.zeros(len(self.rows))]
        if self.similarity:
            keys.append(-factors(self.similarity.reference[:, None], self.values.T)[0])
        return np.lexsort(keys if chance is None else [*keys, -chance])

    def to_frame(self, further: Iterable[tuple[str, Any]] = ()) -> pd.DataFrame:
        """Return the targets, what is said of them, any `further` columns, and the table's own.

        Where two have one name the earlier keeps it, so a target may even be called "f2".
        """
        kept = [(str(name), values.array) for name, values in self.kept.items()]
        taken = () if "row" in self.dataset.targets else ("row",)
        return side_by_side([*self._columns(), *further, *kept], self.rows, taken)

    def target_columns(self) -> list[tuple[str, Any]]:
        targets, classes = self.dataset.targets, self.dataset.classes
        columns: list[tuple[str, Any]]
        if classes:
            names = [f"{t}_p_{c}" for t, each in zip(targets, classes, strict=True) for c in each]
            columns = [*zip(targets, self.likeliest, strict=True)]
            columns += zip(names, self.values.T, strict=True)
        else:
            columns = [(name, np.zeros(len(self.rows))) for name in self.zeros]
            columns += zip(targets, self.values.T, strict=True)
            for target, lower, upper in zip(targets, self.lower.T, self.upper.T, strict=True):
                columns += [(f"{target}_lower", lower), (f"{target}_upper", upper)]
        return columns if self.chance is None else [*columns, ("chance", self.chance)]

    def outside_columns(self) -> list[tuple[str, Any]]:
        return [("outside_training", [*map(bool, self.outside)]), ("outside", self.outside)]

    def _columns(self) -> list[tuple[str, Any]]:
        columns = [*self.target_columns(), *self.outside_columns(), ("blank", self.blank)]
        if self.similarity:
            _, f2, f1, similar, used, basis = self.similarity
            undecided = basis == Basis.NO_VALUES
            verdicts = np.where(undecided, np.array(None), similar) if undecided.any() else similar
            points = _by_pattern(used, self.points_used)
            columns += [("f2", f2), ("f1", f1), ("similar", verdicts)]
            columns += [("chance_similar", self.chance_similar), ("f2_points", points)]
        if self.harder:
            notes = _by_pattern(np.transpose([*self.harder.values()]), self.harder_note)
            columns.append(("less_certain_for", notes))
        return [*columns, *self.summaries.items()]


def _by_pattern(flags: Mask, text_of: Callable[[int], str]) -> list[str]:
    """Return each row's text. Rows with the same `flags` share one, which is written once."""
    patterns = [row.tobytes() for row in flags]
    examples = {pattern: row for row, pattern in enumerate(patterns)}
    texts = {pattern: text_of(row) for pattern, row in examples.items()}
    return [texts[pattern] for pattern in patterns]


def side_by_side(
    columns: Iterable[tuple[str, Any]], index: pd.Index, taken: Container[str] = ()
) -> pd.DataFrame:
    """Return the columns as a table. One whose name is taken gets a `_` after it."""
    named: dict[str, Any] = {}
    for name, values in columns:
        while name in named or name in taken:
            name += "_"
        named[name] = values
    return pd.DataFrame(named, index=index)


def as_percent(chance: float) -> str:
    """Write a chance, but never as 0% or 100%: a few hundred draws cannot show either."""
    return "under 1%" if chance <= 0.005 else "over 99%" if chance >= 0.995 else f"{chance:.0%}"


def as_records(predictions: pd.DataFrame) -> list[dict[str, Any]]:
    """Return predictions as JSON data, each with its label as `row`."""
    names = ["row", *predictions.columns]
    return [
        dict(zip(names, (str(label), *cells), strict=True))
        for label, cells in zip(predictions.index.tolist(), plain_rows(predictions), strict=True)
    ]
