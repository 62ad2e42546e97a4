"""Infer the type of a column of text cells, and parse its numbers."""

import math
import re
from collections import Counter
from collections.abc import Sequence
from typing import Literal, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from consift.arrays import Floats, Ints, Mask
from consift.reading.dates import DATE
from consift.reading.notation import (
    BLANKS,
    BOOLEANS,
    WITH_UNKNOWN_UNIT,
    Notation,
    ParsedNumber,
    commonest_mark,
    resembles_number,
    written_number,
)
from consift.reading.text import plain, tidy

Kind = Literal["number", "boolean", "text", "date", "mixed", "empty"]
"""A mixed column is numbers with some cells that cannot be read as such."""

_SAMPLE, _LONG = 256, 2048
"""In a long column, a sample of the cells is tried first."""
_NOTATION_COLUMNS, _NOTATION_CELLS, _NOTATION_NUMBERS = 2000, 10_000, 1000
"""The most columns, cells and distinct numbers that are sampled for a table's decimal mark."""
_LEAST_DATE_SHARE = 0.8
"""The share that makes a column one of dates, with room for a few such as "pending"."""
_CODE, _MOST_CODES = re.compile(r"\d+[A-Z]\w*"), 12
_MOST_RANGES = 5
_FIRST_CELLS = 16
"""So many cells usually show a column's type, which saves a pass over the rest."""
_USUAL_BLANKS = pa.array(sorted({*BLANKS, *map(str.upper, BLANKS), "NaN"}))

NOT_A_NUMBER = "is not a number"
_AMBIGUOUS = (
    "could have a decimal mark or a thousands separator. "
    "Write the numbers with a decimal point and no thousands separators"
)
_OTHER_MARK = "does not use the decimal mark of the other numbers. Write them all one way"
_OTHER_UNIT = "is not in the unit of the other cells. Give them all in one unit"


class Fault(NamedTuple):
    """The cells of a column that cannot be read as numbers, and what is wrong with the first."""

    rows: Ints
    problem: str


class Content(NamedTuple):
    kind: Kind
    numbers: Floats | None = None
    """NaN where blank or at fault. Codes such as 007 are text, and have numbers too."""
    fault: Fault | None = None
    unit: str = ""
    """As it is written in the cells."""


