"""Find the column names among the first rows of a grid."""

import re
from collections.abc import Collection, Sequence
from functools import cache
from itertools import islice
from typing import NamedTuple

from consift.reading.grid import Row
from consift.reading.notation import BLANKS, NO_RESULT, UNIT, resembles_number, written_number
from consift.reading.table import MendableError
from consift.reading.text import loose

_BRACKETED = re.compile(r"[(\[].*[)\]]")
_MOST_HEADER_ROWS = 4
"""Such as headings, names, descriptions and units."""
_MOST_PREAMBLE_ROWS = 30
"""Of an instrument's settings above the names."""
_SAMPLED_CELLS = 5
"""How many filled cells decide whether a column holds numbers."""


class Header(NamedTuple):
    """Indices into the rows that were searched."""

    names: list[int]
    """From the top heading down to the names themselves."""
    data: int
    """The first row of data."""
    units: int | None = None


class _TopRows:
    """The first filled rows of a grid. Their lower half shows which columns are numeric."""

    def __init__(self, rows: list[Row], row_numbers: Sequence[int]) -> None:
        self.rows = rows
        self.row_numbers = row_numbers
        body = rows[len(rows) // 2 :]
        columns = list(zip(*body, strict=True))
        self.used = [index for index, cells in enumerate(columns) if any(cells)]
        self.numeric = [index for index in self.used if _mostly_numbers(columns[index])]
        self.textual = sorted(set(self.used) - set(self.numeric))

    def filled(self, row: int) -> int:
        return sum(map(bool, self.rows[row]))

    def follows_gap(self, row: int) -> bool:
        return row > 0 and self.row_numbers[row] > self.row_numbers[row - 1] + 1

    def in_numeric_columns(self, row: int) -> list[str]:
        """Return the row's cells in numeric columns, without those that stand for a blank."""
        cells = (self.rows[row][index] for index in self.numeric)
        return [cell for cell in cells if cell.lower() not in BLANKS]

    def has_names(self, row: int) -> bool:
        """Whether the row has words where the data have numbers."""
        cells = self.in_numeric_columns(row)
        numbers = sum(map(resembles_number, cells))
        if numbers:  # Some of the names may be times.
            return numbers < len(cells) and self._has_times(row)
        varied = len(set(cells)) >= min(len(self.numeric), 2)  # "ND" in every column is data
        return bool(cells) and varied and not self._repeats_a_category(row)

    def is_description(self, row: int) -> bool:
        """Whether a row of words is surely a second line of names, and no data with bad cells."""
        cells = self.in_numeric_columns(row)
        distinct = len(set(cells)) == len(cells) >= max(len(self.numeric), 3)
        return distinct and 3 * sum(bool(NO_RESULT.fullmatch(cell)) for cell in cells) <= len(cells)

    def has_words(self, row: int) -> bool:
        return not all(map(resembles_number, self.in_numeric_columns(row)))

    def _has_times(self, row: int) -> bool:
        times = [cell for cell in self.in_numeric_columns(row) if resembles_number(cell)]
        return len(times) > 1 and _is_monotonic(times) and not self.is_complete(row - 1)

    def _repeats_a_category(self, row: int) -> bool:
        cells, below = self.rows[row], self.rows[row + 1 :]
        return any(cells[i] and cells[i] == other[i] for i in self.textual for other in below)

    def is_units(self, row: int) -> bool:
        if all(cell.lower() in BLANKS for cell in self.rows[row]):
            return "-" in self.rows[row]
        cells = self.in_numeric_columns(row)
        units = sum(bool(UNIT.fullmatch(cell) or _BRACKETED.fullmatch(cell)) for cell in cells)
        return 2 * units >= len(cells) > 0 and not any(map(resembles_number, cells))

    def is_complete(self, row: int) -> bool:
        """Whether the row gives each column a distinct name. The first may have none."""
        cells = [self.rows[row][index] for index in self.used]
        return all(cells[1:]) and len(set(cells)) == len(cells)

    def is_subheading(self, row: int) -> bool:
        """Whether the row has cells only under merged headings, such as times under "Release"."""
        pairs = [(self.rows[row - 1][index], self.rows[row][index]) for index in self.used]
        merged = [not upper for upper, _ in pairs[1:]] + [False]
        alone = [pair for pair, wide in zip(pairs, merged, strict=True) if pair[0] and not wide]
        under_gaps = all(lower for upper, lower in pairs if not upper)
        return any(merged) and under_gaps and bool(alone) and all(b in ("", a) for a, b in alone)


def find_header(rows: list[Row], row_numbers: Sequence[int], wanted: Collection[str]) -> Header:
    """Find the header in the first filled rows, which have these `row_numbers` in the file.

    `wanted` are names that the caller expects. They settle which of two full rows has the names.
    """
    top = _TopRows(rows, row_numbers)
    first = _first_wide_row(top)
    names, last, units = [first], first, None
    keys = set(map(loose, wanted))

    @cache
    def matches(row: int) -> int:
        return len(keys.intersection(map(loose, rows[row]))) if keys else 0

    while last + 2 < len(rows) and last + 1 < first + _MOST_HEADER_ROWS:
        below = last + 1
        if top.is_units(below) and not matches(below):
            units = below
        elif top.is_subheading(below):
            names.append(below)
        elif not (
            top.has_names(below) or (matches(below) > matches(last) == 0 and top.has_words(below))
        ):
            break
        elif not top.is_complete(names[-1]) or matches(below) > matches(names[-1]):
            names.append(below)
        elif not top.is_description(below):
            break
        last = below
    if first and not top.follows_gap(first) and _is_heading(top, first - 1):
        names.insert(0, first - 1)
    if len(names) == 1 and not matches(first):
        _check_is_header(top, first)
    return Header(names, last + 1, units)


def _first_wide_row(top: _TopRows) -> int:
    """Skip titles, comments and lines such as "Operator, Kim"."""
    for row in range(_after_preamble(top), len(top.rows) - 1):
        cells = [cell for cell in top.rows[row] if cell]
        if 2 * len(cells) <= len(top.used) or (len(set(cells)) == 1 and len(top.used) > 1):
            continue
        comment = cells[0].startswith("#") or cells[0].endswith(":")
        if not ((comment or len(cells) <= 2) and _header_follows(top, row)):
            return row
    return 0


def _after_preamble(top: _TopRows) -> int:
    """Return the first full row of names below an empty row, if no data come before it."""
    for row in range(len(top.rows) - 1):
        numbers = sum(map(resembles_number, top.in_numeric_columns(row)))
        if 2 * numbers > len(top.numeric):
            break
        names = top.follows_gap(row) and top.is_complete(row) and top.has_names(row)
        if names and len(top.in_numeric_columns(row)) > 1 and not top.is_units(row):
            return row
    return 0


def _header_follows(top: _TopRows, row: int) -> bool:
    """Whether names come further down, with nothing as wide as a row of data before them."""
    for later in range(row + 1, min(row + _MOST_PREAMBLE_ROWS, len(top.rows) - 1)):
        comment = top.rows[later][0].startswith("#")
        if top.has_names(later) and top.is_complete(later) and not comment:
            if top.is_units(later) or top.rows[later] == top.rows[row]:
                return False
            set_apart = top.follows_gap(later) or top.rows[row][0].startswith("# ")
            if set_apart or top.filled(later) > top.filled(row):
                return True
        if top.filled(later) > 2 and not comment:
            return False
    return False


def _is_heading(top: _TopRows, row: int) -> bool:
    """A title stands in the first column alone, and a heading over the columns that it names."""
    return any(top.rows[row][index] for index in top.used[1:])


def _check_is_header(top: _TopRows, row: int) -> None:
    """Names may be numbers, such as times or samples, if the row is unlike those below it."""
    cells, below = top.rows[row], top.rows[row + 1 :]
    filled = [index for index in top.numeric if cells[index].lower() not in BLANKS]
    numbers = [index for index in filled if resembles_number(cells[index])]
    words = [cells[index] for index in filled if index not in numbers]
    if len(numbers) <= len(words) or not all(map(NO_RESULT.fullmatch, words)) or cells[0] in words:
        return
    labels = [index for index in top.textual if cells[index]]
    like_labels = any(_pattern(cells[i]) == _pattern(other[i]) for i in labels for other in below)
    atypical = sum(
        not _is_typical(cells[index], [other[index] for other in below]) for index in numbers
    )
    names = [cells[index] for index in numbers]
    monotonic = len(names) > 1 and _is_monotonic(names)
    only_round_row = _are_round(names) and not all(map(_are_round, below))
    are_times = monotonic and bool(labels) and (atypical > 0 or only_round_row)
    stands_out = (monotonic or len(set(names)) == len(names)) and atypical / len(names) > 2 / 3
    if like_labels or not (are_times or stands_out):
        raise MendableError(
            f"Row {top.row_numbers[row]} holds numbers where the column names should be. Add a row "
            "of names above the data. If these are the names, give a target by its name, or, if "
            "the samples are in columns, set `transpose`.",
            "table",
            "The names seem to be in the first column. Turn the table around.",
            {"transpose": True},
        )


def _are_round(cells: Row) -> bool:
    """As the times 5, 10, 15 and 30 are."""
    return not any(value % 5 for value in _values(cells))


def _pattern(cell: str) -> str:
    """F1 and F27 have the same pattern."""
    return re.sub(r"\d+", "0", cell)


def _is_typical(cell: str, column: list[str]) -> bool:
    """Whether a number could be one more of its column, by its size and by its decimals."""
    (value,), values = _values([cell]) or [0.0], _values(column)
    if len(set(values)) < 2:
        return value in values
    n_whole = sum(map(str.isdecimal, column))
    seldom_whole = len(values) >= _SAMPLED_CELLS and 10 * n_whole < len(values)
    if value and cell.isdecimal() and seldom_whole:
        return False
    spread = max(values) - min(values)
    return min(values) - spread <= value <= max(values) + spread


def _values(cells: list[str]) -> list[float]:
    return [number.value for number in map(written_number, cells) if number]


def _mostly_numbers(cells: Sequence[str]) -> bool:
    filled = (cell for cell in reversed(cells) if cell.lower() not in BLANKS)
    sample = list(islice(filled, _SAMPLED_CELLS))
    return 2 * sum(map(resembles_number, sample)) > len(sample)


def _is_monotonic(cells: list[str]) -> bool:
    """Times and wavelengths, as names, rise or fall throughout, or once under each heading."""
    values = _values(cells)
    ordered = sorted(set(values))
    series = len(values) // max(len(ordered), 2)
    return len(values) == len(cells) and values in (ordered * series, ordered[::-1] * series)
