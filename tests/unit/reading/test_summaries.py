"""Means and totals among the rows."""

import numpy as np
import pandas as pd
import pytest


@pytest.fixture
def tablets():
    rng = np.random.default_rng(0)
    batch = np.arange(6).repeat(3)
    columns = {"tablet": [1, 2, 3] * 6, "HPMC": 10 + 5 * batch}
    return pd.DataFrame(columns | {"y": rng.normal(40 + 6 * batch, 3).round(1)})


def with_summaries(table, **statistics):
    """Below each batch, a row for each label. `{}` in a label is the batch."""
    rows = []
    for batch, block in table.groupby("HPMC"):
        rows += block.to_dict("records")
        for label, name in statistics.items():
            numbers = block[["HPMC", "y"]].agg(name).round(1)
            rows.append({"tablet": label.format(batch), **numbers})
    return pd.DataFrame(rows)


@pytest.mark.parametrize("as_file", [False, True])
@pytest.mark.parametrize(
    "statistics",
    [
        {"Mean": "mean"},
        {"n": "count", "Average:": "mean", "SD": "std", "Max": "max"},
        {"Subtotal": "sum"},
        {"F{} mean": "mean", "F{} SD (n=3)": "std"},
    ],
)
def test_summaries_below_their_rows_are_left_out(tablets, dataset_of, statistics, as_file):
    table = with_summaries(tablets, **statistics)
    got = dataset_of(table.to_csv(index=False).encode() if as_file else table, ignore="tablet")
    expected = dataset_of(tablets, ignore="tablet")
    np.testing.assert_array_equal(got.x, expected.x)
    np.testing.assert_array_equal(got.y, expected.y)
    assert "sum up the rows above" in got.warnings[0]


def test_the_spec_may_ask_for_them(tablets, dataset_of):
    table = with_summaries(tablets, Mean="mean")
    assert dataset_of(table, where={"tablet": "Mean"}).y[:, 0].tolist() == table.y[3::4].tolist()
    assert dataset_of(table, categorical="tablet").y[:, 0].tolist() == table.y.tolist()


def test_means_that_do_not_add_up_are_pointed_out(table, dataset_of):
    dataset = dataset_of(table.assign(tablet=["T1", "T2", "Mean"] * 6), ignore="tablet")
    [warning] = dataset.warnings
    assert (len(dataset.y), "rows called 'Mean'" in warning) == (18, True)


@pytest.mark.parametrize("seed", range(20))
def test_a_grade_called_average_stays(dataset_of, seed):
    rng = np.random.default_rng(seed)
    y = rng.integers(1, 6, 30)
    grade = np.array(["Poor", "Average", "Good"])[np.sign(y - 3) + 1]
    table = pd.DataFrame({"grade": grade, "x": rng.integers(0, 4, 30), "y": y})
    assert len(dataset_of(table).y) == 30


def test_a_level_in_the_middle_of_a_design_stays(dataset_of):
    table = pd.DataFrame({"level": ["Low", "High", "Average"] * 10, "dose": [100, 300, 200] * 10})
    table["y"] = (0.3 * table.dose + np.random.default_rng(0).normal(size=30)).round(2)
    assert len(dataset_of(table.assign(polymer=table.index // 3)).y) == 30


def test_samples_called_sd_stay_below_a_mean(tablets, dataset_of):
    table = with_summaries(tablets, Mean="mean")
    table.loc[4:6, "tablet"] = ["SD 1", "SD 2", "SD 3"]
    np.testing.assert_array_equal(dataset_of(table, ignore="tablet").y[:, 0], tablets.y)


def test_a_curve_of_means_is_refused(dataset_of, refusal):
    names = [*"ABCDE", "Mean"]
    rows = [(name, 2**dose, t, dose + t) for dose, name in enumerate(names) for t in (1, 2)]
    table = pd.DataFrame(rows, columns=["id", "dose", "t", "y"])
    curve = {"id": "id", "time": "t", "at": [1, 2]}
    refusal(table, "curve", "'Mean'", "`categorical`", curve=curve)
    assert len(dataset_of(table, curve=curve, categorical="id").y) == 6
