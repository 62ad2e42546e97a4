"""Choose rows by their values."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from datetime import date

import numpy as np

from consift.arrays import Floats, Mask
from consift.data.preparation.encoding import as_numbers
from consift.errors import InputError, suggestion
from consift.reading.labels import match_labels
from consift.reading.notation import written_number
from consift.reading.table import Field, Table
from consift.reading.text import cell_text, quoted, tidy
from consift.spec.table_keys import Condition

_BOUNDS = {
    "at_least": np.greater_equal,
    "at_most": np.less_equal,
    "above": np.greater,
    "below": np.less,
}


def rows_where(table: Table, where: Mapping[str, Condition | Sequence[object]]) -> Table:
    """Return the rows that match in every column. A value that no row has is refused."""
    wanted = np.ones(len(table), bool)
    for name, condition in sorted(where.items()):
        field, parts = table[str(name)], _parts(condition)
        values = [*parts.get("is", ()), *(value for value in parts.get("not", ()) if value != "")]
        for value, code in zip(values, _codes(field, values), strict=True):
            if code is None or (code < 0 and not (field.labels.codes < 0).any()):
                raise InputError(
                    f"No row has {value!r} in column {name!r}. "
                    + suggestion(str(value), field.labels.names),
                    "where",
                )
        wanted &= matching(table, name, condition)
    if not wanted.any():
        raise InputError("No row meets all the conditions in `where`. Loosen one.", "where")
    return table.only(wanted)


def matching(table: Table, name: str, condition: Condition | Sequence[object]) -> Mask:
    field, wanted = table[name], np.ones(len(table), bool)
    for key, values in _parts(condition).items():
        if key in _BOUNDS:
            wanted &= _BOUNDS[key](*_with_bound(table, name, key, values))
        else:
            codes = [code for code in _codes(field, values) if code is not None]
            wanted &= np.isin(field.labels.codes, codes, invert=key == "not")
    return wanted


def _parts(condition: Condition | Sequence[object]) -> dict[str, Sequence[object]]:
    if isinstance(condition, Mapping):
        return {str(key): values for key, values in condition.items()}
    return {"is": condition}


def _with_bound(
    table: Table, name: str, key: str, values: Sequence[object]
) -> tuple[Floats, float]:
    """Return a column and its bound as numbers. A bound on dates counts whole days."""
    text = tidy(cell_text(values[0])) if len(values) == 1 else ""
    if table[name].kind == "date":
        moments = np.floor(as_numbers(table, name))
        with suppress(ValueError):
            return moments, (date.fromisoformat(text) - date(1970, 1, 1)).days
        raise InputError(
            f"`{key}` takes one date such as 2024-01-31, not {quoted(values)}.", "where"
        )
    number = written_number(text)
    if number is None or number.with_point is None:
        raise InputError(f"`{key}` takes one number, not {quoted(values)}.", "where")
    return table.numbers(name), number.with_point


def _codes(field: Field, values: Sequence[object]) -> list[int | None]:
    """Return each value's code among the field's labels. An empty text matches blank cells."""
    if not values:
        return []
    texts = [tidy(cell_text(value)) for value in values]
    found = zip(texts, match_labels(texts, field.labels.names), strict=True)
    return [-1 if not text else code if code >= 0 else None for text, code in found]
