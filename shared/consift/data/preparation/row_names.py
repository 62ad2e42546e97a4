"""What to call the rows of a prediction."""

from collections import Counter

import numpy as np

from consift.data.preparation.column_hints import is_label_name
from consift.reading.names import UNNAMED
from consift.reading.table import Field, Table
from consift.spec.table_keys import TableKeys

Names = tuple[str, ...]


def row_names(table: Table, spec: TableKeys, by_curve: bool) -> tuple[Names, Names]:
    """Return each row's id, and the same for a reader. `table` has no features and no targets.

    Where an id is blank or repeated, the row's number in the file stands in or is added.
    """
    numbers = tuple(map(str, table.rows.tolist()))
    if by_curve:
        return numbers, tuple(_for_reader(", ".join(spec.id_columns), id_) for id_ in numbers)
    field = _id_column(table, spec)
    if field is None:
        return numbers, tuple(_for_reader("Row", number) for number in numbers)
    typed = field.as_typed
    ids = np.array([*typed.names, ""], object)[typed.codes].tolist()
    counts = Counter(ids)
    rows = tuple(
        f"Row {number}" if not id_ else id_ if counts[id_] == 1 else f"{id_} (row {number})"
        for id_, number in zip(ids, numbers, strict=True)
    )
    return rows, tuple(_for_reader("Row" if field.name == UNNAMED else field.name, r) for r in rows)


def _for_reader(noun: str, id_: str) -> str:
    return f"{noun} {id_}" if id_.partition(" ")[0].replace(".", "").isdecimal() else id_


def _id_column(table: Table, spec: TableKeys) -> Field | None:
    """Of the columns that could be ids, return the first that tells the most rows apart."""
    if not table.fields:
        return None
    known = {*spec.group_columns, *spec.id_columns}

    def could_be(field: Field) -> bool:
        if field.kind in ("text", "mixed") or field.name in known:
            return True
        # Under another name, numbers are a measurement unless they count the rows.
        counts = len(table) > 1 and (np.diff(field.comparable) == 1).all()
        return field.kind == "number" and bool(is_label_name(field.name) or counts)

    counts = {field: len(field.as_typed.names) for field in filter(could_be, table.fields.values())}
    telling = [field for field, count in counts.items() if count > 1 or (~field.blank).sum() == 1]
    return max(
        telling,
        key=lambda f: (2 * counts[f] > len(table), _is_named(f), f.kind == "text", counts[f]),
        default=None,
    )


def _is_named(field: Field) -> bool:
    return field.name != UNNAMED and is_label_name(field.name)
