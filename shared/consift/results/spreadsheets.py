"""Tables as JSON records, and as CSV and xlsx in which no cell is a formula."""

import csv
import io
import math
import re
import tempfile
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

# Some locales split a CSV line at semicolons, so a formula may start there too.
_FORMULA_START = re.compile(r"(^|[;\t\r\n])(?=[\s\"]*[=+\-@\uff1d\uff0b\uff0d\uff20])")
_HARMLESS = re.compile(r"[-+]|[-+]?\d+(\.\d+)?")
_SHEET_ROWS = 1_048_575
"""Excel's limit, less the header."""
_WIDEST = 42
_CELLS_AT_ONCE = 100_000


def csv_bytes(table: pd.DataFrame) -> bytes:
    """Return a table as CSV in UTF-8. An index is written if it has a name.

    CSV cannot mark a cell as text, so text that a spreadsheet would run gets an apostrophe first.
    """
    text = io.StringIO()
    csv.writer(text).writerows(map(_defused, row) for row in _rows(table))
    content = text.getvalue()
    # Excel reads UTF-8 only after a byte-order mark.
    return content.encode("ascii" if content.isascii() else "utf-8-sig", errors="replace")


def _defused(cell: object) -> object:
    if isinstance(cell, str) and not _HARMLESS.fullmatch(cell):
        return _FORMULA_START.sub(r"\1'", cell)
    return cell


def xlsx_bytes(tables: Mapping[str, pd.DataFrame]) -> bytes:
    """Return a workbook with a sheet per table. Text is stored as text, exactly as it is."""
    import xlsxwriter

    content = io.BytesIO()
    with tempfile.TemporaryDirectory(prefix="consift-") as folder:
        # Each row goes to a file at once. In memory a cell would take several hundred bytes.
        book = xlsxwriter.Workbook(content, {"constant_memory": True, "tmpdir": folder})
        bold = book.add_format({"bold": True})
        for name, table in tables.items():
            for start in range(0, max(len(table), 1), _SHEET_ROWS):
                sheet = book.add_worksheet(f"{name} {start // _SHEET_ROWS + 1}" if start else name)
                sheet.set_row(0, None, bold)
                sheet.freeze_panes(1, 0)
                for at, cells in enumerate(zip(*_rows(table.head(100)), strict=True)):
                    width = max(len(f"{c:.10g}" if isinstance(c, float) else str(c)) for c in cells)
                    sheet.set_column(at, at, min(width + 2, _WIDEST))
                _fill(sheet, _rows(table.iloc[start : start + _SHEET_ROWS]))
        try:
            book.close()
        except xlsxwriter.exceptions.FileCreateError as error:
            raise error.args[0] from None
    return content.getvalue()


def _fill(sheet: Any, rows: Iterable[Sequence[object]]) -> None:
    for number, row in enumerate(rows):
        for column, cell in enumerate(row):
            if isinstance(cell, bool):
                sheet.write_boolean(number, column, cell)
            elif isinstance(cell, int | float) and math.isfinite(cell):
                sheet.write_number(number, column, cell)
            elif cell is not None:
                _write_text(sheet, number, column, str(cell))


def _write_text(sheet: Any, row: int, column: int, text: str) -> None:
    # XlsxWriter takes text in <r> tags for its own markup, and would not escape it.
    if text.startswith("<r>") and text.endswith("</r>"):
        sheet.write_rich_string(row, column, text[0], text[1], text[2:])
    else:
        sheet.write_string(row, column, text)


def _rows(table: pd.DataFrame) -> Iterator[Sequence[object]]:
    """Yield the header, then each row."""
    if any(name is not None for name in table.index.names):
        table = table.reset_index(allow_duplicates=True)
    yield [str(name) for name in table.columns]
    yield from _plain_rows(table)


def _plain_rows(table: pd.DataFrame) -> Iterator[tuple[object, ...]]:
    """Yield each row as Python's numbers, text and None."""
    step = max(100, _CELLS_AT_ONCE // max(table.shape[1], 1))
    for start in range(0, len(table), step):
        columns = table.iloc[start : start + step].items()
        yield from zip(*(_plain_cells(column) for _, column in columns), strict=True)


def _plain_cells(column: "pd.Series[Any]") -> list[object]:
    cells: list[object] = column.astype(object).where(column.notna(), None).tolist()
    if column.dtype.kind in "biuf":
        return cells
    unboxed = (cell.item() if isinstance(cell, np.generic) else cell for cell in cells)
    return [cell if isinstance(cell, str | int | float | None) else str(cell) for cell in unboxed]


def as_records(table: pd.DataFrame) -> list[dict[str, Any]]:
    """Return the rows as JSON data, each with its label as `row`."""
    names = ["row", *table.columns]
    return [
        dict(zip(names, (str(label), *cells), strict=True))
        for label, cells in zip(table.index.tolist(), _plain_rows(table), strict=True)
    ]
