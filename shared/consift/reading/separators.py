"""Tell from the first lines of a text file what separates its cells.

`csv.Sniffer` and similar tools take a title for the header and a decimal comma for a separator.
"""

import csv
import re
from collections.abc import Iterable
from statistics import multimode

from consift.reading import limits
from consift.reading.notation import UNIT, written_number

_SEPARATORS = "\t;|,"
_QUOTED = re.compile(r'(?<![^\s,;|])"[^"\n]*"(?![^\s,;|])')
_DECIMAL_COMMA = re.compile(r"(?<=\d),(?=\d+(\s|$))")
_BADLY_SPLIT = re.compile(r'^"|"$|[\t;|,][-\d]|\d[\t;|,]')
"""What is left in a cell when its row was split at the wrong character."""
_FEWEST_LINES, _MOST_LINES, SAMPLE_BYTES = 10, 60, 100_000
_SAMPLED_CELLS = 50
"""Of each row."""
_LONGEST_LINE = 50 * limits.COLUMNS


def first_lines(text: bytes) -> list[str]:
    """Return the first rows that hold anything. Long ones are costly, so there are fewer."""
    lines: list[str] = []
    size = 0
    for line in re.finditer(rb"[^\r\n]+", text):
        if len(lines) >= _MOST_LINES or (size > SAMPLE_BYTES and len(lines) >= _FEWEST_LINES):
            break
        size += len(line[0])
        limits.check_shape(0, max(line[0].count(mark.encode()) for mark in _SEPARATORS) + 1)
        if line[0].strip():
            lines.append(line[0][:_LONGEST_LINE].decode(errors="ignore"))
    return lines


def find_separator(lines: list[str]) -> str:
    """Return a tab, semicolon, bar, comma or space."""
    lines = [line for line in lines if not line.startswith("# ")] or lines
    text = "\n".join(lines)
    unquoted = _QUOTED.sub("_", text) if '"' in text else text
    present = [mark for mark in _SEPARATORS if mark in unquoted]
    if present == [","] and "," not in lines[0] and all(map(written_number, lines[1:])):
        return ";"  # One column, with decimal commas.
    masked = _DECIMAL_COMMA.sub(".", unquoted).split("\n")
    plain = [line for line in masked if not any(mark in line for mark in _SEPARATORS)]
    if 2 * len(plain) > len(masked) and _is_spaced(plain):
        return " "
    if not present:
        return ","
    if len(present) == 1:
        return present[0]
    return max(present, key=lambda mark: _regularity(lines, mark))


def _regularity(lines: list[str], separator: str) -> tuple[int, float]:
    """Return how many rows get the usual width and, for a tie, the share of intact cells."""
    rows = [next(csv.reader([line], delimiter=separator, skipinitialspace=True)) for line in lines]
    width = commonest(len(row) for row in rows if len(row) > 1)
    cells = [cell for row in rows if len(row) == width > 1 for cell in row[:_SAMPLED_CELLS]]
    broken = sum(bool(_BADLY_SPLIT.search(cell)) and not written_number(cell) for cell in cells)
    return sum(len(row) == width > 1 for row in rows), -broken / max(len(cells), 1)


def _is_spaced(lines: list[str]) -> bool:
    """Whether spaces separate cells, and not just the words of a single column."""
    rows = [line.split() for line in lines]
    width = commonest(map(len, rows))
    has_names = any(abs(len(row) - width) <= 1 < len(row) for row in rows[:-1])
    body = [row for row in rows[len(rows) // 2 :] if len(row) == width and _count_numbers(row)]
    has_units = all(written_number(" ".join(row)) for row in body)
    is_regular = 3 * len(body) >= len(rows)  # two thirds of the later half
    return width > 1 and has_names and is_regular and not has_units


def with_titles_quoted(text: bytes) -> bytes:
    """Make each title of a table with spaces one cell, also where it is repeated further down."""
    text = text.removeprefix(b"# ")  # as numpy writes the names
    lines = first_lines(text)
    rows = [_QUOTED.sub("_", line).split() for line in lines]
    usual = commonest(map(_count_numbers, rows))
    data = next((at for at, row in enumerate(rows) if _count_numbers(row) >= usual), 0)
    width = len(rows[data])
    names = [
        at for at in range(data) if abs(len(rows[at]) - width) <= 1 and not _is_units(rows[at])
    ]
    # A repeat may have other numbers, as NONMEM's "TABLE NO. 2" has.
    titles = {
        re.sub(r"(\\ |\d)+", r"[ \\d]+", re.escape(line.strip()))
        for line in lines[: names[-1] if names else 0]
    }
    if not titles:
        return text
    title = re.compile(rf"^ *(?:{'|'.join(titles)}) *(?=\r?$)".encode(), re.MULTILINE)
    return title.sub(lambda match: b'"%s"' % match[0].strip().replace(b'"', b'""'), text)


def _is_units(cells: list[str]) -> bool:
    return all(map(UNIT.fullmatch, filter(None, (cell.strip("()[]-") for cell in cells))))


def _count_numbers(cells: list[str]) -> int:
    return sum(map(bool, map(written_number, cells[:_SAMPLED_CELLS])))


def commonest(counts: Iterable[int]) -> int:
    """Return the most frequent count, and of equally frequent ones the largest."""
    return max(multimode(counts), default=1)
