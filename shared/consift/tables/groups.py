"""Decide which rows stay together in every split."""

from collections.abc import Iterable, Sequence

import numpy as np
import pandas as pd

from consift.arrays import Floats, Ints
from consift.errors import InputError
from consift.spec import Spec
from consift.tables.table import Field, Table
from consift.tables.text import counted

MIN_ROWS = 5


def equal_rows(columns: Iterable[Floats | Ints], count: int) -> Ints:
    """Number the distinct rows, in order of first appearance. Blanks are equal to each other."""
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


def first_rows(codes: Ints) -> Ints:
    """Return where each code first appears. Codes are numbered in that order."""
    return np.flatnonzero(np.diff(np.maximum.accumulate(codes), prepend=-1))


def filled_down(table: Table, names: Sequence[str]) -> Table:
    """Repeat ids that are written only where they change, as merged cells are once saved as CSV."""
    fields = [_filled_down(table[name]) for name in names]
    if all(field is table[field.name] for field in fields):
        return table
    # Merged cells give each id one block of rows. Otherwise the blanks are just missing.
    codes = equal_rows([field.labels.codes for field in fields], len(table))
    return table.with_fields(fields) if (np.diff(codes) >= 0).all() else table


def _filled_down(field: Field) -> Field:
    blank, codes = field.blank, field.labels.codes
    repeats = ~blank[1:] & (codes[1:] == codes[:-1])
    if not blank.any() or blank[0] or repeats.any():
        return field
    return field.take(np.maximum.accumulate(np.where(blank, 0, np.arange(len(blank)))))


def find_groups(table: Table, named: Sequence[str], features: Sequence[Floats | Ints]) -> Ints:
    """Join rows that agree in all the `named` columns, and rows that agree in all `features`."""
    count = len(table)
    replicates = equal_rows(features, count)
    if not named:
        return replicates
    codes = [table[name].labels.codes for name in named]
    unknown = np.all([column < 0 for column in codes], axis=0)
    return _joined(equal_rows([*codes, np.cumsum(unknown) * unknown], count), replicates)


def _joined(some: Ints, others: Ints) -> Ints:
    """Return the finest grouping that splits no group of either."""
    if np.array_equal(some, some[first_rows(others)][others]):
        return some
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import connected_components

    size = 2 * len(some)
    links = coo_array((np.ones(len(some)), (some, others + len(some))), shape=(size, size))
    components: Ints = connected_components(links, directed=False)[1]
    return pd.factorize(components[some])[0]


def check_enough_rows(rows: int, spec: Spec) -> None:
    if rows < MIN_ROWS:
        raise InputError(
            f"The job has {counted(rows, 'curve' if spec.curve else 'row')} with a target, and "
            f"needs at least {MIN_ROWS} to train on some and score on others.",
            "table",
        )


def check_can_split(groups: Ints, spec: Spec) -> None:
    if not groups.any():
        cause = "the same `group` or " if spec.group else ""
        raise InputError(
            f"All rows form one group, so none can be held out: rows with {cause}equal features "
            "stay together. Choose another `group`, or set it to false if rows are independent.",
            "group",
        )
