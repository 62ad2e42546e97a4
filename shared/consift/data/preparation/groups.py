"""Decide which rows stay together in every split, and which groupings the job is to test."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from consift.arrays import Ints
from consift.data.preparation.groupings import constant_together, near_equal
from consift.data.preparation.name_hints import is_label_name, is_replicate_name
from consift.data.preparation.partitions import Columns, equal_rows, joined
from consift.data.preparation.row_numbers import is_index_column
from consift.data.preparation.sampling_units import CLUSTER, Grouping
from consift.errors import InputError
from consift.reading.table import Table
from consift.reading.text import counted, quoted
from consift.spec.table_keys import Roles

MIN_ROWS = 5
_MANY_GROUPS = 10
_MOST_COLUMNS, _MOST_UNDECIDED = 20, 3


class Groups(NamedTuple):
    codes: Ints
    undecided: dict[str, tuple[int, ...]]
    warnings: list[str]


def candidate_groupings(table: Table, spec: Roles, features: Columns) -> list[Grouping]:
    """Return the partitions by a column, by columns that are constant together, and by distance."""
    if spec.group is False or spec.curve or not features:
        return []
    named = [("", codes) for codes in constant_together(features)]
    named += [(CLUSTER, codes) for codes in near_equal(features)]
    labels = [n for n, values in features.items() if values.dtype.kind == "i" or is_label_name(n)]
    named += [(n, equal_rows([features[n]], len(table))) for n in labels[:_MOST_COLUMNS]]
    ids = [
        n for n in spec.ignore if table[n].kind == "text" or is_index_column(n, table[n].comparable)
    ]
    named += [(name, _named_groups(table, [name])[0]) for name in sorted(ids)[:_MOST_COLUMNS]]
    groupings = (
        Grouping(codes, features, name)
        for name, codes in {codes.tobytes(): (name, codes) for name, codes in named}.values()
        if MIN_ROWS * np.bincount(codes).max() <= len(table)  # Each level is a small part,
        if len(table) - codes.max() > max(4, len(table) / 10)  # and enough rows have a sibling.
    )
    # The levels of a column under `categorical` are a factor's, on the user's word.
    factors = {name for name in spec.categorical if not is_label_name(name)}
    return [g for g in groupings if g.within and not g.keys(factors)]


def find_groups(
    table: Table, spec: Roles, features: Columns, units: list[Grouping], others: list[Grouping]
) -> Groups:
    """Join the rows of one `group`, those of one sampling unit, and those with equal `features`."""
    if spec.group is False:
        return Groups(np.arange(len(table)), {}, [])
    groups, warnings = _named_groups(table, spec.group_columns)
    together = joined(units[0].codes, groups) if units else groups
    if MIN_ROWS <= together.max() + 1 <= groups.max():
        groups, warnings = together, [*warnings, _repeated_measures(units[0])]
    equal = joined(groups, equal_rows(features.values(), len(table)))
    replicates = list(filter(is_replicate_name, features))
    rest = (values for name, values in features.items() if name not in replicates)
    together = joined(groups, equal_rows(rest, len(table))) if replicates else equal
    if 3 <= together.max() + 1 <= equal.max():
        equal = together
        warnings.append(f"Rows that differ only in {quoted(replicates)} are held out together.")
    # Patients who share a dose have equal rows too, and may leave too few groups to learn from.
    if equal.max() + 1 < _MANY_GROUPS and 1 < groups.max() + 1 < len(table) and not spec.curve:
        equal = groups if (stated := Grouping(groups, features)).within and stated.series else equal
    if (
        _is_saturated(features, equal)
        and not (spec.curve or spec.keep)
        and equal.max() < groups.max()
    ):
        equal = groups
        warnings.append(
            "Rows with equal features count as independent runs, as in an analysis of variance. "
            "If some were measured on one batch, name the batch in `group`."
        )
    undecided = [
        (g.name or " and ".join(g.between), tuple(g.codes.tolist()))
        for g in others
        if _MANY_GROUPS <= g.count <= equal.max() / 2 and g.name not in features
        if g.name
        or (len(g.between) <= 3 and len(g.within) == 1 and max(g.series.values(), default=0) >= 4)
    ]
    return Groups(equal, dict(undecided[:_MOST_UNDECIDED]), warnings)


def _is_saturated(features: Columns, settings: Ints) -> bool:
    """Whether it is a one-way layout or a tiny full factorial, where no setting can be held out."""
    columns, count = list(features.values()), settings.max() + 1
    if len(columns) > 2 or not 1 < count == np.prod([len(np.unique(each)) for each in columns]):
        return False
    return bool(count < MIN_ROWS or (len(columns) == 1 and columns[0].dtype.kind == "i"))


def _repeated_measures(units: Grouping) -> str:
    said = f"The rows are repeated measures of {units.count:,} subjects or samples"
    if units.name and not units.series:
        return f"{said}, each held out whole. If the rows are independent, set `group` to false."
    return (
        f"{said}, which change in {quoted(units.within)}. Each is held out whole. If they are "
        "curves, set `curve` to predict them as such."
    )


def _named_groups(table: Table, named: Sequence[str]) -> tuple[Ints, list[str]]:
    if not named:
        return np.arange(len(table)), []
    codes = [table[name].labels.codes for name in named]
    unknown = np.all([column < 0 for column in codes], axis=0)
    rows = counted(int(unknown.sum()), "row")
    warning = f"The group {quoted(named)} is blank in {rows}; each stands alone."
    groups = equal_rows([*codes, np.cumsum(unknown) * unknown], len(table))
    return groups, [warning] if unknown.any() else []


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
