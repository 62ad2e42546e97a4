"""From the table as it is given, nothing of a held-out subject reaches its own prediction."""

import numpy as np
import pandas as pd
import pytest

import consift
from consift.data.grouping_factors import grouping_factors
from consift.data.preparation.prepare import prepare
from consift.data.splits import folds, scored_in, visible_rows
from consift.job import Study
from consift.spec.given import parse_spec
from consift.study.evaluation import evaluate
from consift.study.splitting import remaining_parts

COVARIATES = [f"x{at}" for at in range(6)]


def repeated(kind):
    """Return three rows of each of 20 subjects whose target is chance, and each row's subject."""
    random = np.random.default_rng(0)
    subjects = random.permutation(np.arange(20).repeat(3))
    table = pd.DataFrame(random.normal(size=(20, 6))[subjects], columns=COVARIATES)
    table["y"] = random.normal(size=20)[subjects] + 3 * table.x0
    if kind == "scans":
        table[COVARIATES] += random.normal(0, 0.02, (60, 6))
    else:
        table["u"] = 2.0 ** table.groupby(subjects).cumcount()
    return table, subjects


def watched_job(table, outer_folds):
    """Return the default job's held-out predictions, its dataset and every split that it used."""
    dataset, spec = prepare(table, parse_spec({"targets": "y", "outer_folds": outer_folds}))
    study, splits = Study(dataset, spec), set()
    while task := study.take():
        splits.add(task.setup.split)
        study.deliver(task, evaluate(dataset, task))
    return study.result().held_out, dataset, splits


@pytest.mark.parametrize(("kind", "outer_folds"), [("scans", 5), ("long", 2)])
def test_no_split_parts_a_subject_and_tampering_reaches_no_prediction(kind, outer_folds):
    table, subjects = repeated(kind)
    honest, dataset, splits = watched_job(table, outer_folds)
    assert any(split.within and split.kind != "whole" for split in splits)
    for split in splits:
        for train, held_out in folds(dataset, split):
            assert not set(subjects[train]) & set(subjects[held_out])
            assert {*train, *held_out} <= set(visible_rows(dataset, split.within))

    held_out = honest.rows[honest.folds == 0]
    watched = subjects[honest.rows] == subjects[held_out[0]]
    others = held_out[subjects[held_out] != subjects[held_out[0]]]
    table.loc[held_out, "y"] *= -50
    table.loc[others, COVARIATES] = 3 - 2 * table.loc[others, COVARIATES]
    tampered = watched_job(table, outer_folds)[0]
    np.testing.assert_array_equal(tampered.predicted[watched], honest.predicted[watched])
    assert not np.allclose(tampered.predicted, honest.predicted)


def test_nested_folds_share_their_fits_and_never_score_an_outer_folds_rows():
    dataset, spec = prepare(repeated("scans")[0], parse_spec({"targets": "y"}))
    outer = remaining_parts(dataset, spec, None)
    inner = [remaining_parts(dataset, spec, fold) for fold in outer]
    assert len({split for splits in inner for split in splits}) == 10
    for fold, splits in zip(outer, inner, strict=True):
        visible = visible_rows(dataset, fold).tolist()
        assert sorted(row for split in splits for row in scored_in(dataset, split, fold)) == visible
        assert all(set(visible_rows(dataset, split)) < set(visible) for split in splits)


@pytest.mark.parametrize("effect", [0, 3])
def test_a_grouping_that_its_features_explain_needs_no_harder_estimate(effect):
    random, sites = np.random.default_rng(0), np.arange(120) % 20
    table = pd.DataFrame(random.normal(size=(20, 20))[sites] + random.normal(size=(120, 20)))
    table = table.add_prefix("x").assign(site=[f"S{site}" for site in sites])
    table["y"] = table.x0 + effect * random.normal(size=20)[sites] + random.normal(0, 0.5, 120)
    result = consift.select(
        table, 1, targets="y", ignore="site", outer_folds=2, keep=list(table)[:19]
    )
    assert grouping_factors(result.dataset, np.arange(120))
    assert [harder["new"] for harder in result.estimate["harder"]] == (["site"] if effect else [])


@pytest.mark.parametrize("effect", [0, 3])
def test_an_ignored_site_that_the_features_betray_brings_a_harder_estimate(effect):
    random, sites = np.random.default_rng(0), np.arange(120) % 20
    x = random.normal(size=(20, 20))[sites] + random.normal(size=(120, 20))
    table = pd.DataFrame(x).add_prefix("x").assign(site=[f"S{site}" for site in sites])
    table["y"] = effect * random.normal(size=20)[sites] + random.normal(size=120)
    result = consift.compare(table, 1, targets="y", ignore="site", models="ridge", metric="r2")
    harder = [(h["new"], h["kind"], h["clearly_worse"]) for h in result.estimate["harder"]]
    assert harder == ([("site", "grouping", True)] if effect else [])
    assert len(grouping_factors(result.dataset, np.arange(120))) == bool(effect)
    assert len(result.predict(table[:2])) == 2


@pytest.mark.parametrize("effect", [0, 3])
def test_the_runs_of_a_factorial_are_units_only_if_they_differ_beyond_a_surface(effect):
    levels = {"a": [1, 2, 4, 5], "b": [1, 2, 4, 5], "u": [10, 20, 30, 40, 50]}
    table = pd.MultiIndex.from_product(levels.values(), names=levels).to_frame(index=False)
    random = np.random.default_rng(0)
    runs = effect * np.outer([1, -1, 1, -1], [1, -1, -1, 1]).ravel().repeat(5)
    table["y"] = table.a * table.b / 4 + runs + random.normal(size=80)
    dataset, _ = prepare(table, parse_spec({"targets": "y"}))
    assert dataset.n_groups == 80
    factors = grouping_factors(dataset, np.arange(80))
    assert [len(set(dataset.levels(f.feature))) for f in factors[:1]] == ([16] if effect else [])
