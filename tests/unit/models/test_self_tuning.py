"""Ridge, the Gaussian process and PLS against independent references, and fitted models."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.optimize import approx_fprime
from sklearn.gaussian_process import GaussianProcessRegressor, kernels
from sklearn.linear_model import Ridge, RidgeCV
from sklearn.model_selection import LeaveOneOut, PredefinedSplit, cross_val_predict

from consift.data.outliers import fences
from consift.models import MODELS
from consift.models.solvers import gaussian_process, matern, ridge


def standardised(values):
    return (values - values.mean(axis=0)) / values.std(axis=0)


def smooth_table(rows, columns=2, seed=0):
    random = np.random.default_rng(seed)
    x = standardised(random.uniform(size=(rows, columns)))
    y = np.sin(2 * x[:, :1]) + 0.3 * x[:, 1:2] + random.normal(0, 0.1, (rows, 1))
    return x, y - y.mean()


@given(st.integers(8, 40), st.integers(1, 60), st.integers(0, 99))
def test_ridge_chooses_the_penalty_that_leave_one_out_does(rows, columns, seed):
    random = np.random.default_rng(seed)
    x = standardised(random.normal(size=(rows, columns)))
    y = standardised(x[:, :1] + random.normal(size=(rows, 2)))
    ours = ridge.fit_ridge(x, y, np.arange(rows))
    theirs = RidgeCV(ridge._PENALTIES * rows, alpha_per_target=True).fit(x, y)
    errors = np.square(ours.held_out - y).mean(axis=0)
    np.testing.assert_allclose(errors, -theirs.best_score_, rtol=1e-4)
    for target, penalty in enumerate(ours.penalties):
        wanted = Ridge(penalty).fit(x, y[:, target]).coef_
        np.testing.assert_allclose(ours.slopes_[target], wanted, atol=1e-6)


def test_ridge_leaves_whole_groups_out():
    random, groups = np.random.default_rng(1), np.repeat(np.arange(15), 4)
    x = standardised(random.normal(size=(15, 12))[groups])
    y = standardised(random.normal(size=(15, 1))[groups] + random.normal(0, 0.01, (60, 1)))
    by_group, by_row = (ridge.fit_ridge(x, y, each) for each in (groups, np.arange(60)))
    assert by_group.penalties[0] > 20 * by_row.penalties[0]
    model, split = Ridge(by_group.penalties[0]), PredefinedSplit(groups % 5)
    wanted = cross_val_predict(model, x, y[:, 0], cv=split)
    np.testing.assert_allclose(by_group.held_out[:, 0], wanted, atol=1e-9)


def test_the_process_is_scikit_learns_with_the_same_covariance():
    (x, y), new = smooth_table(60), np.array([[0.1, -0.4], [3.0, 2.0]])
    ours = gaussian_process.GaussianProcess(x, y, np.arange(60), 0)
    relevance, bend, line, square, _, noise = vars(ours.covariance).values()
    dot = kernels.DotProduct(1e-12)
    kernel = bend * kernels.Matern(relevance**-0.5, nu=2.5) + line / 2 * dot + square / 4 * dot**2
    theirs = GaussianProcessRegressor(kernel + kernels.WhiteKernel(noise), optimizer=None).fit(x, y)
    np.testing.assert_allclose(ours.predict(new)[:, 0], theirs.predict(new), atol=1e-5)
    left_out = cross_val_predict(theirs, x, y[:, 0], cv=LeaveOneOut())
    np.testing.assert_allclose(ours.held_out[:, 0], left_out, atol=1e-5)
    change = np.transpose([theirs.predict(x + h) - theirs.predict(x - h) for h in np.eye(2) / 1e4])
    slopes = np.sqrt(np.square(change * 1e4 / 2).mean(axis=0))
    np.testing.assert_allclose(ours.slopes_[0], slopes, rtol=1e-3)


def test_the_likelihoods_slope_is_its_finite_difference():
    x, y = smooth_table(30, 3)
    block = matern._Block(x, np.hstack([y, y**2]), np.arange(30) // 3)

    def loss(logs):
        return block.loss(matern.Covariance(np.exp(logs[:3]), *np.exp(logs[3:])))

    logs = np.random.default_rng(0).normal(-1, 0.5, 8)
    wanted = approx_fprime(logs, lambda each: loss(each)[0], 1e-6)
    np.testing.assert_allclose(loss(logs)[1], wanted, rtol=1e-3, atol=1e-4)


def test_inducing_rows_predict_like_all_rows(monkeypatch):
    x, y = smooth_table(400, 4)
    exact = gaussian_process.GaussianProcess(x[:350], y[:350], np.arange(350), 0)
    monkeypatch.setattr(gaussian_process, "_MOST_EXACT_ROWS", 100)
    monkeypatch.setattr(gaussian_process, "_INDUCING_ROWS", 100)
    sparse = gaussian_process.GaussianProcess(x[:350], y[:350], np.arange(350), 0)
    np.testing.assert_allclose(sparse.predict(x[350:]), exact.predict(x[350:]), atol=0.05)


def test_the_process_finds_the_relevant_columns(fold):
    case = fold(*smooth_table(120, 12), "gaussian_process")
    gains = case.model.importances(case.problem, case.everything).gains
    assert gains[0] > gains[1] > 20 * gains[2:].max()


def test_pls_takes_the_components_that_the_targets_need(fold):
    random = np.random.default_rng(0)
    hidden = random.normal(size=(70, 6)) * [30, 20, 10, 5, 2, 1]
    x, y = hidden @ random.normal(size=(6, 80)) + random.normal(0, 0.05, (70, 80)), hidden[:, 5]
    two = {"name": "pls", "params": {"n_components": 2}}
    errors = [np.std(fold(x, y, model).predict()[:, 0] - y[-8:]) for model in ("pls", two)]
    assert errors[0] < 0.05 < 0.5 < errors[1]


@pytest.mark.parametrize("name", ["ridge", "gaussian_process"])
def test_one_outlier_does_not_decide_a_fit(name, fold, curves):
    x, y = curves
    tame = fold(x, y, name).predict()
    x[[0, -1], 3] = 2e37
    assert np.abs(fold(x, y, name).predict() - tame).max() < 0.5 * y.std()


@pytest.mark.parametrize(
    ("values", "n_outliers"),
    [
        ([*range(50), 1000], 1),
        ([-1000, *range(50), 1000], 2),
        ([1, 3, 10, 100] * 9, 0),
        ([0] * 200 + [40, 45, 50, 55, 60], 0),
        ([0] * 200 + [1], 0),
    ],
    ids=["a slip", "two slips", "doses", "mostly absent", "a rare flag"],
)
def test_only_slips_lie_beyond_the_fences(values, n_outliers):
    column = np.array(values, float)[:, None]
    assert (column.clip(*fences(column)) != column).sum() == n_outliers


@pytest.mark.parametrize("name", ["ridge", "gaussian_process", "extra_trees"])
def test_a_flag_shows_the_model_that_blank_means_absent(name, fold):
    amounts = np.tile([0.0, 4, 0, 6, 0, 8], 8)
    x = np.where(amounts > 0, amounts, np.nan)[:, None]
    found = fold(x, 80 - 6 * amounts, {"name": name, "flag_blanks": True}).predict()
    np.testing.assert_allclose(found[:, 0], 80 - 6 * amounts[-8:], atol=0.1)


@pytest.mark.parametrize("link", ["none", "previous"])
@pytest.mark.parametrize("name", [name for name in MODELS if name not in ("mlp", "boosting")])
def test_a_fitted_model_predicts_what_a_search_scored(name, link, fold, curves):
    x, y = curves
    x[[1, 5, -2], 1] = y[[2, 3, 7], 2] = np.nan
    case = fold(x, y, {"name": name, "link": link})
    fitted = case.model.fit(case.problem._replace(held_out=np.zeros(0, int)), case.everything)
    for _ in range(3):
        np.testing.assert_allclose(fitted.predict(x[-8:]), case.predict(), rtol=1e-7)


@given(st.sampled_from(["bagging", "extra_trees"]), st.integers(1, 4), st.integers(0, 999))
def test_kept_trees_predict_the_same_bits_as_trees_grown_for_the_rows(fold, name, columns, seed):
    random = np.random.default_rng(seed)
    x = random.normal(size=(60, columns)).round(random.integers(0, 3))
    y = random.normal(size=(60, random.integers(1, 6)))
    x[random.random(x.shape) < 0.05] = np.nan
    y[1:][random.random(y[1:].shape) < 0.2 * (seed % 2)] = np.nan
    case = fold(x, y, {"name": name, "node_share": [1, 0.4][seed % 3 == 0]}, held=20)
    fitted = case.model.fit(case.problem, case.everything)
    for _ in range(2):
        np.testing.assert_array_equal(fitted.predict(x[-20:]), case.predict())
    assert fitted._forest._kept
