import os
import subprocess
import sys

import numpy as np
import pytest
from sklearn.ensemble import RandomForestRegressor
from sklearn.linear_model import LogisticRegression, MultiTaskLasso, Ridge, RidgeClassifier
from sklearn.neighbors import KNeighborsRegressor
from sklearn.svm import SVR

from consift import InputError


@pytest.mark.parametrize("estimator", [Ridge(30), KNeighborsRegressor(), MultiTaskLasso()])
def test_an_estimator_is_used_as_given(fold, curves, estimator):
    x, y = curves
    found = fold(x, y, estimator).predict()
    assert not hasattr(estimator, "n_features_in_")
    np.testing.assert_allclose(found, estimator.fit(x[:32], y[:32]).predict(x[32:]))


def test_a_single_output_estimator_is_fitted_per_target(fold, curves):
    x, y = curves
    found = fold(x, y, {"estimator": SVR(), "params": {"C": 9}}).predict()
    np.testing.assert_allclose(found[:, 3], SVR(C=9).fit(x[:32], y[:32, 3]).predict(x[32:]))


def test_an_object_with_only_fit_and_predict_will_do(fold, curves):
    class Median:
        def fit(self, x, y):
            self.value = np.median(y)

        def predict(self, x):
            return [self.value] * len(x)

    x, y = curves
    assert np.array_equal(fold(x, y, Median()).predict()[0], np.median(y[:32], axis=0))


def test_an_unseeded_estimator_gets_the_seed_of_the_job(fold, curves):
    first, second = (fold(*curves, RandomForestRegressor(3)).predict() for _ in range(2))
    assert np.array_equal(first, second)


def test_a_classifier_without_probabilities_votes(fold, curves):
    x = curves[0]
    labels = (x[:, 0] > 0).astype(int)
    found = fold(x, np.eye(2)[labels], RidgeClassifier(), classes=(("a", "b"),)).predict()
    assert np.array_equal(found[:, 1], RidgeClassifier().fit(x[:32], labels[:32]).predict(x[32:]))


def test_the_wrong_kind_of_estimator_or_setting_is_refused(fold, curves):
    x, y = curves
    with pytest.raises(InputError, match="Give a regressor"):
        fold(x, y, LogisticRegression()).check()
    with pytest.raises(InputError, match="Give a classifier"):
        fold(x, np.eye(2)[np.arange(40) % 2], Ridge(), classes=(("a", "b"),)).check()
    with pytest.raises(InputError, match="alpah"):
        fold(x, y, {"estimator": Ridge(), "params": {"alpah": 1}}).check()


def test_a_fit_that_raises_fails_its_candidate_with_the_cause(fold, curves):
    failures = fold(*curves, KNeighborsRegressor(99)).batch([1]).failures
    assert failures[0].startswith("ValueError: Expected n_neighbors <= n_samples_fit")


PLUGIN_USER = """
import numpy as np, pandas as pd, consift
table = pd.DataFrame(np.random.default_rng(0).normal(size=(9, 3)), columns=["x", "a", "b"])
def compare(*models):
    try:
        return consift.compare(table, n_jobs=1, targets=["a", "b"], models=list(models)).rows
    except consift.InputError as error:
        return error
rows = compare("linear", "ols", "wrapped")
print(np.ptp([[row["score"] for row in rows[at::5]] for at in range(5)], axis=1).max() < 1e-9)
print(compare({"name": "ols", "params": {"n_jobs": 64}}), compare("gone"), compare("pi"), sep="\\n")
"""


def test_an_installed_package_adds_models_through_an_entry_point(tmp_path):
    package = tmp_path / "more_models-1.0.dist-info"
    package.mkdir()
    (package / "METADATA").write_text("Metadata-Version: 2.1\nName: more-models\nVersion: 1.0\n")
    (package / "entry_points.txt").write_text(
        "[consift.models]\nols = sklearn.linear_model:LinearRegression\n"
        "wrapped = consift.models.linear:LINEAR\ngone = math:gone\npi = math:pi\n"
    )
    said = subprocess.check_output(
        [sys.executable, "-c", PLUGIN_USER],
        env=os.environ | {"PYTHONPATH": str(tmp_path)},
        text=True,
    ).splitlines()
    assert said[0] == "True"
    assert "It takes none" in said[1]
    assert "cannot be loaded" in said[2]
    assert "neither" in said[3]
