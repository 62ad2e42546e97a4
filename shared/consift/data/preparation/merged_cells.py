"""Ids that are written only where they change, as merged cells are once saved as CSV."""

from collections.abc import Sequence

import numpy as np

from consift.data.preparation.partitions import equal_rows
from consift.reading.table import Field, Table


def filled_down(table: Table, names: Sequence[str]) -> Table:
    fields = [_filled_down(table[name]) for name in names]
    if all(field is table[field.name] for field in fields):
        return table
    # Merged cells give each id one block of rows. Otherwise the blanks are just missing.
    codes = equal_rows([field.labels.codes for field in fields], len(table))
    return table.with_fields(fields) if (np.diff(codes) >= 0).all() else table


def _filled_down(field: Field) -> Field:
    blank, codes = field.blank, field.labels.codes
    repeats = ~blank[1:] & (codes[1:] == codes[:-1])
    if not blank.any() or blank[0] or repeats.any():
        return field
    return field.take(np.maximum.accumulate(np.where(blank, 0, np.arange(len(blank)))))
