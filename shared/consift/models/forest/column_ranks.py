"""Rescale columns to float32, keeping distinct training values distinct, and rank them."""

import math

import numpy as np
from numpy.typing import NDArray

from consift.models.forest.compiled import EntryPoint
from consift.models.forest.lanes import inlined
from consift.models.forest.structures import Columns, Doubles, Indices


@EntryPoint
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
    centre, scale = rescaling(x[lowest], x[middle], x[highest])

    n_levels, level, start = 0, np.float32(-np.inf), 0
    while start < len(order):
        value, stop, in_training = x[order[start]], start, False
        while stop < len(order) and x[order[stop]] == value:
            in_training |= bool(0 <= row_numbers[order[stop]] < n_train)
            stop += 1
        rescaled = np.float32((value / 2 - centre) * scale)
        if in_training:
            level = rescaled if rescaled > level else np.nextafter(level, np.float32(np.inf))
            out.levels[column, n_levels] = level
            n_levels += 1
        for at in range(start, stop):
            number = row_numbers[order[at]]
            if number >= 0:
                out.values[column, number] = max(rescaled, level)
            if 0 <= number < n_train:
                out.ranks[column, number] = n_levels - 1
        start = stop
    out.n_levels[column] = n_levels


@inlined
def rescaling(lowest: float, middle: float, highest: float) -> tuple[float, float]:
    """A value becomes (value / 2 - centre) * scale.

    Halving avoids overflow, and scaling by a power of two is exact.
    """
    centre = middle / 2
    half_range = max(highest / 2 - centre, centre - lowest / 2)
    return centre, math.ldexp(1.0, min(40 - math.frexp(half_range)[1], 1000))
