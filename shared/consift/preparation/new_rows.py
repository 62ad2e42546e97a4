"""Encode rows to predict in the way that the training table was encoded."""

from collections import defaultdict
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from consift.data.dataset import Dataset, Feature
from consift.data.subsets import Subset, members
from consift.errors import InputError, suggestion
from consift.foundation.arrays import Floats, Mask
from consift.preparation.features import Encoded, encode_numbers
from consift.preparation.long_tables import Curves, one_row_per_curve, settle
from consift.preparation.where import matching
from consift.reading.labels import match_labels
from consift.reading.notation import BLANKS
from consift.reading.sources import Source, load_table
from consift.reading.table import Table
from consift.reading.text import quoted
from consift.reading.workbooks import SeveralSheetsError
from consift.spec.table import Curve, Roles

_UNSEEN = -2


class NewRows(NamedTuple):
    x: Floats
    """Shape (rows, the dataset's columns). NaN where blank, and outside the subset."""
    rows: tuple[str, ...]
    """What the user calls each row."""
    outside: tuple[tuple[str, ...], ...]
    """For each row, the features whose value or category is outside the training data."""


def encode_new_rows(table: Source, dataset: Dataset, spec: Roles, subset: Subset) -> NewRows:
    """`spec` is the one that `prepare` returned. Only the columns of `subset` are needed."""
    features = [dataset.features[index] for index in members(subset)]
    spellings = {
        dataset.columns[column].source: feature.same_as
        for feature in features
        for column in feature.columns
    }
    read = _load(table, spec, list(spellings))
    by_curve = spec.curve and all(read.finder.positions(name) for name in spec.id_columns)
    called = None if by_curve else _row_names(read, dataset, spec)
    read = _with_known_names(read, dataset, spec, spellings)
    if spec.curve and read.fields.keys() >= set(spec.curve.id):
        read = _one_row_per_curve(read, spec, spec.curve, list(spellings))

    x = np.full((len(read), len(dataset.columns)), np.nan, order="F")
    outside = np.zeros((len(read), len(features)), bool, order="F")
    for index, feature in enumerate(features):
        for source, columns in _columns_by_source(dataset, feature).items():
            block, beyond = _encode(read, source, dataset, columns, spec)
            x[:, columns] = block.T
            outside[:, index] |= beyond
    names: list[tuple[str, ...]] = [()] * len(read)
    for index, row in np.argwhere(outside.T).tolist():
        names[row] += (features[index].name,)
    return NewRows(x, called or tuple(map(str, read.rows.tolist())), tuple(names))


def _load(source: Source, spec: Roles, needed: list[str]) -> Table:
    try:
        return load_table(source, None, needed)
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


def _row_names(table: Table, dataset: Dataset, spec: Roles) -> tuple[str, ...] | None:
    """Return the cells of the first column of text that does nothing but tell the rows apart."""
    used = [*spec.targets, *(column.source for column in dataset.columns)]
    used += [name for feature in dataset.features for name in feature.same_as]
    taken = {position for name in used for position in table.finder.positions(name)}
    for position, field in enumerate(table.fields.values()):
        if position not in taken and field.kind == "text":
            labels = field.as_typed
            if len(labels.names) == len(table):
                return tuple(map(labels.of_row, range(len(table))))
    return None


def _with_known_names(
    table: Table, dataset: Dataset, spec: Roles, needed: dict[str, tuple[str, ...]]
) -> Table:
    """Return the columns that matter, under the names that they had in training."""
    known = {*spec.targets, *spec.ignore, *(column.source for column in dataset.columns)}
    known |= {name for name, _ in dataset.dropped}
    names = list(table.fields)
    curve = [*spec.curve.id, spec.curve.time, *spec.where] if spec.curve else []
    fields = {}
    for name in [*needed, *curve]:
        for spelling in (name, *needed.get(name, ())):
            found = [names[position] for position in table.finder.positions(spelling)]
            # "t" is no spelling of "T" if the training table had both.
            found = [column for column in found if column == spelling or column not in known]
            if len(found) > 1:
                raise InputError(
                    f"{name!r} could be any of the columns {quoted(found)}. Keep one.", "table"
                )
            if found:
                fields[name] = replace(table[found[0]], name=name)
                break
    if missing := [name for name in needed if name not in fields]:
        raise InputError(
            f"The rows to predict have no column {quoted(missing, 20)}, which the model needs. "
            + suggestion(missing[0], names),
            "table",
        )
    return replace(table, fields=fields)


def _one_row_per_curve(table: Table, spec: Roles, curve: Curve[str], needed: list[str]) -> Table:
    conditions = {str(name): values for name, values in spec.where.items() if name in table.fields}
    if curve.time not in table.fields and all(table[str(name)].blank.all() for name in curve.id):
        return table
    table = settle(table, curve, conditions)
    wanted = np.ones(len(table), bool)
    for name, values in conditions.items():
        wanted &= matching(table[name], values)
    # `where` picks the rows that describe a curve. A curve that has none is still predicted.
    codes = Curves(table, curve).codes
    table = table.only(wanted | ~np.isin(codes, codes[wanted]))
    return one_row_per_curve(table, Curves(table, curve), needed)


def _columns_by_source(dataset: Dataset, feature: Feature) -> dict[str, list[int]]:
    columns = defaultdict(list)
    for column in feature.columns:
        columns[dataset.columns[column].source].append(column)
    return columns


def _encode(
    table: Table, source: str, dataset: Dataset, columns: list[int], spec: Roles
) -> tuple[Floats, Mask]:
    """Return a source's columns of `x`, transposed, and the rows outside the training data."""
    categories = tuple(filter(None, (dataset.columns[column].category for column in columns)))
    if categories:
        codes, labels = table[source].as_typed
        known = [
            code if code >= 0 or label.lower() in BLANKS else _UNSEEN
            for label, code in zip(labels, match_labels(labels, categories), strict=True)
        ]
        codes = np.array([*known, -1])[codes]
        return Encoded(source, codes, categories).block(), codes == _UNSEEN
    if source not in spec.keep:  # Only a kept feature can be a date.
        table.numbers(source)
    block, trained = encode_numbers(table, source).block(), dataset.x[:, columns[0]]
    return block, (block[0] < np.nanmin(trained)) | (block[0] > np.nanmax(trained))
