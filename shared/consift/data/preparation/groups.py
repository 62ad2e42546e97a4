"""Decide which rows stay together in every split."""

from collections.abc import Mapping, Sequence

import numpy as np

from consift.arrays import Floats, Ints
from consift.data.preparation.name_hints import is_replicate_name, is_time_name
from consift.data.preparation.partitions import equal_rows, joined
from consift.data.preparation.repeated_measures import find_subjects, with_replicates
from consift.data.preparation.row_numbers import counts_rows
from consift.data.preparation.subjects import Subjects
from consift.errors import InputError
from consift.reading.table import Field, Table
from consift.reading.text import counted, quoted
from consift.spec.table_keys import Roles

MIN_ROWS = 5
_FEWEST_GROUPS = 3
"""One to score, and two to choose features with."""
_CURVE_HINT = " If they are points of curves, set `curve` to predict whole curves."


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


def subjects_in(
    table: Table, spec: Roles, features: Mapping[str, Floats | Ints]
) -> Subjects | None:
    """Return the subjects of a table of repeated measures, unless the spec settles its rows."""
    if spec.group is False or spec.curve:
        return None
    aside = [table[name] for name in sorted({*spec.ignore, *spec.group_columns} - features.keys())]
    ignored = {f.name: f.comparable if f.kind == "number" else f.labels.codes for f in aside}
    return find_subjects(features, ignored)


def find_groups(
    table: Table, spec: Roles, features: Mapping[str, Floats | Ints], subjects: Subjects | None
) -> tuple[Ints, list[str]]:
    """Join rows that agree in the `group` columns, and rows of one subject or equal `features`.

    Returns each row's group, and warnings.
    """
    count, named = len(table), spec.group_columns
    if spec.group is False:
        return np.arange(count), []
    given, warnings = _named_groups(table, named)

    if subjects and (together := joined(given, with_replicates(subjects))).max() + 1 >= MIN_ROWS:
        said = (
            f"The rows are repeated measures of {subjects.count:,} subjects, which change in "
            f"{quoted(subjects.within)}. Each subject's rows are held out together."
        )
        return together, warnings if together is given else [*warnings, said + _CURVE_HINT]

    def groups_without(passing: list[str]) -> Ints:
        alike = equal_rows((features[name] for name in features if name not in passing), count)
        return joined(given, alike)

    # These differ between rows of one formulation, and must not part them. But if too few groups
    # would be left without them, they are the very things that the study varies.
    replicates = [name for name in features if is_replicate_name(name)]
    times = [name for name in features if is_time_name(name) and not spec.curve]
    counters = [name for name in features if counts_rows(features[name])]
    apart = groups_without([])
    for passing, fewest in (
        ([*replicates, *times, *counters], MIN_ROWS),
        (replicates, _FEWEST_GROUPS),
    ):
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
