"""Turn a table and a spec into a `Dataset`."""

import numpy as np

from consift.data.curves.panels import modelled_times
from consift.data.dataset import Dataset, Dropped
from consift.data.preparation import groups as guess
from consift.data.preparation.column_hints import run_numbers
from consift.data.preparation.encoding import Encoded, as_matrix
from consift.data.preparation.features import Features, find_features, natural_key
from consift.data.preparation.long_tables import widen
from consift.data.preparation.roles import feature_columns, reading_for, roles_in
from consift.data.preparation.rows import chosen_rows
from consift.data.preparation.scales import checked_transform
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
from consift.reading.text import counted
from consift.spec.given import Spec
from consift.spec.resolved import Resolved, resolve
from consift.spec.table_keys import TableKeys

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


def build_dataset(table: Table, spec: TableKeys, most_cells: int) -> tuple[Dataset, TableKeys]:
    """Return the dataset, and the spec with its task, metric and times filled in.

    For a preview, the spec may have no targets.
    """
    table, spec = chosen_rows(table, spec)
    points, names, dropped = table, spec.targets, list[Dropped]()
    samples = np.empty((0, 4))
    if spec.curve:
        table, names, dropped, curve, samples = widen(table, spec, spec.curve)
        spec = spec.model_copy(update={"curve": curve})

    targets, given = list[Encoded](), names
    if names:
        spec = with_times(with_task(spec, table))
        names = without_zero_start(table, names, spec)
        dropped += [Dropped(name, _ZERO_START) for name in given if name not in names]
        if not spec.curve and spec.task == "regression":
            table = with_finished_curves(table, names, spec)
        table, kept = rows_with_a_target(table, names, spec)
        samples = samples[kept[samples[:, 1].astype(int)]]
        samples[:, 1] = kept.cumsum()[samples[:, 1].astype(int)] - 1
        if len(table) < limits.MIN_ROWS:
            raise InputError(
                f"The job has {counted(len(table), 'curve' if spec.curve else 'row')} with a "
                f"target, and needs at least {limits.MIN_ROWS} to train on some and score on "
                "others.",
                "table",
            )
        targets = encode_targets(table, names, spec)
    warnings = [*table.warnings, *table.remarks, *target_warnings(table, targets, spec)]

    features, units, groupings = _features(table, spec.model_copy(update={"targets": given}))
    dropped = sorted([*dropped, *features.dropped], key=lambda column: natural_key(column.name))
    if not features.features:
        raise _no_features(dropped)
    widths = {column.name: column.width for column in features.encoded}
    limits.check_encoded(len(table), widths, sum(target.width for target in targets), most_cells)

    groups, about_groups = guess.find_groups(table, spec, features.not_kept, units)
    positive: tuple[int | None, ...] = ()
    if names:
        if not groups.any():
            raise InputError(
                "All rows form one group, so none can be held out: rows with the same `group` or "
                "equal features stay together. Choose another, or set `group` to false.",
                "group",
            )
        spec, positive = with_positive(spec, targets)
        spec = checked_transform(spec, table, features, targets)

    times = modelled_times(names, spec) if spec.curve and names else []
    written = {name: points[name].unit for name in (*widths, *spec.targets)}
    dataset = Dataset(
        x=as_matrix(features.encoded, len(table)),
        y=as_matrix(targets, len(table)),
        groups=groups,
        groupings=guess.undecided(groupings, groups),
        columns=tuple(column for encoded in features.encoded for column in encoded.columns),
        features=features.features,
        targets=tuple(names),
        rows=tuple(map(str, table.rows.tolist())),
        classes=tuple(target.categories for target in targets if target.categories),
        times=tuple(times) if len(spec.targets) == 1 else (),
        samples=samples,
        curve_length=len(times),
        keep=features.keep,
        families=features.families,
        dropped=tuple(dropped),
        warnings=(*warnings, *features.warnings, *about_groups),
        units={name: unit for name, unit in written.items() if unit and UNIT.fullmatch(unit)},
        timeline=find_timeline(points, table, spec),
        blocks={
            name: tuple(table[name].labels.of_row(row) or "blank" for row in range(len(table)))
            for name in spec.block
        },
        positive=positive,
    )
    return dataset, spec


def _features(
    table: Table, spec: TableKeys
) -> tuple[Features, list[guess.Grouping], list[guess.Grouping]]:
    """Return the features, less those that only number the runs or the subjects."""
    names = feature_columns(table, spec)
    features = find_features(table, names, spec)
    values = {column.name: column.values for column in features.encoded}
    reasons = dict.fromkeys(run_numbers(values), "It numbers the runs of a design.")
    others = {name: column for name, column in values.items() if name not in reasons}
    groupings = guess.candidate_groupings(table, spec, others)
    units = guess.sampling_units(groupings)
    # A formulation's name stays if nothing else describes it: it may be the cause.
    ids = (name for g in units for name in g.ids if g.is_individual or len(g.between) > 1)
    reasons |= dict.fromkeys(ids, "It is the id of subjects with several rows each.")
    wanted = {*spec.keep, *spec.group_columns}.union(*spec.bundles.values())
    dropped = {
        name: reasons[feature.name]
        for feature in features.features
        if feature.name in reasons and feature.name not in wanted
        for name in (feature.name, *feature.same_as)
    }
    if dropped:
        features = find_features(table, [name for name in names if name not in dropped], spec)
        features.dropped.extend(Dropped(*pair) for pair in dropped.items())
    return features, units, groupings


def _no_features(dropped: list[Dropped]) -> InputError:
    reasons = "".join(f" Dropped {name!r}: {reason}" for name, reason in dropped[:5])
    return InputError(
        "The table has no features: every column is a target, ignored, a group or dropped."
        + reasons,
        "table",
    )
