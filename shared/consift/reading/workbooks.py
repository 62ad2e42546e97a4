"""Read xlsx, xls and ods workbooks."""

import io
import zipfile
from collections.abc import Callable, Collection, Sequence
from dataclasses import replace

from consift.errors import InputError, suggestion
from consift.processes import ChildEnded, Pool
from consift.reading import limits
from consift.reading.delimited import split_cells
from consift.reading.grid import Grid
from consift.reading.sheet_text import sheet_texts
from consift.reading.table import Table
from consift.reading.text import quoted

_ZIP = b"PK\x03\x04"
SIGNATURES = (_ZIP, b"\xd0\xcf\x11\xe0")
_ROWS_OF_A_NOTE = 4
"""A sheet with no more rows is likelier to hold settings than data."""


class SeveralSheetsError(InputError):
    """More than one sheet could be the table. `tables` are those, in the workbook's order."""

    def __init__(self, message: str, tables: Sequence[Table] = ()) -> None:
        super().__init__(message, "sheet")
        self.tables = tables


def table_on_sheets(
    grids: dict[str, Grid], sheets: list[str], cut: Callable[[Grid], Table], wanted: Collection[str]
) -> Table:
    """Return the one sheet that looks most like a table with the `wanted` names."""
    tables, faults = [], []
    for name, grid in grids.items():
        try:
            tables.append(replace(cut(grid), sheet=name, sheets=tuple(sheets)))
        except InputError as fault:
            faults.append((len(grid.lengths), InputError(f"Sheet {name!r}: {fault}", "table")))

    def fit(table: Table) -> tuple[int, bool, bool]:
        named = sum(bool(table.finder.positions(name)) for name in wanted)
        numeric = len(table.fields) > 1 and any(f.kind == "number" for f in table.fields.values())
        return named, numeric, len(table) > _ROWS_OF_A_NOTE

    best = max(map(fit, tables), default=(0, False, False))
    fitting = [table for table in tables if fit(table) == best]
    # A fault in what is probably the data must not send the job to some other sheet.
    rows, fault_of_longest = max(faults, key=lambda pair: pair[0], default=(0, None))
    if fault_of_longest and rows > max(map(len, fitting), default=0) and not best[0]:
        raise fault_of_longest
    if not fitting:
        raise InputError("The workbook has no cells to read. Is the `sheet` empty?", "table")
    if len(fitting) == 1:
        return fitting[0]
    listed = quoted((table.sheet for table in fitting), 12)
    said = f"The sheets {listed} all hold a table that fits. Choose one with `sheet`."
    if wanted and not best[0]:
        said = (
            f"None of the sheets {quoted(sheets, 12)} has a column {quoted(wanted)}. "
            "Check the names, or give `sheet`, or `transpose` if the samples are in columns."
        )
    raise SeveralSheetsError(said, fitting)


def read_grids(content: bytes, sheet: str | int | None) -> tuple[dict[str, Grid], list[str]]:
    """Return the cells of `sheet`, or of each visible sheet that has any, and all sheet names."""
    try:
        if content.startswith(_ZIP):
            members = zipfile.ZipFile(io.BytesIO(content)).infolist()
            limits.check_unpacked_size(sum(member.file_size for member in members))
        with Pool(0, limits.WORKBOOK_MEMORY).lend() as child:
            child.kill_after(limits.WORKBOOK_SECONDS)
            texts, names = child.call(sheet_texts, content, sheet)
    except InputError:
        raise
    except (ChildEnded, MemoryError):
        raise InputError(
            f"The workbook is too large to read: the limit for a sheet is {limits.SHEET_CELLS:,} "
            "cells, counted up to its last filled one. Delete stray cells far from the table, "
            "name the one `sheet` to read, or save the table as CSV.",
            "table",
        ) from None
    except (zipfile.BadZipFile, NotImplementedError, ValueError) as error:
        raise InputError(
            f"The file cannot be read as a workbook ({error}). It may be damaged, have a password, "
            f"or be past the limit of {limits.SHEET_CELLS:,} cells. Save the table again as xlsx "
            "or CSV.",
            "table",
        ) from None
    if sheet is not None and not texts:
        hint = suggestion(str(sheet), names)
        raise InputError(f"The workbook has no sheet {sheet!r}. {hint}", "sheet")
    return {name: split_cells(text.encode(), ",") for name, text in texts.items() if text}, names
