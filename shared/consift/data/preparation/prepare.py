"""Turn a table and a spec into a `Dataset`."""

from consift.data.curves.panels import modelled_times
from consift.data.dataset import Dataset, Dropped
from consift.data.preparation.encoding import Encoded, as_matrix
from consift.data.preparation.features import Features, find_features, natural_key
from consift.data.preparation.groups import (
    check_can_split,
    check_enough_rows,
    find_groups,
    subjects_in,
)
from consift.data.preparation.long_tables import widen
from consift.data.preparation.partitions import equal_rows
from consift.data.preparation.roles import feature_columns, reading_for, roles_in
from consift.data.preparation.row_numbers import run_numbers
from consift.data.preparation.rows import chosen_rows
from consift.data.preparation.scales import checked_transform
from consift.data.preparation.subjects import Subjects
from consift.data.preparation.targets import (
    encode_targets,
    rows_with_a_target,
    target_warnings,
    with_positive,
    with_task,
)
from consift.data.preparation.timeline import find_timeline
from consift.data.preparation.wide_curves import (
    with_finished_curves,
    with_times,
    without_zero_start,
)
from consift.errors import InputError
from consift.reading import limits
from consift.reading.notation import UNIT
from consift.reading.sources import Source, load_table
from consift.reading.table import Table
from consift.spec.given import Spec
from consift.spec.resolved import Resolved, resolve
from consift.spec.table_keys import Roles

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
    return dataset, resolve(spec, roles, dataset.n_groups)


def build_dataset(
    table: Table, spec: Roles, most_cells: int = limits.ENCODED_CELLS
) -> tuple[Dataset, Roles]:
    """Return the dataset, and the spec with its task, metric and times filled in.

    For a preview, the spec may have no targets.
    """
    table, spec = chosen_rows(table, spec)
    points, names, dropped = table, spec.targets, list[Dropped]()
    if spec.curve:
        table, names, dropped, curve = widen(table, spec, spec.curve)
        spec = spec.model_copy(update={"curve": curve})

    targets, given = list[Encoded](), names
    if names:
        spec = with_times(with_task(spec, table))
        names = without_zero_start(table, names, spec)
        dropped += [Dropped(name, _ZERO_START) for name in given if name not in names]
        if not spec.curve and spec.task == "regression":
            table = with_finished_curves(table, names, spec)
        table = rows_with_a_target(table, names, spec)
        check_enough_rows(len(table), spec)
        targets = encode_targets(table, names, spec)
    warnings = [*table.warnings, *table.remarks, *target_warnings(table, targets, spec)]

    features, subjects = _features(table, spec.model_copy(update={"targets": given}))
    dropped = sorted([*dropped, *features.dropped], key=lambda column: natural_key(column.name))
    if not features.features:
        raise _no_features(dropped)
    widths = {column.name: column.width for column in features.encoded}
    limits.check_encoded(len(table), widths, sum(target.width for target in targets), most_cells)

    positive: tuple[int | None, ...] = ()
    if names:
        spec, positive = with_positive(spec, targets)
        spec = checked_transform(spec, table, features, targets)

    groups, group_warnings = find_groups(table, spec, features.not_kept, subjects)
    if names:
        check_can_split(groups, spec)

    times = modelled_times(names, spec) if spec.curve and names else []
    units = {name: points[name].unit for name in (*widths, *spec.targets)}
    dataset = Dataset(
        x=as_matrix(features.encoded, len(table)),
        y=as_matrix(targets, len(table)),
        groups=groups,
        columns=tuple(column for own in features.encoded for column in own.columns),
        features=features.features,
        targets=tuple(names),
        rows=tuple(map(str, table.rows.tolist())),
        classes=tuple(target.categories for target in targets if target.categories),
        times=tuple(times) if len(spec.targets) == 1 else (),
        curve_length=len(times),
        keep=features.keep,
        families=features.families,
        dropped=tuple(dropped),
        warnings=(*warnings, *features.warnings, *group_warnings),
        units={name: unit for name, unit in units.items() if unit and UNIT.fullmatch(unit)},
        timeline=find_timeline(points, table, spec),
        blocks={
            name: tuple(equal_rows([table[name].labels.codes], len(table)).tolist())
            for name in spec.block
        },
        positive=positive,
    )
    return dataset, spec


def _features(table: Table, spec: Roles) -> tuple[Features, Subjects | None]:
    """Return the features, less those that only number the runs or the subjects."""
    names = feature_columns(table, spec)
    features = find_features(table, names, spec)
    values = {column.name: column.values for column in features.encoded}
    if not values:
        return features, None
    reasons = dict.fromkeys(run_numbers(values), "It numbers the runs of a design.")
    others = {name: own for name, own in values.items() if name not in reasons}
    if subjects := subjects_in(table, spec, others):
        reasons |= dict.fromkeys(subjects.ids, "It is the id of subjects with several rows each.")
    wanted = {*spec.keep, *spec.group_columns}.union(*spec.bundles.values())
    ids = {
        name: reasons[feature.name]
        for feature in features.features
        if feature.name in reasons and feature.name not in wanted
        for name in (feature.name, *feature.same_as)
    }
    if ids:
        features = find_features(table, [name for name in names if name not in ids], spec)
        features.dropped.extend(Dropped(*pair) for pair in ids.items())
    return features, subjects


def _no_features(dropped: list[Dropped]) -> InputError:
    reasons = "".join(f" Dropped {name!r}: {reason}" for name, reason in dropped[:5])
    return InputError(
        "The table has no features: every column is a target, ignored, a group or dropped."
        + reasons,
        "table",
    )
