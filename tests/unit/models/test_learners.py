import itertools
import warnings

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.calibration import CalibratedClassifierCV
from sklearn.compose import TransformedTargetRegressor
from sklearn.cross_decomposition import PLSRegression
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.neural_network import MLPClassifier, MLPRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import PolynomialFeatures, StandardScaler
from sklearn.svm import SVC, SVR

from consift import InputError

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")

LEARNERS = ["linear", "polynomial", "svr", "mlp", "pls", "ridge", "gaussian_process"]
SHORT = {"max_iter": 20, "random_state": 3}
THREE = (("a", "b", "c"),)


def quick(name):
    return {"name": name, "params": SHORT if name == "mlp" else {}}


def scaled(*steps):
    return make_pipeline(SimpleImputer(strategy="median"), StandardScaler(), *steps)


def terms(**options):
    return PolynomialFeatures(include_bias=False, **options)


def reference(x, y, held, *steps):
    model = TransformedTargetRegressor(scaled(*steps), transformer=StandardScaler())
    return model.fit(x[:-held], y[:-held]).predict(x[-held:])


@pytest.mark.parametrize(
    ("name", "params", "steps"),
    [
        ("linear", {}, [LinearRegression()]),
        ("polynomial", {}, [terms(), LinearRegression()]),
        ("svr", {"tol": 1e-9}, [SVR(kernel="linear", tol=1e-9)]),
        ("svr", {"kernel": "rbf", "C": 5, "tol": 1e-9}, [SVR(C=5, tol=1e-9)]),
        ("mlp", SHORT, [MLPRegressor(**SHORT)]),
        ("mlp", SHORT | {"batch_size": 10}, [MLPRegressor(batch_size=10, **SHORT)]),
        ("pls", {"n_components": 3}, [PLSRegression(3)]),
    ],
)
def test_a_learner_equals_scikit_learn_with_blanks(fold, curves, name, params, steps):
    x, y = curves
    x[[3, 35], 1] = y[[5, 6], 2] = np.nan
    found = fold(x, y, {"name": name, "params": params}).predict()
    for target in (0, 2):
        known = ~np.isnan(y[:, target])
        wanted = reference(x[known], y[known, target], 8, *steps)
        np.testing.assert_allclose(found[:, target], wanted, rtol=1e-5)


@settings(max_examples=15)
@given(
    st.integers(0, 999),
    st.sampled_from([(320, 1), (200, 6), (60, 30), (50, 45)]),
    st.sampled_from([1e-3, 1.0, 3.0]),
    st.sampled_from([0.0, 0.1, 0.9, 10.0]),
)
def test_a_large_linear_svr_reaches_the_optimum_of_libsvm(fold, seed, shape, penalty, epsilon):
    rng = np.random.default_rng(seed)
    x = rng.normal(size=shape).round(1)
    x[:, -1], x[1] = x[:, 0], x[0]
    y = (x[:, 0] + rng.standard_t(3, len(x))).round(1)
    params = {"C": penalty, "epsilon": epsilon}
    wanted = reference(x, y, 8, SVR(kernel="linear", tol=1e-8, **params))
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(SVR, "fit", None)
        found = fold(x, y, {"name": "svr", "params": params}).predict()
    np.testing.assert_allclose(found[:, 0], wanted, atol=2e-3)


@pytest.mark.parametrize("components", [1, 5, 25])
def test_pls_equals_scikit_learn_on_spectra(fold, components):
    rng = np.random.default_rng(0)
    x = rng.normal(size=(90, 60)).cumsum(axis=1).cumsum(axis=1)
    y = x[:, 20] - x[:, 30] + rng.normal(size=90)
    found = fold(x, y, {"name": "pls", "params": {"n_components": components}}).predict()
    np.testing.assert_allclose(found[:, 0], reference(x, y, 8, PLSRegression(components)), 1e-6)


@pytest.mark.parametrize("columns", [3, 9, 70])
def test_a_polynomial_equals_scikit_learn_with_replicates_and_flags(fold, columns):
    rng = np.random.default_rng(0)
    x, y = rng.normal(size=(38, columns)), rng.normal(size=38)
    x[:, 0] = x[:, 0] > 0
    x[10:20] = x[:10]
    wanted = reference(x, y, 8, terms(), LinearRegression())
    np.testing.assert_allclose(fold(x, y, "polynomial").predict()[:, 0], wanted, atol=1e-8)


@pytest.mark.parametrize("name", LEARNERS)
def test_a_candidate_is_the_same_to_the_bit_alone_and_beside_others(fold, name):
    rng = np.random.default_rng(0)
    x, y = rng.normal(size=(330, 6)), rng.normal(size=(330, 2))
    x[[4, 329], 5] = y[7, 1] = np.nan
    case, subsets = fold(x, y, quick(name)), [0b1, 0b110, 0b100001, 0b111111]
    together = case.batch(subsets).values
    assert np.array_equal([case.batch([subset]).values[0] for subset in subsets], together)


@pytest.mark.parametrize("interaction_only", [False, True])
def test_a_wide_polynomial_equals_the_full_expansion(fold, interaction_only):
    rng = np.random.default_rng(0)
    x, y = rng.normal(size=(30, 70)), rng.normal(size=30)
    params = {"interaction_only": interaction_only}
    found = fold(x, y, {"name": "polynomial", "params": params}).predict()
    wanted = scaled(terms(**params), LinearRegression()).fit(x[:22], y[:22]).predict(x[22:])
    np.testing.assert_allclose(found[:, 0], wanted, atol=1e-9)


