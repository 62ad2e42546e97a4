"""Which rows of a long table make up each curve, and what they say about it as a whole."""

from collections.abc import Iterable
from dataclasses import replace

import numpy as np
import pandas as pd

from consift.arrays import Ints
from consift.data.curves.times import unit_in
from consift.data.preparation.merged_cells import filled_down
from consift.data.preparation.partitions import equal_rows, first_rows
from consift.errors import InputError
from consift.reading.dates import DURATION, days
from consift.reading.table import Field, Table
from consift.reading.text import quoted
from consift.spec.table_keys import Curve, TimeUnit


class Curves:
    """The curve of each row of a long table."""

    def __init__(self, table: Table, curve: Curve[str]) -> None:
        ids = [table[name].labels for name in curve.id]
        self.codes = equal_rows([labels.codes for labels in ids], len(table))
        self.first = first_rows(self.codes)
        self.names = [", ".join(labels.of_row(row) for labels in ids) for row in self.first]
        self._repeating: dict[Field, bool] = {}

    def _repeats_one_cell(self, field: Field) -> bool:
        """The usual case, which is quick to see without reading the cells."""
        if field not in self._repeating:
            cells, firsts = field.cells, field.cells.take(self.first[self.codes])
            self._repeating[field] = (
                np.array_equal(cells, firsts, equal_nan=True)
                if isinstance(cells, np.ndarray)
                else cells.equals(firsts)
            )
        return self._repeating[field]

    def constant(self, table: Table) -> list[str]:
        """Return the columns that have one value per curve, blanks aside."""
        return [name for name, field in table.fields.items() if not len(self.departures(field))]

    def first_known(self, field: Field, order: Ints | None = None) -> Ints:
        """Return for each curve its first row, in `order`, where the field is not blank."""
        if order is None and self._repeats_one_cell(field):
            return self.first
        rows = np.arange(len(self.codes)) if order is None else order
        rows = rows[~field.blank[rows]]
        curves, places = np.unique(self.codes[rows], return_index=True)
        chosen = self.first.copy()
        chosen[curves] = rows[places]
        return chosen

    def departures(self, field: Field) -> Ints:
        """Return the rows whose value is not the first of their curve."""
        if self._repeats_one_cell(field):
            return np.empty(0, np.int64)
        codes = field.labels.codes
        return np.flatnonzero((codes >= 0) & (codes != codes[self.first_known(field)][self.codes]))


def with_time_in_numbers(table: Table, time: str) -> tuple[Table, TimeUnit | None]:
    """Turn durations into hours. Also return the unit of the times, if the table gives it."""
    field = table[time]
    if field.kind == "date" and all(map(DURATION.fullmatch, field.labels.names)):
        hours = np.round(24 * days(field.labels.names, field.labels.codes), 10)
        return table.with_fields([Field(time, hours)]), "h"
    return table, unit_in(field.content.unit) or unit_in(time)


def with_curve_values(table: Table, curve: Curve[str], conditions: Iterable[str]) -> Table:
    """Give every row its curve's id, and the values that `reduce` asks for.

    The columns `conditions` are filled too, if they are written only beside the id.
    """
    ids = curve.id
    continued = np.all([table[name].blank for name in ids], axis=0)
    table = filled_down(table, ids)
    if (lost := np.all([table[name].blank for name in ids], axis=0)).any():
        raise InputError(
            f"Row {quoted(table.rows[lost].tolist())} has no curve id in {quoted(ids)}. Write "
            "the id in every row, or only in the first row of each curve.",
            "curve",
        )
    curves = Curves(table, curve)
    merged = [name for name in conditions if continued.any() and table[name].blank[continued].all()]
    ways = dict.fromkeys(merged, "first") | {str(n): way for n, way in curve.reduce.items()}
    return table.with_fields(
        _reduced(table, curves, name, way, str(curve.time))
        for name, way in sorted(ways.items())
        if name in table.fields
    )


def _reduced(table: Table, curves: Curves, name: str, way: str, time: str) -> Field:
    if way == "first":
        times = table[time].content.numbers if time in table.fields else None
        order = None if times is None else np.argsort(times, kind="stable")
        return table[name].take(curves.first_known(table[name], order)[curves.codes])
    values = pd.Series(table.numbers(name, 'reduce it by "first"'))
    # In sorted order, a mean is the same to the bit however the rows are arranged.
    by_curve = values.sort_values().groupby(pd.Series(curves.codes))
    reduced = by_curve.max() if way == "max" else by_curve.mean()
    return Field(name, reduced.to_numpy(float)[curves.codes])


def one_row_per_curve(table: Table, curves: Curves, names: Iterable[str]) -> Table:
    """Return the columns `names`, each of which must have one value per curve."""
    fields = {}
    for name in names:
        field, first = table[name], curves.first_known(table[name])
        if len(rows := curves.departures(field)):
            code = curves.codes[rows[0]]
            raise InputError(
                f"Column {name!r} changes within the curve {curves.names[code]!r}: it is "
                f"{field.text(first[code])!r} in row {table.rows[first[code]]} and "
                f"{field.text(rows[0])!r} in row {table.rows[rows[0]]}. Choose rows with `where`, "
                "settle it with `curve.reduce` (first, max or mean), add it to `curve.id`, or "
                "`ignore` it.",
                "curve",
            )
        fields[name] = replace(field.take(first), origin=table.rows[first])
    return replace(table, fields=fields, rows=pd.Index(curves.names))
