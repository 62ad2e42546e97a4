"""Read xlsx, xls and ods workbooks."""

import io
import json
import os
import subprocess
import sys
import zipfile
from collections.abc import Callable, Collection, Sequence
from dataclasses import replace
from typing import Any

from consift.errors import ConsiftError, InputError, suggestion
from consift.reading import limits, sheet_text
from consift.reading.delimited import read_sheet
from consift.reading.grid import Grid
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
        found = sum(bool(table.finder.positions(name)) for name in wanted)
        numeric = len(table.fields) > 1 and any(f.kind == "number" for f in table.fields.values())
        return found, numeric, len(table) > _ROWS_OF_A_NOTE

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
    if wanted and not best[0]:
        raise SeveralSheetsError(
            f"None of the sheets {quoted(sheets, 12)} has a column {quoted(wanted)}. "
            "Check the names, or give `sheet`, or `transpose` if the samples are in columns.",
            fitting,
        )
    raise SeveralSheetsError(
        f"The sheets {quoted((table.sheet for table in fitting), 12)} all hold a table that fits. "
        "Choose one with `sheet`.",
        fitting,
    )


def read_grids(content: bytes, sheet: str | int | None) -> tuple[dict[str, Grid], list[str]]:
    """Return the cells of `sheet`, or of each visible sheet that has any, and all sheet names."""
    if content.startswith(_ZIP):
        try:
            members = zipfile.ZipFile(io.BytesIO(content)).infolist()
        except (zipfile.BadZipFile, NotImplementedError, ValueError) as error:
            raise _unreadable(str(error)) from None
        limits.check_unpacked_size(sum(member.file_size for member in members))
    answer = _convert(content, sheet)
    if "error" in answer:
        raise _unreadable(answer["error"])
    if sheet is not None and not answer["found"]:
        hint = suggestion(str(sheet), answer["names"])
        raise InputError(f"The workbook has no sheet {sheet!r}. {hint}", "sheet")
    grids = {name: read_sheet(text) for name, text in answer["texts"].items()}
    return grids, answer["names"]


def _convert(content: bytes, sheet: str | int | None) -> dict[str, Any]:
    """Return what `sheet_text` prints."""
    try:
        done = subprocess.run(
            [sys.executable, "-P", "-m", sheet_text.__name__, json.dumps(sheet)],
            input=content,
            capture_output=True,
            timeout=limits.WORKBOOK_SECONDS,
            env=os.environ | {"PYTHONPATH": os.pathsep.join(filter(None, sys.path))},
            check=True,
        )
    except (subprocess.CalledProcessError, subprocess.TimeoutExpired) as failure:
        if b"ModuleNotFoundError" in (failure.stderr or b""):
            raise ConsiftError("Reading workbooks needs python-calamine. Install it.") from None
        raise InputError(
            f"The workbook is too large to read: the limit for a sheet is {limits.SHEET_CELLS:,} "
            "cells, counted up to its last filled one. Delete stray cells far from the table, "
            "name the one `sheet` to read, or save the table as CSV.",
            "table",
        ) from None
    answer: dict[str, Any] = json.loads(done.stdout)
    return answer


def _unreadable(cause: str) -> InputError:
    return InputError(
        f"The file cannot be read as a workbook ({cause}). It may be damaged, have a password, or "
        f"be past the limit of {limits.SHEET_CELLS:,} cells. Save the table again as xlsx or CSV.",
        "table",
    )
