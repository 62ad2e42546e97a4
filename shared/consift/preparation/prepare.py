"""Turn a table and a spec into a `Dataset`."""

from collections.abc import Iterable

import numpy as np

from consift.data.dataset import Dataset, Dropped
from consift.errors import InputError
from consift.preparation.features import Features, encode_features
from consift.preparation.groups import (
    check_can_split,
    check_enough_rows,
    find_groups,
    subjects_in,
)
from consift.preparation.long_tables import widen
from consift.preparation.repeated_measures import Subjects
from consift.preparation.roles import feature_columns, reading_for, roles_in
from consift.preparation.rows import chosen_rows
from consift.preparation.screening import run_numbers
from consift.preparation.targets import Targets, encode_targets, rows_with_a_target, with_task
from consift.preparation.timeline import find_timeline
from consift.preparation.wide_curves import leading_zeros, with_finished_curves, with_times
from consift.reading import limits
from consift.reading.limits import Budget
from consift.reading.notation import UNIT
from consift.reading.sources import Source, load_table
from consift.reading.table import Table
from consift.reading.text import alphabetical
from consift.spec.given import Spec
from consift.spec.resolved import Resolved, resolve
from consift.spec.table import Roles

_ZERO_START = "It is 0 in every row: the start of the curve, which needs no model."


def prepare(
    table: Source, spec: Spec, most_cells: int = limits.ENCODED_CELLS
) -> tuple[Dataset, Resolved]:
    """Return the dataset, and what the spec resolves to on it.

    Raises an InputError for anything that would keep the job from running. `most_cells` bounds
    the rows times the encoded columns and outputs.
    """
    read = load_table(table, reading_for(spec))
    dataset, roles = build_dataset(read, roles_in(spec, read), most_cells)
    return dataset, resolve(spec, roles)


def build_dataset(
    table: Table, spec: Roles, most_cells: int = limits.ENCODED_CELLS
) -> tuple[Dataset, Roles]:
    """The spec comes back with its task, metric and times. For a preview it may have no targets."""
    table, spec = chosen_rows(table, spec)
    points, names, dropped = table, spec.targets, list[Dropped]()
    if spec.curve:
        table, names, dropped, curve = widen(table, spec, spec.curve)
        spec = spec.model_copy(update={"curve": curve})

    targets, given = Targets(np.empty((len(table), 0)), (), []), names
    if names:
        spec = with_times(with_task(spec, table))
        names = _without_zero_start(table, names, spec)
        dropped += [Dropped(name, _ZERO_START) for name in given if name not in names]
        if not spec.curve and spec.task == "regression":
            table = with_finished_curves(table, names, spec)
        table = rows_with_a_target(table, names, spec)
        check_enough_rows(len(table), spec)
        targets = encode_targets(table, names, spec, most_cells)

    roles = spec.model_copy(update={"targets": given})
    features, subjects = _features(table, roles, Budget(most_cells, targets.y.shape[1]))
    dropped = sorted([*dropped, *features.dropped], key=lambda column: alphabetical(column.name))
    if not features.features:
        raise _no_features(dropped)

    groups, group_warnings = find_groups(table, spec, features.identity, subjects)
    if names:
        check_can_split(groups, spec)

    at = spec.curve.at if spec.curve and names else None
    times = at[-(len(names) // len(spec.targets)) :] if at else []
    dataset = Dataset(
        x=features.x,
        y=targets.y,
        groups=groups,
        columns=features.columns,
        features=features.features,
        targets=tuple(names),
        rows=tuple(map(str, table.rows.tolist())),
        classes=targets.classes,
        times=tuple(times) if len(spec.targets) == 1 else (),
        curve_length=len(times),
        keep=features.keep,
        families=features.families,
        dropped=tuple(dropped),
        warnings=(
            *table.warnings,
            *table.remarks,
            *targets.warnings,
            *features.warnings,
            *group_warnings,
        ),
        units=_units(table, features.values),
        timeline=find_timeline(points, table, spec),
    )
    return dataset, spec


def _without_zero_start(table: Table, names: list[str], spec: Roles) -> list[str]:
    length = len(names) // (len(spec.targets) if spec.curve else 1)
    zeros = leading_zeros(table, names, spec)
    return [name for at, name in enumerate(names) if at % length >= zeros]


def _features(table: Table, spec: Roles, budget: Budget) -> tuple[Features, Subjects | None]:
    """Return the features, less those that only number the runs or the subjects."""
    names = feature_columns(table, spec)
    features = encode_features(table, names, spec, budget)
    if not features.values:
        return features, None
    reasons = dict.fromkeys(run_numbers(features.values), "It numbers the runs of a design.")
    others = {name: own for name, own in features.values.items() if name not in reasons}
    if subjects := subjects_in(table, spec, others):
        reasons |= dict.fromkeys(subjects.ids, "It is the id of subjects with several rows each.")
    wanted = {*spec.keep, *(name for own in spec.bundles.values() for name in own)}
    wanted |= set(spec.group_columns)
    ids = {
        name: reasons[feature.name]
        for feature in features.features
        if feature.name in reasons.keys() - wanted
        for name in (feature.name, *feature.same_as)
    }
    if ids:
        features = encode_features(table, [name for name in names if name not in ids], spec, budget)
        features.dropped.extend(Dropped(*pair) for pair in ids.items())
    return features, subjects


def _units(table: Table, names: Iterable[str]) -> dict[str, str]:
    written = {name: table[name].content.unit or table[name].unit for name in names}
    return {name: unit for name, unit in written.items() if unit and UNIT.fullmatch(unit)}


def _no_features(dropped: list[Dropped]) -> InputError:
    reasons = "".join(f" Dropped {name!r}: {reason}" for name, reason in dropped[:5])
    return InputError(
        "The table has no features: every column is a target, ignored, a group or dropped."
        + reasons,
        "table",
    )
