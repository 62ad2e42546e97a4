"""The `pls` learner: partial least squares, and for classes a logistic model on its scores."""

from typing import Any

import numpy as np

from consift.arrays import Floats
from consift.models.refitting import Learner, Training
from consift.models.settings import PlsSettings


class Pls(Learner):
    relative_cost = 2.0
    settings = PlsSettings

    def fit_regressor(self, training: Training) -> Any:
        return _fit_components(training, training.y)

    def fit_classifier(self, training: Training) -> Any:
        from sklearn.frozen import FrozenEstimator
        from sklearn.linear_model import LogisticRegression
        from sklearn.pipeline import make_pipeline

        components = _fit_components(training, np.eye(training.y.max() + 1)[training.y])
        pipeline = make_pipeline(FrozenEstimator(components), LogisticRegression())
        return pipeline.fit(training.x, training.y)


def _fit_components(training: Training, y: Floats) -> Any:
    """Fit as many of the components asked for as the data hold: a search starts with one column."""
    from sklearn.cross_decomposition import PLSRegression

    x, params = training.x, training.params
    components = _supported(x, y, params.get("n_components", 2))
    return PLSRegression(**params | {"n_components": components, "scale": False}).fit(x, y)


def _supported(x: Floats, y: Floats, wanted: int) -> int:
    """Count components until the columns' remainder says nothing more about the targets.

    Past that point scikit-learn divides by 0 or by rounding error, as with collinear columns or
    a full factorial design.
    """
    rest = x.copy()
    negligible = 1e-10 * np.linalg.norm(x) * np.linalg.norm(y)
    for found in range(wanted):
        directions, strengths, _ = np.linalg.svd(rest.T @ y, full_matrices=False)
        if strengths[0] <= negligible:
            return max(found, 1)
        scores = rest @ directions[:, 0]
        rest -= np.outer(scores, scores @ rest / (scores @ scores))
    return wanted


PLS = Pls()
