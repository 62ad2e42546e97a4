"""NONMEM's data format, in which EVID and MDV mark the rows that are no measurements."""

from collections.abc import Sequence

import numpy as np

from consift.arrays import Mask
from consift.data.preparation.curve_rows import Curves
from consift.data.preparation.merged_cells import filled_down
from consift.reading.table import MendableError, Table
from consift.reading.text import counted, quoted
from consift.spec.table_keys import Curve, TableKeys

_CODES = {"EVID": range(5), "MDV": range(2)}


def event_columns(table: Table, spec: TableKeys) -> list[str]:
    """Return the columns that have the format's names and codes, unless the spec uses them."""
    used = {*spec.targets, *spec.keep, *spec.where}
    return [
        name
        for reserved, codes in _CODES.items()
        if (name := _numeric_column(table, reserved)) and name not in used
        if np.isin(np.nan_to_num(table[name].comparable), codes).all()
    ]


def dose_column(table: Table, spec: TableKeys) -> str | None:
    """Return AMT, if the table has dosing rows: those with an amount, and no measurement."""
    name = _numeric_column(table, "AMT")
    if name is None or name in (*spec.targets, *spec.where) or not spec.targets:
        return None
    dosing = table[name].comparable > 0
    if not dosing.any() or dosing.all() or {"EVID", "MDV"} & {n.upper() for n in spec.where}:
        return None
    if events := event_columns(table, spec):
        return None if measured_rows(table, events)[dosing].any() else name
    values = [table[target].content.numbers for target in spec.targets]
    placeholders = all(v is not None and not np.nan_to_num(v[dosing]).any() for v in values)
    return name if placeholders and _numeric_column(table, "TIME") else None


def with_dose(table: Table, curve: Curve[str], dose: str | None) -> tuple[Table, Curve[str]]:
    """Give each curve its `dose`. Several doses are one only if `curve.reduce` says how."""
    name = _numeric_column(table, "AMT")
    if name is None or name in curve.id or not (dose or name in curve.reduce):
        return table, curve
    reduced = curve.model_copy(update={"reduce": {name: "max"} | curve.reduce})
    curves, dosing = Curves(filled_down(table, curve.id), curve), table[name].comparable > 0
    several = np.flatnonzero(np.bincount(curves.codes, dosing) > 1)
    if dosing.all() or not len(several):
        return table, reduced
    said = f"The curve {quoted(curves.names[at] for at in several)} has several doses in {name!r}."
    if name in curve.reduce:
        return table.warn(f"{said} It counts as one: the {curve.reduce[name]}."), reduced
    raise MendableError(
        f"{said} Add the column that tells the occasions apart to `curve.id`, or give "
        f"`curve.reduce` for {name!r} if one amount stands for the whole regimen.",
        "curve",
        "Take each curve's largest dose.",
        {"curve": reduced.model_dump()},
    )


def measured_rows(table: Table, marks: Sequence[str]) -> Mask:
    """Return the rows in which none of the columns `marks` is above 0."""
    measured = np.ones(len(table), bool)
    for name in marks:
        measured &= ~(table[name].comparable > 0)
    return measured


def measurements_only(table: Table, measured: Mask, marks: Sequence[str]) -> Table:
    if measured.all() or not measured.any():
        return table
    return table.only(measured).warn(
        f"Left out {counted(int((~measured).sum()), 'row')}, marked in {quoted(marks)} as a dose "
        f"or as no measurement: row {quoted(table.rows[~measured].tolist())}."
    )


def _numeric_column(table: Table, reserved: str) -> str | None:
    names = (
        name for name in (reserved, reserved.lower(), reserved.title()) if name in table.fields
    )
    return next((name for name in names if table[name].kind == "number"), None)
