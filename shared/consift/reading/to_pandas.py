"""A `Table` as a DataFrame."""

from typing import Any

import numpy as np
import pandas as pd
import pyarrow.compute as pc

from consift.arrays import Floats
from consift.reading.notation import INEXACT
from consift.reading.table import Field, Table


def as_read(table: Table, ids_as_text: bool) -> pd.DataFrame:
    """Return numbers as numbers, without their unit. `ids_as_text` keeps 1.1 and 1.10 apart."""
    columns = {
        name: _text(field) if ids_as_text and field.has_numeric_ids else _values(field)
        for name, field in table.fields.items()
    }
    return pd.DataFrame(columns, copy=False)


def as_typed(table: Table) -> pd.DataFrame:
    """Return the cells so that each can be recognised: "5 mg" and ids 1.1 and 1.10 stay text."""
    columns = {name: _recognisable(field) for name, field in table.fields.items()}
    return pd.DataFrame(columns, pd.RangeIndex(len(table)), copy=False)


def _recognisable(field: Field) -> Any:
    if field.has_numeric_ids or field.content.unit:
        return _text(field)
    if field.kind in ("number", "empty") and (blank := field.blank).any():
        filled = np.where(blank, 0, field.comparable)
        if _are_whole(filled):
            return pd.arrays.IntegerArray(filled.astype(np.int64), blank)
    return _values(field)


def _values(field: Field) -> Any:
    if field.kind in ("number", "empty"):
        numbers = field.comparable
        if numbers[0].is_integer() and _are_whole(numbers):
            return numbers.astype(np.int64)
        if abs(numbers[0]) >= INEXACT and field.has_numeric_ids:
            return _text(field)
        return np.require(numbers, requirements=["W"])  # Arrow's memory is read-only.
    if field.kind == "boolean":
        truths, blank = field.comparable == 1, field.blank
        return pd.arrays.BooleanArray(truths, blank) if blank.any() else truths
    if field.declared == "text":
        return pd.Categorical.from_codes(field.labels.codes, pd.Index(field.labels.names))
    return _text(field)


def _are_whole(numbers: Floats) -> bool:
    return bool((np.floor(numbers) == numbers).all() and (np.abs(numbers) < INEXACT).all())


def _text(field: Field) -> Any:
    cells = pc.utf8_trim_whitespace(field.cells)
    return pd.array(pc.if_else(pc.equal(cells, ""), None, cells), "str")
