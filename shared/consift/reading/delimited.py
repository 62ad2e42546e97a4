"""Split the text of a CSV file into a grid of cells."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from consift.errors import InputError
from consift.foundation.arrays import Ints
from consift.reading import limits
from consift.reading.notation import UNIT, written_number

_SEPARATORS = "\t;|,"
_SEPARATOR_LINE = re.compile(rb'"?sep=([\t -~])"?(?=[\r\n])')
_QUOTED = re.compile(r'(?<![^\s,;|])"[^"\n]*"(?![^\s,;|])')
_TORN = re.compile(r'^"|"$|[\t;|,][-\d]|\d[\t;|,]')
_BLOCK = 1 << 22


class Grid(NamedTuple):
    """Every row of a file or sheet, titles and empty rows included. An empty cell is null."""

    columns: list[pa.ChunkedArray]
    lengths: Ints
    """How many cells each row was written with."""
    separator: str | None
    """None for a worksheet."""


def read_delimited(text: bytes) -> Grid:
    """Split UTF-8 text at the separator that it uses."""
    with _refusing_bad_quotes():
        if declared := _SEPARATOR_LINE.match(text):
            text, separator = text[declared.end() :], declared[1].decode()
        else:
            separator = _separator(_first_lines(text))
        quotes_names = text.startswith(b'"')
        padded = separator == " " or f'{separator} "'.encode() in text[:100_000]
        text = _with_titles_quoted(text) if separator == " " else text
        text, mark = (_without_padding(text, separator), "\t") if padded else (text, separator)
        grid = _split(text, mark)
        # With bare commas, an extra cell in every row may as well come from a decimal comma.
        if (separator in "\t " or quotes_names) and _has_row_names(grid):
            grid = _split(mark.encode() + text, mark)
    if b'"' in text and len(grid.lengths) < _count_lines(text):
        _check_quotes(grid, mark, int(np.bincount(grid.lengths).argmax()))
    return grid._replace(separator=separator)


def read_sheet(text: str) -> Grid:
    """Split the CSV text that `sheet_text` wrote."""
    with _refusing_bad_quotes():
        return _split(text.encode(), ",")._replace(separator=None)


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


def _first_lines(text: bytes) -> list[str]:
    """Return the first rows that hold anything. Long ones are costly, so there are fewer."""
    lines: list[str] = []
    size = 0
    for line in re.finditer(rb"[^\r\n]+", text):
        if len(lines) >= 60 or (size > 100_000 and len(lines) >= 10):
            break
        size += len(line[0])
        limits.check_shape(0, max(line[0].count(mark.encode()) for mark in _SEPARATORS) + 1)
        if line[0].strip():
            lines.append(line[0][: 50 * limits.COLUMNS].decode(errors="ignore"))
    return lines


def _separator(lines: list[str]) -> str:
    lines = [line for line in lines if not line.startswith("# ")] or lines
    unquoted = _QUOTED.sub("", "\n".join(lines))
    present = [mark for mark in _SEPARATORS if mark in unquoted]
    if present == [","] and "," not in lines[0] and all(map(written_number, lines[1:])):
        return ";"  # One column, with decimal commas.
    later = re.sub(r"(?<=\d),(?=\d+(\s|$))", ".", _QUOTED.sub("_", "\n".join(lines))).split("\n")
    plain = [line for line in later if not any(mark in line for mark in _SEPARATORS)]
    if 2 * len(plain) > len(later) and _is_spaced(plain):
        return " "
    if not present:
        return ","
    return present[0] if len(present) == 1 else max(present, key=lambda mark: _fit(lines, mark))


def _fit(lines: list[str], separator: str) -> tuple[int, float]:
    """Return how many rows get the usual width and, for a tie, the share of whole cells in them."""
    rows = [next(csv.reader([line], delimiter=separator, skipinitialspace=True)) for line in lines]
    width = _usual(len(row) for row in rows if len(row) > 1)
    cells = [cell for row in rows if len(row) == width > 1 for cell in row[:50]]
    torn = sum(bool(_TORN.search(cell)) and not written_number(cell) for cell in cells)
    return sum(len(row) == width > 1 for row in rows), -torn / max(len(cells), 1)


def _is_spaced(lines: list[str]) -> bool:
    """Whether spaces separate cells, and not just the words of a single column."""
    rows = [line.split() for line in lines]
    width = _usual(map(len, rows))
    names = any(len(row) in (width - 1, width, width + 1) and len(row) > 1 for row in rows[:-1])
    body = [row for row in rows[len(rows) // 2 :] if len(row) == width and _count_numbers(row)]
    has_units = all(written_number(" ".join(row)) for row in body)
    return width > 1 and names and not has_units and 3 * len(body) > len(rows) - 1


def _with_titles_quoted(text: bytes) -> bytes:
    """Make each title of a table with spaces one cell, also where it is repeated further down."""
    text = text.removeprefix(b"# ")  # as numpy writes the names
    lines = _first_lines(text)
    rows = [_QUOTED.sub("_", line).split() for line in lines]
    usual = _usual(map(_count_numbers, rows))
    data = next((at for at, row in enumerate(rows) if _count_numbers(row) >= usual), 0)
    width = len(rows[data])
    names = [at for at in range(data) if abs(len(rows[at]) - width) <= 1]
    names = [
        at for at in names if not all(UNIT.fullmatch(c.strip("()[]-") or "%") for c in rows[at])
    ]
    titles = {
        re.sub(r"(\\ |\d)+", r"[ \\d]+", re.escape(line.strip()))
        for line in lines[: names[-1] if names else 0]
    }
    if not titles:
        return text
    title = re.compile(rf"^ *(?:{'|'.join(titles)}) *(?=\r?$)".encode(), re.MULTILINE)
    return title.sub(lambda match: b'"%s"' % match[0].strip().replace(b'"', b'""'), text)


def _count_numbers(cells: list[str]) -> int:
    return sum(map(bool, map(written_number, cells[:50])))


def _usual(counts: Iterable[int]) -> int:
    seen = Counter(counts)
    return max(seen, key=lambda count: (seen[count], count), default=1)


def _without_padding(text: bytes, separator: str) -> bytes:
    """Rewrite with tabs. Arrow would take a quotation mark after a space for text."""
    limits.check_shape(text.count(b"\n"), 1)
    lines = (line.strip(" \r\n") + "\n" for line in io.StringIO(text.decode(), newline=""))
    rewritten = io.StringIO()
    rows = csv.reader(lines, delimiter=separator, skipinitialspace=True)
    csv.writer(rewritten, delimiter="\t").writerows(rows)
    return rewritten.getvalue().encode()


def _split(text: bytes, separator: str) -> Grid:
    width = _usual(
        len(next(csv.reader([line], delimiter=separator))) for line in _first_lines(text)
    )
    limits.check_shape(_count_lines(text) - 1, width)
    uneven: dict[int, str] = {}

    def set_aside(row: pyarrow.csv.InvalidRow) -> str:
        uneven[row.number - 1] = row.text
        return "skip"

    names = [str(position) for position in range(width)]
    even = pyarrow.csv.read_csv(
        pa.BufferReader(text or b"\n"),
        # Without threads, Arrow knows the numbers of the rows that it sets aside.
        pyarrow.csv.ReadOptions(
            column_names=names, use_threads=False, block_size=max(_BLOCK, width << 13)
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
    grid = Grid(even.columns, np.full(len(even), width), separator)
    return _with_rows(grid, uneven, separator) if uneven else grid


def _has_row_names(grid: Grid) -> bool:
    """R's `write.table` starts each row with a name of its own, under no heading."""
    first, last, width = grid.columns[0], grid.columns[-1], len(grid.columns)
    if grid.lengths[0] != width - 1 or (grid.lengths[1:] != width).any():
        return False
    names = first[1:].drop_null()
    return len(names.unique()) == len(names) == len(last) - last.null_count


