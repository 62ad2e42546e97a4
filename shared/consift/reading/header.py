"""Find the column names among the first rows of a grid."""

import re
from collections.abc import Collection, Sequence
from typing import NamedTuple

from consift.reading.notation import BLANKS, NO_RESULT, UNIT, resembles_number, written_number
from consift.reading.table import MendableError
from consift.reading.text import loose

Row = list[str]

_BRACKETED = re.compile(r"[(\[].*[)\]]")


class Header(NamedTuple):
    """Indices into the rows that were searched."""

    names: list[int]
    """From the top heading down to the names themselves."""
    data: int
    """The first row of data."""
    units: int | None = None


class _Rows:
    """The first filled rows of a grid, and what the later of them say about each column."""

    def __init__(self, rows: list[Row], numbers: Sequence[int]) -> None:
        self.rows = rows
        self.numbers = numbers
        body = rows[len(rows) // 2 :]
        self.columns = [[cell for cell in column if cell] for column in zip(*body, strict=True)]
        self.used = [index for index, cells in enumerate(self.columns) if cells]
        self.numeric = [index for index in self.used if _mostly_numbers(self.columns[index])]

    def filled(self, row: int) -> int:
        return sum(map(bool, self.rows[row]))

    def follows_gap(self, row: int) -> bool:
        return row > 0 and self.numbers[row] > self.numbers[row - 1] + 1

    def over_numbers(self, row: int) -> list[str]:
        """Return the row's cells in numeric columns, without those that stand for a blank."""
        cells = (self.rows[row][index] for index in self.numeric)
        return [cell for cell in cells if cell.lower() not in BLANKS]

    def is_words(self, row: int) -> bool:
        """Whether the row has words where the data have numbers."""
        cells = self.over_numbers(row)
        numbers = sum(map(resembles_number, cells))
        if numbers:  # Some of the names may be times.
            cells = [cell for cell in cells if not resembles_number(cell)]
            return bool(cells) and self._times(row)
        return bool(cells) and (len(set(cells)) > 1 or len(self.numeric) == 1) and self._new(row)

    def describes(self, row: int) -> bool:
        """Whether a row of words is surely a second line of names, and no data with bad cells."""
        cells = self.over_numbers(row)
        distinct = len(set(cells)) == len(cells) >= max(len(self.numeric), 3)
        return distinct and 3 * sum(bool(NO_RESULT.fullmatch(cell)) for cell in cells) <= len(cells)

    def has_words(self, row: int) -> bool:
        return not all(map(resembles_number, self.over_numbers(row)))

    def _times(self, row: int) -> bool:
        times = [cell for cell in self.over_numbers(row) if resembles_number(cell)]
        return len(times) > 1 and _rising(times) and not self.is_complete(row - 1)

    def _new(self, row: int) -> bool:
        """A row that repeats a category from further down is data."""
        text = set(self.used) - set(self.numeric)
        below = self.rows[row + 1 :]
        own = self.rows[row]
        return not any(own[i] and own[i] == other[i] for i in text for other in below)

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


def find_header(rows: list[Row], numbers: Sequence[int], wanted: Collection[str]) -> Header:
    """Find the header in the first filled rows, whose places in the file are `numbers`.

    `wanted` are names that the caller expects. They settle which of two full rows has the names.
    """
    head = _Rows(rows, numbers)
    first = _first_wide_row(head)
    names, last, units = [first], first, None
    keys = set(map(loose, wanted))

    def hits(row: int) -> int:
        return len(keys.intersection(map(loose, rows[row])))

    while last + 2 < len(rows) and last < first + 3:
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


def _first_wide_row(head: _Rows) -> int:
    """Pass over titles, comments and lines such as "Operator, Kim"."""
    for row in range(_after_details(head), len(head.rows) - 1):
        cells = [cell for cell in head.rows[row] if cell]
        if 2 * len(cells) <= len(head.used) or (len(set(cells)) == 1 and len(head.used) > 1):
            continue
        comment = cells[0].startswith("#") or cells[0].endswith(":")
        if not ((comment or len(cells) <= 2) and _header_follows(head, row)):
            return row
    return 0


def _after_details(head: _Rows) -> int:
    """Return the first full row of names below an empty row, if no data come before it."""
    for row in range(len(head.rows) - 1):
        numbers = sum(map(resembles_number, head.over_numbers(row)))
        if 2 * numbers > len(head.numeric):
            break
        names = head.follows_gap(row) and head.is_complete(row) and head.is_words(row)
        if names and len(head.over_numbers(row)) > 1 and not head.is_units(row):
            return row
    return 0


def _header_follows(head: _Rows, row: int) -> bool:
    """Whether names come further down, with nothing as wide as a row of data before them."""
    for later in range(row + 1, min(row + 30, len(head.rows) - 1)):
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


def _is_heading(head: _Rows, row: int) -> bool:
    """A title stands in the first column alone, and a heading over the columns that it names."""
    return any(head.rows[row][index] for index in head.used[1:])


def _check_is_header(head: _Rows, row: int) -> None:
    """Names may be numbers, such as times or samples, if the row is unlike those below it."""
    own, below = head.rows[row], head.rows[row + 1 :]
    filled = [index for index in head.numeric if own[index].lower() not in BLANKS]
    numbers = [index for index in filled if resembles_number(own[index])]
    words = [own[index] for index in filled if index not in numbers]
    if len(numbers) <= len(words) or not all(map(NO_RESULT.fullmatch, words)) or own[0] in words:
        return
    labels = [index for index in head.used if index not in head.numeric and own[index]]
    like_labels = any(_shape(own[i]) == _shape(other[i]) for i in labels for other in below)
    misfits = sum(not _fits(own[index], [other[index] for other in below]) for index in numbers)
    cells = [own[index] for index in numbers]
    rising = len(cells) > 1 and _rising(cells)
    rounded = [not any(value % 5 for value in _values(r)) for r in (cells, *below)]
    are_times = rising and bool(labels) and (misfits > 0 or (rounded[0] and not all(rounded)))
    unlike = (rising or len(set(cells)) == len(cells)) and 3 * misfits > 2 * len(cells)
    if like_labels or not (are_times or unlike):
        raise MendableError(
            f"Row {head.numbers[row]} holds numbers where the column names should be. Add a row "
            "of names above the data. If these are the names, give a target by its name, or, if "
            "the samples are in columns, set `transpose`.",
            "table",
            "The names seem to be in the first column. Turn the table around.",
            {"transpose": True},
        )


def _shape(cell: str) -> str:
    return re.sub(r"\d+", "0", cell)


def _fits(cell: str, column: list[str]) -> bool:
    """Whether a number could be one more of its column, by its size and by its decimals."""
    (own,), values = _values([cell]) or [0.0], _values(column)
    if len(set(values)) < 2:
        return own in values
    if cell.isdecimal() and 10 * sum(map(str.isdecimal, column)) < len(values) >= 5 and own:
        return False
    spread = max(values) - min(values)
    return min(values) - spread <= own <= max(values) + spread


def _values(cells: list[str]) -> list[float]:
    return [n.with_point or n.with_comma or 0.0 for n in map(written_number, cells) if n]


def _mostly_numbers(cells: list[str]) -> bool:
    sample = [cell for cell in cells if cell.lower() not in BLANKS][-5:]
    return 2 * sum(map(resembles_number, sample)) > len(sample)


def _rising(cells: list[str]) -> bool:
    """Times and wavelengths, as names, run one way, perhaps once under each heading."""
    values = _values(cells)
    ordered = sorted(set(values))
    series = len(values) // max(len(ordered), 2)
    return len(values) == len(cells) and values in (ordered * series, ordered[::-1] * series)
