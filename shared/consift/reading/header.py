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
_MOST_DETAIL_ROWS = 30
"""Of an instrument's settings above the names."""
_CELLS_JUDGED = 5
"""The last so many filled cells say whether a column holds numbers."""


class Header(NamedTuple):
    """Indices into the rows that were searched."""

    names: list[int]
    """From the top heading down to the names themselves."""
    data: int
    """The first row of data."""
    units: int | None = None


class _Head:
    """The first filled rows of a grid, and what the later of them say about each column."""

    def __init__(self, rows: list[Row], places: Sequence[int]) -> None:
        self.rows = rows
        self.places = places
        body = rows[len(rows) // 2 :]
        columns = list(zip(*body, strict=True))
        self.used = [index for index, cells in enumerate(columns) if any(cells)]
        self.numeric = [index for index in self.used if _mostly_numbers(columns[index])]
        self.textual = sorted(set(self.used) - set(self.numeric))

    def filled(self, row: int) -> int:
        return sum(map(bool, self.rows[row]))

    def follows_gap(self, row: int) -> bool:
        return row > 0 and self.places[row] > self.places[row - 1] + 1

    def over_numbers(self, row: int) -> list[str]:
        """Return the row's cells in numeric columns, without those that stand for a blank."""
        cells = (self.rows[row][index] for index in self.numeric)
        return [cell for cell in cells if cell.lower() not in BLANKS]

    def is_words(self, row: int) -> bool:
        """Whether the row has words where the data have numbers."""
        cells = self.over_numbers(row)
        numbers = sum(map(resembles_number, cells))
        if numbers:  # Some of the names may be times.
            return numbers < len(cells) and self._has_times(row)
        varied = len(set(cells)) >= min(len(self.numeric), 2)  # "ND" in every column is data
        return bool(cells) and varied and not self._repeats_a_category(row)

    def describes(self, row: int) -> bool:
        """Whether a row of words is surely a second line of names, and no data with bad cells."""
        cells = self.over_numbers(row)
        distinct = len(set(cells)) == len(cells) >= max(len(self.numeric), 3)
        return distinct and 3 * sum(bool(NO_RESULT.fullmatch(cell)) for cell in cells) <= len(cells)

    def has_words(self, row: int) -> bool:
        return not all(map(resembles_number, self.over_numbers(row)))

    def _has_times(self, row: int) -> bool:
        times = [cell for cell in self.over_numbers(row) if resembles_number(cell)]
        return len(times) > 1 and _rising(times) and not self.is_complete(row - 1)

    def _repeats_a_category(self, row: int) -> bool:
        own, below = self.rows[row], self.rows[row + 1 :]
        return any(own[i] and own[i] == other[i] for i in self.textual for other in below)

    def is_units(self, row: int) -> bool:
        cells = [cell for cell in self.rows[row] if cell.lower() not in BLANKS]
        if not cells:
            return "-" in self.rows[row]
        over = self.over_numbers(row)
        units = sum(bool(UNIT.fullmatch(cell) or _BRACKETED.fullmatch(cell)) for cell in over)
        return 2 * units >= len(over) > 0 and not any(map(resembles_number, over))

    def is_complete(self, row: int) -> bool:
        """Whether the row gives each column a name of its own. The first may go without."""
        cells = [self.rows[row][index] for index in self.used]
        return all(cells[1:]) and len(set(cells)) == len(cells)

    def completes(self, row: int) -> bool:
        """Whether the row has cells only under merged headings, such as times under "Release"."""
        pairs = [(self.rows[row - 1][index], self.rows[row][index]) for index in self.used]
        merged = [not upper for upper, _ in pairs[1:]] + [False]
        alone = [pair for pair, wide in zip(pairs, merged, strict=True) if pair[0] and not wide]
        under_gaps = all(lower for upper, lower in pairs if not upper)
        return any(merged) and under_gaps and bool(alone) and all(b in ("", a) for a, b in alone)


def find_header(rows: list[Row], places: Sequence[int], wanted: Collection[str]) -> Header:
    """Find the header in the first filled rows, whose places in the file are `places`.

    `wanted` are names that the caller expects. They settle which of two full rows has the names.
    """
    head = _Head(rows, places)
    first = _first_wide_row(head)
    names, last, units = [first], first, None
    keys = set(map(loose, wanted))

    @cache
    def hits(row: int) -> int:
        return len(keys.intersection(map(loose, rows[row]))) if keys else 0

    while last + 2 < len(rows) and last + 1 < first + _MOST_HEADER_ROWS:
        below = last + 1
        if head.is_units(below) and not hits(below):
            units = below
        elif head.completes(below):
            names.append(below)
        elif not (
            head.is_words(below) or (hits(below) > hits(last) == 0 and head.has_words(below))
        ):
            break
        elif not head.is_complete(names[-1]) or hits(below) > hits(names[-1]):
            names.append(below)
        elif not head.describes(below):
            break
        last = below
    if first and not head.follows_gap(first) and _is_heading(head, first - 1):
        names.insert(0, first - 1)
    if len(names) == 1 and not hits(first):
        _check_is_header(head, first)
    return Header(names, last + 1, units)


def _first_wide_row(head: _Head) -> int:
    """Pass over titles, comments and lines such as "Operator, Kim"."""
    for row in range(_after_details(head), len(head.rows) - 1):
        cells = [cell for cell in head.rows[row] if cell]
        if 2 * len(cells) <= len(head.used) or (len(set(cells)) == 1 and len(head.used) > 1):
            continue
        comment = cells[0].startswith("#") or cells[0].endswith(":")
        if not ((comment or len(cells) <= 2) and _header_follows(head, row)):
            return row
    return 0


def _after_details(head: _Head) -> int:
    """Return the first full row of names below an empty row, if no data come before it."""
    for row in range(len(head.rows) - 1):
        numbers = sum(map(resembles_number, head.over_numbers(row)))
        if 2 * numbers > len(head.numeric):
            break
        names = head.follows_gap(row) and head.is_complete(row) and head.is_words(row)
        if names and len(head.over_numbers(row)) > 1 and not head.is_units(row):
            return row
    return 0


def _header_follows(head: _Head, row: int) -> bool:
    """Whether names come further down, with nothing as wide as a row of data before them."""
    for later in range(row + 1, min(row + _MOST_DETAIL_ROWS, len(head.rows) - 1)):
        comment = head.rows[later][0].startswith("#")
        if head.is_words(later) and head.is_complete(later) and not comment:
            if head.is_units(later) or head.rows[later] == head.rows[row]:
                return False
            set_apart = head.follows_gap(later) or head.rows[row][0].startswith("# ")
            if set_apart or head.filled(later) > head.filled(row):
                return True
        if head.filled(later) > 2 and not comment:
            return False
    return False


def _is_heading(head: _Head, row: int) -> bool:
    """A title stands in the first column alone, and a heading over the columns that it names."""
    return any(head.rows[row][index] for index in head.used[1:])


def _check_is_header(head: _Head, row: int) -> None:
    """Names may be numbers, such as times or samples, if the row is unlike those below it."""
    own, below = head.rows[row], head.rows[row + 1 :]
    filled = [index for index in head.numeric if own[index].lower() not in BLANKS]
    numbers = [index for index in filled if resembles_number(own[index])]
    words = [own[index] for index in filled if index not in numbers]
    if len(numbers) <= len(words) or not all(map(NO_RESULT.fullmatch, words)) or own[0] in words:
        return
    labels = [index for index in head.textual if own[index]]
    like_labels = any(_shape(own[i]) == _shape(other[i]) for i in labels for other in below)
    misfits = sum(not _fits(own[index], [other[index] for other in below]) for index in numbers)
    cells = [own[index] for index in numbers]
    rising = len(cells) > 1 and _rising(cells)
    only_round_row = _are_round(cells) and not all(map(_are_round, below))
    are_times = rising and bool(labels) and (misfits > 0 or only_round_row)
    unlike = (rising or len(set(cells)) == len(cells)) and misfits / len(cells) > 2 / 3
    if like_labels or not (are_times or unlike):
        raise MendableError(
            f"Row {head.places[row]} holds numbers where the column names should be. Add a row "
            "of names above the data. If these are the names, give a target by its name, or, if "
            "the samples are in columns, set `transpose`.",
            "table",
            "The names seem to be in the first column. Turn the table around.",
            {"transpose": True},
        )


def _are_round(cells: Row) -> bool:
    """As the times 5, 10, 15 and 30 are."""
    return not any(value % 5 for value in _values(cells))


def _shape(cell: str) -> str:
    """F1 and F27 have one shape."""
    return re.sub(r"\d+", "0", cell)


def _fits(cell: str, column: list[str]) -> bool:
    """Whether a number could be one more of its column, by its size and by its decimals."""
    (own,), values = _values([cell]) or [0.0], _values(column)
    if len(set(values)) < 2:
        return own in values
    seldom_whole = len(values) >= _CELLS_JUDGED and 10 * sum(map(str.isdecimal, column)) < len(
        values
    )
    if own and cell.isdecimal() and seldom_whole:
        return False
    spread = max(values) - min(values)
    return min(values) - spread <= own <= max(values) + spread


def _values(cells: list[str]) -> list[float]:
    return [number.value for number in map(written_number, cells) if number]


def _mostly_numbers(cells: Sequence[str]) -> bool:
    filled = (cell for cell in reversed(cells) if cell.lower() not in BLANKS)
    sample = list(islice(filled, _CELLS_JUDGED))
    return 2 * sum(map(resembles_number, sample)) > len(sample)


def _rising(cells: list[str]) -> bool:
    """Times and wavelengths, as names, run one way, perhaps once under each heading."""
    values = _values(cells)
    ordered = sorted(set(values))
    series = len(values) // max(len(ordered), 2)
    return len(values) == len(cells) and values in (ordered * series, ordered[::-1] * series)