def test_a_polynomial_too_large_for_memory_fails_its_candidate_alone(fold):
    x = np.random.default_rng(0).normal(size=(30, 300))
    case = fold(x, x[:, 0], {"name": "polynomial", "params": {"degree": 5}})
    failures = case.batch([0b1, case.dataset.everything]).failures
    assert list(failures) == [1]
    assert "too many" in failures[1]


@pytest.mark.parametrize(
    "x",
    [
        np.array(list(itertools.product([-1.0, 1.0], repeat=3)) * 3),
        np.eye(2)[np.arange(24) % 2],
        np.arange(24.0)[:, None],
    ],
    ids=["factorial", "one category", "one column"],
)
def test_pls_takes_no_more_components_than_the_data_hold(fold, x):
    y = 2 * x[:, 0] + np.random.default_rng(0).normal(size=24)
    wanted = LinearRegression().fit(x[:16], y[:16]).predict(x[16:])
    np.testing.assert_allclose(fold(x, y, "pls").predict()[:, 0], wanted, atol=1e-9)


@pytest.mark.parametrize("name", LEARNERS)
def test_held_out_rows_do_not_reach_the_fit(fold, curves, name):
    x, y = curves
    x[32, 0] = np.nan
    before = fold(x.copy(), y.copy(), quick(name)).predict()
    x[33:], y[32:] = 1e3, -1e3
    assert np.array_equal(fold(x, y, quick(name)).predict()[0], before[0])


@pytest.mark.parametrize("name", LEARNERS)
def test_with_nothing_to_learn_from_the_prediction_is_the_mean(fold, curves, name):
    y = curves[1]
    x = np.column_stack([np.full(40, np.nan), np.arange(40) >= 32])
    np.testing.assert_allclose(fold(x, y, name).predict(), np.tile(y[:32].mean(axis=0), (8, 1)))


@pytest.mark.parametrize("name", LEARNERS)
@pytest.mark.parametrize("for_classes", [False, True])
def test_importances_find_the_planted_column(fold, name, for_classes):
    rng = np.random.default_rng(0)
    x = rng.normal(size=(90, 4)) * [1, 1e-3, 1e3, 1]
    y = 1e3 * x[:, 1] + 0.1 * rng.normal(size=90)
    classes = THREE if for_classes else ()
    y = np.eye(3)[np.digitize(y, [-0.5, 0.5])] if for_classes else y
    model = {"name": name, "params": {"max_iter": 60} if name == "mlp" else {}}
    case = fold(x, y, model, classes=classes)
    uses, gains = case.model.importances(case.problem, case.everything._replace(subset=0b0111))
    assert gains[1] > 5 * gains[[0, 2]].max()
    assert uses.argmax() == 1
    assert gains[3] == uses[3] == 0


@pytest.mark.parametrize(
    ("name", "params", "steps"),
    [
        ("linear", {"C": 3}, [LogisticRegression(C=3)]),
        ("polynomial", {}, [terms(), LogisticRegression()]),
        ("svr", {}, [CalibratedClassifierCV(SVC(kernel="linear"), ensemble=False)]),
        ("mlp", SHORT, [MLPClassifier(**SHORT)]),
    ],
)
def test_class_probabilities_equal_scikit_learn(fold, curves, name, params, steps):
    x, y = curves
    labels = np.digitize(y[:, 0], np.quantile(y[:, 0], [1 / 3, 2 / 3]))
    found = fold(x, np.eye(3)[labels], {"name": name, "params": params}, classes=THREE).predict()
    wanted = scaled(*steps).fit(x[:32], labels[:32]).predict_proba(x[32:])
    np.testing.assert_allclose(found, wanted, atol=1e-4)


@pytest.mark.parametrize("name", LEARNERS)
def test_classes_that_are_rare_absent_or_blank(fold, curves, name):
    x = curves[0]
    labels = 2 * (x[:, 0] > 0)
    labels[0], labels[-1] = 3, 1
    y = np.eye(4)[labels]
    y[4] = np.nan
    found = fold(x[:, :1], y, name, classes=(tuple("abcd"),)).predict()
    np.testing.assert_allclose(found.sum(axis=1), 1)
    assert (found[:, 1] == 0).all()
    assert found[x[32:, 0].argmax(), 2] > found[x[32:, 0].argmin(), 2]


@pytest.mark.parametrize(
    ("name", "params", "said"),
    [
        ("svr", {"epsilom": 1}, "Did you mean 'epsilon'"),
        ("svr", {"C": -1}, "svr: params.C: Give a number above 0, not -1"),
        ("svr", {"C": None}, "leave it out"),
        ("svr", {"cache_size": 1e6}, "no setting 'cache_size'"),
        ("svr", {"kernel": "precomputed"}, "'linear'"),
        ("linear", {"n_jobs": 64}, "no setting 'n_jobs'"),
        ("mlp", {"hidden_layer_sizes": [10**9]}, "1024"),
        ("mlp", {"hidden_layer_sizes": [1000, 1000]}, "1024 units in all"),
        ("mlp", {"max_iter": "many"}, "a whole number"),
        ("polynomial", {"degree": 50}, "5"),
    ],
)
def test_bad_params_are_refused_before_any_fit(fold, curves, name, params, said):
    with pytest.raises(InputError, match=said):
        fold(*curves, {"name": name, "params": params, "link": "previous"}).check()


def test_an_unconverged_fit_raises_no_warning(fold, curves):
    with warnings.catch_warnings(record=True, action="always") as raised:
        fold(*curves, quick("mlp")).predict()
    assert raised == []


def test_ctrl_c_during_an_mlp_fit_is_not_swallowed(fold, curves, monkeypatch):
    def interrupt(*_):
        raise KeyboardInterrupt

    monkeypatch.setattr(MLPRegressor, "_backprop", interrupt)
    with pytest.raises(KeyboardInterrupt):
        fold(*curves, "mlp").predict()
