"""The `ridge` and `gaussian_process` learners, which tune themselves on their training rows."""

from abc import abstractmethod
from typing import Any

import numpy as np

from consift.arrays import Floats, quantised
from consift.models.base import Candidate, Importances, Problem
from consift.models.refitting import Learner, Training
from consift.models.settings import RidgeSettings
from consift.models.solvers.calibration import Calibrated
from consift.models.solvers.gaussian_process import GaussianProcess
from consift.models.solvers.ridge import fit_ridge


class SelfTuning(Learner):
    """For classes it regresses their indicators, and turns what it predicts into chances."""

    joint = True
    clips_outliers = True
    rounds_scores = True

    def importances(self, problem: Problem, candidate: Candidate) -> Importances:
        return Importances(*map(quantised, super().importances(problem, candidate)))

    @abstractmethod
    def fit_regressor(self, training: Training) -> Any:
        """Return an object with `predict`, `predictor`, `slopes_` and `held_out`."""

    def fit_classifier(self, training: Training) -> Any:
        indicators: Floats = np.eye(training.y.max() + 1)[training.y]
        centred = indicators - indicators.mean(axis=0)
        regression = self.fit_regressor(training._replace(y=centred / centred.std()))
        return Calibrated(regression, indicators)


class Ridge(SelfTuning):
    relative_cost = 2.0
    settings = RidgeSettings

    def fit_regressor(self, training: Training) -> Any:
        return fit_ridge(training.x, training.y, training.groups, training.params.get("alpha"))


class GaussianProcessLearner(SelfTuning):
    relative_cost = 25.0

    def fit_regressor(self, training: Training) -> Any:
        return GaussianProcess(training.x, training.y, training.groups, training.seed)


RIDGE = Ridge()
GAUSSIAN_PROCESS = GaussianProcessLearner()
