"""Find the notes and totals below a table."""

import re
from collections.abc import Iterable

import numpy as np

from consift.foundation.arrays import Mask
from consift.reading.header import Row
from consift.reading.notation import STATISTIC, TOTAL, resembles_number
from consift.reading.table import Field

_NOTE = re.compile(r"[*#†`]|(notes?|source)\b|\S+ \S+ \S+ ", re.IGNORECASE)


def label_of(row: Row) -> str:
    return next(filter(None, row), "")


def is_data(row: Row) -> bool:
    """Whether the row is plainly no part of a footer."""
    label = label_of(row)
    is_summary = TOTAL.fullmatch(label) or STATISTIC.fullmatch(label)
    return not is_summary and any(map(resembles_number, row))


def footer_size(tail: list[Row], set_apart: Mask) -> int:
    """Return how many of the last rows are notes or summary statistics.

    `set_apart` marks the rows that follow an empty one, or were written without a separator.
    """
    widest = max(sum(map(bool, row)) for row in tail)
    labels = list(map(label_of, tail))
    size, statistics_only = 0, False
    for index in range(len(tail) - 1, 0, -1):
        label, alone, apart = labels[index], sum(map(bool, tail[index])) == 1, set_apart[index]
        if labels.count(label) > 1 and not alone:
            break
        words_only = not any(map(resembles_number, tail[index]))
        note = words_only and widest > 1 and (alone or bool(apart and _NOTE.match(label)))
        if TOTAL.fullmatch(label):
            size, statistics_only = len(tail) - index, False
        elif note and (apart or _NOTE.match(label)):
            size = size if statistics_only else len(tail) - index
        elif STATISTIC.fullmatch(label):  # Alone, "SD" or "Max" may well name a sample.
            statistics_only = True
        elif not note:
            break
    return size


@np.errstate(over="ignore", invalid="ignore")
def ends_in_sums(fields: Iterable[Field]) -> bool:
    """Whether the last row holds the sum of each column, whatever its label."""
    sums = 0
    for field in fields:
        numbers = field.content.numbers
        if numbers is None or np.isnan(numbers[-1]):
            continue
        above = numbers[:-1][np.isfinite(numbers[:-1])]
        if not np.isclose(numbers[-1], above.sum(), rtol=1e-6, atol=0):
            return False
        sums += bool(np.count_nonzero(above) > 3 and numbers[-1])
    return sums >= 2
