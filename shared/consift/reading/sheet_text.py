"""The sheets of a workbook as CSV text. `workbooks` calls this in a child process.

A few bytes of a workbook can ask the parser for any amount of memory, and the parser aborts its
process when it gets none. This module imports little, so that the child starts quickly.
"""

import csv
import io
import os
from collections import defaultdict
from collections.abc import Iterator
from typing import Any

from consift.reading import limits
from consift.reading.text import cell_text

Merge = tuple[int, int, int]
"""First row, last row and column of cells that are merged downwards."""

_ODS_TABLE = "{urn:oasis:names:tc:opendocument:xmlns:table:1.0}"


def _ods_merges(content: bytes) -> dict[str, list[Merge]]:
    """calamine gives the merged cells of Excel's formats only."""
    import zipfile
    from xml.etree.ElementTree import iterparse

    merges = defaultdict(list)
    xml = zipfile.ZipFile(io.BytesIO(content)).read("content.xml")
    sheet, row, column = "", 0, 0
    events = iterparse(io.BytesIO(xml), ("start", "end")) if b"rows-spanned" in xml else ()
    for event, element in events:
        step = event, element.tag.removeprefix(_ODS_TABLE)
        if step == ("start", "table"):
            sheet, row = element.get(_ODS_TABLE + "name"), 0
        elif step in (("end", "table-cell"), ("end", "covered-table-cell")):
            if (span := int(element.get(_ODS_TABLE + "number-rows-spanned", 1))) > 1:
                merges[sheet].append((row, row + span - 1, column))
            column += int(element.get(_ODS_TABLE + "number-columns-repeated", 1))
        elif step == ("end", "table-row"):
            row, column = row + int(element.get(_ODS_TABLE + "number-rows-repeated", 1)), 0
            element.clear()
    return merges


def _rows(sheet: Any, merges: list[Merge]) -> Iterator[list[str]]:
    """Yield every row from the sheet's first, with merged values repeated downwards."""
    from python_calamine import CellError

    starting = defaultdict(list)
    for first, last, column in merges:
        starting[first].append((column - sheet.start[1], last))
    carried: dict[int, tuple[int, str]] = {}
    for number, values in enumerate(sheet.iter_rows(preserve_errors=True)):
        row = [v.value if isinstance(v, CellError) else cell_text(v) for v in values]
        carried = {column: merge for column, merge in carried.items() if merge[0] >= number}
        for column, (_, text) in carried.items():
            row[column] = text
        carried |= {c: (last, row[c]) for c, last in starting[number] if 0 <= c < len(row)}
        yield row


def _sheets(content: bytes, wanted: str | int | None) -> tuple[dict[str, str], list[str]]:
    from python_calamine import CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

    book = CalamineWorkbook.from_filelike(io.BytesIO(content))
    sheets = [sheet for sheet in book.sheets_metadata if sheet.typ == SheetTypeEnum.WorkSheet]
    names = [sheet.name for sheet in sheets]
    if wanted is None:
        chosen = [sheet.name for sheet in sheets if sheet.visible == SheetVisibleEnum.Visible]
    else:
        chosen = _named(names, wanted)
    is_ods = b"opendocument.spreadsheet" in content[:200] or b"content.xml" in content[-4000:]
    ods_merges = _ods_merges(content) if is_ods else {}
    texts = dict.fromkeys(chosen, "")
    for name in chosen:
        sheet = book.get_sheet_by_name(name, load_merged_cells=not is_ods)
        if sheet.end is None:
            continue
        if (sheet.end[0] + 1) * sheet.width > limits.SHEET_CELLS:
            raise MemoryError
        ranges = [] if is_ods else sheet.merged_cell_ranges
        merges = [(top, bottom, left) for (top, left), (bottom, _) in ranges if bottom > top]
        text = io.StringIO()
        csv.writer(text).writerows(_rows(sheet, ods_merges.get(name, merges)))
        texts[name] = text.getvalue()
    return texts, names


def _named(names: list[str], wanted: str | int) -> list[str]:
    if isinstance(wanted, str):
        found = [name for name in names if name.strip().casefold() == wanted.strip().casefold()]
        if found or not wanted.isdecimal():
            return [wanted] if wanted in found else found
    return [names[int(wanted)]] if -len(names) <= int(wanted) < len(names) else []


def sheet_texts(content: bytes, wanted: str | int | None) -> tuple[dict[str, str], list[str]]:
    """Return the text of the `wanted` sheet, or else of each visible one, and all sheets' names."""
    os.dup2(os.open(os.devnull, os.O_WRONLY), 2)  # The parser prints its panics.
    try:
        return _sheets(content, wanted)
    except (MemoryError, ImportError):
        raise
    except BaseException as error:  # A panic is no Exception.
        kind = MemoryError if "limit exceeded" in str(error) else ValueError
        raise kind(str(error)[:200]) from None
