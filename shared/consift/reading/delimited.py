"""Split the text of a CSV file into a grid of cells."""

import csv
import io
import re
from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from consift.errors import InputError
from consift.reading import limits
from consift.reading.grid import Grid
from consift.reading.notation import written_number
from consift.reading.separators import (
    SAMPLE_BYTES,
    commonest,
    find_separator,
    first_lines,
    with_titles_quoted,
)

_SEPARATOR_LINE = re.compile(rb'"?sep=([\t -~])"?(?=[\r\n])')
"""Excel's way to state the separator."""
_BLOCK_BYTES, _BLOCK_BYTES_PER_COLUMN = 1 << 22, 1 << 13
"""Arrow makes a chunk per block and column, so a wide table needs larger blocks."""
_MOST_SLICES = 8


@contextmanager
def _refusing_bad_quotes() -> Iterator[None]:
    try:
        yield
    except (csv.Error, pa.ArrowInvalid) as error:
        raise InputError(
            f"The file cannot be split into cells ({str(error)[:200]}). "
            "Look for a quotation mark that is never closed.",
            "table",
        ) from None


@_refusing_bad_quotes()
def read_delimited(text: bytes) -> Grid:
    """Split UTF-8 text at the separator that it uses."""
    if declared := _SEPARATOR_LINE.match(text):
        text, separator = text[declared.end() :], declared[1].decode()
    else:
        separator = find_separator(first_lines(text))
    quotes_names = text.startswith(b'"')
    padded = separator == " " or f'{separator} "'.encode() in text[:SAMPLE_BYTES]
    text = with_titles_quoted(text) if separator == " " else text
    text, mark = (_without_padding(text, separator), "\t") if padded else (text, separator)
    grid = split_cells(text, mark)
    # With bare commas, an extra cell in every row may as well come from a decimal comma.
    if (separator in "\t " or quotes_names) and _has_row_names(grid):
        grid = split_cells(mark.encode() + text, mark)
    if b'"' in text and len(grid.lengths) < _count_lines(text):
        _check_quotes(grid, mark, int(np.bincount(grid.lengths).argmax()))
    return grid._replace(separator=separator)


def _without_padding(text: bytes, separator: str) -> bytes:
    """Rewrite with tabs. Arrow would take a quotation mark after a space for text."""
    limits.check_shape(text.count(b"\n"), 1)
    lines = (line.strip(" \r\n") + "\n" for line in io.StringIO(text.decode(), newline=""))
    rewritten = io.StringIO()
    rows = csv.reader(lines, delimiter=separator, skipinitialspace=True)
    csv.writer(rewritten, delimiter="\t").writerows(rows)
    return rewritten.getvalue().encode()


@_refusing_bad_quotes()
def split_cells(text: bytes, separator: str) -> Grid:
    """Arrow reads the rows of the usual width, and skips the ragged ones, which are put back."""
    width = commonest(
        len(next(csv.reader([line], delimiter=separator))) for line in first_lines(text)
    )
    limits.check_shape(_count_lines(text) - 1, width)
    ragged: dict[int, str] = {}

    def set_aside(row: pyarrow.csv.InvalidRow) -> str:
        ragged[row.number - 1] = row.text
        return "skip"

    names = [str(position) for position in range(width)]
    regular = pyarrow.csv.read_csv(
        pa.BufferReader(text or b"\n"),
        # Without threads, Arrow knows the numbers of the rows that it sets aside.
        pyarrow.csv.ReadOptions(
            column_names=names,
            use_threads=False,
            block_size=max(_BLOCK_BYTES, width * _BLOCK_BYTES_PER_COLUMN),
        ),
        pyarrow.csv.ParseOptions(
            delimiter=separator,
            newlines_in_values=b'"' in text,
            ignore_empty_lines=False,
            invalid_row_handler=set_aside,
        ),
        pyarrow.csv.ConvertOptions(
            check_utf8=False,
            column_types=dict.fromkeys(names, pa.string()),
            null_values=[""],
            strings_can_be_null=True,
        ),
    )
    grid = Grid(regular.columns, np.full(len(regular), width))
    return _with_ragged_rows(grid, ragged, separator) if ragged else grid


def _has_row_names(grid: Grid) -> bool:
    """R's `write.table` starts each row with a row name, and gives that column no heading."""
    first, last, width = grid.columns[0], grid.columns[-1], len(grid.columns)
    if grid.lengths[0] != width - 1 or (grid.lengths[1:] != width).any():
        return False
    names = first[1:].drop_null()
    return len(names.unique()) == len(names) == len(last) - last.null_count


def _count_lines(text: bytes) -> int:
    return (text.count(b"\n") or text.count(b"\r")) + (not text.endswith((b"\n", b"\r")))


def _with_ragged_rows(grid: Grid, ragged: dict[int, str], separator: str) -> Grid:
    """Put back the rows that have another number of cells than most."""
    count = len(grid.lengths) + len(ragged)
    limits.check_shape(count, max(text.count(separator) for text in ragged.values()))
    rows = [next(csv.reader([text], delimiter=separator), []) for text in ragged.values()]
    lengths = np.concatenate([grid.lengths, [len(row) for row in rows]])
    places = np.array(list(ragged))
    order = np.argsort(np.concatenate([np.delete(np.arange(count), places), places]), kind="stable")
    runs = np.split(order, np.flatnonzero(np.diff(order) != 1) + 1)
    missing = pa.chunked_array([pa.nulls(len(grid.lengths), pa.string())])
    columns = []
    for position in range(max(lengths.max(), len(grid.columns))):
        regular = grid.columns[position] if position < len(grid.columns) else missing
        cells = [row[position] or None if position < len(row) else None for row in rows]
        column = pa.chunked_array([*regular.chunks, pa.array(cells, pa.string())])
        if len(runs) > _MOST_SLICES:
            columns.append(column.take(order))
        else:  # A title or a footnote should not cost a copy of the table.
            parts = (column.slice(run[0], len(run)) for run in runs)
            columns.append(pa.chunked_array([c for part in parts for c in part.chunks]))
    return Grid(columns, lengths[order])


def _check_quotes(grid: Grid, separator: str, width: int) -> None:
    """A quotation mark that is never closed swallows the rows after it."""
    for column in grid.columns:
        for row in np.flatnonzero(pc.fill_null(pc.match_substring(column, "\n"), False)):
            later_lines = column[row].as_py().split("\n")[1:]
            rows = [line.strip("\r").split(separator) for line in later_lines]
            if any(len(cells) == width > 1 and any(map(written_number, cells)) for cells in rows):
                raise InputError(
                    f"Row {row + 1} opens a quotation mark that is not closed on that row, so "
                    "the next rows would become part of one cell. Close or remove it.",
                    "table",
                )