def _count_lines(text: bytes) -> int:
    return (_count(text, "\n") or _count(text, "\r")) + (not text.endswith((b"\n", b"\r")))


def _count(text: bytes, character: str) -> int:
    codes = np.frombuffer(text, np.uint8)
    blocks = (codes[start : start + (1 << 18)] for start in range(0, len(codes), 1 << 18))
    return sum(int(np.count_nonzero(block == ord(character))) for block in blocks)


def _with_rows(grid: Grid, uneven: dict[int, str], separator: str) -> Grid:
    """Put back the rows that have another number of cells than most."""
    count = len(grid.lengths) + len(uneven)
    limits.check_shape(count, max(text.count(separator) for text in uneven.values()))
    rows = [next(csv.reader([text], delimiter=separator), []) for text in uneven.values()]
    lengths = np.concatenate([grid.lengths, [len(row) for row in rows]])
    places = np.array(list(uneven))
    order = np.argsort(np.concatenate([np.delete(np.arange(count), places), places]), kind="stable")
    runs = np.split(order, np.flatnonzero(np.diff(order) != 1) + 1)
    missing = pa.chunked_array([pa.nulls(len(grid.lengths), pa.string())])
    columns = []
    for position in range(max(lengths.max(), len(grid.columns))):
        even = grid.columns[position] if position < len(grid.columns) else missing
        cells = [row[position] or None if position < len(row) else None for row in rows]
        column = pa.chunked_array([*even.chunks, pa.array(cells, pa.string())])
        if len(runs) > 8:
            columns.append(column.take(order))
        else:  # A title or a footnote should not cost a copy of the table.
            parts = (column.slice(run[0], len(run)) for run in runs)
            columns.append(pa.chunked_array([c for part in parts for c in part.chunks]))
    return Grid(columns, lengths[order], separator)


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