def table_notation(columns: Sequence[pa.ChunkedArray], separator: str | None) -> Notation:
    """Look for the decimal mark in a sample of a table's cells."""
    if not columns:
        return Notation(separator)
    columns = columns[:: math.ceil(len(columns) / _NOTATION_COLUMNS)]
    rows = _NOTATION_CELLS // len(columns)
    sample = pa.chunked_array([c for col in columns for c in col[:rows].chunks], pa.string())
    marked = sample.filter(pc.match_substring_regex(sample, r"\d[.,]\d")).unique()
    texts = marked.to_pylist()[:: len(marked) // _NOTATION_NUMBERS + 1]
    numbers = filter(None, (written_number(tidy(text)) for text in texts))
    if not any("," in plain(text) for text in texts):  # The first clear cell decides.
        return Notation(separator, separator and next((n.mark for n in numbers if n.mark), None))
    return Notation(separator, commonest_mark(n for n in numbers if separator or "," in n.digits))


def distinct_cells(cells: pa.ChunkedArray) -> tuple[Ints, list[str]]:
    """Return each cell's index in a list of tidy texts."""
    encoded = pc.dictionary_encode(pc.fill_null(cells, "")).combine_chunks()
    texts = [tidy(text) for text in encoded.dictionary.to_pylist()]
    return encoded.indices.to_numpy().astype(np.int64), texts


def read_cells(cells: pa.ChunkedArray, notation: Notation) -> Content:
    """Try the fast paths for plain numbers and plain words, then parse each distinct cell."""
    if (numbers := _plain_numbers(cells, notation)) is not None:
        return _numeric(cells, numbers)
    if len(cells) > _LONG:
        sample = cells.take(np.linspace(0, len(cells) - 1, _SAMPLE).astype(int))
        words = [text for text in distinct_cells(sample)[1] if text.lower() not in BLANKS]
        if words and not any(_like_a_number(word) or word.lower() in BOOLEANS for word in words):
            return Content(_text_or_date(words))
    return _read_each(cells, notation)


def _plain_numbers(cells: pa.ChunkedArray, notation: Notation) -> Floats | None:
    """Let Arrow parse the column. Return None unless it has only plain numbers and blanks."""
    if not notation.points_are_decimal:
        if _contains(cells, b"."):
            return None
        if notation.decimal == "," and _contains(cells, b","):
            cells = pa.chunked_array(map(_with_points, cells.chunks), pa.string())
    numbers = _cast(cells)
    if numbers is None and _cast(_without_blanks(cells[:_FIRST_CELLS])) is not None:
        return _cast(_without_blanks(cells))
    return numbers


def _cast(cells: pa.ChunkedArray) -> Floats | None:
    try:
        if len(cells) > _LONG:
            cells[:_SAMPLE].cast(pa.float64())  # A cast is slow to fail on a long column.
        numbers: Floats = cells.cast(pa.float64()).to_numpy()
    except pa.ArrowInvalid:
        return None
    return numbers


def _without_blanks(cells: pa.ChunkedArray) -> pa.ChunkedArray:
    if _contains(cells, b" "):
        cells = pc.utf8_trim_whitespace(cells)
    return pc.if_else(pc.is_in(cells, _USUAL_BLANKS), None, cells)


def _contains(cells: pa.ChunkedArray, character: bytes) -> bool:
    return any(character in _characters(chunk) for chunk in cells.chunks)


def _characters(chunk: pa.StringArray) -> bytes:
    """Return the bytes of all cells, end to end."""
    _, offsets, data = chunk.buffers()
    if not len(chunk) or data is None:
        return b""
    ends = np.frombuffer(offsets, np.int32)
    return bytes(data[ends[chunk.offset] : ends[chunk.offset + len(chunk)]])


def _with_points(chunk: pa.StringArray) -> pa.StringArray:
    """Swap bytes in the buffer, which is several times quicker than cell by cell."""
    validity, offsets, data = chunk.buffers()
    swapped = pa.py_buffer(bytes(data or b"").translate(bytes.maketrans(b",", b".")))
    return pa.StringArray.from_buffers(len(chunk), offsets, swapped, validity, offset=chunk.offset)


def _numeric(cells: pa.ChunkedArray, numbers: Floats) -> Content:
    """Tell numbers from an empty column, and from codes such as 007."""
    if any(value % 1 > 0 for value in numbers[:_FIRST_CELLS].tolist()):
        return Content("number", numbers)
    blank = np.isnan(numbers)
    if blank.all():
        return Content("empty", numbers)
    return Content("text" if _are_codes(cells, numbers, blank) else "number", numbers)


def _are_codes(cells: pa.ChunkedArray, numbers: Floats, blank: Mask) -> bool:
    """Whether these are whole numbers and some have a leading zero."""
    if sum(len(_characters(chunk)) for chunk in cells.chunks) == len(cells) - cells.null_count:
        return False  # single digits, as flags are
    leading_zero = pc.fill_null(pc.starts_with(cells, "0"), False).to_numpy()
    padded = (leading_zero & (numbers >= 1)).any()
    return bool(padded and (blank | (np.floor(numbers) == numbers)).all())


def _text_or_date(words: Sequence[str]) -> Kind:
    sample = words[:_SAMPLE]
    dates = sum(bool(DATE.fullmatch(word)) for word in sample)
    return "date" if dates >= _LEAST_DATE_SHARE * len(sample) else "text"


def _read_each(cells: pa.ChunkedArray, notation: Notation) -> Content:
    codes, texts = distinct_cells(cells)
    filled = {code: text for code, text in enumerate(texts) if text.lower() not in BLANKS}
    if all(text.lower() in BOOLEANS for text in filled.values()):
        truths = np.array([BOOLEANS.get(text.lower(), math.nan) for text in texts])
        return Content("boolean" if filled else "empty", truths[codes])
    parsed = {code: number for code, text in filled.items() if (number := written_number(text))}
    counts = np.bincount(codes)
    if (kind := _text_or_date(list(filled.values()))) == "date":
        return Content(kind)
    problems = dict.fromkeys(filled.keys() - parsed.keys(), NOT_A_NUMBER)
    mark = notation.decimal_of(list(parsed.values()))
    problems |= _inconsistent(parsed, counts, mark)
    values = np.full(len(texts), math.nan)
    for code in parsed.keys() - problems.keys():
        values[code] = parsed[code].under(mark)
    if not problems:
        unit = next((n.unit for n in parsed.values() if n.unit and n.with_point != 0), "")
        return _numeric(cells, values[codes])._replace(unit=unit)
    rows = np.flatnonzero(np.isin(codes, list(problems)))
    kind = "mixed" if _meant_as_numbers(filled, parsed, counts) else "text"
    return Content(kind, values[codes], Fault(rows, problems[int(codes[rows[0]])]))


def _inconsistent(
    parsed: dict[int, ParsedNumber], counts: Ints, mark: str | None
) -> dict[int, str]:
    """Return the numbers that cannot be read in the same way as the rest of their column."""
    units = Counter[str]()
    for code, number in parsed.items():
        if number.with_point != 0:
            units[number.unit] += int(counts[code])
    unit = max(sorted(units), key=units.__getitem__, default="")
    # A spreadsheet in the wrong locale turns 1.412698315 into 1.412.698.315. Real millions
    # have thousands beside them.
    points = {number.digits.count(".") for number in parsed.values()}
    millions = mark == "," and (1 in points or 0 not in points)
    problems = {}
    for code, number in parsed.items():
        if number.digits.count(".") > 1 and "," not in number.digits and not millions:
            problems[code] = NOT_A_NUMBER
        elif mark is None and number.ambiguous:
            problems[code] = _AMBIGUOUS
        elif mark and number.under(mark) is None:
            problems[code] = _OTHER_MARK
        elif number.unit != unit and number.with_point != 0:
            problems[code] = _OTHER_UNIT
    if mark is None and not problems:
        return dict.fromkeys(parsed, _AMBIGUOUS)
    return problems


def _like_a_number(text: str) -> bool:
    return resembles_number(text) or bool(WITH_UNKNOWN_UNIT.fullmatch(text))


def _meant_as_numbers(
    filled: dict[int, str], parsed: dict[int, ParsedNumber], counts: Ints
) -> bool:
    """Whether a column with unreadable cells is one of numbers, and not one of categories."""
    numeric = [c for c, text in filled.items() if c in parsed or _like_a_number(text)]
    most_cells = 2 * counts[numeric].sum() >= counts[list(filled)].sum()
    most_values = len(numeric) >= 3 and 2 * len(numeric) > len(filled)
    # A few ranges such as <5 and >10, with no plain number among them, are categories.
    measured = (
        bool(parsed) or len(numeric) > _MOST_RANGES or any("±" in filled[code] for code in numeric)
    )
    others = [filled[code] for code in filled.keys() - parsed.keys()]
    # A 0 among names means "none". 10M among 5MG and 20M is a product code, not a molarity.
    zeros = bool(parsed) and all(number.with_point == 0 for number in parsed.values())
    none_or_name = zeros and all(text[0].isalpha() for text in others)
    codes = all(_CODE.fullmatch(text) for text in filled.values()) and len(filled) <= _MOST_CODES
    if others and (none_or_name or codes):
        return False
    return bool(most_cells or most_values) and measured
