"""How large a table may be. Each limit is checked before the memory for it is taken."""

from consift.errors import InputError

MEGABYTE = 1_000_000

FILE_BYTES = 500 * MEGABYTE
UNPACKED_BYTES = 1000 * MEGABYTE
"""A workbook or Parquet file, once decompressed."""
MIN_ROWS, ROWS = 5, 10_000_000
COLUMNS = 50_000
CELLS = 100_000_000
SHEET_CELLS = 20_000_000
"""The rectangle from a worksheet's first filled cell to its last."""
WORKBOOK_MEMORY = 2000 * MEGABYTE
WORKBOOK_SECONDS = 120
ENCODED_COLUMNS = 250_000
"""With one column per category. The forest engine takes no more."""
JOB_ROWS = 2_000_000
ENCODED_CELLS = 40_000_000
"""Of features and targets together: 320 MB, of which a job holds several copies."""
NEW_ROWS = 1_000_000
"""Of one prediction. Its inputs and answers together are held to `ENCODED_CELLS` too."""
CLASSES = 100
MAGNITUDE = 1e100
"""Sums of squares of larger numbers could overflow."""

_REMEDY = "Remove the rows or columns that the job does not need."


def check_file_size(size: int) -> None:
    if size > FILE_BYTES:
        raise InputError(
            f"The file is larger than the limit of {FILE_BYTES // MEGABYTE} MB. {_REMEDY}", "table"
        )


def check_unpacked_size(size: int) -> None:
    if size > UNPACKED_BYTES:
        raise InputError(
            f"The file unpacks to more than the limit of {UNPACKED_BYTES // MEGABYTE:,} MB. "
            "Save only the table that the job needs.",
            "table",
        )


def check_shape(rows: int, columns: int) -> None:
    sizes = ("columns", columns, COLUMNS), ("rows", rows, ROWS), ("cells", rows * columns, CELLS)
    for noun, count, limit in sizes:
        if count > limit:
            raise InputError(
                f"The table has {count:,} {noun}, and the limit is {limit:,}. {_REMEDY}", "table"
            )


class TooManyCells(InputError):
    """The encoded table is past the limit that `check_encoded` was given."""


def check_encoded(rows: int, widths: dict[str, int], outputs: int, most_cells: int) -> None:
    """`widths` has the number of columns that each feature becomes, and `outputs` the targets'."""
    if rows > JOB_ROWS:
        raise InputError(
            f"The job has {rows:,} rows, and the limit is {JOB_ROWS:,}. Use fewer.", "table"
        )
    columns = sum(widths.values()) + outputs
    if columns > ENCODED_COLUMNS or rows * columns > most_cells:
        widest = max(widths, key=widths.__getitem__)
        remedy = "Use fewer rows or columns."
        if widths[widest] > 1:
            remedy = (
                f"Column {widest!r} has the most categories ({widths[widest]:,}): `ignore` it, or "
                "make it the `group`."
            )
        raise TooManyCells(
            f"With a column per category and class, the table has {columns:,} columns and "
            f"{rows * columns:,} cells. The limits are {ENCODED_COLUMNS:,} and {most_cells:,}. "
            + remedy,
            "table",
        )
