import numpy as np
import pandas as pd
import pytest

from consift import BaggedTrees, ExtraTrees


@pytest.fixture(params=[BaggedTrees, ExtraTrees])
def forest(request):
    return request.param(20, random_state=0)


@pytest.mark.parametrize(
    "values",
    [
        [0, 0, 0, 1e12, 1e12 + 1],
        [1e-300, 2e-300, 3e-300, 4e-300, 5e-300],
        [-1e308, -1, 0, 1, 1e308],
    ],
)
def test_distinct_values_stay_distinct_however_large_or_close(forest, values):
    x = np.array(values * 30)[:, None]
    y = np.unique(x, return_inverse=True)[1].ravel() * 1.0
    np.testing.assert_allclose(forest.fit(x, y).predict(x), y)


@pytest.mark.parametrize(("offset", "unit"), [(1e9, 1), (0, 1e-100), (0, 1e100)])
def test_the_units_of_a_target_do_not_matter(forest, offset, unit):
    random = np.random.default_rng(0)
    x = random.normal(size=(80, 1))
    y = random.normal(size=60).round(3)
    plain = forest.fit(x[:60], y).predict(x[60:])
    moved = forest.fit(x[:60], offset + unit * y).predict(x[60:])
    np.testing.assert_allclose((moved - offset) / unit, plain, atol=1e-6)


def test_one_wild_target_does_not_blur_the_others(forest):
    x = np.repeat(np.arange(20.0), 20)[:, None]
    y = x[:, 0] / 10
    y[-1] = 1e7
    np.testing.assert_allclose(forest.fit(x, y).predict(x[:300]), y[:300], atol=1e-4)


def test_a_prediction_does_not_depend_on_the_other_new_rows(forest):
    random = np.random.default_rng(1)
    x = random.normal(size=(140, 4))
    x[random.random(x.shape) < 0.1] = np.nan
    x[120:] *= 1e30
    forest.fit(x[:100], random.normal(size=(100, 2)))
    alone = np.concatenate([forest.predict(row[None]) for row in x[100:]])
    np.testing.assert_array_equal(forest.predict(x[100:]), alone)


def test_a_blank_feature_is_the_training_median(forest):
    random = np.random.default_rng(2)
    x, y = random.normal(size=(90, 3)), random.normal(size=60)
    x[random.random(x.shape) < 0.2] = np.nan
    filled = np.where(np.isnan(x), np.nanmedian(x[:60], axis=0), x)
    expected = forest.fit(filled[:60], y).predict(filled[60:])
    np.testing.assert_array_equal(forest.fit(x[:60], y).predict(x[60:]), expected)


def test_a_blank_target_takes_its_nearest_measured_ancestors_mean():
    x = np.array([[0, 0], [0, 1], [1, 0], [1, 1]], float)
    y = np.array([[0, 3], [1, np.nan], [100, 8], [101, 9]])
    predicted = ExtraTrees(5, random_state=0).fit(x, y).predict(x)
    np.testing.assert_allclose(predicted, [[0, 3], [1, 3], [100, 8], [101, 9]])


def test_constant_features_predict_the_mean():
    forest = ExtraTrees(random_state=0).fit(np.ones((4, 2)), [1, 2, 3, 6])
    np.testing.assert_allclose(forest.predict([[0, 5]]), [3])
    np.testing.assert_array_equal(forest.feature_importances_, [0, 0])


def test_a_tree_as_deep_as_its_rows_fits_in_the_stacks(forest):
    x, y = np.eye(300), np.arange(300.0)
    assert np.corrcoef(forest.fit(x, y).predict(x), y)[0, 1] > 0.9


def test_copies_share_their_splits_evenly(forest):
    random = np.random.default_rng(3)
    flags = random.integers(2, size=(200, 6))
    x = np.hstack([flags, 1 - flags])
    shares = (
        forest.set_params(n_estimators=300).fit(x, random.normal(size=200)).feature_importances_
    )
    assert shares[:6].sum() == pytest.approx(0.5, abs=0.03)


def test_node_share_makes_weak_features_split_but_never_stops_a_tree():
    random = np.random.default_rng(4)
    x = random.normal(size=(150, 6))
    full, sparse = (
        ExtraTrees(node_share=share, random_state=0).fit(x, x[:, 0]) for share in (1, 0.33)
    )
    assert sparse.feature_importances_[0] < full.feature_importances_[0] - 0.05
    np.testing.assert_allclose(sparse.predict(x), x[:, 0], atol=1e-9)


def test_named_columns_may_come_in_any_order(forest):
    random = np.random.default_rng(5)
    x, y = pd.DataFrame(random.normal(size=(90, 4)), columns=list("abcd")), random.normal(size=60)
    expected = forest.fit(x[:60], y).predict(x[60:])
    x = x[list("cadb")]
    np.testing.assert_array_equal(forest.fit(x[:60], y).predict(x[60:]), expected)
