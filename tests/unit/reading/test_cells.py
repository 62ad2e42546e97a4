"""What the cells of a column are taken to be."""

import numpy as np
import pandas as pd
import pytest

from consift import read_table
from consift.reading.sources import load_table

NAN = np.nan


def csv_with(cells, separator="\t", beside="1"):
    rows = [f"r{row}{separator}{cell}{separator}{beside}" for row, cell in enumerate(cells)]
    return "\n".join([separator.join(["id", "x", "other"]), *rows]).encode()


@pytest.mark.parametrize("repeats", [1, 800])
@pytest.mark.parametrize(
    ("cells", "options", "numbers"),
    [
        (["1", "  ", "NA", "n/a", "-", "#N/A", " 2 "], {}, [1, NAN, NAN, NAN, NAN, NAN, 2]),
        (["1e-3", "+2", ".5", "\u22124", "\uff15"], {}, [0.001, 2, 0.5, -4, 5]),
        (["1.234", "2.500", "950"], {}, [1.234, 2.5, 950]),
        (["1,234", "2,5", "NA"], {}, [1.234, 2.5, NAN]),
        (["1,234", "12,345.5", "950"], {}, [1234, 12345.5, 950]),
        (["1,234", "950", "7"], {"beside": "0.5"}, [1234, 950, 7]),
        (["1,234", "950", "7"], {"beside": "0,5"}, [1.234, 950, 7]),
        (["1.234", "950", "7"], {"beside": "0,5"}, [1234, 950, 7]),
        (["1.234", "950", "7"], {"separator": ";", "beside": "0.5"}, [1.234, 950, 7]),
        (["1,234", "2,500", "7,125"], {"separator": ";"}, [1.234, 2.5, 7.125]),
        (["1.234,5", "2.000.000", "7"], {"separator": ";"}, [1234.5, 2e6, 7]),
        (["1\u00a0234,5", "1,5E-3", "7"], {"separator": ";"}, [1234.5, 0.0015, 7]),
        (["45%", "7.5 %", "0"], {}, [45, 7.5, 0]),
        (["5 mg/mL", "10mg/mL", ""], {}, [5, 10, NAN]),
    ],
)
def test_numbers(cells, options, numbers, repeats):
    table = load_table(csv_with(cells * repeats, **options))
    assert table["x"].kind == "number"
    np.testing.assert_array_equal(table.numbers("x"), numbers * repeats)


@pytest.mark.parametrize(
    ("odd", "usual", "options", "cause"),
    [
        ("<0.05", "1.5", {}, "not a number"),
        ("1.412.698.315", "1.5", {}, "not a number"),
        ("1.412.698.315", "15", {}, "not a number"),
        ("1.412.698.315", "1,5", {"separator": ";"}, "not a number"),
        ("#DIV/0!", "1.5", {}, "not a number"),
        ("none", "1.5", {}, "not a number"),
        ("2024-05-01", "1.5", {}, "not a number"),
        ("10²", "1.5", {}, "not a number"),
        ("inf", "1.5", {}, "infinite"),
        ("1 g", "5 mg", {}, "unit"),
        ("45%", "0.4", {}, "unit"),
        ("2,5", "1.5", {}, "decimal mark"),
        ("1,234", "950", {}, "thousands"),
        ("1.234", "950", {"separator": ";"}, "thousands"),
    ],
)
def test_an_odd_cell_is_named_by_column_row_and_value(refusal, odd, usual, options, cause):
    lines = csv_with([usual] * 3 + [odd] + [usual] * 4, **options).decode().splitlines()
    text = "\n".join([lines[0], *(line + str(row**2) for row, line in enumerate(lines[1:]))])
    refusal(text.encode(), "table", "'x'", "row 5", odd, cause, targets="other")


