"""Cut the table out of a grid: names, data and nothing else."""

from collections.abc import Collection

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from consift.errors import InputError
from consift.foundation.arrays import Ints, Mask
from consift.reading.cells import table_notation
from consift.reading.delimited import Grid
from consift.reading.footer import ends_in_sums, footer_size, is_data, label_of
from consift.reading.header import Row, find_header
from consift.reading.names import column_names
from consift.reading.notation import TOTAL
from consift.reading.table import Field, Table
from consift.reading.text import quoted, tidy

_HEAD_CELLS = 5000


def table_from_grid(grid: Grid, wanted: Collection[str] = (), every_row: bool = False) -> Table:
    """`wanted` are column names that the caller expects."""
    filled = _filled_rows(grid)
    if len(filled) < 2:
        raise _no_rows()
    top = filled[: min(max(_HEAD_CELLS // len(grid.columns), 24), 100)]
    head = _texts(grid, top)
    header = find_header(head, (top + 1).tolist(), wanted)
    body = filled[header.data :]
    if not len(body):
        raise _no_rows()
    end = len(body) - (0 if every_row else _footer_size(grid, body))
    body, footer = body[:end], body[end:]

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
    has_totals = any(TOTAL.fullmatch(label_of(row)) for row in _texts(grid, footer))
    if not (has_totals or every_row) and ends_in_sums(fields.values()):
        has_totals, body, footer = True, body[:-1], np.append(body[-1], footer)
        fields = {name: field.take(np.arange(len(body))) for name, field in fields.items()}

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
    return table.warn("The totals or means below the table were left out.") if has_totals else table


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
    if not len(rows):
        return []
    columns = [_take(column, rows).to_pylist() for column in grid.columns]
    return [[tidy(cell) if cell else "" for cell in row] for row in zip(*columns, strict=True)]


def _footer_size(grid: Grid, body: Ints) -> int:
    if is_data(_texts(grid, body[-1:])[0]):
        return 0
    rows = body[-min(max(_HEAD_CELLS // len(grid.columns), 8), 30) :]
    set_apart = (np.diff(rows, prepend=rows[0]) > 1) | (grid.lengths[rows] == 1)
    return footer_size(_texts(grid, rows), set_apart)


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
            "around values that contain the separator. A first column of row names needs a "
            "name too.",
            "table",
        )
