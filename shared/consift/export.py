"""A result as tables, and tables as CSV and xlsx in which no cell is a formula."""

import csv
import io
import math
import re
from collections.abc import Iterator, Mapping, Sequence
from itertools import islice
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from consift.result import Result

WORKBOOK_NAME = "tables.xlsx"

# Some locales split a CSV line at semicolons, so a formula may start there too.
_FORMULA_START = re.compile(r"(^|[;\t\r\n])(?=[\s\"]*[=+\-@\uff1d\uff0b\uff0d\uff20])")
_HARMLESS = re.compile(r"[-+]|[-+]?\d+(\.\d+)?")
_SHEET_ROWS = 1_048_575


def result_tables(result: Result) -> dict[str, pd.DataFrame]:
    """Return the tables of a `select` or `compare` result by name. Empty ones are left out."""
    document = result.document
    records = _comparison(document) if "rows" in document else _selection(document)
    records["dropped"] = [dropped._asdict() for dropped in result.dataset.dropped]
    records["warnings"] = [{"warning": warning} for warning in document["warnings"]]
    tables = {name: pd.DataFrame(map(_flat, rows)) for name, rows in records.items()}
    tables["held_out"] = _held_out(result)
    return {name: table for name, table in tables.items() if len(table)}


def _selection(document: Mapping[str, Any]) -> dict[str, list[dict[str, Any]]]:
    selected, estimate = set(document["selected"]), document["estimate"] or {}
    per_target = f"{estimate.get('per_target_metric')} of"  # beside f2, these are RMSE
    return {
        "features": [
            {"name": feature["name"], "selected": feature["name"] in selected, **feature}
            for feature in document["features"]
        ],
        "estimate": [
            {"features": name, "metric": estimate["metric"]}
            | {per_target if key == "per_target" else key: value for key, value in scores.items()}
            for name, scores in estimate.items()
            if isinstance(scores, dict)
        ],
        "best_subsets": document["best_subsets"],
        "families": document["families"],
        "profiles": [row for profile in document["profiles"] for row in _unzipped(profile)],
        "baseline": document["baseline"],
        "runs": [_without(run, "history") for run in document["runs"]],
    }


def _comparison(document: Mapping[str, Any]) -> dict[str, list[dict[str, Any]]]:
    return {
        "comparison": [_without(row, "sees") for row in document["rows"]],
        "improvement": [
            {"against": name.removeprefix("against_"), **row}
            for name, rows in document["improvement"].items()
            for row in rows
        ],
        "curve_summaries": document.get("summaries") or [],
    }


def _without(record: Mapping[str, Any], key: str) -> dict[str, Any]:
    return {name: value for name, value in record.items() if name != key}


def _unzipped(record: Mapping[str, Any]) -> Iterator[dict[str, Any]]:
    """Turn a record of equally long lists into one record per position."""
    lists = {key: value for key, value in record.items() if isinstance(value, list)}
    for values in zip(*lists.values(), strict=True):
        yield {**record, **dict(zip(lists, values, strict=True))}


def _flat(record: Mapping[str, Any], prefix: str = "") -> dict[str, Any]:
    flat: dict[str, Any] = {}
    for key, value in record.items():
        if isinstance(value, dict):
            flat |= _flat(value, f"{prefix}{key} ")
        else:
            flat[prefix + key] = ", ".join(map(str, value)) if isinstance(value, list) else value
    return flat


def _held_out(result: Result) -> pd.DataFrame:
    dataset, (rows, folds, predicted) = result.dataset, result.held_out
    labels = [dataset.rows[row] for row in rows]
    columns: dict[str, Any] = {"row": labels, "group": dataset.groups[rows], "fold": folds}
    measured = dataset.y[rows]
    for index, target in enumerate(dataset.targets):
        if not dataset.classes:
            columns[f"{target} measured"] = measured[:, index]
            columns[f"{target} predicted"] = predicted[:, index]
            continue
        classes, block = dataset.classes[index], dataset.class_blocks[index]
        columns[f"{target} measured"] = _likeliest(measured[:, block], classes)
        columns[f"{target} predicted"] = _likeliest(predicted[:, block], classes)
        for name, shares in zip(classes, predicted[:, block].T, strict=True):
            columns[f"{target} probability of {name}"] = shares
    return pd.DataFrame(columns)


def _likeliest(shares: Any, classes: Sequence[str]) -> list[str | None]:
    return [None if np.isnan(row).any() else classes[row.argmax()] for row in shares]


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
    with xlsxwriter.Workbook(content, {"in_memory": True}) as book:
        bold = book.add_format({"bold": True})
        taken: set[str] = set()
        for name, table in tables.items():
            rows = _rows(table)
            header = next(rows)
            for _ in range(max(math.ceil(len(table) / _SHEET_ROWS), 1)):
                sheet = book.add_worksheet(_sheet_name(name, taken))
                _fill(sheet, [header, *islice(rows, _SHEET_ROWS)])
                sheet.set_row(0, None, bold)
                sheet.freeze_panes(1, 0)
                sheet.autofit(300)
    return content.getvalue()


def _sheet_name(name: str, taken: set[str]) -> str:
    stem = re.sub(r"[\[\]:*?/\\']", " ", name)[:27].strip() or "table"
    title = stem if stem.lower() not in taken else f"{stem} {len(taken) + 1}"
    taken.add(title.lower())
    return title


def _fill(sheet: Any, rows: Sequence[Sequence[object]]) -> None:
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
    yield from plain_rows(table)


def plain_rows(table: pd.DataFrame) -> Iterator[tuple[object, ...]]:
    """Return each row as Python's numbers, text and None."""
    return zip(*(_plain_cells(column) for _, column in table.items()), strict=True)


def _plain_cells(column: "pd.Series[Any]") -> list[object]:
    cells: list[object] = column.astype(object).where(column.notna(), None).tolist()
    if column.dtype.kind in "biuf":
        return cells
    unboxed = (cell.item() if isinstance(cell, np.generic) else cell for cell in cells)
    return [cell if isinstance(cell, str | int | float | None) else str(cell) for cell in unboxed]


def save_tables(result: Result, folder: str | PathLike[str]) -> list[Path]:
    """Write each table of a result as NAME.csv, and all as one workbook. Return the paths."""
    tables = result_tables(result)
    files = {f"{name}.csv": csv_bytes(table) for name, table in tables.items()}
    files[WORKBOOK_NAME] = xlsx_bytes(tables)
    Path(folder).mkdir(parents=True, exist_ok=True)
    for name, content in files.items():
        Path(folder, name).write_bytes(content)
    return [Path(folder, name) for name in files]
