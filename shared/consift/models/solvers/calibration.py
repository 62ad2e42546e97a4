"""From a regression on class indicators to the chance of each class (Platt scaling)."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from consift.arrays import Floats
from consift.models.predictors import Line, Pipeline, Softmax


@dataclass
class Calibrated:
    """A classifier: the softmax of a regression's outputs, scaled and shifted."""

    regression: Any
    indicators: Floats

    @property
    def slopes_(self) -> Floats:
        return np.asarray(self.regression.slopes_)

    def predict_proba(self, x: Floats) -> Floats:
        return self.predictor.predict_proba(x)

    @cached_property
    def predictor(self) -> Softmax:
        """The scale and offsets are fitted to the regression's cross-validated predictions."""
        from scipy.optimize import minimize
        from scipy.special import softmax

        # As if one more row had each class, so that classes which part cleanly get no certainty.
        held_out, (n_rows, n_classes) = self.regression.held_out, self.indicators.shape
        wanted = (self.indicators * n_rows + 1 / n_classes) / (n_rows + 1)

        def loss(parameters: Floats) -> tuple[float, Floats]:
            chances = softmax(parameters[0] * held_out + parameters[1:], axis=1)
            excess = chances - wanted
            value = -float(np.vdot(wanted, np.log(chances + 1e-300)))
            return value, np.append(np.vdot(excess, held_out), excess.sum(axis=0))

        start = np.append(2.0, np.log(wanted.mean(axis=0)))
        bounds = [(0, None), *[(None, None)] * n_classes]
        fitted = minimize(loss, start, jac=True, method="L-BFGS-B", bounds=bounds).x
        scaling = Line(fitted[0] * np.eye(n_classes), fitted[1:])
        return Softmax(Pipeline([self.regression.predictor, scaling]))
