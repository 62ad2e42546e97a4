"""Choose rows by their values."""

from collections.abc import Mapping, Sequence

import numpy as np

from consift.arrays import Mask
from consift.errors import InputError, suggestion
from consift.tables.labels import match_labels
from consift.tables.table import Field, Table
from consift.tables.text import cell_text, tidy


def rows_where(table: Table, where: Mapping[str | int, Sequence[object]]) -> Table:
    """Return the rows that match in every column. A value that no row has is refused."""
    wanted = np.ones(len(table), bool)
    for name, values in sorted(where.items()):
        field = table[str(name)]
        for value in values:
            if not matching(field, [value]).any():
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
    """An empty text matches blank cells."""
    texts = [tidy(cell_text(value)) for value in values]
    codes = [code for code in match_labels(texts, field.labels.names) if code >= 0]
    return np.isin(field.labels.codes, [*codes, -1] if "" in texts else codes)
