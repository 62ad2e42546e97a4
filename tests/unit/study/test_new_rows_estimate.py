"""The estimate holds for the rows that a user will meet: later ones, and those of new levels."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.model_selection import GroupKFold, TimeSeriesSplit

import consift
from consift.data.dataset import Column, Dataset, Feature, Timeline
from consift.data.preparation.prepare import prepare
from consift.data.splits import Split, each_fold, folds
from consift.job import Study
from consift.report.summary import sentences
from consift.results.record import HeldOut
from consift.service.local_run import run_study
from consift.spec.given import parse_spec
from consift.study.harder import _drifts

QUICK = {
    "methods": [{"search": "elimination", "model": {"trees": 20}}],
    "resampling": {"repeats": 2},
}


def finish(dataset, spec):
    study = Study(dataset, spec)
    run_study(study, 1, progress=False, checkpoint=None)
    return study.result()


@given(
    st.lists(st.tuples(st.integers(0, 12), st.integers(0, 20)), min_size=2, max_size=60),
    st.sampled_from([("holdout", 0.3), ("kfold", 3), ("leave_one_out", 0)]),
)
def test_in_order_every_fold_scores_later_rows_of_other_groups(rows, kind):
    times, groups = np.transpose(rows)
    dataset = Dataset(
        np.zeros((len(rows), 1)),
        np.zeros((len(rows), 1)),
        groups,
        (Column("x"),),
        (Feature("x", (0,)),),
        ("y",),
        ("",) * len(rows),
        timeline=Timeline("day", tuple(times.tolist()), stated=True),
    )
    for outer in [None, *each_fold(dataset, Split("kfold", 4))]:
        for train, held_out in folds(dataset, Split(*kind, within=outer)):
            assert times[train].max() < times[held_out].min()
            assert not set(groups[train]) & set(groups[held_out])
            assert outer is None or set(held_out) <= set(next(folds(dataset, outer)).train)


@pytest.mark.parametrize("job", [{}, QUICK, {"kind": "compare", "models": ["linear", "ridge"]}])
def test_in_order_the_future_cannot_reach_a_prediction(job, normal_table):
    table = normal_table(70, 4).eval("y = x0 + x1 * x2")
    table["day"] = np.random.default_rng(0).permutation(70) // 2
    dataset, spec = prepare(table, parse_spec({"targets": "y", "order": "day"} | job))
    honest = finish(dataset, spec).held_out
    days = table.day.to_numpy()
    watched = days[honest.rows] == (today := np.sort(days[honest.rows])[len(honest.rows) // 2])
    x, y = dataset.x.copy(), dataset.y.copy()
    x[days > today], y[days >= today] = x[days > today] * 1000 + 7, y[days >= today] * -50
    tampered = finish(replace(dataset, x=x, y=y), spec).held_out
    np.testing.assert_allclose(tampered.predicted[watched], honest.predicted[watched], rtol=1e-9)
    assert not np.allclose(tampered.predicted, honest.predicted)


def test_groups_that_all_begin_together_have_no_order(normal_table):
    table = normal_table(40, 3).assign(subject=np.arange(40) % 8, visit=np.arange(40) // 8)
    with pytest.raises(consift.InputError, match="begins at the same time"):
        consift.select(table, targets="x0", group="subject", order="visit")


@pytest.mark.parametrize("dated", [True, False])
def test_drift_brings_an_estimate_for_later_rows(dated, tmp_path):
    random = np.random.default_rng(2)
    table = pd.DataFrame(random.normal(size=(150, 5)).cumsum(axis=0), columns=list("abcdy"))
    table["e"] = random.normal(size=150)
    table["y"] += 3 * table.e
    if dated:
        table["made"] = pd.date_range("2024-01-01", periods=150)
    consift.select(table, 1, targets="y", metric="r2", **QUICK).save(tmp_path)
    result = consift.Result.load(tmp_path)
    [harder] = result.estimate["harder"]
    assert (harder["new"], harder["clearly_worse"]) == ("later rows", True)
    assert harder["selected"]["mean"] < result.estimate["selected"]["mean"] - 0.1
    assert "like those in the table" in sentences(result)[0]
    assert "for later rows" in sentences(result)[0]
    assert result.harder["later rows"].rows.tolist() == list(range(75, 150))


@pytest.mark.parametrize("by", ["y", "x0", None])
def test_a_sorted_table_does_not_drift(by, normal_table):
    table = normal_table(100, 3).eval("y = 4 * x0 + x1")
    table = table.sort_values(by) if by else table
    assert consift.select(table, 1, targets="y", **QUICK).estimate["harder"] == []


@pytest.mark.parametrize("job", [{"outer_folds": 2}, {"kind": "compare", "models": "ridge"}])
def test_a_label_brings_an_estimate_for_new_levels_and_is_no_cause(job, normal_table):
    table, papers = normal_table(120, 2), np.arange(120) % 20
    table["paper"] = [f"10.1000/{chr(97 + paper)}" for paper in papers]
    table["y"] = np.random.default_rng(5).normal(0, 3, 20)[papers] + table.x0
    result = consift.select(table, 1, targets="y", metric="r2", **job)
    [harder] = result.estimate["harder"]
    assert harder["new"] == "paper"
    assert harder["selected"]["mean"] < 0.3 < 0.8 < result.estimate["selected"]["mean"]
    assert "for a new paper" in sentences(result)[0]
    if "kind" not in job:
        assert [each["name"] for each in result.features if each["confirmed"]] == ["x0"]
        assert "paper is a label" in repr(result)


def test_a_comparison_estimates_its_winner_on_rows_that_did_not_pick_it(normal_table):
    models = [{"name": "extra_trees", "trees": 1, "node_share": n / 12} for n in range(1, 13)]
    spec = {"targets": "x0", "models": models, "resampling": "kfold"}
    results = [consift.compare(normal_table(20, 6, seed), 1, **spec) for seed in range(12)]
    picked, estimated, usual = np.mean(
        [
            (r.best["score"], r.estimate["selected"]["mean"], np.mean([w["score"] for w in r.rows]))
            for r in results
        ],
        axis=0,
    )
    assert picked < usual - 0.15
    assert estimated == pytest.approx(usual, abs=0.08)


def test_the_score_is_also_said_in_the_targets_units(normal_table):
    table = normal_table(60, 3).eval("y = 10 * x0 + x1")
    result = consift.select(table, 1, targets="y", **QUICK)
    errors = result.held_out.predicted[:, 0] - table.y
    assert result.estimate["selected"]["rmse"]["y"] == pytest.approx(np.sqrt(np.mean(errors**2)))
    assert result.estimate["selected"]["r2"]["y"] == pytest.approx(
        1 - np.mean(errors**2) / table.y.var(ddof=0)
    )
    assert "RMSE" in repr(result)
    graded = consift.select(table.assign(y=table.y > 0), 1, targets="y", **QUICK)
    right = np.mean(graded.held_out.predicted.argmax(axis=1) == graded.dataset.y.argmax(axis=1))
    assert f"right for {right:.0%} of rows" in repr(graded)


@pytest.mark.parametrize("cv", [TimeSeriesSplit(3), GroupKFold(3), [(range(30), range(35, 50))]])
def test_a_selector_scores_on_the_splits_that_it_is_given(cv, normal_table):
    x, groups = normal_table(50, 3), np.arange(50) // 5
    y = 3 * x.x1 + np.random.default_rng(1).normal(size=50)
    groups = groups if isinstance(cv, GroupKFold) else None
    selector = consift.SequentialSelector("linear", cv=cv, metric="rmse", max_features=1)
    [run] = selector.fit(x, y, groups).result_.runs
    errors = [
        np.polyval(np.polyfit(x.x1[train], y[train], 1), x.x1[scored]) - y[scored]
        for train, scored in (cv if isinstance(cv, list) else cv.split(x, y, groups))
    ]
    assert run["search_score"] == pytest.approx(np.sqrt(np.mean(np.concatenate(errors) ** 2)))
    assert consift.ConsensusSelector(cv=cv).fit(x, y, groups).support_[1]


def test_a_flag_of_the_last_row_alone_does_not_hide_drift():
    random = np.random.default_rng(2)
    table = pd.DataFrame(random.normal(size=(150, 3)).cumsum(axis=0), columns=list("aby"))
    table["trial"] = np.arange(150) == 149
    dataset, _ = prepare(table, parse_spec({"targets": "y", "keep": "trial"}))
    rows = np.arange(150)
    nearly_right = dataset.y + random.normal(0, 0.1, dataset.y.shape)
    assert len(dataset.features) == 3
    assert _drifts(dataset, HeldOut(rows, rows % 5, nearly_right))
