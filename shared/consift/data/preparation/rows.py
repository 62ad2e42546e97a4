"""Choose the rows of a table that are a job's measurements."""

from consift.data.preparation.curve_rows import with_curve_values, with_time_in_numbers
from consift.data.preparation.events import (
    dose_column,
    event_columns,
    measured_rows,
    measurements_only,
    with_dose,
)
from consift.data.preparation.merged_cells import filled_down
from consift.data.preparation.recoding import check_cells, recoded
from consift.data.preparation.roles import feature_columns
from consift.data.preparation.where import rows_where
from consift.errors import InputError
from consift.reading.summary_rows import TOTAL, without_totals
from consift.reading.table import Table
from consift.spec.table_keys import TableKeys


def chosen_rows(table: Table, spec: TableKeys) -> tuple[Table, TableKeys]:
    """Return those rows, and the spec with what a long table says of its dose and unit of time."""
    table = without_totals(table, _label_columns(table, spec), spec.targets)
    table = filled_down(filled_down(recoded(table, spec), spec.group_columns), spec.block)
    marks, dose = event_columns(table, spec), dose_column(table, spec)
    marks = marks or ([dose] if dose else [])
    is_measured = measured_rows(table, marks)
    if curve := spec.curve:
        table, unit = with_time_in_numbers(table, curve.time)
        table, curve = with_dose(table, curve, None if dose in spec.ignore else dose)
        table = with_curve_values(table, curve, list(spec.where))
        spec = spec.model_copy(update={"curve": curve, "time_unit": spec.time_unit or unit})
    table = measurements_only(table, is_measured, marks)
    table = _check_labels(rows_where(table, spec.where), spec)
    _check_targets(table, spec)
    return table, spec


def _label_columns(table: Table, spec: TableKeys) -> list[str]:
    """Where the spec chooses rows or declares categories, "Mean" is a label like any other."""
    others = table.fields.keys() - {*spec.categorical, *spec.targets, *spec.where}
    return sorted(name for name in others if table[name].kind in ("text", "mixed"))


def _check_labels(table: Table, spec: TableKeys) -> Table:
    """Point out rows that are called means or totals, though the rows above do not add up so."""
    for name in _label_columns(table, spec):
        for label in filter(TOTAL.fullmatch, table[name].labels.names):
            if name in spec.id_columns and len(table[name].labels.names) > 1:
                raise InputError(
                    f"The curve {label!r} in column {name!r} seems to sum up other curves. Remove "
                    "its rows or, if it was measured, list the column under `categorical`.",
                    "curve",
                )
            table = table.warn(
                f"Column {name!r} has rows called {label!r}. They were kept, since their numbers "
                "do not sum up the rows above."
            )
    return table


def _check_targets(table: Table, spec: TableKeys) -> None:
    """A bad cell in a target ends the job, so name those of the features in the same message."""

    def has_fault(name: str) -> bool:
        is_numeric = name not in spec.categorical and table[name].kind in ("mixed", "number")
        return is_numeric and table[name].fault is not None

    if spec.task != "classification" and any(map(has_fault, spec.targets)):
        used = {*spec.targets, *feature_columns(table, spec)}
        bad = [name for name in table.fields if name in used and has_fault(name)]
        check_cells(
            table, bad, spec, "leave their rows out with `where`, or, for classes, set `task`"
        )
