import numpy as np
import pandas as pd
import pytest

from consift import InputError
from consift.data.preparation.new_rows import encode_new_rows
from consift.data.preparation.prepare import prepare
from consift.data.subsets import subset_of
from consift.reading import limits
from consift.spec.given import parse_spec


@pytest.fixture
def training(table):
    return table.assign(
        drug=["Drug A", "Drug B", "NA"] * 6, lot=["007", "012"] * 9, z=table.x1, X0=-table.x0
    )


@pytest.fixture
def encode(training):
    dataset, spec = prepare(training, parse_spec({"targets": "y", "bundles": {"pair": [2, 3]}}))
    index = {feature.name: at for at, feature in enumerate(dataset.features)}

    def run(source, *features, **wanted):
        subset = subset_of(index[name] for name in features) if features else dataset.everything
        return encode_new_rows(source, dataset, spec, subset, **wanted)

    run.dataset = dataset
    return run


def known(new):
    return [row[~np.isnan(row)].tolist() for row in new.x]


def test_the_training_table_encodes_as_it_did(training, encode):
    new = encode(training.iloc[:, ::-1].to_csv(index=False).encode())
    np.testing.assert_array_equal(new.x, encode.dataset.x)
    assert (new.rows[0], set(new.outside)) == ("2", {()})


def test_only_the_columns_of_the_subset_are_needed(encode):
    new = encode(b" DRUG ;Z;other\ndrug b;0,5;?!\n", "drug", "x1")
    assert new.x.shape == (1, 4)
    assert known(new) == [[0, 1, 0, 0.5]]


def test_rows_typed_in_a_form(encode):
    rows = [
        {"drug": "NA", "lot": 7, "x2": "0,5", "x3": 0},
        {"drug": "new", "lot": "012", "x2": "", "x3": "99"},
        {"drug": "", "lot": None},
    ]
    new = encode(rows, "drug", "lot", "pair")
    assert known(new) == [[0, 0, 1, 1, 0, 0.5, 0], [0, 0, 0, 0, 1, 99], []]
    assert (new.rows, new.outside) == (("1", "2", "3"), ((), ("drug", "pair"), ()))
    assert known(encode({"drug": "NA"}, "drug")) == [[0, 0, 1]]


def test_a_dict_of_columns(encode):
    new = encode({"x2": [1, 2], "x3": 5}, "pair")
    assert (known(new), new.rows) == ([[1, 5], [2, 5]], ("1", "2"))


def test_rows_are_called_by_a_column_of_names(encode):
    text = b"drug,site,name,x4\nDrug A,Leeds,F80,1\nDrug B,Leeds,F105,2\n"
    assert encode(text, "x4").rows == ("F80", "F105")
    assert encode(text.replace(b"F105", b""), "x4").rows == ("F80", "Row 3")


def test_a_measurement_names_no_row(encode):
    assert encode(b"Cost,Candidate,x4\n95,A,1\n96,B,2\n", "x4").labels == ("A", "B")
    assert encode(b"Cost,Option,x4\n95,1,1\n80,2,2\n", "x4").labels == ("Option 1", "Option 2")


def test_ids_that_are_numbers_repeated_or_blank_are_kept(encode):
    new = encode(b"x4,Batch,code\n1,95,1.1\n2,96,1.10\n3,96,1.1\n4,,1.1\n5,7,1.1\n", "x4")
    assert new.labels == ("Batch 95", "Batch 96 (row 3)", "Batch 96 (row 4)", "Row 5", "Batch 7")
    assert new.kept.Batch.tolist() == [95, 96, 96, pd.NA, 7]
    assert new.kept.code.tolist()[:2] == ["1.1", "1.10"]


def test_every_row_is_one_to_predict_even_a_mean(encode):
    new = encode(b"name,x4,x0\nMin,1.25,2.5\nMax,3.75,7.5\nAverage,2.5,5\n", "x4")
    assert new.rows == ("Min", "Max", "Average")


