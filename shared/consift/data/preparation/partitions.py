"""Partitions of the rows, each given as a code per row, numbered in order of first appearance."""

from collections.abc import Iterable, Mapping

import numpy as np
import pandas as pd

from consift.arrays import Floats, Ints

Columns = Mapping[str, Floats | Ints]
"""Numbers are floats, and categories are integer codes."""


def equal_rows(columns: Iterable[Floats | Ints], count: int) -> Ints:
    """Number the distinct rows. Blanks are equal to each other."""
    codes = first = np.zeros(count, np.int64)
    for values in columns:
        if np.array_equal(bits := values.view(np.int64), bits[first]):
            continue
        levels, distinct = pd.factorize(bits)
        codes = pd.factorize(codes * len(distinct) + levels)[0]
        if codes.max() == count - 1:
            break
        first = first_rows(codes)[codes]
    return codes


def count_distinct(*columns: Floats | Ints) -> int:
    return int(equal_rows(columns, len(columns[0])).max()) + 1


def first_rows(codes: Ints) -> Ints:
    """Return where each code first appears."""
    return np.flatnonzero(np.diff(np.maximum.accumulate(codes), prepend=-1))


def components(starts: Ints, ends: Ints, count: int) -> Ints:
    """Return the connected components of a graph, given its edges."""
    from scipy.sparse import coo_array, csgraph

    links = coo_array((np.ones(len(starts)), (starts, ends)), shape=(count, count))
    return np.asarray(csgraph.connected_components(links, directed=False)[1])


def joined(some: Ints, others: Ints) -> Ints:
    """Return the finest partition that splits no part of either."""
    for fine, coarse in (others, some), (some, others):
        if np.array_equal(coarse, coarse[first_rows(fine)][fine]):
            return coarse
    return pd.factorize(components(some, others + len(some), 2 * len(some))[some])[0]
