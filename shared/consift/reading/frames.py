"""Tables that are in memory already: DataFrames, and lists of mappings."""

import re
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from consift.arrays import Floats
from consift.errors import InputError
from consift.reading import limits
from consift.reading.cells import Kind, table_notation
from consift.reading.names import UNNAMED, column_names
from consift.reading.notation import INEXACT
from consift.reading.table import Field, Table
from consift.reading.text import cell_text, has_surrogate, tidy

_NAMED_BY_PANDAS = re.compile(r"Unnamed: \d+(_level_\d+)?")
_SHORT_ROWS = 100
"""Up to this length, converting a whole frame is quicker than making a Series of each column."""

_Typed = tuple[Floats | pa.ChunkedArray, Kind | None]
"""A column's cells, and its kind if its type settles that."""


def table_from_frame(frame: pd.DataFrame) -> Table:
    _check_shape(*frame.shape)
    levels = (frame.columns.get_level_values(level) for level in range(frame.columns.nlevels))
    numbers = _number_columns(frame) if len(frame) <= _SHORT_ROWS else {}
    columns = [
        (numbers[at], None) if at in numbers else _typed(frame.iloc[:, at])
        for at in range(frame.shape[1])
    ]
    return _table([level.tolist() for level in levels], columns, frame.index.to_flat_index())


def table_from_records(records: Sequence[Mapping[Any, Any]]) -> Table:
    """Read one mapping per row. A key that a row lacks is blank there."""
    keys = list({key: None for record in records for key in record})
    _check_shape(len(records), len(keys))
    columns = [(_cells([record.get(key) for record in records]), None) for key in keys]
    return _table([keys], columns, pd.RangeIndex(1, len(records) + 1))


def _check_shape(rows: int, columns: int) -> None:
    limits.check_shape(rows, columns)
    if not (rows and columns):
        raise InputError("The table has no rows of data.", "table")


def _table(header: list[list[Any]], columns: Sequence[_Typed], rows: pd.Index) -> Table:
    names = column_names([[_heading(label) for label in level] for level in header])
    texts = [cells for cells, _ in columns if not isinstance(cells, np.ndarray)]
    notation = table_notation(texts, None)
    fields = (
        Field(name, cells, notation, kind)
        for name, (cells, kind) in zip(names, columns, strict=True)
    )
    kept = {f.name: f for f in fields if not (f.name.startswith(UNNAMED) and f.kind == "empty")}
    return Table(kept, rows)


def _heading(label: object) -> str:
    text = tidy(cell_text(label))
    if has_surrogate(text):
        raise InputError(f"The column name {text[:80]!r} is not valid Unicode. Retype it.", "table")
    return "" if _NAMED_BY_PANDAS.fullmatch(text) else text


def _number_columns(frame: pd.DataFrame) -> dict[int, Floats]:
    """Return by position the columns of numpy's numbers, as far as floats hold them exactly."""
    dtypes = enumerate(frame.dtypes.tolist())
    places = [at for at, dtype in dtypes if isinstance(dtype, np.dtype) and dtype.kind in "fiu"]
    numbers = frame.to_numpy(object).T[places].astype(float, order="C")
    inexact = (np.abs(numbers) >= INEXACT).any(axis=1).tolist()
    columns = zip(places, numbers, inexact, strict=True)
    return {at: values for at, values, skip in columns if not skip}


def _typed(values: "pd.Series[Any]") -> _Typed:
    dtype = values.dtype
    if isinstance(dtype, pd.CategoricalDtype):
        codes = values.cat.codes.to_numpy()
        return _texts(dtype.categories).take(pa.array(codes, mask=codes < 0)), "text"
    if isinstance(dtype, pd.StringDtype):
        return pa.chunked_array(pa.array(values)).cast(pa.string()), None
    if dtype.kind in "bfiu":
        is_numpy = isinstance(dtype, np.dtype)  # It has NaN already, and needs no copy.
        numbers = values.to_numpy(float) if is_numpy else values.to_numpy(float, na_value=np.nan)
        if dtype.kind in "bf" or not (np.abs(numbers) >= INEXACT).any():
            return numbers, "boolean" if dtype.kind == "b" else None
    return _texts(values.tolist()), "date" if dtype.kind in "mM" else None


def _cells(values: list[Any]) -> Floats | pa.ChunkedArray:
    is_numbers = all(
        isinstance(value, float | None) or (type(value) is int and abs(value) < INEXACT)
        for value in values
    )
    return np.array(values, float) if is_numbers else _texts(values)


def _texts(values: Iterable[Any]) -> pa.ChunkedArray:
    texts = ("" if pd.isna(value) is True else cell_text(value) for value in values)
    return pa.chunked_array([[t.encode(errors="replace") or None for t in texts]], pa.string())