def test_other_columns_and_targets_come_on_request(encode):
    text = b"x4,x0,lot,x1,y,note\n1,2,007,soon,5,a\n3,4,012,0,,b\n"
    assert encode(text, "x4")[-4:] == (0, None, None, None)
    new = encode(text, "x4", others=True, targets=True)
    assert encode.dataset.names(new.others) == ["lot", "x0"]
    assert new.other_x.tolist() == [[1, 0, 2], [0, 1, 4]]
    np.testing.assert_array_equal(new.y, [[5], [np.nan]])
    assert list(new.kept) == ["note"]
    assert encode(b"x4\n1\n", "x4", targets=True).y is None


@pytest.mark.parametrize(
    ("name", "same", "other"),
    [("API (mg)", "9 mg", "9 g"), ("size [µm]", "9 um", "9 mm"), ("wait_min", "9 minutes", "9 h")],
)
def test_a_unit_must_be_that_of_the_column(table, name, same, other):
    dataset, spec = prepare(table[["y"]].assign(**{name: table.x0}), parse_spec({"targets": "y"}))
    assert encode_new_rows({name: same}, dataset, spec, 1).x == 9
    with pytest.raises(InputError, match=f"'{other}' is in"):
        encode_new_rows({name: other}, dataset, spec, 1)


@pytest.mark.parametrize(("header", "cell"), [("API,y", "{} mg"), ("API,y\nmg,%", "{}")])
def test_the_unit_may_have_been_in_the_cells_or_below_the_names(header, cell):
    text = "\n".join([header, *(f"{cell.format(n**2)},{n % 4}" for n in range(9))])
    dataset, spec = prepare(text.encode(), parse_spec({"targets": "y"}))
    assert encode_new_rows({"API": "9 mg"}, dataset, spec, 1).x == 9
    for source in ({"API": "9 g"}, b"API,y\ng,%\n9,1\n8,2\n"):
        with pytest.raises(InputError, match="is in g, but the job has the column in mg"):
            encode_new_rows(source, dataset, spec, 1)


@pytest.mark.parametrize("categorical", [[], ["API"]])
def test_a_measured_target_or_a_category_in_another_unit_is_refused(categorical):
    text = "\n".join(["API,y", *(f"{n % 6 * 5} mg,{n**2} min" for n in range(12))])
    dataset, spec = prepare(text.encode(), parse_spec({"targets": "y", "categorical": categorical}))
    new = encode_new_rows({"API": "5 mg", "y": "4 minutes"}, dataset, spec, 1, targets=True)
    assert (new.x.tolist(), new.y.tolist()) == (dataset.x[1:2].tolist(), [[4]])
    for row in ({"API": "5 g", "y": "4 min"}, {"API": "5 mg", "y": "4 h"}):
        with pytest.raises(InputError, match="but the job has the column in"):
            encode_new_rows(row, dataset, spec, 1, targets=True)


def test_one_row_of_a_frame(training, encode):
    np.testing.assert_array_equal(encode(training.iloc[4]).x, encode.dataset.x[4:5])


def test_too_many_rows_are_refused(encode, monkeypatch):
    monkeypatch.setattr(limits, "NEW_ROWS", 2)
    with pytest.raises(InputError, match="limit is 2"):
        encode({"x4": [1, 2, 3]}, "x4")


def test_the_sheet_with_the_columns_is_read(encode, workbook):
    content = workbook({"Notes": [["a", "b"], [1, 2]], "New": [["x4"], [0.25]]})
    assert known(encode(content, "x4")) == [[0.25]]


@pytest.mark.parametrize(
    ("source", "feature", "words"),
    [
        (b"x2\n1\n", "pair", "no column 'x3'"),
        (b"X0\n1\n", "x0", "no column 'x0'"),
        (b"x4,x4\n1,2\n", "x4", "any of the columns"),
        ([{"x4": "high"}], "x4", "row 1: 'high' is not a number"),
        ([{"x4": "1,234"}], "x4", "thousands"),
        ([{"x4": "2024-01-01"}], "x4", "not a number"),
        ({"x2": [1, 2], "x3": [1]}, "pair", "same length"),
        ([], "x4", "no rows"),
    ],
)
def test_refusals(encode, source, feature, words):
    with pytest.raises(InputError, match=words):
        encode(source, feature)
