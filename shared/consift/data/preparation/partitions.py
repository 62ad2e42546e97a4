"""Partitions of the rows, each given as a code per row, numbered in order of first appearance."""

from collections.abc import Iterable

import numpy as np
import pandas as pd

from consift.arrays import Floats, Ints


def equal_rows(columns: Iterable[Floats | Ints], count: int) -> Ints:
    """Number the distinct rows. Blanks are equal to each other."""
    codes = np.zeros(count, np.int64)
    first = codes
    for values in columns:
        bits = values.view(np.int64)
        if np.array_equal(bits, bits[first]):
            continue
        own, distinct = pd.factorize(bits)
        codes = pd.factorize(codes * len(distinct) + own)[0]
        if codes.max() == count - 1:
            break
        first = first_rows(codes)[codes]
    return codes


def count_distinct(*columns: Floats | Ints) -> int:
    return int(equal_rows(columns, len(columns[0])).max()) + 1


def first_rows(codes: Ints) -> Ints:
    """Return where each code first appears."""
    return np.flatnonzero(np.diff(np.maximum.accumulate(codes), prepend=-1))


def lies_within(fine: Ints, coarse: Ints) -> bool:
    return np.array_equal(coarse, coarse[first_rows(fine)][fine])


def joined(some: Ints, others: Ints) -> Ints:
    """Return the finest partition that splits no part of either."""
    if lies_within(others, some):
        return some
    if lies_within(some, others):
        return others
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import connected_components

    size = 2 * len(some)
    links = coo_array((np.ones(len(some)), (some, others + len(some))), shape=(size, size))
    components: Ints = connected_components(links, directed=False)[1]
    return pd.factorize(components[some])[0]
