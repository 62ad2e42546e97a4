"""The `svr` learner: a support vector machine, with a linear kernel unless told otherwise."""

from contextlib import suppress
from typing import Any

import numpy as np

from consift.models.predictors import KernelValues, Line, Pipeline
from consift.models.refitting import Learner, Training
from consift.models.settings import SvcSettings, SvrSettings

# libsvm has no limit of its own, and cannot be interrupted.
_DEFAULTS: dict[str, Any] = {"kernel": "linear", "max_iter": 10_000_000}
_CALIBRATION_FOLDS = 5
# libsvm is the quicker on a small table, where a row counts as a few more cells, and on a wide one.
_SMALL_CELLS, _CELLS_OF_A_ROW = 1500, 4
_WIDE_COLUMNS_PER_ROW = 1.2


class Svr(Learner):
    relative_cost = 3.0
    settings = SvrSettings
    class_settings = SvcSettings

    def fit_regressor(self, training: Training) -> Any:
        x, y, params = training.x, training.y[:, 0], _DEFAULTS | training.params
        if _slow_in_libsvm(training):
            from consift.models.solvers.interior_point import solve

            with suppress(np.linalg.LinAlgError):
                slopes, intercept = solve(x, y, params.get("C", 1.0), params.get("epsilon", 0.1))
                return Line(slopes[None], intercept)
        from sklearn.svm import SVR

        machine = SVR(**params).fit(x, y)
        if machine.kernel == "linear" or not len(machine.support_):
            return Line(machine.dual_coef_ @ machine.support_vectors_, machine.intercept_)
        settings = [machine.kernel, float(machine._gamma), machine.degree, machine.coef0]
        kernel = KernelValues(machine.support_vectors_, settings)
        return Pipeline([kernel, Line(machine.dual_coef_, machine.intercept_)])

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


def _slow_in_libsvm(training: Training) -> bool:
    """Whether the interior-point method should serve: never if libsvm's own options are given."""
    rows, columns = training.x.shape
    params = training.params
    if params.get("kernel", "linear") != "linear" or {"tol", "max_iter", "shrinking"} & set(params):
        return False
    is_small = rows * (columns + _CELLS_OF_A_ROW) <= _SMALL_CELLS
    return bool(not is_small and columns < _WIDE_COLUMNS_PER_ROW * rows)


SVR = Svr()
