"""Encode rows to predict in the way that the training table was encoded."""

import re
from collections import defaultdict
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pandas as pd

from consift.data.dataset import Dataset, Feature
from consift.data.subsets import Subset, members, subset_of
from consift.errors import InputError, suggestion
from consift.foundation.arrays import Floats, Mask
from consift.preparation.features import UNSEEN, Encoded, category_codes, encode_numbers
from consift.preparation.long_tables import Curves, one_row_per_curve, settle, with_time_in_numbers
from consift.preparation.measured import measured_targets
from consift.preparation.mending import mended
from consift.preparation.row_names import row_names
from consift.preparation.timeline import earlier_rows
from consift.preparation.where import matching
from consift.reading import limits
from consift.reading.cells import Fault
from consift.reading.decoding import is_chinese
from consift.reading.notation import UNIT, same_unit
from consift.reading.sources import Reading, Source, as_frame, load_table
from consift.reading.table import Table
from consift.reading.text import quoted
from consift.reading.transposing import names_in_rows
from consift.reading.workbooks import SeveralSheetsError
from consift.spec.table import Curve, Roles

_UNIT_OF_NAME = re.compile(r"[(\[] ?([^()\[\]]+?) ?[)\]]$|[_,/] ?([^\W_]{2,}|%)$")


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


def encode_new_rows(
    table: Source,
    dataset: Dataset,
    spec: Roles,
    subset: Subset,
    *,
    others: bool = False,
    targets: bool = False,
) -> NewRows:
    """`spec` is the one that `prepare` returned. Only the columns of `subset` are needed.

    With `others` and `targets`, the answer also has what the table gives of those.
    """
    needed = _spellings(dataset, subset)
    read = _load(table, spec, list(needed), is_chinese(repr((dataset.columns, spec.targets))))
    spare = _spellings(dataset, dataset.everything)
    roles = [*spec.id_columns, spec.curve.time, *spec.where, "EVID", "MDV"] if spec.curve else []
    roles += [dataset.timeline.column] if dataset.timeline and dataset.timeline.column else []
    known = _known_names(read, dataset, spec, spare | dict.fromkeys([*roles, *spec.targets], ()))
    _check_columns(read, known, needed, dataset, spec)
    taken = {own for name, own in known.items() if name in spare or name in spec.targets}
    taken |= {copy for copies in spare.values() for copy in copies}
    rest = replace(read, fields={n: f for n, f in read.fields.items() if n not in taken})
    read = replace(
        read, fields={name: replace(read[own], name=name) for name, own in known.items()}
    )
    numeric = {column.source for column in dataset.columns if column.category is None}
    read = mended(read, spec, numeric if dataset.classes else numeric | set(spec.targets))

    points = curves = None
    if spec.curve and _has_curves(read, spec.curve):
        points, chosen = _points_of_curves(read, spec, spec.curve)
        curves = Curves(points, spec.curve)
        steady = [
            n for n in spare if others and n in known and not len(curves.departures(points[n]))
        ]
        read = one_row_per_curve(points, curves, dict.fromkeys([*needed, *steady]))
        rest = rest.only(chosen)
        steady = [name for name, field in rest.fields.items() if not len(curves.departures(field))]
        rest = one_row_per_curve(rest, curves, steady)
    _check_size(len(read), len(dataset.columns_of(subset)) + 3 * dataset.y.shape[1])

    blocks = {index: _feature(read, dataset, spec, index) for index in members(subset)}
    outside: list[tuple[str, ...]] = [()] * len(read)
    for index, (_, beyond) in blocks.items():
        for row in np.flatnonzero(beyond).tolist():
            outside[row] += (dataset.features[index].name,)
    rows, labels = row_names(rest, dataset, spec, by_curve=points is not None)
    new = NewRows(_side_by_side(blocks, len(read)), rows, labels, tuple(outside), as_frame(rest))
    if others:
        new = new._replace(earlier=earlier_rows(points or read, dataset.timeline, curves))
        further = _further_features(read, dataset, spec, subset)
        new = new._replace(others=subset_of(further), other_x=_side_by_side(further, len(read)))
    return new._replace(y=measured_targets(read, points, dataset, spec)) if targets else new


def _spellings(dataset: Dataset, subset: Subset) -> dict[str, tuple[str, ...]]:
    """Return the columns of a subset, each with the copies that may stand in for it."""
    features = (dataset.features[index] for index in members(subset))
    return {dataset.columns[at].source: f.same_as for f in features for at in f.columns}


