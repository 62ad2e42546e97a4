import numpy as np
import pandas as pd
import pytest
import sklearn
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.model_selection import GridSearchCV, GroupKFold
from sklearn.pipeline import make_pipeline
from sklearn.utils.estimator_checks import check_estimator

import consift
from consift import BaggedTrees, ConsensusSelector, ExtraTrees, GeneticSelector, SequentialSelector

SMALL_FOREST = {"name": "extra_trees", "trees": 10}


@pytest.fixture
def table():
    random = np.random.default_rng(0)
    x = pd.DataFrame(random.normal(size=(90, 5)), columns=["a", "HPMC (%)", "c ", "y0", "e"])
    return x.set_axis(range(100, 190)), (2 * x["HPMC (%)"] + 2 * x["c "]).to_numpy()


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize(
    "estimator",
    [
        BaggedTrees(),
        ExtraTrees(),
        SequentialSelector(SMALL_FOREST, cv=2),
        GeneticSelector(SMALL_FOREST, population=6, generations=2, cv=2),
        ConsensusSelector(cv={"repeats": 2}),
    ],
    ids=lambda estimator: type(estimator).__name__,
)
def test_scikit_learns_own_checks_pass(estimator):
    checks = check_estimator(estimator, on_fail=None)
    assert len(checks) > 40
    assert {c["check_name"]: c["exception"] for c in checks if c["status"] == "failed"} == {}


@pytest.mark.parametrize(
    "selector",
    [
        SequentialSelector(),
        SequentialSelector("linear", direction="backward"),
        GeneticSelector(population=12, generations=8),
        ConsensusSelector(),
    ],
)
def test_a_selector_finds_the_signal_under_its_own_names(selector, table):
    x, y = table
    chosen = selector.set_output(transform="pandas").fit_transform(x, y)
    pd.testing.assert_frame_equal(chosen, x[["HPMC (%)", "c "]])
    assert selector.get_feature_names_out().tolist() == ["HPMC (%)", "c "]


def test_a_second_table_gets_fresh_scores(table):
    x, y = table
    selector = SequentialSelector("linear").fit(x, y)
    assert selector.fit(x, 3 * x["e"]).get_feature_names_out().tolist() == ["e"]


def test_the_consensus_selector_selects_what_the_job_does(table):
    x, y = table
    y = y + np.random.default_rng(1).normal(size=len(y)) + x["a"].to_numpy()
    result = consift.select(x.assign(y=y), targets="y", outer_folds=0, seed=3, n_jobs=1)
    selector = ConsensusSelector(random_state=3).fit(x, y)
    assert selector.result_["features"] == result["features"]
    assert selector.support_.sum() == len(result["selected"])


@pytest.mark.parametrize("routing", [False, True])
def test_groups_reach_the_selector_inside_a_grid_search(table, routing):
    x, y = table
    groups = np.arange(90) // 3
    with sklearn.config_context(enable_metadata_routing=routing):
        selector = SequentialSelector(SMALL_FOREST)
        selector = selector.set_fit_request(groups=True) if routing else selector
        grid = {"sequentialselector__max_features": [1, 2]}
        search = GridSearchCV(make_pipeline(selector, ExtraTrees(20)), grid, cv=GroupKFold(3))
        search.fit(x, y, groups=groups, **{} if routing else {"sequentialselector__groups": groups})
    assert search.best_params_ == {"sequentialselector__max_features": 2}
    assert search.best_estimator_[0].result_["data"]["groups"] == 30


def test_text_columns_empty_columns_and_keep(table):
    x, y = table
    grade = np.tile(["fine", "coarse", "mixed"], 30)
    x = x.assign(empty=np.nan, grade=grade)
    selector = SequentialSelector(Ridge(1e-9), keep=[0]).fit(x, y + 5 * (grade == "fine"))
    assert {"a", "HPMC (%)", "c ", "grade"} <= set(selector.get_feature_names_out())
    assert "empty" not in selector.get_feature_names_out()


def test_a_classifier_makes_whole_numbers_classes(table):
    x, _ = table
    selector = SequentialSelector(LogisticRegression(), max_features=1).fit(x, (x["e"] > 0) * 1)
    assert selector.result_["spec"]["metric"] == "log_loss"
    assert selector.get_feature_names_out().tolist() == ["e"]


def test_keep_may_be_a_mask():
    x = np.random.default_rng(0).normal(size=(40, 4))
    selector = consift.SequentialSelector("linear", keep=[False, False, True, False])
    assert selector.fit(x, 3 * x[:, 3]).support_.tolist() == [False, False, True, True]
    with pytest.raises(consift.InputError, match="2 flags for 4 columns"):
        selector.set_params(keep=[False, True]).fit(x, x[:, 3])
