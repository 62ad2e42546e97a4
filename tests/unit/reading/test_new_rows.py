import numpy as np
import pytest

from consift import InputError
from consift.data.subsets import subset_of
from consift.preparation.new_rows import encode_new_rows
from consift.preparation.prepare import prepare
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

    def run(source, *features):
        subset = subset_of(index[name] for name in features) if features else dataset.everything
        return encode_new_rows(source, dataset, spec, subset)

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
    assert new.x.shape == (1, encode.dataset.x.shape[1])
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
    assert encode(text.replace(b"F105", b""), "x4").rows == ("2", "3")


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
