"""Cut the table out of a grid: names, data and nothing else."""

import re
from collections.abc import Collection

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from consift.errors import InputError
from consift.foundation.arrays import Ints, Mask
from consift.reading.cells import table_notation
from consift.reading.delimited import Grid
from consift.reading.header import Row, find_header
from consift.reading.names import column_names
from consift.reading.notation import resembles_number
from consift.reading.table import Field, Table
from consift.reading.text import quoted, tidy

_HEAD_CELLS, _MOST_EXPORTS = 5000, 100_000
_FOOTNOTE = re.compile(r"[*#†`]|\S+: |(\S+ ){4}")


def table_from_grid(grid: Grid, wanted: Collection[str] = ()) -> Table:
    """`wanted` are column names that the caller expects."""
    filled = _filled_rows(grid)
    if len(filled) < 2:
        raise _no_rows()
    top = filled[: min(max(_HEAD_CELLS // len(grid.columns), 24), 100)]
    head = _texts(grid, top)
    header = find_header(head, (top + 1).tolist(), wanted)
    body = filled[header.data :]
    body = np.delete(body, _repeated_headers(grid, body, head[: header.data], header.names[-1]))
    if not len(body):
        raise _no_rows()
    body = body[: len(body) - _notes_below(grid, body)]

    name_rows = [head[row] for row in header.names]
    named = [any(cells) for cells in zip(*name_rows, strict=True)]
    columns = [_take(column, body) for column in grid.columns]
    kept = [i for i, cells in enumerate(columns) if named[i] or not _empty(cells).all()]
    header_length = int(grid.lengths[top[header.names]].max())
    _check_long_rows(columns, named, kept, header_length, body + 1)

    names = column_names([[row[index] for index in kept] for row in name_rows])
    columns = [columns[index] for index in kept]
    notation = table_notation(columns, grid.separator)
    units = [head[header.units][index] if header.units else "" for index in kept]
    fields = {
        name: Field(name, cells, notation, header_unit=unit.strip("()[]"))
        for name, cells, unit in zip(names, columns, units, strict=True)
    }

    notes = [f"The column names are in row {quoted((top[header.names] + 1).tolist())}."]
    if notation.decimal == ",":
        notes.append("Numbers have a decimal comma.")
    remarks = []
    if len(body) + len(header.names) < len(filled):
        skipped = np.setdiff1d(filled, np.append(body, top[header.names]), assume_unique=True)
        starts = (next(filter(None, row), "")[:30] for row in _texts(grid, skipped[:5]))
        remarks.append(
            f"Left out row {quoted((skipped + 1).tolist(), 20)}: not data ({quoted(starts)})."
        )
    table = Table(fields, pd.Index(body + 1), tuple(notes), remarks=tuple(remarks))

    short = body[grid.lengths[body] <= kept[-1]] + 1
    if len(short):
        table = table.warn(
            f"Row {quoted(short.tolist())}: fewer cells than the header has names. "
            "The last columns were read as blank there."
        )
    return table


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


def _repeated_headers(grid: Grid, body: Ints, above: list[Row], names_at: int) -> list[int]:
    """Return the places in `body` where joined exports repeat what stands `above` the data."""
    names = above[names_at]
    longest = max(range(len(names)), key=lambda index: len(names[index].partition(" ")[0]))
    alike = pc.match_substring(_take(grid.columns[longest], body), names[longest].partition(" ")[0])
    hits = np.flatnonzero(pc.fill_null(alike, False).to_numpy())[:_MOST_EXPORTS]
    if len(hits) * len(names) > 100 * _HEAD_CELLS or 2 * len(hits) > len(body):
        return []
    found = []
    for place in (
        at for at, row in zip(hits, _texts(grid, body[hits]), strict=True) if row == names
    ):
        start = max(place - names_at, 0)
        block = _texts(grid, body[start : place - names_at + len(above)])
        # A title may change from one export to the next, in its numbers or as a whole.
        found += [
            start + offset
            for offset, (row, first) in enumerate(
                zip(block, above[start - place + names_at :], strict=False)
            )
            if row == first or (sum(map(bool, row)) == sum(map(bool, first)) == 1 < len(row))
        ]
    return found


def _notes_below(grid: Grid, body: Ints) -> int:
    """Count the last rows that have no numbers, and start after a gap or with a footnote."""
    if len(grid.columns) == 1 or any(map(resembles_number, _texts(grid, body[-1:])[0])):
        return 0
    rows = body[-min(max(_HEAD_CELLS // len(grid.columns), 8), 30) :]
    tail, size = _texts(grid, rows), 0
    widest = max(sum(map(bool, row)) for row in tail)
    for index in range(len(tail) - 1, 0, -1):
        cells = list(filter(None, tail[index]))
        if any(map(resembles_number, cells)) or len(cells) == widest:
            break
        apart = rows[index] > rows[index - 1] + 1 or grid.lengths[rows[index]] == 1
        if apart or (len(cells) == 1 and _FOOTNOTE.match(cells[0])):
            size = len(tail) - index
    return size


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
