"""Choose rows by their values."""

from collections.abc import Mapping, Sequence

import numpy as np

from consift.errors import InputError, suggestion
from consift.foundation.arrays import Mask
from consift.reading.labels import match_labels
from consift.reading.table import Field, Table
from consift.reading.text import cell_text, tidy


def rows_where(table: Table, where: Mapping[str, Sequence[object]]) -> Table:
    """Return the rows that match in every column. A value that no row has is refused."""
    wanted = np.ones(len(table), bool)
    for name, values in sorted(where.items()):
        field = table[str(name)]
        for value, code in zip(values, _codes(field, values), strict=True):
            if code is None or (code < 0 and not (field.labels.codes < 0).any()):
                raise InputError(
                    f"No row has {value!r} in column {name!r}. "
                    + suggestion(str(value), field.labels.names),
                    "where",
                )
        wanted &= matching(field, values)
    if not wanted.any():
        raise InputError("No row meets all the conditions in `where`. Loosen one.", "where")
    return table.only(wanted)


def matching(field: Field, values: Sequence[object]) -> Mask:
    return np.isin(field.labels.codes, [code for code in _codes(field, values) if code is not None])


def _codes(field: Field, values: Sequence[object]) -> list[int | None]:
    """Return each value's code among the field's labels. An empty text matches blank cells."""
    texts = [tidy(cell_text(value)) for value in values]
    found = zip(texts, match_labels(texts, field.labels.names), strict=True)
    return [-1 if not text else code if code >= 0 else None for text, code in found]
