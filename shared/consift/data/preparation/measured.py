"""The measured targets of new rows, in the form of the job's own."""

import numpy as np

from consift.arrays import Floats
from consift.data.curves.panels import modelled_times
from consift.data.dataset import Dataset
from consift.data.preparation.curve_rows import Curves
from consift.data.preparation.encoding import as_categories, as_matrix
from consift.data.preparation.events import event_columns, measured_rows
from consift.data.preparation.interpolation import Samples
from consift.data.preparation.units import check_unit
from consift.data.preparation.wide_curves import with_finished_curves
from consift.reading.table import Field, Table
from consift.spec.table_keys import TableKeys


def measured_targets(
    rows: Table, points: Table | None, dataset: Dataset, spec: TableKeys
) -> Floats | None:
    """Return None if nothing was measured. `points` is the long table that `rows` sum up."""
    source = rows if points is None else points
    given = [name for name in spec.targets if name in source.fields]
    if all(source[name].blank.all() for name in given):
        return None
    for name in () if dataset.classes else given:
        check_unit(source, name, dataset.units.get(name))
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
    at, curves = modelled_times(dataset.targets, spec), Curves(source, spec.curve)
    is_measured = measured_rows(source, event_columns(source, spec))
    y = np.full((len(rows), len(spec.targets), len(at)), np.nan)
    for index, name in enumerate(spec.targets):
        field = Field(name, np.where(is_measured, source.numbers(name), np.nan))
        if field.kind != "empty":
            samples = Samples(source.with_fields([field]), curves, name, spec.curve, spec)
            y[:, index] = samples.at(at)[0]
    return np.asarray(y.reshape(len(rows), -1) * spec.target_scale)
