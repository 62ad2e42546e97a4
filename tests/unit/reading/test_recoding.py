"""`read_as` and `transpose`, and the suggestions that lead to them."""

import numpy as np
import pytest

from consift import InputError
from consift.data.preparation.new_rows import encode_new_rows
from consift.data.preparation.prepare import prepare
from consift.preview import preview
from consift.service.job_files import as_files
from consift.spec.given import parse_spec


@pytest.fixture
def spoiled(table):
    table = table.astype(object).assign(state=["ND", "NY"] * 9)
    table.loc[2, ["x0", "x1", "x2", "x3", "y"]] = "BLQ", "#DIV/0!", "inf", -99, "ND"
    return table


@pytest.mark.parametrize("form", [{}, {"sep": ";"}, None])
def test_read_as_mends_all_that_one_message_names(spoiled, table, dataset_of, refusal, form):
    source = spoiled if form is None else spoiled.to_csv(index=False, **form).encode()
    refusal(source, "table", "'x0'", "'x1'", "'x2'", "'y'", "`read_as`")
    dataset = dataset_of(source, read_as={"blq": 0.25, -99: None, "ND": 1, "*": None})
    np.testing.assert_array_equal(dataset.x[2], [1, 0, 0.25, np.nan, np.nan, np.nan, table.x4[2]])
    np.testing.assert_array_equal(dataset.x[3:, 2:], table.iloc[3:, :5])
    assert dataset.y[2] == 1
    assert "changed 5 cells" in dataset.warnings[0]


def test_cells_that_read_as_leaves_are_still_refused_or_left_to_where(spoiled, dataset_of, refusal):
    spoiled = spoiled[["x0", "state", "x4"]].rename(columns={"x4": "y"})
    spoiled.loc[5, "x0"] = "lost"
    refusal(spoiled, "table", "row 5: 'lost'", read_as={"BLQ": 0.5})
    assert dataset_of(spoiled, read_as={"BLQ": 0.5}, where={"state": "ND"}).x[1] == 0.5


def test_joined_exports_with_other_orders_of_columns_are_not_mended(table, refusal):
    text = table[:9].to_csv(index=False) + table.iloc[9:, ::-1].to_csv(index=False)
    refusal(text.encode(), "table", "Row 11 repeats the column names in another order")


def test_new_rows_are_mended_as_the_job_s_were(table):
    dataset, spec = prepare(table, parse_spec({"targets": "y", "read_as": {"BLQ": 2, "*": None}}))
    new = encode_new_rows({"x0": "BLQ", "x1": "lost"}, dataset, spec, 0b11)
    np.testing.assert_array_equal(new.x, [[2, np.nan]])


@pytest.mark.parametrize("samples", ["S{}", "{}", "10{}7"])
@pytest.mark.parametrize("form", ["csv", "titled", "xlsx", "index", "column", "sent"])
def test_samples_in_columns(table, dataset_of, workbook, samples, form):
    table = table.assign(drug=["A", "B"] * 9)
    turned = table.set_axis([samples.format(n + 1) for n in range(18)]).T.rename_axis("gene")
    source = {
        "csv": lambda: turned.to_csv().encode(),
        "titled": lambda: b"Trial 7\n" + turned.to_csv().encode(),
        "xlsx": lambda: workbook([["gene", *turned], *turned.reset_index().to_numpy().tolist()]),
        "index": lambda: turned,
        "column": turned.reset_index,
        "sent": lambda: as_files(turned, {})["table"][1],
    }[form]()
    with pytest.raises(InputError, match="transpose"):
        dataset_of(source)
    got, spec = prepare(source, parse_spec({"targets": "y", "transpose": True}))
    np.testing.assert_array_equal(np.c_[got.x, got.y], np.c_[dataset_of(table).x, table.y])
    assert got.rows[0] == samples.format(1)
    for new in (source, table):
        np.testing.assert_array_equal(encode_new_rows(new, got, spec, got.everything).x, got.x)


def test_taking_each_suggestion_leads_to_a_job(spoiled):
    spoiled = spoiled.drop(columns="state").assign(count=range(1, 19))
    content, spec = spoiled.add_prefix("S", axis=0).T.to_csv().encode(), {"targets": "y"}
    assert preview(content)["suggestions"][0]["spec"] == {"transpose": True}
    for key in ("transpose", "read_as"):
        spec |= preview(content, spec)["suggestions"][0]["spec"]
        assert key in spec
    assert preview(content, spec)["error"] is None


def test_what_the_values_leave_open_is_suggested(table):
    table = table.rename(columns={"x0": "30 min", "x1": "1 h"}).assign(n2=range(18))
    table["made"] = [f"2024-01-{day:02}" for day in range(1, 19)]
    offers = preview(table, {"targets": [0, 1], "ignore": "y"})["suggestions"]
    assert [offer["spec"] for offer in offers] == [
        {"ignore": ["y", "n2"]},
        {"order": "made"},
        {"times": [30, 60], "time_unit": "min"},
    ]
