"""Errors of numeric targets, one value per target."""

import math

import numpy as np

from consift.arrays import Floats
from consift.metrics.base import Metric, Scored, mean_of_known, ratio


def _mean_square(actual: Floats, predicted: Floats) -> Floats:
    error = predicted - actual
    error *= error
    return mean_of_known(error)


def _rmse(scored: Scored) -> Floats:
    return np.sqrt(_mean_square(scored.actual, scored.predicted))


def _arrmse(scored: Scored) -> Floats:
    return ratio(_rmse(scored), np.sqrt(_mean_square(scored.actual, scored.naive)))


def _mae(scored: Scored) -> Floats:
    return mean_of_known(np.abs(scored.predicted - scored.actual))


def _mape(scored: Scored) -> Floats:
    """A fraction. Zero targets have no relative error and are left out."""
    return mean_of_known(np.abs(ratio(scored.predicted - scored.actual, scored.actual)))


def _r2(scored: Scored) -> Floats:
    spread = _mean_square(scored.actual, mean_of_known(scored.actual)[:, None])
    return 1 - ratio(_mean_square(scored.actual, scored.predicted), spread)


FOR_NUMBERS = {
    "arrmse": Metric(_arrmse, higher_is_better=False, scale_free=True),
    "rmse": Metric(_rmse, higher_is_better=False, scale_free=False),
    "mae": Metric(_mae, higher_is_better=False, scale_free=False),
    "mape": Metric(_mape, higher_is_better=False, scale_free=True),
    "r2": Metric(_r2, higher_is_better=True, scale_free=True, error=lambda r2: math.sqrt(1 - r2)),
}
