"""From a table of new rows to their prediction."""

from collections.abc import Container, Iterable
from itertools import compress
from typing import Any

import numpy as np
import pandas as pd

from consift.arrays import Floats, Ints
from consift.blas import one_blas_thread
from consift.data.curves.panels import zero_targets
from consift.data.curves.possible_values import as_delivered, interval_ends
from consift.data.curves.release import COMPLETE
from consift.data.curves.similarity import Basis
from consift.data.curves.summaries import summaries_of
from consift.data.dataset import Dataset
from consift.data.preparation.new_rows import NewRows, encode_new_rows
from consift.data.subsets import Subset
from consift.errors import InputError
from consift.metrics.classes import likeliest
from consift.metrics.dissolution import factors
from consift.prediction.final_model import final_subset, fitted_model
from consift.prediction.flags import outside_text
from consift.prediction.goals import Goals, Reference, as_percent, simulated
from consift.prediction.intervals import errors_of, harder_rows
from consift.prediction.options import checked_level, doses_of, timed_panels
from consift.prediction.sources import by_source, categories_of, decoded
from consift.reading.text import quoted
from consift.results.record import LATER_ROWS, Record


class Prediction:
    """Of each row or curve of `table`. The options are those of `Result.predict`."""

    @one_blas_thread()
    def __init__(
        self,
        result: Record,
        table: Any,
        reference: Any = None,
        *,
        goals: Any = None,
        level: float = 0.9,
        dose: Any = None,
        times: Any = None,
        measured: bool = False,
    ) -> None:
        dataset, spec, subset = result.dataset, result.resolved, final_subset(result)
        self.dataset, self.spec, self.level = dataset, spec, checked_level(level)
        self.panels = panels = timed_panels(result, times)
        rule = None if reference is None else Reference(result, panels, reference)
        limits = None if goals is None else Goals(result, goals, reference, panels)
        if limits:
            limits.require_limits()
        timed = [panel for panel in panels if panel.times]
        if dose is not None and not timed:
            raise InputError("A dose is for curve summaries, which also need `times`.", "dose")

        new = encode_new_rows(table, dataset, spec, subset, others=True, targets=measured)
        self.columns, self.x = dataset.columns_of(subset), new.x
        """The dataset's columns that the rows are predicted from, and their values."""
        self.labels, self.kept, self.measured = new.labels, new.kept, new.y
        """As `NewRows` has them. The table's own targets are read only if `measured` asks."""
        # A DataFrame's rows keep their index, so that the predictions can be joined to it.
        has_index = isinstance(table, pd.DataFrame) and len(table) == len(new.x) and not spec.curve
        self.rows: pd.Index = table.index if has_index else pd.Index(new.rows, name="row")
        doses = None if dose is None else doses_of(dose, len(new.x), self._amounts())
        given, x = _all_given(dataset, subset, new)
        self.outside, self.blank = outside_text(result, given, x, new.outside), self._blanks()
        """For each row, the names of its columns that are outside the training data, or blank."""
        self.harder = harder_rows(result, given, x, new.earlier)

        values = fitted_model(result).predict(new.x)
        self.values = values = as_delivered(
            dataset, spec, np.arange(len(dataset.y)), values, panels
        )
        """Shape (rows, outputs). For classes, each one's probability."""
        self.lower = self.upper = values[:, :0]
        """The intervals' ends, shaped like `values`. Classes have none, so no columns."""
        errors = None if dataset.classes else errors_of(result, new.x, values, self.harder)
        if errors:
            widths = errors.half_widths(self.level)
            self.lower, self.upper = interval_ends(dataset, spec, panels, values, widths)
        # What is predicted of a row without values is the typical row, and says nothing about it.
        judged = np.where(np.isnan(new.x).all(axis=1) & bool(subset), np.nan, 1)
        self.chance = judged * limits.chances(values, errors) if limits else None
        """Each row's chance of meeting all goals when measured. Likewise `chance_similar`."""
        self.similarity = self.chance_similar = None
        if rule and errors:
            self.similarity = rule.similarity(values * judged[:, None])
            drawn = simulated(rule.are_similar, result, panels, values, errors)
            self.chance_similar = judged * np.concatenate([each.mean(axis=1) for each in drawn])
        self.summaries = {
            f"{panel.name} {name}" if len(timed) > 1 else name: summary
            for panel in timed
            for name, summary in summaries_of(dataset, spec, panel, values, doses).items()
        }

    @property
    def inputs(self) -> pd.DataFrame:
        """The values that the rows were predicted from. A new category is blank."""
        table: dict[str, Any] = {}
        for name, at in by_source(self.dataset, self.columns).items():
            table[name] = values = decoded(self.x[:, at])
            if categories := categories_of(self.dataset, self.columns[at]):
                table[name] = pd.Series(categories).reindex(values).array
        return pd.DataFrame(table, self.rows)

    def verdict(self, row: int) -> str:
        """Say whether a row is similar to the reference, and on what that rests."""
        if self.similarity is None:
            return ""
        _, f2, f1, similar, used, basis = self.similarity
        points = ", ".join(compress(self.dataset.targets, used[row]))
        cutoff = self.spec.f2_cutoff or COMPLETE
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
        holding = (new for new, rows in self.harder.items() if rows[row])
        return " and ".join(new if new == LATER_ROWS else f"a new {new}" for new in holding)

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
            columns = [
                (name, np.zeros(len(self.rows))) for name in zero_targets(self.dataset, self.spec)
            ]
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
            points = [", ".join(compress(self.dataset.targets, row)) for row in used.tolist()]
            columns += [("f2", f2), ("f1", f1), ("similar", verdicts)]
            columns += [("chance_similar", self.chance_similar), ("f2_points", points)]
        if self.harder:
            columns.append(("less_certain_for", [*map(self.harder_note, range(len(self.rows)))]))
        return [*columns, *self.summaries.items()]

    def _amounts(self) -> dict[str, Floats]:
        """Return the new rows' numeric columns, of which one may be the dose."""
        numeric = {**self.kept.select_dtypes("number"), **self.inputs.select_dtypes("number")}
        return {str(name): x.to_numpy(float, na_value=np.nan) for name, x in numeric.items()}

    def _blanks(self) -> list[str]:
        blank, names = np.isnan(self.x), [""] * len(self.x)
        sources = np.array([self.dataset.columns[at].source for at in self.columns], object)
        for row in np.flatnonzero(blank.any(axis=1)):
            names[row] = ", ".join(dict.fromkeys(sources[blank[row]]))
        return names


