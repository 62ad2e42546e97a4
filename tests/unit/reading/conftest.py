import io

import numpy as np
import pandas as pd
import pytest

from consift.data.preparation.prepare import prepare
from consift.errors import InputError
from consift.spec.given import parse_spec


@pytest.fixture
def table():
    """Independent normal columns x0..x4, and y from two of them."""
    values = np.random.default_rng(0).normal(size=(18, 5)).round(4)
    frame = pd.DataFrame(values).add_prefix("x")
    return frame.assign(y=(frame.x0 + 2 * frame.x3).round(4))


@pytest.fixture
def dataset_of():
    def make(source, **spec):
        return prepare(source, parse_spec({"targets": "y", **spec}))[0]

    return make


@pytest.fixture
def refusal(dataset_of):
    """Return the error that preparing gives, after checking its field and wording."""

    def refuse(source, field, *words, **spec):
        with pytest.raises(InputError) as caught:
            dataset_of(source, **spec)
        assert caught.value.field == field, caught.value
        for word in words:
            assert word in str(caught.value)
        return caught.value

    return refuse


@pytest.fixture(scope="session")
def workbook():
    """Write sheets of rows. A merge is (first row, last row, first column, last column)."""

    def write(sheets, merges=(), kind="xlsx"):
        sheets = sheets if isinstance(sheets, dict) else {"Data": sheets}
        content = io.BytesIO()
        {"xlsx": _xlsx, "xls": _xls, "ods": _ods}[kind](sheets, merges).save(content)
        return content.getvalue()

    return write


def _cells(rows):
    return [(r, c, v) for r, row in enumerate(rows) for c, v in enumerate(row) if v is not None]


def _xlsx(sheets, merges):
    import openpyxl

    book = openpyxl.Workbook()
    book.remove(book.active)
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row, column, value in _cells(rows):
            sheet.cell(row + 1, column + 1, value)
    for top, bottom, left, right in merges:
        sheet.merge_cells(None, top + 1, left + 1, bottom + 1, right + 1)
    return book


def _xls(sheets, merges):
    import xlwt

    book = xlwt.Workbook()
    for name, rows in sheets.items():
        sheet = book.add_sheet(name, cell_overwrite_ok=True)
        for cell in _cells(rows):
            sheet.write(*cell)
    for merge in merges:
        sheet.merge(*merge)
    return book


def _ods(sheets, merges):
    from odf.opendocument import OpenDocumentSpreadsheet
    from odf.table import Table, TableCell, TableRow

    book = OpenDocumentSpreadsheet()
    spans = {
        (top, left): {
            "numberrowsspanned": bottom - top + 1,
            "numbercolumnsspanned": right - left + 1,
        }
        for top, bottom, left, right in merges
    }
    for name, rows in sheets.items():
        sheet = Table(name=name)
        for r, values in enumerate(rows):
            row = TableRow()
            for c, value in enumerate(values or [None]):
                typed = {}
                if isinstance(value, str):
                    typed = {"valuetype": "string", "stringvalue": value}
                elif value is not None:
                    typed = {"valuetype": "float", "value": value}
                row.addElement(TableCell(**typed, **spans.get((r, c), {})))
            sheet.addElement(row)
        book.spreadsheet.addElement(sheet)
    return book
