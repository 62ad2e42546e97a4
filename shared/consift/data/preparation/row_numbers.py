"""Columns of whole numbers that only count the rows, or the runs of a design."""

from collections.abc import Mapping

import numpy as np

from consift.arrays import Floats, Ints
from consift.data.preparation.name_hints import is_id_name, is_numbering_name, words_in
from consift.data.preparation.partitions import count_distinct

_MOST_LEVELS, _MOST_FACTORS = 5, 50
"""Of a designed experiment. A central composite design has five levels."""
_FEWEST_RUNS = 4
"""Those of the smallest factorial."""
_CONSECUTIVE = 0.9
"""The share of steps that are 1 in a row number from which some rows were deleted."""
_ORTHOGONAL, _ORTHOGONAL_PAIRS = 0.01, 0.3
"""The correlation below which two factors are orthogonal, and the share of pairs that must be."""


def counts_rows(numbers: Floats | Ints) -> bool:
    """Whether the numbers are 0, 1, 2 or 1, 2, 3, down the rows."""
    return float(numbers[0]) in (0, 1) and bool((np.diff(numbers) == 1).all())


def counts_from_one(values: Floats | Ints) -> bool:
    """Whether the distinct values are 1, 2, 3 and so on. Codes of categories do not count."""
    if values.dtype.kind != "f" or values.min() != 1:
        return False
    levels = np.unique(values)
    return np.array_equal(levels, np.arange(len(levels)) + 1)


def is_row_number(name: str, numbers: Floats) -> bool:
    """Values alone cannot tell a row number from doses 1, 2, 3, so the name must agree."""
    if not numbers[0].is_integer():
        return False
    words = words_in(name)
    if is_id_name(name) or (len(words) > 1 and words[-1] in ("no", "nr")):
        return _are_distinct_integers(numbers)
    if name in ("#", "№", "i", "n"):
        return counts_rows(numbers)
    if not is_numbering_name(name):
        return False
    # A measurement stays one when the table is sorted by it, and does not start at 1.
    steps = np.diff(numbers)
    counts = (steps > 0).all() and (numbers[0] in (0, 1) or np.mean(steps == 1) > _CONSECUTIVE)
    return bool(counts or np.ptp(numbers) == len(numbers) - 1) and _are_distinct_integers(numbers)


def could_be_an_id(name: str, numbers: Floats) -> bool:
    """Whether a feature counts the rows, or has the name and the values of a batch number."""
    return counts_rows(numbers) or (is_numbering_name(name) and _are_distinct_integers(numbers))


def run_numbers(features: Mapping[str, Floats | Ints]) -> list[str]:
    """Return the columns that number the runs of a design, as its standard or run order does."""
    numbering, factors = [], {}
    for name, values in features.items():
        levels, counts = len(np.unique(values)), counts_from_one(values)
        if counts and levels >= _FEWEST_RUNS:
            numbering.append(name)
        if levels <= _MOST_LEVELS:
            factors[name] = values
        elif not counts:
            return []  # A measured column, so this is no design.
    if len(factors) > _MOST_FACTORS:
        return []
    return [
        name
        for name in numbering
        if _numbers_runs(features[name], [own for n, own in factors.items() if n != name])
    ]


def _numbers_runs(numbers: Floats | Ints, factors: list[Floats | Ints]) -> bool:
    """Whether each number stands for one setting of the factors. No factor does."""
    runs = int(numbers.max())
    fixed = [own for own in factors if count_distinct(numbers, own) == runs]
    if len(fixed) < 2:
        return False
    if _MOST_LEVELS < runs < len(numbers):
        # Most runs have a setting of their own, and other columns split each at most four ways.
        return 2 * count_distinct(*fixed) > runs >= count_distinct(*factors) / 4
    # A block, a replicate or a point's type may go with the rest, but the factors are orthogonal.
    with np.errstate(all="ignore"):
        return bool(np.mean(np.abs(np.corrcoef(fixed)) < _ORTHOGONAL) >= _ORTHOGONAL_PAIRS)


def _are_distinct_integers(numbers: Floats) -> bool:
    return bool((np.floor(numbers) == numbers).all()) and len(np.unique(numbers)) == len(numbers)
