"""The measured targets of new rows, in the form of the job's own."""

import numpy as np

from consift.data.dataset import Dataset
from consift.foundation.arrays import Floats
from consift.preparation.encoding import as_categories, as_matrix
from consift.preparation.events import event_columns, measured_rows
from consift.preparation.long_tables import values_at
from consift.preparation.wide_curves import with_finished_curves
from consift.reading.table import Field, Table
from consift.spec.table import Roles


def measured_targets(
    rows: Table, points: Table | None, dataset: Dataset, spec: Roles
) -> Floats | None:
    """Return None if nothing was measured. `points` is the long table that `rows` sum up."""
    source = rows if points is None else points
    given = [name for name in spec.targets if name in source.fields]
    if all(source[name].blank.all() for name in given):
        return None
    lacking = (name for name in spec.targets if name not in given)
    source = source.with_fields(Field(name, np.full(len(source), np.nan)) for name in lacking)
    if dataset.classes:
        fields = (source[name] for name in dataset.targets)
        return as_matrix(list(map(as_categories, fields, dataset.classes)), len(source))
    if spec.curve is None:
        names = list(dataset.targets)
        source = source if spec.cumulative is None else with_finished_curves(source, names, spec)
        return np.column_stack([source.numbers(name) for name in names]) * spec.target_scale
    if points is None or spec.curve.time not in points.fields or not spec.curve.at:
        return None
    at = spec.curve.at[-(len(dataset.targets) // len(spec.targets)) :]
    measured, curves = measured_rows(source, event_columns(source, spec)), []
    for name in spec.targets:
        values = np.where(measured, source.numbers(name), np.nan)
        curves.append(
            np.full((len(rows), len(at)), np.nan)
            if np.isnan(values).all()
            else values_at(source.with_fields([Field(name, values)]), name, spec, spec.curve, at)
        )
    return np.hstack(curves) * spec.target_scale
