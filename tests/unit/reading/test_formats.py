"""Workbooks, Parquet and ARFF."""

import datetime
import io

import openpyxl
import pandas as pd
import pyarrow as pa
import pytest
from pandas.testing import assert_frame_equal

from consift import InputError, read_table
from consift.reading.sources import KeptFile, Reading, load_table

NAMES = ["id", "dose", "pH", "y"]
ROWS = [["F1", 5, 1.234, 40.5], ["F1", 5, 6.8, 55], ["F1", 5, 7.4, 61]]
ROWS += [["F2", 9, 1.2, 20], ["F2", 9, 6.8, 35.25], ["F3", 2, 7.4, 80]]
EXPECTED = pd.DataFrame(ROWS, columns=NAMES)
NOTES = [["Read me"], ["Temperature", 37], ["Speed", 50]]


@pytest.mark.parametrize("kind", ["xlsx", "xls", "ods"])
def test_a_title_merged_cells_and_empty_columns_on_the_third_sheet(workbook, kind):
    rows = [[], ["Trial 7"], [], ["id", "Formula", None, None, "y"], [None, "dose", "pH"]]
    for number, (name, dose, ph, y) in enumerate(ROWS):
        first = number in (0, 3, 5)
        rows.append([name if first else None, dose if first else None, ph, None, y])
    merges = [(1, 1, 1, 5), (3, 4, 1, 1), (3, 3, 2, 3), (3, 4, 5, 5)]
    merges += [(top, bottom, c, c) for top, bottom in ((5, 7), (8, 9)) for c in (1, 2)]
    sheets = {"Notes": NOTES, "Empty": [[]], "Data": [[None, *row] for row in rows]}
    content = workbook(sheets, merges, kind)
    assert_frame_equal(read_table(content), EXPECTED)
    assert load_table(content).rows.tolist() == [6, 7, 8, 9, 10, 11]


def test_the_sheet_with_the_targets_is_read(workbook, dataset_of, refusal):
    other = [["id", "dose", "pH", "z"], *ROWS, *ROWS]
    content = workbook({"Other": other, "Data": [NAMES, *ROWS], "2": other})
    assert dataset_of(content).y[:, 0].tolist() == EXPECTED.y.tolist()
    refusal(content, "sheet", "'Other', '2'", targets="z")
    refusal(content, "sheet", "Did you mean 'Data'", sheet="Dat")
    refusal(content, "sheet", "'w'", targets="w")
    assert [load_table(content, Reading(sheet)).sheet for sheet in ("data ", 1, "1", "2", -1)] == [
        *("Data", "Data", "Data", "2", "2")
    ]


def test_a_fault_on_the_data_sheet_is_not_passed_over(workbook, refusal):
    rows = [NAMES, *ROWS[:3], [*ROWS[3], 7], *ROWS[4:]]
    refusal(workbook({"Notes": NOTES, "Data": rows}), "table", "Sheet 'Data'", "Row 5")


def test_hidden_sheets_are_read_only_by_name(workbook):
    book = openpyxl.load_workbook(io.BytesIO(workbook({"A": [NAMES, *ROWS], "B": [NAMES, *ROWS]})))
    book["A"].sheet_state = "hidden"
    book.save(content := io.BytesIO())
    assert load_table(content.getvalue()).sheet == "B"
    assert load_table(content.getvalue(), Reading("A")).sheet == "A"


def test_the_cell_types_of_a_workbook(workbook):
    rows = [
        ["day", "flag", "code", "text", "error", "both"],
        [datetime.date(2024, 1, 31), True, "007", "1,5", "#DIV/0!", "1,234"],
        [datetime.datetime(2024, 2, 1, 9), False, "012", "2,25", 1.5, 1.5],
        [None, True, "012", 3, 2, 2.5],
    ]
    table = load_table(workbook(rows))
    kinds = [field.kind for field in table.fields.values()]
    assert kinds == ["date", "boolean", "text", "number", "mixed", "mixed"]
    assert table.numbers("text").tolist() == [1.5, 2.25, 3]


def test_parquet_keeps_types_and_row_labels():
    frame = EXPECTED.assign(dose=pd.Categorical(["a", "b"] * 3)).set_axis(list("uvwxyz"))
    table = load_table(frame.to_parquet())
    assert table.rows.tolist() == list("uvwxyz")
    assert_frame_equal(read_table(frame.to_parquet()), frame.reset_index(drop=True))
    with pytest.raises(InputError, match="'lists' holds lists"):
        read_table(EXPECTED.assign(lists=[[1]] * 6).to_parquet())


ARFF = """% A comment
@RELATION trial
@attribute 'dose (mg)' numeric
@attribute grade {0,1}
@attribute note string
@data
5.5, 1, 'a, b'
?, 0, c
{0 2, 2 d}
"""


def test_arff_dense_and_sparse():
    frame = read_table(ARFF.replace("\n", "\r\n").encode())
    assert frame["dose (mg)"].fillna(-1).tolist() == [5.5, -1, 2]
    assert frame.grade.dtype == "category"
    assert frame.grade.tolist() == ["1", "0", "0"]
    assert frame.note.tolist() == ["a, b", "c", "d"]


def test_arff_with_dates_weights_and_decimals_under_integer():
    text = (
        "@relation r\n@attribute 'made on' date \"yyyy-MM-dd HH:mm\"\n@attribute date INTEGER\n"
        "@data\n'2024-01-31 10:00', 2.5, {3}\n?, 4\n{1 7}, {0.5}\n"
    )
    table = load_table(text.replace("{1 7}", "{0 2024-02-01, 1 7}").encode())
    assert (table["made on"].kind, table.numbers("date").tolist()) == ("date", [2.5, 4, 7])
    assert "weights" in table.warnings[0]


def test_any_frame_with_arrow_s_interface():
    class Frame:
        def __arrow_c_stream__(self, requested_schema=None):
            return pa.table(EXPECTED).__arrow_c_stream__(requested_schema)

    for source in (Frame(), pa.table(EXPECTED), pa.RecordBatch.from_pandas(EXPECTED)):
        assert_frame_equal(read_table(source), EXPECTED)


def test_categories_with_unsigned_codes_as_polars_has():
    column = pa.DictionaryArray.from_arrays(pa.array([1, 0, None], pa.uint32()), ["1", "2"])
    assert load_table(pa.table({"grade": column}))["grade"].labels.codes.tolist() == [1, 0, -1]


def test_a_kept_workbook_is_opened_once(workbook):
    kept = KeptFile(workbook([NAMES, *ROWS]))
    assert load_table(kept) is load_table(kept)
    assert list(load_table(kept, Reading(wanted=("y",))).fields) == NAMES
    assert kept.grids.cache_info().misses == 1


@pytest.mark.parametrize("row", ["1, 7, x", "1%, 1", "one, 1, x", "{9 1}", "1, 1, 'x"])
def test_a_bad_arff_row_is_an_input_error(row):
    with pytest.raises(InputError, match="ARFF"):
        read_table((ARFF + row).encode())
