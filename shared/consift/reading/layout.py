"""Cut the table out of a grid: names, data and nothing else."""

import re
from collections.abc import Collection

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from consift.arrays import Ints
from consift.errors import InputError
from consift.reading.cells import table_notation
from consift.reading.grid import Grid, Row, cells_at, is_empty
from consift.reading.header import find_header
from consift.reading.names import column_names
from consift.reading.notation import resembles_number
from consift.reading.table import Field, Table
from consift.reading.text import quoted

_SEARCHED_CELLS = 5000
"""Each cell is examined in Python, so in a wide grid fewer rows are searched."""
_HEAD_ROWS, _TAIL_ROWS = (24, 100), (8, 30)
"""The fewest and the most rows that are searched for the header, and for notes below the data."""
_REPEATED_CELLS = 500_000
"""If more than this look like a repeated header, they are data that resemble a name."""
_FOOTNOTE = re.compile(r"[*#†`]|\S+: |(\S+ ){4}")
"""It starts with a sign or with "Source: ", or is a sentence."""


def table_from_grid(grid: Grid, wanted: Collection[str]) -> Table:
    """Return the table in a grid. `wanted` are column names that the caller expects."""
    filled = grid.filled_rows()
    if len(filled) < 2:
        raise _no_rows()
    top = filled[: _rows_searched(grid, *_HEAD_ROWS)]
    head = grid.texts(top)
    header = find_header(head, (top + 1).tolist(), wanted)
    body = filled[header.data :]
    body = np.delete(body, _repeated_headers(grid, body, head[: header.data], header.names[-1]))
    if not len(body):
        raise _no_rows()
    body = body[: len(body) - _notes_below(grid, body)]

    name_rows = [head[row] for row in header.names]
    named = [any(cells) for cells in zip(*name_rows, strict=True)]
    columns = [cells_at(column, body) for column in grid.columns]
    kept = [i for i, cells in enumerate(columns) if named[i] or not is_empty(cells).all()]
    header_length = int(grid.lengths[top[header.names]].max())
    _check_long_rows(columns, named, header_length, body + 1)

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
    skipped = np.setdiff1d(filled, np.append(body, top[header.names]), assume_unique=True)
    table = Table(fields, pd.Index(body + 1), tuple(notes), remarks=_left_out(grid, skipped))
    if len(short := body[grid.lengths[body] <= kept[-1]] + 1):
        return table.warn(
            f"Row {quoted(short.tolist())}: fewer cells than the header has names. "
            "The last columns were read as blank there."
        )
    return table


def _rows_searched(grid: Grid, fewest: int, most: int) -> int:
    return min(max(_SEARCHED_CELLS // len(grid.columns), fewest), most)


def _left_out(grid: Grid, rows: Ints) -> tuple[str, ...]:
    if not len(rows):
        return ()
    starts = (next(filter(None, row), "")[:30] for row in grid.texts(rows[:5]))
    return (f"Left out row {quoted((rows + 1).tolist(), 20)}: not data ({quoted(starts)}).",)


def _no_rows() -> InputError:
    return InputError(
        "The table has no rows of data. It needs a row of column names with data below it.", "table"
    )


def _repeated_headers(grid: Grid, body: Ints, above: list[Row], names_at: int) -> list[int]:
    """Return the places in `body` where joined exports repeat what stands `above` the data."""
    names = above[names_at]
    first_words = [name.partition(" ")[0] for name in names]
    word = max(first_words, key=len)
    alike = pc.match_substring(cells_at(grid.columns[first_words.index(word)], body), word)
    hits = np.flatnonzero(pc.fill_null(alike, False).to_numpy())
    if not len(hits) or len(hits) * len(names) > _REPEATED_CELLS or 2 * len(hits) > len(body):
        return []
    repeats = []
    for place in hits[[row == names for row in grid.texts(body[hits])]].tolist():
        top = place - names_at
        places = range(max(top, 0), min(top + len(above), len(body)))
        for at, row in zip(places, grid.texts(body[places]), strict=True):
            # A title may change from one export to the next, in its numbers or as a whole.
            if row == above[at - top] or (_is_title(row) and _is_title(above[at - top])):
                repeats.append(at)
    return repeats


def _is_title(row: Row) -> bool:
    return sum(map(bool, row)) == 1 < len(row)


def _notes_below(grid: Grid, body: Ints) -> int:
    """Count the last rows that have no numbers, and start after a gap or with a footnote."""
    if len(grid.columns) == 1 or any(map(resembles_number, grid.texts(body[-1:])[0])):
        return 0
    rows = body[-_rows_searched(grid, *_TAIL_ROWS) :]
    tail, size = grid.texts(rows), 0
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
    columns: list[pa.ChunkedArray], named: list[bool], length: int, rows: Ints
) -> None:
    """Cells past the last name mean that a row is shifted, unless most rows have one.

    `length` is the number of cells that the header was written with, empty ones included.
    """
    last_named = np.flatnonzero(named).max(initial=0)
    long = np.zeros(len(rows), bool)
    for index in range(last_named + 1, len(columns)):
        filled = ~is_empty(columns[index])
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
