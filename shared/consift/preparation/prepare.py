"""Turn a table and a spec into a `Dataset`."""

import numpy as np

from consift.data.dataset import Dataset, Dropped
from consift.errors import InputError
from consift.preparation.features import Features, encode_features
from consift.preparation.groups import (
    check_can_split,
    check_enough_rows,
    filled_down,
    find_groups,
    subjects_in,
)
from consift.preparation.long_tables import settle, widen
from consift.preparation.repeated_measures import Subjects
from consift.preparation.roles import feature_columns, roles_in
from consift.preparation.screening import run_numbers
from consift.preparation.summaries import check_labels, without_summaries
from consift.preparation.targets import Targets, encode_targets, rows_with_a_target, with_task
from consift.preparation.timeline import find_timeline
from consift.preparation.where import rows_where
from consift.reading.sources import Source, load_table
from consift.reading.table import Table
from consift.reading.text import alphabetical
from consift.spec.given import Spec
from consift.spec.resolved import Resolved, resolve
from consift.spec.table import Roles


def prepare(table: Source, spec: Spec) -> tuple[Dataset, Resolved]:
    """Return the dataset, and what the spec resolves to on it.

    Raises an InputError for anything that would keep the job from running.
    """
    read = load_table(table, spec.sheet, spec.target_names)
    dataset, roles = build_dataset(read, roles_in(spec, read))
    return dataset, resolve(spec, roles)


def build_dataset(table: Table, spec: Roles) -> tuple[Dataset, Roles]:
    """The spec comes back with its task and metric. For a preview it may have no targets."""
    table = filled_down(without_summaries(table, spec), spec.group_columns)
    if spec.curve:
        table = settle(table, spec.curve, list(spec.where))
    table = check_labels(rows_where(table, spec.where), spec)
    points = table
    names, dropped = spec.targets, list[Dropped]()
    if spec.curve:
        table, names, dropped = widen(table, spec, spec.curve)

    targets = Targets(np.empty((len(table), 0)), (), [])
    if names:
        spec = with_task(spec, table)
        table = rows_with_a_target(table, names, spec)
        check_enough_rows(len(table), spec)
        targets = encode_targets(table, names, spec)

    roles = spec.model_copy(update={"targets": names})
    features, subjects = _features(table, roles)
    dropped = sorted([*dropped, *features.dropped], key=lambda column: alphabetical(column.name))
    if not features.features:
        raise _no_features(dropped)

    groups, group_warnings = find_groups(table, spec, features.identity, subjects)
    if names:
        check_can_split(groups, spec)

    dataset = Dataset(
        x=features.x,
        y=targets.y,
        groups=groups,
        columns=features.columns,
        features=features.features,
        targets=tuple(names),
        rows=tuple(map(str, table.rows.tolist())),
        classes=targets.classes,
        times=tuple(spec.curve.at) if spec.curve and len(spec.targets) == 1 else (),
        curve_length=len(spec.curve.at) if spec.curve else 0,
        keep=features.keep,
        families=features.families,
        dropped=tuple(dropped),
        warnings=(*table.warnings, *targets.warnings, *features.warnings, *group_warnings),
        timeline=find_timeline(points, table, spec),
    )
    return dataset, spec


def _features(table: Table, spec: Roles) -> tuple[Features, Subjects | None]:
    """Return the features, less those that only number the runs or the subjects."""
    names = feature_columns(table, spec)
    features = encode_features(table, names, spec)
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
        features = encode_features(table, [name for name in names if name not in ids], spec)
        features.dropped.extend(Dropped(*pair) for pair in ids.items())
    return features, subjects


def _no_features(dropped: list[Dropped]) -> InputError:
    reasons = "".join(f" Dropped {name!r}: {reason}" for name, reason in dropped[:5])
    return InputError(
        "The table has no features: every column is a target, ignored, a group or dropped."
        + reasons,
        "table",
    )
