"""Encode rows to predict in the way that the training table was encoded."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from functools import reduce
from itertools import groupby
from typing import NamedTuple

import numpy as np
import pandas as pd

from consift.arrays import Floats, Mask
from consift.data.dataset import Dataset
from consift.data.preparation.curve_rows import (
    Curves,
    one_row_per_curve,
    with_curve_values,
    with_time_in_numbers,
)
from consift.data.preparation.encoding import BLANK, Encoded, as_categories, as_matrix
from consift.data.preparation.measured import measured_targets
from consift.data.preparation.recoding import recoded
from consift.data.preparation.row_names import Names, row_names
from consift.data.preparation.timeline import earlier_rows
from consift.data.preparation.units import check_unit
from consift.data.preparation.where import matching
from consift.data.subsets import Subset, members, subset_of
from consift.errors import InputError, suggestion
from consift.reading import limits
from consift.reading.decoding import is_chinese
from consift.reading.names import Finder
from consift.reading.sources import Reading, Source, load_table
from consift.reading.table import Table
from consift.reading.text import quoted
from consift.reading.to_pandas import as_typed
from consift.reading.transposing import names_in_rows
from consift.reading.workbooks import SeveralSheetsError
from consift.spec.table_keys import Curve, TableKeys


class NewRows(NamedTuple):
    x: Floats
    """Shape (rows, the subset's columns). NaN where blank."""
    rows: tuple[str, ...]
    """Each row's id, or else its number in the file."""
    labels: tuple[str, ...]
    """What to call each row for a reader, such as "F7", "Batch 95" or "Row 3"."""
    outside: tuple[tuple[str, ...], ...]
    """For each row, the features whose value or category is outside the training data."""
    kept: pd.DataFrame
    """The table's columns that were neither features nor targets of the job."""
    others: Subset = 0
    """The job's further features that the table gives in a readable form, if asked for."""
    other_x: Floats | None = None
    """Shape (rows, the columns of `others`)."""
    y: Floats | None = None
    """The measured targets in the job's units, shaped as the dataset's, if asked for and given.

    A target that the table lacks is NaN. A class that the job never saw is all zeros.
    """
    earlier: Mask | None = None
    """With `others`: the rows that are dated before the job's last, if the table has its dates."""


class _Inputs:
    """The table columns that a job's features were made of. Every prediction needs these."""

    def __init__(self, dataset: Dataset) -> None:
        self.of_feature = [
            list(dict.fromkeys(dataset.columns[at].source for at in feature.columns))
            for feature in dataset.features
        ]
        self.copies = {
            name: feature.same_as
            for feature, names in zip(dataset.features, self.of_feature, strict=True)
            for name in names
        }
        by_source = groupby((c for c in dataset.columns if c.category), lambda c: c.source)
        self.categories = {name: tuple(str(c.category) for c in each) for name, each in by_source}
        ends = zip(np.fmin.reduce(dataset.x), np.fmax.reduce(dataset.x), strict=True)
        self.ranges = dict(zip((column.source for column in dataset.columns), ends, strict=True))
        self.units = dataset.units
        self.has_chinese = is_chinese(repr((dataset.columns, dataset.targets)))

    def encode(self, table: Table, feature: int, spec: TableKeys) -> Iterator[Encoded]:
        for name in self.of_feature[feature]:
            check_unit(table, name, self.units.get(name))
            if name in self.categories:
                yield as_categories(table[name], self.categories[name])
            elif name in spec.keep:  # Only a kept feature can be a date.
                yield Encoded(name, table.numbers_or_days(name))
            else:
                yield Encoded(name, table.numbers(name))

    def outside(self, column: Encoded) -> Mask:
        """Return the rows whose value or category the job never saw."""
        low, high = (BLANK, np.inf) if column.categories else self.ranges[column.name]
        return np.asarray((column.values < low) | (column.values > high))


def encode_new_rows(
    table: Source,
    dataset: Dataset,
    spec: TableKeys,
    subset: Subset,
    *,
    others: bool = False,
    targets: bool = False,
) -> NewRows:
    """`spec` is the one that `prepare` returned. Only the columns of `subset` are needed.

    With `others` and `targets`, the answer also has what the table gives of those.
    """
    inputs = dataset.cached(_Inputs, lambda: _Inputs(dataset))
    needed = [name for index in members(subset) for name in inputs.of_feature[index]]
    read = _load(table, spec, needed, inputs.has_chinese)
    read, rest = _split_columns(read, dataset, spec, needed, inputs.copies)
    if spec.read_as:
        numeric = inputs.copies.keys() - inputs.categories.keys()
        read = recoded(read, spec, numeric if dataset.classes else numeric | set(spec.targets))

    points = curves = None
    if spec.curve and _has_curves(read, spec.curve):
        points, chosen = _points_of_curves(read, spec, spec.curve)
        curves, rest = Curves(points, spec.curve), rest.only(chosen)
        further = [name for name in curves.constant(points) if others and name in inputs.copies]
        read = one_row_per_curve(points, curves, dict.fromkeys([*needed, *further]))
        rest = one_row_per_curve(rest, curves, curves.constant(rest))
    # Each output comes back with the two ends of its interval.
    width = len(dataset.columns_of(subset)) + 3 * dataset.y.shape[1]
    if len(read) > (most := min(limits.NEW_ROWS, limits.ENCODED_CELLS // width)):
        raise InputError(
            f"There are {len(read):,} rows to predict, and with this model's columns and targets "
            f"the limit is {most:,}. Predict them in parts.",
            "table",
        )

    encoded, outside = list[Encoded](), list[tuple[str, ...]]([()] * len(read))
    for index in members(subset):
        columns = list(inputs.encode(read, index, spec))
        encoded += columns
        for row in reduce(np.logical_or, map(inputs.outside, columns)).nonzero()[0].tolist():
            outside[row] += (dataset.features[index].name,)
    rows, labels = row_names(rest, spec, by_curve=points is not None)
    new = NewRows(as_matrix(encoded, len(read)), rows, labels, tuple(outside), as_typed(rest))
    if others:
        given, other_x = _further_features(read, dataset, spec, subset, inputs)
        earlier = earlier_rows(points or read, dataset.timeline, curves)
        new = new._replace(others=given, other_x=other_x, earlier=earlier)
    return new._replace(y=measured_targets(read, points, dataset, spec)) if targets else new


def _load(source: Source, spec: TableKeys, needed: list[str], chinese: bool) -> Table:
    try:
        how = Reading(None, tuple(needed), spec.encoding, chinese=chinese, every_row=True)
        if not spec.transpose:
            return load_table(source, how)
        # A form, or a table that was made for the prediction, has them in rows all the same.
        with suppress(InputError):
            table = load_table(source, how)
            if not names_in_rows(table, needed):
                return table
        return load_table(source, how._replace(transpose=True))
    except SeveralSheetsError as several:
        for table in several.tables:
            if table.sheet == spec.sheet:
                return table
        sheets = quoted(table.sheet for table in several.tables)
        raise InputError(
            f"The rows to predict could be on any of the sheets {sheets}. Save the one with the "
            f"columns {quoted(needed)} as a file of its own.",
            "table",
        ) from None


def _split_columns(
    table: Table, dataset: Dataset, spec: TableKeys, needed: list[str], copies: dict[str, Names]
) -> tuple[Table, Table]:
    """Return the job's columns under its names for them, and all that were no feature or target."""
    roles = [*spec.id_columns, spec.curve.time, *spec.where, "EVID", "MDV"] if spec.curve else []
    roles += [dataset.timeline.column] if dataset.timeline and dataset.timeline.column else []
    # "t" is no spelling of "T" if the training table had both.
    trained = {*copies, *spec.targets, *spec.ignore, *(name for name, _ in dataset.dropped)}
    strange = [name for name in table.fields if name not in trained]
    finder = Finder(strange)

    def matches(name: str) -> list[str]:
        for spelling in (name, *copies.get(name, ())):
            if spelling in table.fields:
                return [spelling]
            if strange and (positions := finder.positions(spelling)):
                return [strange[position] for position in positions]
        return []

    wanted = (*copies, *roles, *spec.targets)
    known = {name: found[0] for name in wanted if len(found := matches(name)) == 1}
    if missing := [name for name in needed if name not in known]:
        if found := matches(missing[0]):
            raise InputError(
                f"{missing[0]!r} could be any of the columns {quoted(found)}. Keep one.", "table"
            )
        raise InputError(
            f"The rows to predict have no column {quoted(missing, 20)}, which the model needs. "
            + suggestion(missing[0], table.fields),
            "table",
        )
    taken = {given for name, given in known.items() if name in copies or name in spec.targets}
    taken.update(*copies.values())
    renamed = {n: table[n] if n == was else replace(table[was], name=n) for n, was in known.items()}
    rest = {name: field for name, field in table.fields.items() if name not in taken}
    return replace(table, fields=renamed), replace(table, fields=rest)


def _has_curves(table: Table, curve: Curve[str]) -> bool:
    """Whether the rows are points of curves. A form has a row per curve, and may have no id."""
    if not table.fields.keys() >= set(curve.id):
        return False
    return curve.time in table.fields or not all(table[name].blank.all() for name in curve.id)


def _points_of_curves(table: Table, spec: TableKeys, curve: Curve[str]) -> tuple[Table, Mask]:
    """Return the rows that describe the curves, and which those are."""
    conditions = {name: values for name, values in spec.where.items() if name in table.fields}
    if curve.time in table.fields:
        table = with_time_in_numbers(table, curve.time)[0]
    table = with_curve_values(table, curve, conditions)
    wanted = np.ones(len(table), bool)
    for name, values in conditions.items():
        wanted &= matching(table, name, values)
    # A curve that has no such row is still predicted.
    codes = Curves(table, curve).codes
    wanted |= ~np.isin(codes, codes[wanted])
    return table.only(wanted), wanted


def _further_features(
    table: Table, dataset: Dataset, spec: TableKeys, subset: Subset, inputs: _Inputs
) -> tuple[Subset, Floats]:
    """Return the features outside `subset` that the table gives, and their columns.

    The model does not need them, so neither a fault nor their size may cost the prediction.
    """
    readable, encoded, cells_left = [], list[Encoded](), limits.ENCODED_CELLS
    for index in members(dataset.everything & ~subset):
        cells = len(dataset.features[index].columns) * len(table)
        if cells <= cells_left and table.fields.keys() >= set(inputs.of_feature[index]):
            with suppress(InputError):
                encoded += list(inputs.encode(table, index, spec))
                readable.append(index)
                cells_left -= cells
    return subset_of(readable), as_matrix(encoded, len(table))