def prediction_to_score(result: Record, table: Any, **options: Any) -> tuple[Prediction, str]:
    """Also read the table's targets. If one is unreadable, predict anyway, and say why."""
    try:
        prediction = Prediction(result, table, measured=True, **options)
    except InputError as error:
        return Prediction(result, table, **options), str(error)
    numbers, targets = prediction.kept.select_dtypes(float).columns, result.dataset.targets
    if prediction.measured is None and len(numbers) >= len(targets):
        return prediction, f"If {quoted(numbers)} hold measurements, name them {quoted(targets)}."
    return prediction, ""


def needed_columns(result: Record) -> list[str]:
    """Return the columns that a table of new rows must have."""
    return list(by_source(result.dataset, result.dataset.columns_of(final_subset(result))))


def all_columns(result: Record, table: Any) -> Floats:
    """Return new rows in the shape of the dataset's `x`. A column that they lack is blank."""
    dataset, subset = result.dataset, final_subset(result)
    new = encode_new_rows(table, dataset, result.resolved, subset, others=True, targets=False)
    given, values = _all_given(dataset, subset, new)
    x = np.full((len(values), len(dataset.columns)), np.nan)
    x[:, dataset.columns_of(given)] = values
    return x


def _all_given(dataset: Dataset, subset: Subset, new: NewRows) -> tuple[Subset, Floats]:
    """Return all the job's features that the rows give, and their columns."""
    if new.other_x is None:
        return subset, new.x
    columns = np.concatenate([dataset.columns_of(subset), dataset.columns_of(new.others)])
    return subset | new.others, np.hstack([new.x, new.other_x])[:, np.argsort(columns)]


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
