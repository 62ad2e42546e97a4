"""Tables whose samples are in columns."""

from collections.abc import Collection
from dataclasses import replace

import numpy as np
import pandas as pd
import pyarrow as pa

from consift.reading import limits
from consift.reading.grid import Grid
from consift.reading.table import Table
from consift.reading.text import loose


def transposed_grid(grid: Grid) -> Grid:
    """Rows with a single cell are titles or notes, and would become columns without values."""
    filled = np.sum([column.is_valid().to_numpy() for column in grid.columns], axis=0)
    rows, width = np.flatnonzero(filled > 1), len(grid.columns)
    limits.check_shape(width, len(rows))
    if not len(rows):
        return grid
    cells = pa.concat_arrays([chunk for column in grid.columns for chunk in column.chunks])
    by_row = cells.take((rows[:, None] + len(filled) * np.arange(width)).ravel())
    columns = [pa.chunked_array([by_row.slice(at * width, width)]) for at in range(len(rows))]
    return Grid(columns, np.full(width, len(rows)), grid.separator)


def transposed_frame(frame: pd.DataFrame) -> pd.DataFrame:
    """The index has the names, unless it merely counts the rows: then the first column has."""
    limits.check_shape(*frame.shape[::-1])
    if frame.shape[1] > 1 and all(str(label).isdecimal() for label in frame.index):
        frame = frame.iloc[:, 1:].set_axis(pd.Index(frame.iloc[:, 0]))
    return frame.T.infer_objects()


def with_samples_as_labels(table: Table, wanted: Collection[str]) -> Table:
    """What stood above a file's columns names its samples, even if those are numbered."""
    first = next(iter(table.fields.values()))
    names = first.as_typed.names
    is_whole = first.kind != "number" or all(name.isdecimal() for name in names)
    if len(names) < len(table) or not is_whole or loose(first.name) in map(loose, wanted):
        return replace(table, rows=pd.Index([f"column {number}" for number in table.rows]))
    labels = pd.Index([first.text(row) for row in range(len(table))])
    return replace(table.with_fields([replace(first, declared="text")]), rows=labels)


def names_in_rows(table: Table, wanted: Collection[str]) -> bool:
    """Whether names that no column has stand in the first column, or label the rows."""
    missing = {loose(name) for name in wanted if not table.finder.positions(name)}
    if not missing or len(table) > limits.COLUMNS:
        return False
    labels = [*next(iter(table.fields.values())).as_typed.names, *map(str, table.rows)]
    return missing <= {loose(label) for label in labels if not label.isdecimal()}
