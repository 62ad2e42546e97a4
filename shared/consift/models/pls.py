"""The `pls` learner: partial least squares, and for classes a logistic model on its scores."""

from typing import Any

import numpy as np

from consift.arrays import Floats, quantised
from consift.models.predictors import Line, Softmax
from consift.models.refitting import Learner, Training
from consift.models.settings import PlsSettings
from consift.models.solvers.ridge import tuning_folds

_MOST_COMPONENTS = 30


class Pls(Learner):
    joint = True  # though each target has components of its own
    settings = PlsSettings

    def fit_regressor(self, training: Training) -> Any:
        by_target = [_tuned(training, y[:, None]) for y in training.y.T]
        return Line(np.vstack([loadings.T @ rotations for rotations, loadings in by_target]))

    def fit_classifier(self, training: Training) -> Any:
        from sklearn.cross_decomposition import PLSRegression
        from sklearn.frozen import FrozenEstimator
        from sklearn.linear_model import LogisticRegression
        from sklearn.pipeline import make_pipeline

        indicators = np.eye(training.y.max() + 1)[training.y]
        supported = max(1, len(_tuned(training, indicators)[0]))
        components = PLSRegression(**training.params | {"n_components": supported, "scale": False})
        components.fit(training.x, indicators)
        pipeline = make_pipeline(FrozenEstimator(components), LogisticRegression())
        pipeline.fit(training.x, training.y)
        return Softmax(Line.through(pipeline.decision_function, training.x.shape[1]))


def _tuned(training: Training, y: Floats) -> tuple[Floats, Floats]:
    """Unless `n_components` is given, take as many as best predict groups that are left out."""
    x, count = training.x, training.params.get("n_components")
    if count is None:
        errors = np.zeros(_MOST_COMPONENTS)
        for out in tuning_folds(training.groups):
            centre, level = x[~out].mean(axis=0), y[~out].mean(axis=0)
            rotations, loadings = _components(x[~out] - centre, y[~out] - level, _MOST_COMPONENTS)
            scores = rotations @ (x[out] - centre).T
            steps = np.zeros((_MOST_COMPONENTS, *y[out].shape))  # what each component adds
            steps[: len(loadings)] = scores[..., None] * loadings[:, None]
            errors += np.square(steps.cumsum(axis=0) + level - y[out]).sum(axis=(1, 2))
        count = 1 + int(quantised(np.log(errors + 1e-12)).argmin())
    return _components(x, y, count)


def _components(x: Floats, y: Floats, count: int) -> tuple[Floats, Floats]:
    """Return the rotations and target loadings of `PLSRegression`, for scores of length 1.

    This is Dayal and MacGregor's form, which never rewrites the table. It stops when the columns
    say nothing more about the targets, as with one column, collinear ones or a factorial design.
    There scikit-learn would divide by 0 or by rounding error.
    """
    most = min(count, *x.shape)
    rotations, x_loadings = np.zeros((2, most, x.shape[1]))
    y_loadings = np.zeros((most, y.shape[1]))
    covariance = x.T @ y
    negligible = 1e-20 * x.size * len(x)  # as a square, for standardised columns
    for at in range(most):
        if np.vdot(covariance, covariance) <= negligible:
            return rotations[:at], y_loadings[:at]
        if y.shape[1] == 1:
            weights = covariance[:, 0]
        else:
            weights = np.linalg.svd(covariance, full_matrices=False)[0][:, 0]
        rotation = weights - x_loadings @ weights @ rotations
        scores = x @ rotation
        length = np.sqrt(scores @ scores)
        rotations[at], x_loadings[at] = rotation / length, scores @ x / length
        y_loadings[at] = rotations[at] @ covariance
        covariance = covariance - x_loadings[at, :, None] * y_loadings[at]
    return rotations, y_loadings


PLS = Pls()
