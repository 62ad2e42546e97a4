"""A table's columns as the numbers of a matrix. A category becomes a 0/1 column per level."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from consift.arrays import Floats, Ints
from consift.data.dataset import Column
from consift.reading.labels import match_labels
from consift.reading.notation import BLANKS, written_number
from consift.reading.table import Field

BLANK, UNSEEN = -1, -2
"""The codes of a cell without a category, and of one with a category that the job never saw."""
_COLUMNS_AT_ONCE = 64
"""Writing a long matrix one column at a time would miss the cache at every cell."""


class Encoded(NamedTuple):
    """One column of the table: its numbers, or each row's index in `categories`."""

    name: str
    values: Floats | Ints
    categories: tuple[str, ...] = ()

    @property
    def width(self) -> int:
        return len(self.categories) or 1

    @property
    def columns(self) -> list[Column]:
        return [Column(self.name, category) for category in self.categories or [None]]


def with_equal_bits(numbers: Floats) -> Floats:
    """Return a copy without -0 and with one kind of NaN, so that bytes can be compared."""
    numbers = numbers + 0.0
    numbers[np.isnan(numbers)] = np.nan
    return numbers


def as_categories(field: Field, categories: tuple[str, ...]) -> Encoded:
    """Encode new cells by a job's categories."""
    # A job's categories that were numbers have no unit.
    has_unit = field.kind == "number" and field.content.unit and _is_amount(categories[0])
    codes, labels = field.labels if has_unit else field.as_typed
    absent = BLANKS | {"0", "0.0", "false"} if len(categories) == 1 else BLANKS
    known = [
        code if code >= 0 else BLANK if label.lower() in absent else UNSEEN
        for label, code in zip(labels, match_labels(labels, categories), strict=True)
    ]
    return Encoded(field.name, np.array([*known, BLANK])[codes], categories)


def as_matrix(columns: Sequence[Encoded], rows: int) -> Floats:
    """Return the columns side by side, with shape (rows, their widths' sum)."""
    starts = np.cumsum([0, *(column.width for column in columns)]).tolist()
    matrix = np.zeros((rows, starts[-1]))
    numeric = []
    for start, (_, values, categories) in zip(starts, columns, strict=False):
        if not categories:
            numeric.append((start, values))
            continue
        known = np.flatnonzero(values >= 0)
        matrix[known, start + values[known]] = 1
        if len(categories) > 1:  # A lone category is a tick mark, and a blank is its opposite.
            matrix[values == BLANK, start : start + len(categories)] = np.nan
        elif _is_amount(categories[0]):  # Another amount is present too.
            matrix[values == UNSEEN, start] = 1
    for first in range(0, len(numeric), _COLUMNS_AT_ONCE):
        places, block = zip(*numeric[first : first + _COLUMNS_AT_ONCE], strict=True)
        adjacent = places[-1] - places[0] < len(places)
        matrix[:, slice(places[0], places[-1] + 1) if adjacent else places] = np.array(block).T
    return matrix


def _is_amount(category: str) -> bool:
    number = written_number(category)
    return bool(number and not number.unit)
