"""Narrow columns to float32 without merging training values, and rank them."""

import math

import numpy as np
from numpy.typing import NDArray

from consift.models.forest.lanes import inlined
from consift.models.forest.structures import Columns, Doubles, Indices


@inlined
def rank_columns(x: Doubles, order: Indices, row_numbers: NDArray[np.int32], out: Columns) -> None:
    """`x` has shape (column, table row) and no blanks, and `order` sorts each column.

    `row_numbers` gives each table row's number in the fold, or -1.
    """
    for column in range(len(x)):
        _rank_column(x[column], order[column], row_numbers, out, column)


@inlined
def _rank_column(
    x: Doubles, order: Indices, row_numbers: NDArray[np.int32], out: Columns, column: int
) -> None:
    n_train = out.ranks.shape[1]
    training = out.ranks[column]  # borrowed for the training rows in ascending order
    count = 0
    for row in order:
        if count < n_train:
            training[count] = row
            count += int(0 <= row_numbers[row] < n_train)
    lowest, middle, highest = training[0], training[n_train // 2], training[n_train - 1]
    centre, scale = narrowing(x[lowest], x[middle], x[highest])

    n_levels, level, start = 0, np.float32(-np.inf), 0
    while start < len(order):
        value, stop, trained = x[order[start]], start, False
        while stop < len(order) and x[order[stop]] == value:
            trained |= bool(0 <= row_numbers[order[stop]] < n_train)
            stop += 1
        narrowed = np.float32((value / 2 - centre) * scale)
        if trained:
            level = narrowed if narrowed > level else np.nextafter(level, np.float32(np.inf))
            out.levels[column, n_levels] = level
            n_levels += 1
        for at in range(start, stop):
            number = row_numbers[order[at]]
            if number >= 0:
                out.values[column, number] = max(narrowed, level)
            if 0 <= number < n_train:
                out.ranks[column, number] = n_levels - 1
        start = stop
    out.n_levels[column] = n_levels


@inlined
def narrowing(lowest: float, middle: float, highest: float) -> tuple[float, float]:
    """A value becomes (value / 2 - centre) * scale.

    Halves cannot overflow, and a power of two keeps a midpoint a midpoint.
    """
    centre = middle / 2
    reach = max(highest / 2 - centre, centre - lowest / 2)
    return centre, math.ldexp(1.0, min(40 - math.frexp(reach)[1], 1000))
