"""Cells that are no numbers: read them as `read_as` says, or name them all in one message."""

from collections.abc import Collection, Iterable
from dataclasses import replace

import numpy as np
import pyarrow as pa

from consift.errors import InputError
from consift.reading.cells import distinct_cells
from consift.reading.notation import TYPED, written_number
from consift.reading.table import Field, MendableError, Table
from consift.reading.text import cell_text, counted, quoted, tidy
from consift.spec.table_keys import TableKeys

EVERY_FAULT = "*"
"""The key of `read_as` that stands for every unreadable cell."""
_DESCRIBED, _NAMED = 5, 500
"""How many faulty columns a message describes, and how many more it names."""
_SUGGESTED = 8
"""With more distinct texts than this, the suggested `read_as` is `*`."""


def recoded(table: Table, spec: TableKeys, numeric: Collection[str] = ()) -> Table:
    """Apply `read_as`. The columns `numeric` hold numbers, however few of their cells do."""
    if not spec.read_as:
        return table
    rules = {tidy(text).casefold(): value for text, value in spec.read_as.items()}
    labels = {*spec.categorical, *spec.group_columns, *spec.id_columns}
    fields, counts = [], {}
    for name, field in table.fields.items():
        if name in labels or field.kind in ("date", "boolean"):
            continue
        changed, count = _recoded(field, rules, name in numeric)
        if count:
            fields.append(changed)
            counts[name] = count
    said = f"`read_as` changed {counted(sum(counts.values()), 'cell')}, in {quoted(counts, 20)}."
    return table.with_fields(fields).warn(said) if counts else table


def _recoded(field: Field, rules: dict[str, float | None], is_numeric: bool) -> tuple[Field, int]:
    """Return the field, and how many cells were changed."""
    kind, numbers, fault, unit = field.content
    given = np.zeros(len(field.cells), bool)  # where a rule has given the value
    values = np.full(len(field.cells), np.nan)
    for text, value in rules.items():  # The rule -99 also holds for a cell -99.0.
        number = written_number(text)
        if number and not number.unit and numbers is not None and kind != "text":
            hit = numbers == number.value
            values[hit] = np.nan if value is None else value
            given |= hit
    rest = field
    if isinstance(field.cells, pa.ChunkedArray):
        codes, texts = distinct_cells(field.cells)
        keys = [text.casefold() for text in texts]
        hit = np.array([key in rules and key != EVERY_FAULT for key in keys])[codes] & ~given
        values[hit] = np.array([rules.get(key) for key in keys], float)[codes[hit]]
        given |= hit
        rest = field.blanked(given) if given.any() else field
        kind, numbers, fault, unit = rest.content
    if kind == "text" and not is_numeric:  # Among categories, a cell can only become a blank.
        emptied = given & np.isnan(values)
        return field.blanked(emptied), int(emptied.sum())
    faulty = np.isinf(numbers) if numbers is not None else ~rest.blank
    faulty[fault.rows if fault else []] = True
    if EVERY_FAULT in rules:
        values[faulty] = np.nan if rules[EVERY_FAULT] is None else rules[EVERY_FAULT]
        given, faulty = given | faulty, np.zeros_like(faulty)
    if not given.any():
        return field, 0
    values = np.where(given, values, np.nan if numbers is None else numbers)
    if not faulty.any():
        return Field(field.name, values, header_unit=unit or field.header_unit), int(given.sum())
    # The faults that remain are kept as they were typed, for `where` or for the message.
    cells = [
        field.text(row) if bad else cell_text(value)
        for row, (bad, value) in enumerate(zip(faulty, values.tolist(), strict=True))
    ]
    typed = replace(field, cells=pa.chunked_array([cells], pa.string()), notation=TYPED)
    return typed, int(given.sum())


def check_cells(table: Table, names: Iterable[str], spec: TableKeys, otherwise: str) -> None:
    """Refuse the table if any of these columns of numbers has other cells, and name them all."""
    faults = {name: fault for name in names if (fault := table[name].fault)}
    if not faults:
        return
    firsts = [(int(fault.rows[0]), name) for name, fault in faults.items()]
    moved = [row for row, name in firsts if table[name].text(row) in faults]
    if len(moved) > 1:
        raise InputError(
            f"Row {table.rows[moved[0]]} repeats the column names in another order. Give all "
            "parts of the table the same order of columns.",
            "table",
        )
    described = [table.describe(*pair) for pair in list(faults.items())[:_DESCRIBED]]
    if more := list(faults)[_DESCRIBED:]:
        described.append(f"There are such cells in {quoted(more, _NAMED)} too.")
    texts = {table[name].text(row) for name, f in faults.items() for row in f.rows[:100].tolist()}
    marks = sorted(texts) if len(texts) <= _SUGGESTED else []
    raise MendableError(
        f"{' '.join(described)} To mend all at once, say in `read_as` which number or blank each "
        f"such text stands for, or * for all of them. Or {otherwise}.",
        "table",
        f"Read {quoted(marks, _SUGGESTED) or 'all such cells'} as blank.",
        {"read_as": spec.read_as | dict.fromkeys(marks or [EVERY_FAULT])},
    )
