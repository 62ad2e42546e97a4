"""The `svr` learner: a support vector machine, with a linear kernel unless told otherwise."""

from typing import Any

import numpy as np

from consift.models.refitting import Learner, Training
from consift.models.settings import SvcSettings, SvrSettings

# libsvm has no limit of its own, and cannot be interrupted.
_DEFAULTS = {"kernel": "linear", "max_iter": 10_000_000}
_CALIBRATION_FOLDS = 5


class Svr(Learner):
    relative_cost = 2.0
    settings = SvrSettings
    class_settings = SvcSettings

    def fit_regressor(self, training: Training) -> Any:
        from sklearn.svm import SVR

        return SVR(**_DEFAULTS | training.params).fit(training.x, training.y[:, 0])

    def fit_classifier(self, training: Training) -> Any:
        from sklearn.calibration import CalibratedClassifierCV
        from sklearn.svm import SVC

        folds = min(_CALIBRATION_FOLDS, int(np.bincount(training.y).min()))
        rows = np.arange(len(training.y))
        machine = SVC(**_DEFAULTS | training.params)
        # A class with one row cannot be held out, so then the fitted rows set the probabilities.
        if folds == 1:
            calibrated = CalibratedClassifierCV(machine, cv=[(rows, rows)], ensemble=True)
        else:
            calibrated = CalibratedClassifierCV(machine, cv=folds, ensemble=False)
        return calibrated.fit(training.x, training.y)


SVR = Svr()
