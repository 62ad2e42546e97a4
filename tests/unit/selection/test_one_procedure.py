"""The estimate runs the job's own procedure, and no stage sees the rows that judge it."""

from dataclasses import replace

import numpy as np
import pytest

import consift
from consift.data.preparation.prepare import prepare
from consift.data.splits import each_fold, folds
from consift.selection.ranking import ranking_of
from consift.selection.stacking import Stacking
from consift.selection.thresholding import Thresholding
from consift.selection.transforms import chosen_transforms
from consift.spec.given import parse_spec
from consift.study.evaluation import evaluate
from consift.study.scheduler import Scheduler
from consift.study.splitting import inner_splits, outer_split


def returned(dataset, steps):
    work = Scheduler(steps)
    while task := work.take():
        work.deliver(task, evaluate(dataset, task))
    return work.returned


def tampered(dataset, split):
    rows, x, y = next(folds(dataset, split)).held_out, dataset.x.copy(), dataset.y.copy()
    x[rows] = np.random.default_rng(0).lognormal(0, 3, x[rows].shape)
    y[rows] = 1000 * x[rows, -1:]
    return replace(dataset, x=x, y=y)


@pytest.fixture
def table(normal_table):
    table = normal_table(70, 7).eval("x1 = x1 + x2\nx3 = exp(x3)")
    return table.eval("y = exp(x0 + 0.3 * x1 + 0.2 * x6)").drop(columns="x6")


@pytest.mark.parametrize(
    ("procedure", "spec"),
    [(Stacking, {}), (Thresholding, {"methods": {"search": "forward", "model": "linear"}})],
)
def test_a_folds_choice_is_blind_to_its_held_out_rows(table, procedure, spec):
    dataset, spec = prepare(table, parse_spec({"targets": "y", **spec}))
    fold = outer_split(spec).only(0)
    one, other = (
        returned(rows, procedure(rows, spec, fold).choose())
        for rows in (dataset, tampered(dataset, fold))
    )
    assert one.subset
    assert one == other


def test_a_validation_fold_is_blind_to_its_held_out_rows(table):
    dataset, spec = prepare(table, parse_spec({"targets": "y"}))

    def ranking(rows, fold):
        transforms = returned(rows, chosen_transforms(rows, spec, fold))
        return returned(rows, ranking_of(rows, spec, fold, transforms))._replace(runs=[])

    for fold in each_fold(dataset, inner_splits(spec)[0])[:2]:
        one, other = (ranking(rows, fold) for rows in (dataset, tampered(dataset, fold)))
        assert one.transforms.shared
        assert one == other


@pytest.mark.parametrize("spec", [{}, {"methods": {"search": "forward", "model": "linear"}}])
def test_where_no_fold_finds_a_signal_the_estimate_is_the_means(normal_table, spec):
    result = consift.select(normal_table(36, 6), 1, targets="x0", **spec)
    assert result.estimate["selections"] == [[]] * 5
    assert result.estimate["selected"]["mean"] == pytest.approx(1)
    assert not result.selected


def test_a_point_of_the_front_is_estimated_as_a_job_of_that_size_is(normal_table):
    table = normal_table(90, 7).eval("y = 3 * x0 + 2 * x1 + x2 + x3 + 0.4 * x6").drop(columns="x6")
    spec = {"targets": "y", "metric": "rmse", "final_model": "ridge"}
    whole, short = (consift.select(table, 1, **spec, max_features=n) for n in (None, 2))
    point = whole.front[1]
    assert point["features"] == short.selected == ["x0", "x1"]
    assert point["estimate"]["mean"] == pytest.approx(short.estimate["selected"]["mean"], rel=0.03)
    assert point["estimate"]["mean"] == pytest.approx(np.sqrt(2.16), rel=0.15)
    assert whole.front[-1]["estimate"]["mean"] == whole.estimate["selected"]["mean"]


def test_max_features_limits_a_consensus_too(normal_table):
    table = normal_table(60, 4).eval("y = 3 * x0 + 2 * x1 + x2")
    methods = {"search": "forward", "model": "linear"}
    result = consift.select(table, 1, targets="y", methods=methods, max_features=1, keep="x3")
    assert sorted(result.selected) == ["x0", "x3"]
    assert result.spec["procedure"] == "consensus"
