import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.ensemble import ExtraTreesRegressor
from sklearn.linear_model import LinearRegression, Ridge
from sklearn.model_selection import GridSearchCV, GroupKFold
from sklearn.neighbors import KNeighborsRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import check_estimator

from consift import InputError, LagChainRegressor
from consift.models.links import link_sources


def by_hand(x, y, new, measured=None, lags=1):
    predicted = np.zeros((len(new), y.shape[1]))
    for time in range(y.shape[1]):
        earlier = slice(max(time - lags, 0), time)
        model = Ridge(50).fit(np.hstack([x, y[:, earlier]]), y[:, time])
        seen = predicted if measured is None else measured
        predicted[:, time] = model.predict(np.hstack([new, seen[:, earlier]]))
    return predicted


@pytest.mark.parametrize("lags", [1, 2])
def test_the_chain_equals_a_plain_loop(fold, curves, lags):
    x, y = curves
    chain = LagChainRegressor(Ridge(50), lags=lags).fit(x[:32], y[:32])
    wanted = by_hand(x[:32], y[:32], x[32:], lags=lags)
    np.testing.assert_allclose(chain.predict(x[32:]), wanted)
    in_a_search = fold(x, y, {"estimator": Ridge(50), "link": "previous", "lags": lags})
    np.testing.assert_allclose(in_a_search.predict(), wanted)
    ahead = by_hand(x[:32], y[:32], x[32:], y[32:], lags)
    np.testing.assert_allclose(chain.predict(x[32:], measured=y[32:]), ahead)


def test_a_partly_measured_curve_goes_on_from_its_predictions(curves):
    x, y = curves
    chain = LagChainRegressor(Ridge(50)).fit(x, y)
    found = chain.predict(x, measured=y[:, :1])
    completed = np.column_stack([y[:, 0], found[:, 1:]])
    np.testing.assert_allclose(found, by_hand(x, y, x, completed))
    np.testing.assert_allclose(chain.predict(x[:1], measured=[y[0, 0], np.nan]), found[:1])
    with pytest.raises(InputError, match="Give 40 rows"):
        chain.predict(x, measured=y[:5])


@pytest.mark.parametrize("link", ["none", "previous", "random"])
def test_with_blanks_the_estimator_and_a_search_agree(fold, curves, link):
    x, y = curves
    x[[2, 36], 1] = y[[4, 9], 0] = y[[4, 11], 1] = np.nan
    complete = np.where(np.isnan(x), np.nanmedian(x[:32], axis=0), x)
    chain = LagChainRegressor(Ridge(50), link, random_state=7).fit(x[:32], y[:32])
    in_a_search = fold(complete, y, {"estimator": Ridge(50), "link": link})
    np.testing.assert_allclose(chain.predict(x[32:]), in_a_search.predict())
    assert 0.4 < chain.score(x, y) < 1


@pytest.mark.parametrize("name", ["linear", "polynomial", "svr", "pls", "bagging", "extra_trees"])
def test_a_search_never_sees_held_out_targets(fold, curves, name):
    x, y = curves
    x[[2, 36], 1] = y[4, 0] = np.nan
    before = fold(x, y.copy(), {"name": name, "link": "previous"}).predict()
    assert np.abs(before - y[32:]).mean() < np.abs(np.nanmean(y[:32], axis=0) - y[32:]).mean()
    y[32:] = 0
    assert np.array_equal(fold(x, y, {"name": name, "link": "previous"}).predict(), before)


@pytest.mark.parametrize("more_columns", [0, 50])
def test_a_linked_linear_model_equals_the_chain_with_collinear_columns(fold, curves, more_columns):
    x, y = curves
    x[:32, 3] = x[:32, 0]
    x = np.hstack([x, np.random.default_rng(1).normal(size=(40, more_columns))])
    inner = make_pipeline(StandardScaler(), LinearRegression())
    wanted = LagChainRegressor(inner).fit(x[:32], y[:32]).predict(x[32:])
    np.testing.assert_allclose(fold(x, y, {"name": "linear", "link": "previous"}).predict(), wanted)


def test_a_linked_forest_is_as_good_as_scikit_learn(fold):
    rng = np.random.default_rng(0)
    x = rng.normal(size=(300, 3))
    y = np.abs(x[:, :1]) * [3, 4, 5] + x[:, 1:2] + 0.3 * rng.normal(size=(300, 3)).cumsum(axis=1)
    case = fold(x, y, {"name": "extra_trees", "link": "previous"}, held=150)
    case.everything = case.everything._replace(budget=30)
    peer = LagChainRegressor(ExtraTreesRegressor(30, random_state=0)).fit(x[:150], y[:150])
    errors = [np.abs(found - y[150:]).mean() for found in (case.predict(), peer.predict(x[150:]))]
    assert errors[0] == pytest.approx(errors[1], rel=0.15)


@given(st.integers(1, 4), st.integers(1, 12), st.integers(0, 2**32))
def test_a_random_link_sees_only_earlier_targets(lags, n_targets, seed):
    drawn = link_sources("random", lags, n_targets, seed)
    assert (drawn == link_sources("previous", lags, n_targets, seed)) == (n_targets <= lags + 1)
    for target, sources in enumerate(drawn):
        assert len(set(sources)) == min(lags, target)
        assert all(0 <= source < target for source in sources)


def test_the_seed_decides_the_random_link():
    assert len({link_sources("random", 1, 9, seed) for seed in (0, 0, 1, 2)}) == 3


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("chain", [LagChainRegressor(), LagChainRegressor(Ridge(), "random", 2)])
def test_it_passes_the_checks_of_scikit_learn(chain):
    assert {check["status"] for check in check_estimator(chain)} <= {"passed", "skipped"}


def test_it_works_in_a_pipeline_and_a_grid_search(curves):
    x, y = (pd.DataFrame(values).add_prefix("c") for values in curves)
    pipeline = make_pipeline(StandardScaler(), LagChainRegressor(KNeighborsRegressor()))
    grid = {
        "lagchainregressor__link": ["none", "previous"],
        "lagchainregressor__estimator__n_neighbors": [3, 25],
    }
    search = GridSearchCV(pipeline, grid, cv=GroupKFold(3)).fit(x, y, groups=np.arange(40) // 2)
    assert search.best_params_["lagchainregressor__estimator__n_neighbors"] == 3
    pipeline.fit(x, y)
    assert not np.allclose(pipeline.predict(x), pipeline.predict(x, measured=y))


@pytest.mark.parametrize(("settings", "said"), [({"link": "prev"}, "previous"), ({"lags": 0}, "0")])
def test_bad_settings_are_named(curves, settings, said):
    with pytest.raises(InputError, match=said):
        LagChainRegressor(**settings).fit(*curves)
