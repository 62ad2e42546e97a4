"""Blocks, scales, spectral steps, the positive class and the order of features."""

import numpy as np
import pytest

from consift.data.dataset import Dataset
from consift.data.preparation.new_rows import encode_new_rows
from consift.data.preparation.prepare import prepare
from consift.spec.given import parse_spec


def prepared(table, **spec):
    return prepare(table, parse_spec({"targets": "y", **spec}))


def test_a_block_is_no_feature_and_new_rows_need_none(table, refusal):
    dataset, spec = prepared(table.assign(day=["Tue", "Mon", None] * 6), block="Day")
    assert dataset.blocks == {"day": ("Tue", "Mon", "blank") * 6}
    assert "day" not in dataset.names(dataset.everything)
    assert dataset.part(np.array([2, 3]), 1).blocks == {"day": ("blank", "Tue")}
    assert Dataset.from_bytes(dataset.to_bytes()).digest == dataset.digest
    assert encode_new_rows(table, dataset, spec, dataset.everything).x.shape == (18, 5)
    refusal(table, "block", "a target and a block", block="y")


def test_a_log_needs_positive_numbers(table, refusal):
    table = table.assign(dose=np.exp(table.x0), same=np.exp(table.x0), grade=["a", "b"] * 9)
    scales = prepared(table, transform={"Same": "log", -4: "none"})[1].transform
    assert scales == {"dose": "log", "y": "none"}
    refusal(table, "transform", "'x1' is -0.1321 in row 0", transform={"x1": "log"})
    refusal(table, "transform", "'y' is", transform={"y": "log"})
    refusal(table, "transform", "categories", transform={"grade": "log"})
    refusal(table, "transform", "neither", transform={"dose": "log"}, ignore=["dose", "same"])
    refusal(table, "transform", "'log' or 'none'", transform={"dose": "sqrt"})


@pytest.mark.parametrize(
    ("step", "words"),
    [
        ("msc", "'snv'"),
        ({"derivative": 3, "window": 5}, ".derivative: "),
        ({"derivative": 1, "window": 10}, "odd"),
        ({"derivative": 1}, "required"),
    ],
)
def test_a_bad_spectral_step_is_refused(table, refusal, step, words):
    refusal(table, "preprocess", words, preprocess=[step])


def test_zeros_and_ones_are_classes_unless_the_spec_treats_them_as_amounts(table):
    table = table.assign(y=[0, 1, 1] * 6)
    assert prepared(table)[0].classes == (("0", "1"),)
    for keys in {"task": "regression"}, {"metric": "rmse"}, {"targets": ["y", "x0"]}:
        assert prepared(table, **keys)[1].task == "regression"


def test_the_positive_class_is_the_rarer_unless_it_is_given(table, refusal):
    table = table.assign(y=[0, 1, 1] * 6, grade=["a", "b", "c"] * 6, ok=[True, False] * 9)
    for keys, positions, resolved in [
        ({}, (0,), "0"),
        ({"positive": 1}, (1,), "1"),
        ({"targets": ["y", "grade", "ok"]}, (0, None, 1), {"y": "0", "ok": "True"}),
        ({"targets": ["y", "ok"], "positive": {"OK": False}}, (0, 0), {"y": "0", "ok": "False"}),
    ]:
        dataset, spec = prepared(table, **keys)
        assert (dataset.positive, spec.positive) == (positions, resolved)
        assert prepared(table, **spec.model_dump(mode="json"))[0].positive == positions
    refusal(table, "positive", "'0', '1'", positive="yes")
    refusal(table, "positive", "two classes", positive="a", targets="grade")


def test_channels_lie_in_order_whatever_the_order_of_the_columns(table):
    channels = ["900", "950.25", "950.5", "1000", "1100"]
    table = table.set_axis([*channels, "y"], axis=1)
    dataset = prepared(table.iloc[:, ::-1])[0]
    assert dataset.names(dataset.everything) == channels
    assert dataset.digest == prepared(table)[0].digest


@pytest.mark.parametrize(
    ("name", "cells", "condition", "rows"),
    [
        ("dose", "{},00 mg", {"at_least": "5 mg"}, 12),
        ("dose (µg)", "{},00", {"below": "5 mcg"}, 6),
        ("dose", "{},000", {"at_most": "6,500"}, 12),
        ("dose", "{},000", {"at_most": 6.125}, 12),
        ("dose", "{}.000,5", {"at_most": "6.500"}, 12),
        ("dose", "{},500", "6,500", 6),
        ("dose", "{} mg", {"not": "6 mg"}, 12),
    ],
)
def test_a_condition_is_read_as_a_cell_of_its_column(table, name, cells, condition, rows):
    table[name] = [cells.format(dose) for dose in (3, 6, 9) * 6]
    file = table.to_csv(sep=";", decimal=",", index=False).encode()
    assert len(prepared(file, where={name: condition})[0].y) == rows


@pytest.mark.parametrize(
    ("cells", "bound", "words"),
    [("{} mg", "0.5 g", "is in mg"), ("{}", "5%", "has no unit"), ("{}", "1,500", "decimal mark")],
)
def test_a_bound_in_another_unit_or_an_unclear_one_is_refused(table, refusal, cells, bound, words):
    table["dose"] = [cells.format(dose) for dose in (3, 6, 9) * 6]
    refusal(table, "where", "'dose'", words, where={"dose": {"at_least": bound}})


def test_a_sheet_is_resolved_to_its_name(table, workbook):
    rows = [list(table), *table.to_numpy().tolist()]
    assert prepared(workbook({"Old": rows, "New": rows}), sheet=1)[1].sheet == "New"
