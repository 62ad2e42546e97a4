"""Cut the table out of a grid: names, data and nothing else."""

import re
from collections.abc import Collection
from dataclasses import replace

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from consift.arrays import Ints, Mask
from consift.errors import InputError
from consift.tables.cells import table_notation
from consift.tables.delimited import Grid
from consift.tables.header import Row, find_header
from consift.tables.names import column_names
from consift.tables.notation import resembles_number
from consift.tables.table import Field, Table
from consift.tables.text import quoted, tidy

_HEAD_CELLS = 5000
TOTAL = re.compile(
    r"((grand |sub)?totals?|sum|mean|average|avg"
    r"|summe|gesamt|mittelwert|moyenne|合计|总计|平均值?)\W*",
    re.IGNORECASE,
)
_STATISTIC = re.compile(
    r"\W*(r?sd|s\.d|std?\.? ?dev|std|sem?|cv|min(imum)?|max(imum)?|median|n|count)\W*",
    re.IGNORECASE,
)
_NOTE = re.compile(r"[*#†`]|(notes?|source)\b|\S+ \S+ \S+ ", re.IGNORECASE)


def table_from_grid(grid: Grid, wanted: Collection[str] = ()) -> Table:
    """`wanted` are column names that the caller expects."""
    filled = _filled_rows(grid)
    if len(filled) < 2:
        raise _no_rows()
    top = filled[: min(max(_HEAD_CELLS // len(grid.columns), 24), 100)]
    head = _texts(grid, top)
    header = find_header(head, (top + 1).tolist(), wanted)
    body = filled[header.data :]
    end = len(body) - _footer_size(grid, body)
    body, footer = body[:end], body[end:]
    if not len(body):
        raise _no_rows()

    name_rows = [head[row] for row in header.names]
    named = [any(cells) for cells in zip(*name_rows, strict=True)]
    columns = [_take(column, body) for column in grid.columns]
    kept = [i for i, cells in enumerate(columns) if named[i] or not _empty(cells).all()]
    header_length = int(grid.lengths[top[header.names]].max())
    _check_long_rows(columns, named, kept, header_length, body + 1)

    names = column_names([[row[index] for index in kept] for row in name_rows])
    columns = [columns[index] for index in kept]
    notation = table_notation(columns, grid.separator)
    fields = {name: Field(name, c, notation) for name, c in zip(names, columns, strict=True)}
    notes = [f"The column names are in row {quoted((top[header.names] + 1).tolist())}."]
    skipped = [*np.delete(top[: header.data], header.names), *footer]
    if skipped:
        notes.append(f"Row {quoted(row + 1 for row in skipped)}: not data, and left out.")
    if notation.decimal == ",":
        notes.append("Numbers have a decimal comma.")
    table = Table(fields, pd.Index(body + 1), tuple(notes))

    short = body[grid.lengths[body] <= kept[-1]] + 1
    if len(short):
        table = table.warn(
            f"Row {quoted(short.tolist())}: fewer cells than the header has names. "
            "The last columns were read as blank there."
        )
    if any(TOTAL.fullmatch(_first(row)) for row in _texts(grid, footer)):
        return table.warn("The totals or means below the table were left out.")
    return _without_sums(table)


def _no_rows() -> InputError:
    return InputError(
        "The table has no rows of data. It needs a row of column names with data below it.", "table"
    )


def _empty(cells: pa.ChunkedArray) -> Mask:
    empty: Mask = pc.fill_null(pc.utf8_is_space(cells), True).to_numpy()
    return empty


def _filled_rows(grid: Grid) -> Ints:
    rows = np.arange(len(grid.lengths))
    empty = rows
    for column in grid.columns:
        if not len(empty):
            break
        empty = empty[_empty(_take(column, empty))]
    return np.delete(rows, empty)


def _take(column: pa.ChunkedArray, rows: Ints) -> pa.ChunkedArray:
    """`rows` ascend. Arrow's `take` joins all chunks first, so it gets only those in range."""
    if not len(rows):
        return column[:0]
    span = column.slice(rows[0], rows[-1] - rows[0] + 1)
    return span if len(span) == len(rows) else span.take(rows - rows[0])


def _texts(grid: Grid, rows: Ints) -> list[Row]:
    columns = [_take(column, rows).to_pylist() for column in grid.columns]
    return [[tidy(cell) if cell else "" for cell in row] for row in zip(*columns, strict=True)]


def _first(row: Row) -> str:
    return next(filter(None, row), "")


def _footer_size(grid: Grid, body: Ints) -> int:
    """Return how many of the last rows are notes or summary statistics."""
    rows = body[-min(max(_HEAD_CELLS // len(grid.columns), 8), 30) :]
    tail = _texts(grid, rows)
    widest = max((sum(map(bool, row)) for row in tail), default=0)
    labels = [_first(row) for row in tail]
    size, statistics_only = 0, False
    for index in range(len(tail) - 1, 0, -1):
        label, alone = labels[index], sum(map(bool, tail[index])) == 1
        if labels.count(label) > 1 and not alone:
            break
        set_apart = rows[index] > rows[index - 1] + 1 or grid.lengths[rows[index]] == 1
        words_only = not any(map(resembles_number, tail[index]))
        note = words_only and widest > 1 and (alone or bool(set_apart and _NOTE.match(label)))
        if TOTAL.fullmatch(label):
            size, statistics_only = len(tail) - index, False
        elif note and (set_apart or _NOTE.match(label)):
            size = size if statistics_only else len(tail) - index
        elif _STATISTIC.fullmatch(label):  # Alone, "SD" or "Max" may well name a sample.
            statistics_only = True
        elif not note:
            break
    return size


@np.errstate(over="ignore", invalid="ignore")
def _without_sums(table: Table) -> Table:
    """Leave out a last row that holds the sum of each column, whatever its label."""
    sums = 0
    for field in table.fields.values():
        numbers = field.content.numbers
        if numbers is None or np.isnan(numbers[-1]):
            continue
        above = numbers[:-1][np.isfinite(numbers[:-1])]
        if not np.isclose(numbers[-1], above.sum(), rtol=1e-6, atol=0):
            return table
        sums += bool(np.count_nonzero(above) > 3 and numbers[-1])
    if sums < 2:
        return table
    note = f"Row {table.rows[-1]}: not data, and left out."
    table = replace(table.take(np.arange(len(table) - 1)), notes=(*table.notes, note))
    return table.warn("The totals or means below the table were left out.")


def _check_long_rows(
    columns: list[pa.ChunkedArray], named: list[bool], kept: list[int], length: int, rows: Ints
) -> None:
    """Cells past the last name mean that a row has slipped, unless most rows have one."""
    last_named = max(index for index, has_name in enumerate(named) if has_name) if any(named) else 0
    long = np.zeros(len(rows), bool)
    for index in kept:
        if index > last_named:
            filled = ~_empty(columns[index])
            if index >= length or filled.mean() <= 0.5:
                long |= filled
    if long.any():
        raise InputError(
            f"Row {quoted(rows[long].tolist(), 10)}: more cells than the header has names "
            f"({sum(named)}). Name every column, remove the extra cells, or put quotation marks "
            "around values that contain the separator.",
            "table",
        )
