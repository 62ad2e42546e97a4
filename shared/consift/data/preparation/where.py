"""Choose rows by their values."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from datetime import date

import numpy as np

from consift.arrays import Floats, Mask
from consift.data.preparation.units import spelled, unit_in_name
from consift.errors import InputError, suggestion
from consift.reading.cells import distinct_cells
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
    given = values[0] if len(values) == 1 else ""
    if table[name].kind == "date":
        times = np.floor(table.numbers_or_days(name))
        with suppress(ValueError):
            return times, (date.fromisoformat(tidy(str(given))) - date(1970, 1, 1)).days
        raise InputError(
            f"`{key}` takes one date such as 2024-01-31, not {quoted(values)}.", "where"
        )
    numbers = table.numbers(name)
    if (bound := _as_a_cell(table[name], given)) is None:
        raise InputError(f"`{key}` takes one number, not {quoted(values)}.", "where")
    return numbers, bound


def _as_a_cell(field: Field, given: object) -> float | None:
    """Read a number in the unit and the notation of a column."""
    number = written_number(tidy(cell_text(given)))
    if number is None or not isinstance(given, str):
        return number and number.with_point
    unit = field.unit or unit_in_name(field.name)
    if number.unit and spelled(number.unit) != spelled(unit):
        has = f"is in {unit}" if unit else "has no unit"
        raise InputError(
            f"`where` gives {quoted([given])}, but the column {field.name!r} {has}. Give the "
            "number as the column has it.",
            "where",
        )
    if not number.ambiguous:
        return number.value
    texts = [] if isinstance(field.cells, np.ndarray) else distinct_cells(field.cells)[1]
    mark = field.notation.decimal_of([*filter(None, map(written_number, texts)), number])
    if mark is None:
        raise InputError(
            f"{quoted([given])} could have a decimal mark or a thousands separator, and the column "
            f"{field.name!r} does not show which. Give it as a plain number, such as 1.5 or 1500.",
            "where",
        )
    return number.under(mark)


def _codes(field: Field, values: Sequence[object]) -> list[int | None]:
    """Return each value's code among the field's labels. An empty text matches blank cells."""
    texts = [tidy(cell_text(value)) for value in values]
    if field.kind == "number" and not field.has_numeric_ids:
        numbers = (_as_a_cell(field, value) for value in values)
        texts = [t if n is None else cell_text(n) for t, n in zip(texts, numbers, strict=True)]
    codes = match_labels(texts, field.labels.names) if values else []
    return [-1 if not t else c if c >= 0 else None for t, c in zip(texts, codes, strict=True)]
