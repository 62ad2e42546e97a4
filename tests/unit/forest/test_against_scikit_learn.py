import numpy as np
import pytest
from numba import njit
from sklearn.ensemble import ExtraTreesRegressor, RandomForestRegressor
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

from consift import BaggedTrees, ExtraTrees
from consift.metrics import f2
from consift.models.forest.draws import draw_bootstrap, subkey
from consift.simulation import dissolution_table

PEERS = [(BaggedTrees, RandomForestRegressor), (ExtraTrees, ExtraTreesRegressor)]


@njit
def first_bootstrap(seed, n_rows):
    counts = np.empty(n_rows, np.float32)
    draw_bootstrap(~subkey(np.uint64(seed), np.uint64(0)), counts)
    return counts


def rows_without_ties(tree, x, weights, x_new):
    """Mark new rows on whose path no other feature makes the same split of the training rows."""
    visits = tree.decision_path(x).toarray().astype(bool) & (weights > 0)[:, None]
    tied = np.zeros(tree.tree_.node_count, bool)
    for node in np.flatnonzero(tree.tree_.children_left >= 0):
        left = x[visits[:, tree.tree_.children_left[node]]]
        right = x[visits[:, tree.tree_.children_right[node]]]
        apart = (left.max(axis=0) < right.min(axis=0)) | (right.max(axis=0) < left.min(axis=0))
        tied[node] = apart.sum() > 1
    return ~tree.decision_path(x_new).toarray()[:, tied].any(axis=1)


@pytest.mark.parametrize("n_targets", [1, 3, 7])
@pytest.mark.parametrize(("n_features", "levels"), [(1, None), (3, None), (4, 5), (20, 1.05)])
def test_a_bagged_tree_is_scikit_learns_tree_on_the_same_sample(n_targets, n_features, levels):
    random = np.random.default_rng(n_targets + n_features)
    x = random.normal(size=(900, n_features))
    if levels:
        x[:, 1:] = np.floor(random.random(x.shape) * levels)[:, 1:]
    y = np.sin(x[:400, :1] * 2) + random.normal(size=(400, n_targets))
    weights = first_bootstrap(5, 400)
    theirs = DecisionTreeRegressor(random_state=0).fit(x[:400], y, sample_weight=weights)
    ours = BaggedTrees(1, random_state=5).fit(x[:400], y)

    comparable = rows_without_ties(theirs, x[:400], weights, x[400:])
    expected = theirs.predict(x[400:]).reshape(500, -1)
    assert comparable.sum() > 40
    np.testing.assert_allclose(ours.predict(x[400:])[comparable], expected[comparable], atol=1e-9)


def test_a_bagged_tree_on_thousands_of_distinct_values_is_scikit_learns():
    random = np.random.default_rng(0)
    x = random.permutation(18_000).reshape(-1, 2).astype(float)
    y = (x[:, :1] // 700 % 3 + 5 * (x[:, 1:] > 16_500)) * [1, 2, -1, 3]  # leaves are pure boxes
    weights = first_bootstrap(5, len(x))
    theirs = DecisionTreeRegressor(random_state=0).fit(x, y, sample_weight=weights)
    ours = BaggedTrees(1, random_state=5).fit(x, y)
    np.testing.assert_allclose(ours.predict(x), theirs.predict(x), atol=1e-9)
    np.testing.assert_allclose(ours.feature_importances_, theirs.feature_importances_, atol=1e-5)


def test_extra_trees_on_flags_have_no_randomness_and_are_scikit_learns_tree():
    random = np.random.default_rng(0)
    x = random.integers(2, size=(600, 6)).astype(float)
    y = x @ random.normal(size=(6, 2)) + random.normal(size=(600, 2))
    theirs = DecisionTreeRegressor(random_state=0).fit(x, y)
    ours = ExtraTrees(3, random_state=0).fit(x, y)
    np.testing.assert_allclose(ours.predict(x), theirs.predict(x), atol=1e-9)
    np.testing.assert_allclose(ours.feature_importances_, theirs.feature_importances_, atol=1e-5)


def test_indicator_targets_give_the_gini_tree():
    random = np.random.default_rng(1)
    x = random.integers(2, size=(2000, 5)).astype(float)
    labels = (x[:, 0] + x[:, 1] * x[:, 2] + random.random(2000) * 1.5).astype(int)
    theirs = DecisionTreeClassifier(random_state=0).fit(x, labels)
    ours = ExtraTrees(1, random_state=0).fit(x, np.eye(labels.max() + 1)[labels])
    np.testing.assert_allclose(ours.predict(x), theirs.predict_proba(x), atol=1e-9)
    np.testing.assert_allclose(ours.feature_importances_, theirs.feature_importances_, atol=1e-5)


@pytest.mark.parametrize(("ours", "theirs"), PEERS)
def test_held_out_f2_is_within_half_a_point_on_average(ours, theirs):
    gaps = []
    for seed in range(6):
        table, truth = dissolution_table(seed=seed)
        columns = truth["planted"] + truth["times"] + truth["families"]["process"][5:8]
        x, y = table[columns].to_numpy(), table[truth["targets"]].to_numpy()
        scores = [
            f2(y[460:], model(random_state=seed).fit(x[:460], y[:460]).predict(x[460:])).mean()
            for model in (ours, theirs)
        ]
        gaps.append(scores[0] - scores[1])
    assert abs(np.mean(gaps)) < 0.5


@pytest.mark.parametrize(("ours", "theirs"), PEERS)
def test_importances_are_close(ours, theirs):
    random = np.random.default_rng(2)
    x = random.normal(size=(200, 5))
    y = 2 * x[:, 0] + x[:, 1] + random.normal(size=200)
    found, expected = (m(random_state=0).fit(x, y).feature_importances_ for m in (ours, theirs))
    np.testing.assert_allclose(found, expected, atol=0.02)
