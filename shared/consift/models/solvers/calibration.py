"""From a regression on class indicators to the chance of each class (Platt scaling)."""

from typing import Any, NamedTuple

import numpy as np

from consift.arrays import Floats


class Calibrated(NamedTuple):
    """A classifier: the softmax of a regression's outputs, scaled and shifted."""

    regression: Any
    scale: float
    offsets: Floats

    @property
    def slopes_(self) -> Floats:
        return np.asarray(self.regression.slopes_)

    def predict_proba(self, x: Floats) -> Floats:
        return _softmax(self.scale * self.regression.predict(x) + self.offsets)


def calibrated(regression: Any, indicators: Floats) -> Calibrated:
    """Fit the scale and offsets to `regression.held_out`, its cross-validated predictions."""
    from scipy.optimize import minimize

    # As if one more row had each class, so that classes which part cleanly get no certainty.
    held_out, (n_rows, n_classes) = regression.held_out, indicators.shape
    wanted = (indicators * n_rows + 1 / n_classes) / (n_rows + 1)

    def loss(settings: Floats) -> tuple[float, Floats]:
        chances = _softmax(settings[0] * held_out + settings[1:])
        excess = chances - wanted
        value = -float(np.vdot(wanted, np.log(chances + 1e-300)))
        return value, np.append(np.vdot(excess, held_out), excess.sum(axis=0))

    start = np.append(2.0, np.log(wanted.mean(axis=0)))
    bounds = [(0, None), *[(None, None)] * n_classes]
    found = minimize(loss, start, jac=True, method="L-BFGS-B", bounds=bounds).x
    return Calibrated(regression, found[0], found[1:])


def _softmax(logits: Floats) -> Floats:
    odds = np.exp(logits - logits.max(axis=1, keepdims=True))
    chances: Floats = odds / odds.sum(axis=1, keepdims=True)
    return chances
