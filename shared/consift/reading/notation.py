"""How people write numbers and missing values in a cell."""

import re
from collections.abc import Iterable, Sequence
from statistics import multimode
from typing import NamedTuple

from consift.reading.text import plain

BLANKS = frozenset(
    ("", "-", "--", "\u2013", "\u2014", "?", ".", "/", "na", "n/a", "n.a.", "nan", "null", "#n/a")
)
"""What stands for a missing value among numbers, in lower case. Among text these are text."""

INEXACT, EXACT_DIGITS = 2**53, 15
"""From this size on, or with more digits, two whole numbers may become one float."""

BOOLEANS = {"false": 0.0, "true": 1.0}

_ONE_UNIT = (
    r"(?:[kMmµμuncd]?(?:g|l|L|m|mol|M|s|Pa|N|J|V|W|Hz|Da)|mcg|h|hrs?|hours?|min(?:ute)?s?|sec|d|days?"
    r"|weeks?|years?|rpm|ppm|kp|kgf|m?bar|psi|cPs?|cSt|IU"
    r"|(?:wt|mol|vol)? ?%|[°º] ?[CF]?|℃)(?:\^?-?[23²³])?"
)
UNIT = re.compile(rf"(?:{_ONE_UNIT}|1(?=/))(?: ?[/·*] ?{_ONE_UNIT})*(?: ?\(?[wv]/[wv]\)?)?|[$€£¥]")

_NEARLY_A_NUMBER = re.compile(r"[<>≤≥~≈(]?=? ?[-+]?\d[\d.,]*(?:[)*-]+| ?(?:±|\+/?-|\().*)?")
"""Such as <0.05, 12.1* or 3.2 ± 0.4."""

NO_RESULT = re.compile(
    r"[<>≤≥#].*|[A-Z/ ]{2,5}|[a-z]{2,3}|[a-z]\.[a-z]\.|(?i:not? |below|above|missing|fail).*"
)
"""What stands for a number that could not be had, such as BLQ, <LOD, n.d. or #DIV/0!."""

WITH_UNKNOWN_UNIT = re.compile(r"-?\d[\d.,]* [^\W\d]\S*")
"""Such as "12 strokes"."""

_NUMBER = re.compile(
    r"([$€£¥]?) ?([-+]?)((?:\d|[.,]\d)(?:[\d.,']| \d)*)([eE][-+]?\d+)? ?(.*)", re.ASCII
)
_WITH_POINT = re.compile(r"(?:\d*|[1-9]\d{0,2}(?:[, ']\d{3})+)(?:\.\d*)?")
_WITH_COMMA = re.compile(r"(?:\d*|[1-9]\d{0,2}(?:[. ']\d{3})+)(?:,\d+)?")
_LONGEST_NUMBER = 400


class ParsedNumber(NamedTuple):
    """A number as typed: its value under each decimal mark, or None where that cannot be."""

    with_point: float | None
    with_comma: float | None
    digits: str
    unit: str

    @property
    def value(self) -> float:
        """Its value with no column to judge by. 1,234 is then above a thousand."""
        return (self.with_comma if self.with_point is None else self.with_point) or 0.0

    def under(self, mark: str | None) -> float | None:
        """Return its value if `mark` is the decimal mark."""
        return self.with_comma if mark == "," else self.with_point

    @property
    def mark(self) -> str | None:
        """Its decimal mark, if it can be read in one way only."""
        if self.with_comma is None and "." in self.digits:
            return "."
        return "," if self.with_point is None and "," in self.digits else None

    @property
    def ambiguous(self) -> bool:
        readings = self.with_point, self.with_comma
        return None not in readings and self.with_point != self.with_comma


def written_number(text: str) -> ParsedNumber | None:
    """Read one tidy cell, such as "1.234,5" or "12 mg"."""
    if len(text) > _LONGEST_NUMBER:
        return None
    match = _NUMBER.fullmatch(plain(text))
    if not match:
        return None
    currency, sign, digits, exponent, unit = match.groups("")
    if unit and not UNIT.fullmatch(unit):
        return None
    bare = digits.replace(" ", "").replace("'", "")
    point = comma = None
    if _WITH_POINT.fullmatch(digits):
        point = float(sign + bare.replace(",", "") + exponent)
    if _WITH_COMMA.fullmatch(digits) and not (exponent and "." in digits):
        comma = float(sign + bare.replace(".", "").replace(",", ".") + exponent)
    if point is None and comma is None:
        return None
    return ParsedNumber(point, comma, digits, currency + unit)


def resembles_number(text: str) -> bool:
    return bool(_NEARLY_A_NUMBER.fullmatch(text) or written_number(text))


def commonest_mark(numbers: Iterable[ParsedNumber]) -> str | None:
    """Return the decimal mark that most unambiguous cells have. The point wins a tie."""
    return max(multimode(number.mark for number in numbers if number.mark), default=None)


class Notation(NamedTuple):
    """The separator and decimal mark of a whole table."""

    separator: str | None = None
    """Of a text file. None for a source that stores numbers as numbers."""
    decimal: str | None = None

    @property
    def points_are_decimal(self) -> bool:
        """Whether 1.234 is surely a decimal, and not 1234."""
        if self.separator is None or self.decimal == ".":
            return True
        return self.decimal is None and self.separator != ";"

    def decimal_of(self, column: Sequence[ParsedNumber]) -> str | None:
        """Return the decimal mark of a column, or None if cells such as 1,234 leave it open."""
        unclear = {mark for n in column if n.ambiguous for mark in ".," if mark in n.digits}
        if self.separator is None:
            # Stored numbers always show a point, so only cells with a comma are evidence.
            evident = commonest_mark(number for number in column if "," in number.digits)
            if evident:
                return None if evident == "," and "." in unclear else evident
            return "." if "," not in unclear else "," if self.decimal == "," else None
        if (evident := commonest_mark(column)) or not unclear:
            return evident or self.decimal or "."
        if self.decimal == "," or (self.decimal and (unclear == {"."} or self.separator != ";")):
            return self.decimal
        if unclear == {"."} and self.separator != ";":
            return "."
        # Were the mark a thousands separator, some number below 1,000 would lack it.
        all_marked = all(number.ambiguous for number in column)
        return unclear.pop() if all_marked and len(unclear) == 1 and self.separator == ";" else None


TYPED = Notation()
"""That of a source which stores numbers as numbers, such as a workbook or a DataFrame."""
