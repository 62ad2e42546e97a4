"""The cells of a text file or a worksheet, before it is known which of them are the table."""

from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from consift.arrays import Ints, Mask
from consift.reading.text import tidy

Row = list[str]


class Grid(NamedTuple):
    """Every row of a file or sheet, titles and empty rows included. An empty cell is null."""

    columns: list[pa.ChunkedArray]
    lengths: Ints
    """How many cells each row was written with."""
    separator: str | None = None
    """None for a worksheet."""

    def filled_rows(self) -> Ints:
        empty = rows = np.arange(len(self.lengths))
        for column in self.columns:
            if not len(empty):
                break
            empty = empty[is_empty(cells_at(column, empty))]
        return np.delete(rows, empty)

    def texts(self, rows: Ints) -> list[Row]:
        """Return some rows as tidy text. `rows` ascend."""
        chunks = [chunk for column in self.columns for chunk in cells_at(column, rows).chunks]
        cells = pc.fill_null(pa.chunked_array(chunks, pa.string()).combine_chunks(), "")
        untidy = np.flatnonzero(pc.match_substring_regex(cells, "[^!-~]"))
        texts = cells.to_numpy(zero_copy_only=False)
        texts[untidy] = [tidy(text) for text in texts[untidy]]
        by_row: list[Row] = texts.reshape(len(self.columns), len(rows)).T.tolist()
        return by_row


def cells_at(column: pa.ChunkedArray, rows: Ints) -> pa.ChunkedArray:
    """`rows` ascend. Arrow's `take` joins all chunks first, so it gets only those in range."""
    if not len(rows):
        return column[:0]
    first, last = rows.item(0), rows.item(-1)
    span = column.slice(first, last - first + 1)
    return span if last - first < len(rows) else span.take(rows - first)


def is_empty(cells: pa.ChunkedArray) -> Mask:
    empty: Mask = pc.fill_null(pc.utf8_is_space(cells), True).to_numpy()
    return empty
