import csv
import io

import numpy as np
import openpyxl
import pandas as pd
import pytest

import consift
from consift.export import result_tables, save_tables
from consift.results import spreadsheets
from consift.results.spreadsheets import csv_bytes, xlsx_bytes

FORMULAS = ["=1+1", "+A1", "-2+3", "@SUM(A1)", " =1"]
TEXTS = [*FORMULAS, "{=1+1}", "<b>x</b>", "<r>&</r>", "HPMC (%)", "剂量", "007", "http://a.test/"]


def test_text_in_a_workbook_is_unchanged_and_never_a_formula():
    table = pd.DataFrame([TEXTS], columns=TEXTS)
    sheet = openpyxl.load_workbook(io.BytesIO(xlsx_bytes({"t": table}))).active
    assert [[cell.value for cell in row] for row in sheet] == [TEXTS, TEXTS]
    assert {(cell.data_type, cell.hyperlink) for row in sheet for cell in row} == {("s", None)}


def test_text_in_csv_is_changed_only_where_it_would_run():
    safe = [*TEXTS[len(FORMULAS) :], "-", "-5", "a-b"]
    table = pd.DataFrame({"=name": [*FORMULAS, "a;=1", *safe], "value": -1.5})
    rows = list(csv.reader(io.StringIO(csv_bytes(table).decode("utf-8-sig"))))
    assert [row[0] for row in rows] == ["'=name", *(f"'{f}" for f in FORMULAS), "a;'=1", *safe]
    assert rows[1][1] == "-1.5"


def test_numbers_blanks_and_a_named_index_read_back():
    table = pd.DataFrame({"a": [0.125, np.nan], "b": [True, False], "c": [1, -2]})
    table = table.set_axis(pd.Index(["u", "v"], name="row"))
    pd.testing.assert_frame_equal(pd.read_csv(io.BytesIO(csv_bytes(table)), index_col=0), table)
    read = pd.read_excel(io.BytesIO(xlsx_bytes({"t": table})), index_col=0, engine="openpyxl")
    pd.testing.assert_frame_equal(read, table)


def test_rows_past_the_end_of_a_sheet_go_on_another(monkeypatch):
    monkeypatch.setattr(spreadsheets, "_SHEET_ROWS", 2)
    content = xlsx_bytes({"t": pd.DataFrame({"a": range(5)})})
    sheets = pd.read_excel(io.BytesIO(content), None, engine="openpyxl")
    assert [sheet.a.tolist() for sheet in sheets.values()] == [[0, 1], [2, 3], [4]]


@pytest.fixture
def table():
    values = np.random.default_rng(0).normal(size=(24, 3))
    table = pd.DataFrame(values, columns=["=1+1", "HPMC (%)", "noise"])
    return table.assign(y=3 * table["HPMC (%)"] + 9, z=table["=1+1"] + 9, one=1)


QUICK = {"methods": [{"search": "forward", "model": "linear"}], "resampling": {"repeats": 2}}


def test_the_tables_of_a_selection(table, tmp_path):
    families = {"all": [0, 1, 2]}
    result = consift.select(table, n_jobs=1, targets=["y", "z"], families=families, **QUICK)
    tables = result_tables(result)
    assert tables.keys() >= {"runs", "profiles", "best_subsets", "families", "estimate"}
    assert set(tables["features"].query("selected").name) == {"=1+1", "HPMC (%)"}
    assert tables["dropped"].name.tolist() == ["one"]
    by_target = result.estimate["selected"]["per_target"]
    assert tables["estimate"].loc[0, "arrmse of z"] == by_target["z"] < 1e-6
    held_out = tables["held_out"]
    assert list(held_out)[:3] == ["row", "group", "fold"]
    np.testing.assert_array_equal(held_out["y measured"], table.y[held_out.row.astype(int)])
    np.testing.assert_allclose(held_out["y predicted"], held_out["y measured"])

    paths = save_tables(result, tmp_path / "new")
    assert [path.stem for path in paths] == [*tables, "tables"]
    assert (
        consift.read_table(paths[-1], "features").name.tolist() == tables["features"].name.tolist()
    )


def test_the_tables_of_a_comparison(table):
    result = consift.compare(table, n_jobs=1, targets=["y", "z"], models="linear")
    tables = result_tables(result)
    assert tables["comparison"]["rmse mean"].tolist() == [r["rmse"]["mean"] for r in result["rows"]]
    np.testing.assert_allclose(tables["comparison"]["rmse mean"].astype(float), 0, atol=1e-6)
    assert set(tables["improvement"].against) == {"none", "random"}
    held_out = tables["held_out"].sort_values("row", key=lambda rows: rows.astype(int))
    np.testing.assert_allclose(held_out[["y predicted", "z predicted"]], table[["y", "z"]])


def test_held_out_classes_have_names_and_probabilities(table):
    table = table.assign(y=np.where(table.y > 9, "pass", "fail"))
    result = consift.compare(table, n_jobs=1, targets="y", models="linear", resampling="kfold")
    held_out = result_tables(result)["held_out"]
    assert held_out["y measured"].tolist() == table.y[held_out.row.astype(int)].tolist()
    likely = held_out["y probability of pass"] > 0.5
    assert (held_out["y predicted"] == "pass").tolist() == likely.tolist()
