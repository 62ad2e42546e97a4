"""Columns of whole numbers that only count the rows, the replicates or the runs of a design."""

import numpy as np

from consift.arrays import Floats, Ints
from consift.data.preparation import name_hints as hints
from consift.data.preparation.partitions import Columns, count_distinct

_MOST_LEVELS, _MOST_FACTORS, _FEWEST_RUNS = 5, 50, 4


def is_consecutive(numbers: Floats | Ints) -> bool:
    return float(numbers[0]) in (0, 1) and bool((np.diff(numbers) == 1).all())


def is_one_to_k(values: Floats | Ints) -> bool:
    is_whole = values.dtype.kind == "f" and values.min() == 1 and not (values % 1).any()
    return bool(is_whole and count_distinct(values) == values.max())


def is_index_column(name: str, values: Floats | Ints) -> bool:
    """Whether a column numbers vessels, periods or samples, by its values or its name."""
    return is_one_to_k(values) or hints.is_replicate_name(name) or hints.is_label_name(name)


def is_row_number(name: str, numbers: Floats) -> bool:
    """Values alone cannot tell a row number from doses 1, 2, 3, so the name must agree."""
    if hints.is_id_name(name) or hints.is_serial_name(name):
        return are_distinct_integers(numbers)
    if not hints.is_numbering_name(name):
        return name in ("#", "№", "i", "n") and is_consecutive(numbers)
    # Some rows may have been deleted. A measurement that is sorted does not start at 1.
    counts_up = (np.diff(numbers) > 0).all() and numbers[0] in (0, 1)
    is_dense = np.ptp(numbers) < 1.1 * len(numbers)
    return bool(counts_up or is_dense) and are_distinct_integers(numbers)


def run_numbers(features: Columns) -> list[str]:
    """Return the columns that number the runs of a design, as its standard or run order does."""
    counters = [n for n, v in features.items() if is_one_to_k(v) and v.max() >= _FEWEST_RUNS]
    few_levels = {
        n: v for n, v in features.items() if counters and count_distinct(v) <= _MOST_LEVELS
    }
    if not len(features.keys() - counters) / 2 < len(few_levels) <= _MOST_FACTORS:
        return []
    return [
        name
        for name in counters
        if _numbers_runs(features[name], [v for other, v in few_levels.items() if other != name])
    ]


@np.errstate(invalid="ignore")
def _numbers_runs(numbers: Floats | Ints, factors: list[Floats | Ints]) -> bool:
    """Whether each number stands for one setting of the factors, and these were planned."""
    runs = int(numbers.max())
    fixed = [values for values in factors if count_distinct(numbers, values) == runs]
    if len(fixed) < 2 or 2 * runs < count_distinct(*factors):
        return False
    # Two orthogonal factors show a plan. So does a number for each setting, as in a mixture.
    is_setting = runs < len(numbers) and runs == count_distinct(*fixed) > _MOST_LEVELS
    return is_setting or bool((np.abs(np.corrcoef(fixed)) < 1e-9).any())


def are_distinct_integers(numbers: Floats) -> bool:
    return bool((np.floor(numbers) == numbers).all()) and count_distinct(numbers) == len(numbers)
