"""Dates, months and durations as people write them."""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from datetime import date

import numpy as np
import pandas as pd

from consift.arrays import Floats, Ints

# How each month begins in the languages of Western Europe and those that spell alike.
_MONTHS = (
    *("j[aä]n|ene|gen", "f[eé][bv]", "m[aä]r|mrz|maa|mrt", "a[pbv]r", "ma[yijg]|mei"),
    *("jun|juin|giu", "jul|juil|lug", "a[uv]g|ago|ao[uû]", "se[pt]", "o[cktu]t", "nov"),
    "d[eéi][czs]",
)
_MONTH_NUMBER = re.compile("|".join(f"({month})" for month in _MONTHS), re.I)
_STEM = f"(?:{'|'.join(_MONTHS)})"
_MONTH = rf"{_STEM}[^\W\d]{{0,7}}\.?"
_YEAR = r"(?:19|20)\d\d"
_DAY = (
    rf"\d{{4}}[-/.年]\d\d?[-/.月]\d\d?日?|\d\d?[-/.] ?\d\d?[-/.] ?{_YEAR}|[0-3]?\d/[0-3]?\d/\d\d"
    r"|[0-3]\d\.[01]\d\.\d\d"
    rf"|\d\d?\.?[- ]?{_MONTH}[- ]?\d{{2,4}}|{_MONTH} \d\d?,? \d{{4}}"
)
# With a short year the name must be short too, or "Decane 10" would be a month.
_WHOLE_MONTH = (
    rf"{_STEM}[^\W\d]?[-./' ]{{1,2}}(?:{_YEAR}|\d\d)|{_MONTH} {_YEAR}"
    rf"|{_YEAR}[-/](?:0[1-9]|1[0-2])|(?:0?[1-9]|1[0-2])[-/]{_YEAR}|{_YEAR}[- ]{_MONTH}"
    rf"|{_YEAR}[- ]?q[1-4]|q[1-4][- /]?{_YEAR}"
)
_CLOCK = r"\d\d?:\d\d(?::\d\d(?:\.\d+)?)?(?: ?[ap]m)? ?(?:z|[+-]\d\d:?\d\d)?"
_MOMENT = re.compile(rf"({_DAY}|{_WHOLE_MONTH})(?:,?[t ]({_CLOCK}))?", re.I)
DURATION = re.compile(r"(?:-?\d+ days?,? \+?)?[0-2]?\d:[0-5]\d:[0-5]\d(?:\.\d+)?", re.I)
DATE = re.compile(f"{_MOMENT.pattern}|{DURATION.pattern}", re.I)

_PARTS = re.compile(r"q\d|\d+|[^\W\d年月日]+", re.I)
_FIRST_DAY = date(1970, 1, 1).toordinal()
_LAST_SHORT_YEAR = 68
"""As in POSIX, 68 is 2068 and 69 is 1969."""


class UnclearDateError(ValueError):
    """Its arguments are a text, and why that cannot be read as one date."""


def days(texts: Sequence[str], codes: Ints, for_order: bool = False) -> Floats:
    """Return each row's date as days since 1970, or its duration in days.

    `codes` index the distinct `texts`, with -1 for a blank. Where day and month could be either
    way round, the reading that puts the rows in order is taken. `for_order` accepts either,
    if both order the rows alike.

    >>> days(["01/02/1970", "13/01/1970"], np.array([1, 0, -1])).tolist()
    [12.0, 31.0, nan]
    """
    readings = [np.append(reading, np.nan)[codes] for reading in _readings(texts)]
    known = [reading[codes >= 0] for reading in readings]
    orders = [np.argsort(times, kind="stable") for times in known]
    if len(readings) == 1 or (for_order and np.array_equal(orders[0], orders[1])):
        return readings[0]
    in_order = [r for r, k in zip(readings, known, strict=True) if _is_monotonic(k)]
    if len(in_order) == 1:
        return in_order[0]
    unclear = texts[codes[codes >= 0][np.argmax(known[0] != known[1])]]
    raise UnclearDateError(unclear, "could have its day or its month first")


def month_number(text: str) -> int | None:
    match = _MONTH_NUMBER.match(text) if re.fullmatch(_MONTH, text, re.I) else None
    return match.lastindex if match else None


def _is_monotonic(values: Floats) -> bool:
    steps = np.diff(values)
    return bool((steps >= 0).all() or (steps <= 0).all())


def _readings(texts: Sequence[str]) -> Iterator[Floats]:
    """Yield each distinct reading that fits all the texts: day first, month first, or both."""
    day = pd.Timedelta(days=1)
    if all(map(DURATION.fullmatch, texts)):
        yield (pd.to_timedelta([text.replace(",", "") for text in texts]) / day).to_numpy(float)
        return
    if all(text[4:5] == "-" for text in texts):
        with suppress(ValueError):  # the fast path
            stamps = pd.to_datetime(list(texts), format="ISO8601", utc=True)
            yield ((stamps - pd.Timestamp(0, tz="UTC")) / day).to_numpy(float)
            return
    matches = [_MOMENT.fullmatch(text) for text in texts]
    written = [match.groups("") if match else ("", "") for match in matches]
    dates = {text: (_day(text, True), _day(text, False)) for text in {d for d, _ in written}}
    clocks = {text: _part_of_day(text) for text in {clock for _, clock in written}}
    both = np.array([dates[text] for text, _ in written]).T + [clocks[c] for _, c in written]
    failures = np.isnan(both)
    if failures.any(axis=1).all():
        first = failures[failures.sum(axis=1).argmin()].argmax()
        raise UnclearDateError(texts[first], "is not a date")
    yield from np.unique(both[~failures.any(axis=1)], axis=0)


def _day(text: str, day_first: bool) -> float:
    parts = _PARTS.findall(text)
    numbers = [part for part in parts if part.isdecimal()]
    words = [part for part in parts if not part.isdecimal()]
    if not numbers:
        return np.nan
    year = int(numbers.pop(0 if len(numbers[0]) == 4 else -1))
    if words:
        month = 3 * int(words[0][1]) - 2 if words[0][0] in "qQ" else month_number(words[0]) or 0
    else:  # 01.02.2024 always has the day first, and 2024-02-01 the month.
        month_last = len(parts[0]) < 4 and (day_first or "." in text)
        month = int(numbers.pop(-1 if month_last else 0))
    if year < 100:
        year += 2000 if year <= _LAST_SHORT_YEAR else 1900
    try:
        return date(year, month, int(numbers[0]) if numbers else 1).toordinal() - _FIRST_DAY
    except ValueError:
        return np.nan


def _part_of_day(clock: str) -> float:
    try:
        return pd.Timestamp(f"1970-01-01 {clock.upper()}").timestamp() / 86_400
    except ValueError:
        return np.nan