@pytest.mark.parametrize(
    ("cells", "kind"),
    [
        (["NA", "None", "EU"], "text"),
        (["007", "012", "120"], "text"),
        (["50:50", "75:25", "85:15"], "text"),
        (["<5", "5-10", ">10"], "text"),
        (["K4M", "K15M", "0"], "text"),
        (["5MG", "10M", "20M", "40M"], "text"),
        (["0", "0", "0", "PVP"], "text"),
        (["0", "0", "0", "<0.1"], "mixed"),
        (["nov.18", "maj.19"], "date"),
        (["Decane 10", "Octanol 20"], "text"),
        (["1A", "2A", "1B"], "text"),
        (["TRUE", "false", ""], "boolean"),
        (["2024-01-31", "2024-02-01T10:00:00Z", ""], "date"),
        (["31.01.2024", "1/2/2024", "3 Feb 2024"], "date"),
        (["", "NA", " "], "empty"),
        (["<1", "<1", "<1", "2.5"], "mixed"),
        (["1.5 ± 0.1", "2.5 ± 0.1"], "mixed"),
        ([f"{n} strokes" for n in range(8)], "mixed"),
    ],
)
def test_kinds(cells, kind):
    assert load_table(csv_with(cells))["x"].kind == kind
    assert load_table(csv_with(cells * 800))["x"].kind == kind


@pytest.mark.parametrize(
    ("cells", "categories"),
    [
        (["Drug A", "Drug A ", " Drug\u00a0 A", "B"], ("B", "Drug A")),
        (["caf\u00e9", "cafe\u0301"], ("caf\u00e9",)),
        (["male", "Male", "male", "male.", "FEMALE"], ("FEMALE", "male")),
        (["St John's", "St John's", "St John\u2019s"], ("St John's",)),
        (["AA", "Aa", "aa"], ("AA", "Aa", "aa")),
        (["AaBb", "AABB"], ("AABB", "AaBb")),
        (["NA", "None", "EU", ""], ("EU", "NA", "None")),
        (["007", "7", "07"], ("007", "07", "7")),
        (["12", "12.0", "1.5"], ("1.5", "12")),
        (["1.1", "1.10", "1.2"], ("1.1", "1.10", "1.2")),
        (["1" * 20, "1" * 19 + "2"], ("1" * 20, "1" * 19 + "2")),
    ],
)
def test_categories(cells, categories):
    assert load_table(csv_with(cells))["x"].labels.names == categories


def test_read_table_leaves_a_mixed_column_as_text_and_says_so():
    with pytest.warns(UserWarning, match="Column 'x', row 3: '<0.05'"):
        assert read_table(csv_with(["1.5", "<0.05", "2"])).x.tolist() == ["1.5", "<0.05", "2"]


def test_ids_that_numbers_would_merge_stay_text():
    ids = {"batch": ["1.1", "1.10"], "barcode": ["1" * 20, "1" * 19 + "2"]}
    assert read_table(pd.DataFrame(ids)).to_dict("list") == ids
    assert read_table(csv_with(ids["barcode"])).x.tolist() == ids["barcode"]


def test_the_frame_can_be_edited():
    frame = read_table(csv_with(["1.5", "2.5"]))
    frame.loc[0, "x"] = 9
    assert frame.x.tolist() == [9, 2.5]


def test_the_types_of_a_dataframe():
    frame = pd.DataFrame(
        {
            "count": pd.array([1, None, 3], "Int64"),
            "flag": pd.array([True, None, False], "boolean"),
            "level": pd.Categorical([1, 2, None]),
            "typed": ["1.5", " 2 ", None],
            "objects": [1, 2.5, "3"],
            "day": pd.to_datetime(["2024-01-01", None, "2024-03-01"]),
            "span": pd.to_timedelta([1, 2, 3], "h"),
            "nothing": None,
            7: np.float32([1, 2, 3]),
        }
    )
    kinds = {name: field.kind for name, field in load_table(frame).fields.items()}
    assert kinds == {
        **dict.fromkeys(["count", "typed", "objects", "7"], "number"),
        "flag": "boolean",
        "level": "text",
        "day": "date",
        "span": "date",
        "nothing": "empty",
    }
    pd.testing.assert_frame_equal(read_table(read_table(frame)), read_table(frame))


def test_a_missing_date_as_a_name():
    assert list(read_table(pd.DataFrame([[1, 2]], columns=["a", pd.NaT]))) == ["a", "unnamed"]


def test_two_levels_of_column_names_in_a_dataframe():
    columns = pd.MultiIndex.from_tuples([("dose", ""), ("Acid", "Q"), ("Buffer", "Q"), ("a", "pH")])
    assert list(read_table(pd.DataFrame([[1, 2, 3, 4]], columns=columns))) == [
        *("dose", "Acid Q", "Buffer Q", "pH")
    ]
