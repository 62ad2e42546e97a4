"""Decide which rows stay together in every split."""

from collections.abc import Iterable, Mapping, Sequence

import numpy as np
import pandas as pd

from consift.errors import InputError
from consift.foundation.arrays import Floats, Ints
from consift.preparation.screening import counts_rows, is_time_name, numbers_replicates
from consift.reading.table import Field, Table
from consift.reading.text import counted, quoted
from consift.spec.table import Roles

MIN_ROWS = 5
_CURVE_HINT = " If they are points of curves, set `curve` to predict whole curves."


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


def find_groups(
    table: Table, spec: Roles, features: Mapping[str, Floats | Ints]
) -> tuple[Ints, list[str]]:
    """Join rows that agree in the `group` columns, and rows that agree in `features`.

    Returns each row's group, and warnings.
    """
    count, named = len(table), spec.group_columns
    if spec.group is False:
        return np.arange(count), []
    given, warnings = _named_groups(table, named)

    def groups_without(passing: list[str]) -> Ints:
        alike = equal_rows((features[name] for name in features if name not in passing), count)
        return _joined(given, alike) if named else alike

    # These differ between rows of one formulation, and must not part them. But if too few groups
    # would be left without them, they are the very things that the study varies.
    replicates = [name for name in features if numbers_replicates(name)]
    times = [name for name in features if is_time_name(name) and not spec.curve]
    counters = [name for name in features if counts_rows(features[name])]
    apart = groups_without([])
    for passing, fewest in (([*replicates, *times, *counters], MIN_ROWS), (replicates, 3)):
        if passing and fewest <= (together := groups_without(passing)).max() + 1 <= apart.max():
            said = f"Rows that differ only in {quoted(sorted(set(passing)))} are held out together."
            return together, [*warnings, said + (_CURVE_HINT if set(times) & set(passing) else "")]
    return apart, warnings


def _named_groups(table: Table, named: Sequence[str]) -> tuple[Ints, list[str]]:
    if not named:
        return np.arange(len(table)), []
    codes = [table[name].labels.codes for name in named]
    unknown = np.all([column < 0 for column in codes], axis=0)
    rows = counted(int(unknown.sum()), "row")
    warning = f"The group {quoted(named)} is blank in {rows}; each stands alone."
    groups = equal_rows([*codes, np.cumsum(unknown) * unknown], len(table))
    return groups, [warning] if unknown.any() else []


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


def check_enough_rows(rows: int, spec: Roles) -> None:
    if rows < MIN_ROWS:
        raise InputError(
            f"The job has {counted(rows, 'curve' if spec.curve else 'row')} with a target, and "
            f"needs at least {MIN_ROWS} to train on some and score on others.",
            "table",
        )


def check_can_split(groups: Ints, spec: Roles) -> None:
    if not groups.any():
        cause = "the same `group` or " if spec.group else ""
        raise InputError(
            f"All rows form one group, so none can be held out: rows with {cause}equal features "
            "stay together. Choose another `group`, or set it to false if rows are independent.",
            "group",
        )
