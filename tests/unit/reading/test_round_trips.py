"""Whatever is written, in whichever way, reads back as it was."""

import csv
from contextlib import suppress

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pandas.testing import assert_frame_equal

from consift import InputError, read_table
from consift.data.preparation.prepare import prepare
from consift.preview import preview
from consift.results.spreadsheets import xlsx_bytes
from consift.service.job_files import as_files
from consift.spec.given import parse_spec

WORDS = st.from_regex(r"[xqzµé剂][a-c]([ ,;|\"%=<(]?[a-c0-9]){0,3}", fullmatch=True)
NUMBERS = st.floats(-1e12, 1e12).map(lambda value: float(f"{value:.12g}"))


@st.composite
def tables(draw):
    names = draw(st.lists(WORDS, min_size=2, max_size=5, unique=True))
    size = draw(st.integers(1, 7))

    def column(cells):
        return draw(st.lists(cells, min_size=size, max_size=size))

    # Two decimals leave no doubt about which mark is the decimal one.
    columns = [[whole + 0.25 for whole in column(st.integers(0, 999))]]
    for _ in names[1:]:
        cells = draw(st.sampled_from([NUMBERS, st.integers(-9999, 9999), WORDS, st.booleans()]))
        columns.append(column(cells))
        if cells is NUMBERS and size > 1:
            columns[-1][draw(st.integers(0, size - 1))] = np.nan
    return pd.DataFrame(dict(zip(names, columns, strict=True)))


def assert_same(read, written):
    assert_frame_equal(read, written, check_dtype=False, check_exact=True)


@settings(max_examples=80)
@given(
    tables(),
    st.sampled_from([(",", "."), (";", ","), (";", "."), ("\t", "."), ("\t", ","), (",", ",")]),
    st.sampled_from(["utf-8", "utf-8-sig", "utf-16"]),
    st.sampled_from(["\n", "\r\n"]),
    st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
    st.sampled_from(["", "Trial 7\n", "\nTrial 7\n\n"]),
)
def test_text(table, marks, encoding, newline, quoting, title):
    text = table.to_csv(
        index=False, sep=marks[0], decimal=marks[1], lineterminator=newline, quoting=quoting
    )
    assert_same(read_table((title + text).encode(encoding)), table)


@settings(max_examples=12)
@given(tables())
def test_workbook_parquet_and_dataframe(table):
    for source in (xlsx_bytes({"Data": table}), table.to_parquet(), table):
        assert_same(read_table(source), table)


@settings(max_examples=100)
@given(st.binary(max_size=60) | st.text('ab01.,;"\t\n\r #-%', max_size=60).map(str.encode))
def test_any_bytes_give_a_preview_or_an_input_error(content):
    with suppress(InputError):
        shown = preview(content, {"targets": -1})
        assert shown["rows"] > 0
        assert shown["error"] or shown["data"]


@settings(max_examples=15)
@given(st.permutations(range(10)))
def test_the_order_of_columns_changes_nothing(order):
    rng = np.random.default_rng(1)
    table = pd.DataFrame(rng.normal(size=(12, 3)).repeat(2, axis=0), columns=["b", "A", "c"])
    table = table.assign(a=table.b, one=1, two=2, row=range(24), lot=list("uvwxyz") * 4)
    table = table.assign(gap=[np.nan, np.nan, *[1, 1, 2, 2] * 5, 3, 3], y=rng.normal(size=24))
    spec = parse_spec({"targets": "y", "bundles": {"pair": ["c", "A"]}})
    assert prepare(table.iloc[:, order], spec)[0].digest == prepare(table, spec)[0].digest


@pytest.mark.parametrize("form", ["csv", "xlsx", "parquet", "read"])
def test_every_source_gives_the_same_dataset(table, dataset_of, form):
    table = table.assign(drug=["A", "B", None] * 6, coated=[True, False] * 9)
    text = table.to_csv(index=False).encode()
    sources = {"csv": text, "xlsx": xlsx_bytes({"Data": table}), "parquet": table.to_parquet()}
    got, expected = dataset_of(sources.get(form) or read_table(text)), dataset_of(table)
    np.testing.assert_array_equal(got.x, expected.x)
    np.testing.assert_array_equal(got.y, expected.y)
    assert (got.columns, got.warnings) == (expected.columns, expected.warnings)


@pytest.mark.parametrize("as_records", [False, True])
def test_a_table_that_is_sent_to_a_server_gives_the_same_dataset(table, dataset_of, as_records):
    table = table.assign(dose=["5 mg", "10 mg", None] * 6, count=[1, None, 3] * 6)
    source = table.to_dict("records") if as_records else table
    sent = dataset_of(as_files(source, {})["table"][1])
    assert (sent.units, sent.digest) == ({"dose": "mg"}, dataset_of(source).digest)


@pytest.mark.parametrize("rows", [3, 300])
def test_records_and_frames_of_any_length_are_read_alike(rows):
    columns = {
        "whole": [1, 2, 3],
        "barcode": [2**60, 2**60 + 1, 2**60 + 2],
        "amount": [0.5, None, 2],
        "flag": [True, False, True],
    }
    frame = pd.DataFrame({name: cells * (rows // 3) for name, cells in columns.items()})
    expected = frame.astype({"barcode": "str"})
    for source in (frame, frame.astype(object), frame.to_dict("records")):
        assert_frame_equal(read_table(source), expected)