def _check_size(rows: int, columns: int) -> None:
    most = min(limits.NEW_ROWS, limits.ENCODED_CELLS // columns)
    if rows > most:
        raise InputError(
            f"There are {rows:,} rows to predict, and with this model's columns and targets the "
            f"limit is {most:,}. Predict them in parts.",
            "table",
        )


def _load(source: Source, spec: Roles, needed: list[str], chinese: bool) -> Table:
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


def _known_names(
    table: Table, dataset: Dataset, spec: Roles, wanted: dict[str, tuple[str, ...]]
) -> dict[str, str]:
    """Return the table's name for each of the job's columns that it has, once."""
    names, trained = list(table.fields), _trained(dataset, spec)
    matches = {n: _matches(table, names, (n, *copies), trained) for n, copies in wanted.items()}
    return {name: found[0] for name, found in matches.items() if len(found) == 1}


def _trained(dataset: Dataset, spec: Roles) -> set[str]:
    sources = (column.source for column in dataset.columns)
    return {*spec.targets, *spec.ignore, *sources, *(name for name, _ in dataset.dropped)}


def _matches(
    table: Table, names: list[str], spellings: Iterable[str], trained: set[str]
) -> list[str]:
    for spelling in spellings:
        found = [names[position] for position in table.finder.positions(spelling)]
        # "t" is no spelling of "T" if the training table had both.
        if found := [column for column in found if column == spelling or column not in trained]:
            return found
    return []


def _check_columns(
    table: Table,
    known: dict[str, str],
    needed: dict[str, tuple[str, ...]],
    dataset: Dataset,
    spec: Roles,
) -> None:
    missing, names = [name for name in needed if name not in known], list(table.fields)
    if not missing:
        return
    first = missing[0]
    if found := _matches(table, names, (first, *needed[first]), _trained(dataset, spec)):
        raise InputError(
            f"{first!r} could be any of the columns {quoted(found)}. Keep one.", "table"
        )
    raise InputError(
        f"The rows to predict have no column {quoted(missing, 20)}, which the model needs. "
        + suggestion(first, names),
        "table",
    )


def _has_curves(table: Table, curve: Curve[str]) -> bool:
    if not table.fields.keys() >= set(curve.id):
        return False
    return curve.time in table.fields or not all(table[name].blank.all() for name in curve.id)


def _points_of_curves(table: Table, spec: Roles, curve: Curve[str]) -> tuple[Table, Mask]:
    """Return the rows that describe the curves, and which those are."""
    conditions = {name: values for name, values in spec.where.items() if name in table.fields}
    if curve.time in table.fields:
        table = with_time_in_numbers(table, curve.time)[0]
    table = settle(table, curve, conditions)
    wanted = np.ones(len(table), bool)
    for name, values in conditions.items():
        wanted &= matching(table, name, values)
    # A curve that has no such row is still predicted.
    codes = Curves(table, curve).codes
    wanted |= ~np.isin(codes, codes[wanted])
    return table.only(wanted), wanted


def _feature(table: Table, dataset: Dataset, spec: Roles, index: int) -> tuple[Floats, Mask]:
    """Return a feature's columns, transposed, and the rows outside the training data."""
    sources = _columns_by_source(dataset, dataset.features[index])
    blocks, beyond = zip(
        *(_encode(table, source, dataset, columns, spec) for source, columns in sources.items()),
        strict=True,
    )
    return np.concatenate(blocks), np.logical_or.reduce(beyond)


def _further_features(
    table: Table, dataset: Dataset, spec: Roles, subset: Subset
) -> dict[int, tuple[Floats, Mask]]:
    """A column that the model does not need must not cost a prediction, by a fault or its size."""
    found, room = {}, limits.ENCODED_CELLS // len(table)
    for index in members(dataset.everything & ~subset):
        columns = dataset.features[index].columns
        if len(columns) <= room and all(dataset.columns[c].source in table.fields for c in columns):
            with suppress(InputError):
                found[index] = _feature(table, dataset, spec, index)
                room -= len(columns)
    return found


def _side_by_side(blocks: dict[int, tuple[Floats, Mask]], rows: int) -> Floats:
    return np.concatenate([np.empty((0, rows)), *(block for block, _ in blocks.values())]).T


def _columns_by_source(dataset: Dataset, feature: Feature) -> dict[str, list[int]]:
    columns = defaultdict(list)
    for column in feature.columns:
        columns[dataset.columns[column].source].append(column)
    return columns


def _check_unit(table: Table, name: str, trained: str | None) -> None:
    written = table[name].content.unit or table[name].unit
    match = _UNIT_OF_NAME.search(name)
    unit = trained or ((match[1] or match[2]) if match else "")
    if UNIT.fullmatch(written) and UNIT.fullmatch(unit) and not same_unit(written, unit):
        row = int(np.argmax(np.nan_to_num(table[name].comparable) != 0))
        problem = f"is in {written}, but the job has the column in {unit}. Convert it"
        raise InputError(table.describe(name, Fault(np.array([row]), problem)), "table")


def _encode(
    table: Table, source: str, dataset: Dataset, columns: list[int], spec: Roles
) -> tuple[Floats, Mask]:
    """Return a source's columns of `x`, transposed, and the rows outside the training data."""
    categories = tuple(filter(None, (dataset.columns[column].category for column in columns)))
    if categories:
        codes = category_codes(table[source], categories)
        return Encoded(source, codes, categories).block(), codes == UNSEEN
    _check_unit(table, source, dataset.units.get(source))
    if source not in spec.keep:  # Only a kept feature can be a date.
        table.numbers(source)
    if "ranges" not in dataset.derived:
        dataset.derived["ranges"] = np.c_[np.fmin.reduce(dataset.x), np.fmax.reduce(dataset.x)]
    block, (low, high) = (
        encode_numbers(table, source).block(),
        dataset.derived["ranges"][columns[0]],
    )
    return block, (block[0] < low) | (block[0] > high)
