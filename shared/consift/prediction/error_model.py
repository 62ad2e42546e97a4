"""The errors to expect of a prediction, learned from one set of held-out predictions.

Each error is divided by a scale that grows with the distance to the nearest training row, and that
follows the predicted value where the errors clearly do. Intervals are conformal quantiles of what
is left, and chances come from drawing it, for all targets of a row together.
"""

import math
from functools import cached_property, lru_cache, partial

import numpy as np

from consift.arrays import Floats, Ints
from consift.metrics.base import mean_of_known
from consift.prediction.domain import imputed

_DISTANCE_SHARES = np.linspace(0.02, 0.8, 27)
"""What distance may account for, of a typical row's variance."""
_USUAL_DISTANCES = 0.05, 0.97
"""Between these quantiles, the held-out rows are enough to show how errors follow distance."""
_UNKNOWN_SLOPE = 0.9
"""Past the held-out rows' distance, the error grows by this many of the target's SDs a unit."""
_CLEAR_TREND = 9.2
"""The deviance that a trend must explain: chi-squared with two degrees of freedom, at 1%."""
_LEAST_DISPERSION = 0.5
"""Of errors' sizes over their mean. Normal errors have 0.57, so less is luck."""
_FEWEST_GROUPS_FOR_TREND = 20
_TREND_PENALTIES = 0, 4, 8
"""Ridge penalties on the trend's constant, slope and bend."""
_SCORING_STEPS, _LONGEST_STEP = 12, 0.5
_DRAWS = 400
"""A chance from so many has a standard error of at most 2.5 points."""
_SMOOTHING = 0.25
"""The share of a draw's SD that is normal noise, as in a smoothed bootstrap."""


class ErrorModel:
    """`measured` and `predicted` have shape (held-out rows, targets).

    The rows of one of `groups` err together, so each counts for only a part of an observation.
    """

    def __init__(self, measured: Floats, predicted: Floats, distance: Floats, groups: Ints):
        errors = measured - predicted
        self._target_sd = np.sqrt(mean_of_known(np.square(measured - mean_of_known(measured.T)).T))
        self._rmse = np.sqrt(mean_of_known(np.square(errors).T)).clip(1e-150)
        finite = distance[np.isfinite(distance)]
        usual = np.quantile(finite if len(finite) else [0.0], _USUAL_DISTANCES)
        self._near, self._far = map(float, usual)
        distance = distance.clip(self._near, self._far)
        self._mean_square_distance = max(float(np.square(distance).mean()), 1e-12)
        row_weight = len(np.unique(groups)) / len(groups)
        relative = distance**2 / self._mean_square_distance
        self._distance_share = _share_due_to_distance(errors / self._rmse, relative, row_weight)
        self._centre = mean_of_known(predicted.T)
        self._width = np.sqrt(mean_of_known(np.square(predicted - self._centre).T)).clip(1e-150)
        self._ends = np.fmin.reduce(predicted), np.fmax.reduce(predicted)
        self._trend = np.zeros((3, errors.shape[1]))
        if row_weight * len(groups) >= _FEWEST_GROUPS_FOR_TREND:
            sizes = np.abs(errors) / self.scale(predicted, distance)
            pairs = zip(sizes.T, self._standardised(predicted).T, strict=True)
            self._trend = np.transpose([_trend(*pair, row_weight) for pair in pairs])
        self._scaled = errors / self.scale(predicted, distance)
        self.quantile = lru_cache(1)(partial(conformal, self._scaled, groups))
        """For a level: per target, how many scales an error stays within with that probability."""

    def scale(self, predicted: Floats, distance: Floats) -> Floats:
        """Return about the standard deviation of each error, with shape (rows, targets)."""
        usual = np.square(distance.clip(self._near, self._far)) / self._mean_square_distance
        value, (constant, slope, bend) = self._standardised(predicted), self._trend
        known = np.exp(constant + (slope + bend * value) * value) * self._rmse
        known *= np.sqrt(1 - self._distance_share + self._distance_share * usual)[:, None]
        beyond = np.sqrt((distance**2 - self._far**2).clip(0))[:, None]
        return np.asarray(np.hypot(known, _UNKNOWN_SLOPE * self._target_sd * beyond))

    @cached_property
    def draws(self) -> Floats:
        """Errors in units of the scale, with shape (draws, targets).

        They are held-out rows' own, so that they keep the targets' correlations and heavy tails.
        A blank is drawn given the row's other targets. Each draw comes with its mirror image.
        """
        random, half = np.random.RandomState(0), _DRAWS // 2
        scaled = self._scaled[~np.isnan(self._scaled).all(axis=1)]
        if not len(scaled):
            return np.full((_DRAWS, scaled.shape[1]), np.nan)
        known, zeroed = ~np.isnan(scaled) * 1.0, np.nan_to_num(scaled)
        values, vectors = np.linalg.eigh(zeroed.T @ zeroed / (known.T @ known).clip(1))
        root = vectors * np.sqrt(values.clip(1e-3))
        rows = scaled[np.resize(random.permutation(len(scaled)), half)]
        fresh, noise = random.standard_normal((2, *rows.shape)) @ root.T
        rows = fresh + imputed(rows - fresh, np.linalg.inv(root @ root.T))
        smoothed = math.sqrt(1 - _SMOOTHING**2) * rows + _SMOOTHING * noise
        return np.vstack([smoothed, -smoothed])

    def _standardised(self, predicted: Floats) -> Floats:
        return np.asarray(np.nan_to_num((predicted.clip(*self._ends) - self._centre) / self._width))


def conformal(errors: Floats, groups: Ints, level: float) -> Floats:
    """Return, per target, the split-conformal quantile of the absolute `errors`.

    Rows of a group err together, so the groups are the sample size. If they are too few for
    `level`, the quantile is Student's, and at least the largest error.
    """
    widths = np.full(errors.shape[1], np.nan)
    for target, sizes in enumerate(np.abs(errors).T):
        known = ~np.isnan(sizes)
        ranked, n_groups = np.sort(sizes[known]), len(np.unique(groups[known]))
        rank = round((n_groups + 1) * level, 9)
        if n_groups and rank <= n_groups:
            widths[target] = np.interp(
                len(ranked) * rank / n_groups - 1, range(len(ranked)), ranked
            )
        elif n_groups:
            from scipy.special import stdtrit

            normal = stdtrit(n_groups, (1 + level) / 2) * np.sqrt(np.square(ranked).mean())
            widths[target] = max(normal, ranked[-1])
    return widths


def _share_due_to_distance(errors: Floats, distance: Floats, row_weight: float) -> float:
    """Return the posterior mean over `_DISTANCE_SHARES`, under a Beta(1, 4) prior.

    Laplace's likelihood keeps one outlier from deciding it.
    """
    sizes = mean_of_known(np.abs(errors))
    known = ~np.isnan(sizes)
    if not np.nansum(sizes):
        return float(_DISTANCE_SHARES[0])
    scales = np.sqrt(1 + np.outer(_DISTANCE_SHARES, distance[known] - 1))
    losses = np.log((sizes[known] / scales).mean(axis=1)) + np.log(scales).mean(axis=1)
    likelihood = np.exp(-row_weight * known.sum() * (losses - losses.min()))
    posterior = likelihood * (1 - _DISTANCE_SHARES) ** 3
    return float(np.average(_DISTANCE_SHARES, weights=posterior))


def _trend(sizes: Floats, values: Floats, row_weight: float) -> Floats:
    """Return the log of the errors' size as a parabola in the prediction, or zeros if unclear.

    This is a gamma regression, by Fisher scoring.
    """
    known = ~np.isnan(sizes)
    if known.sum() < _FEWEST_GROUPS_FOR_TREND or not np.nansum(sizes):
        return np.zeros(3)
    sizes, terms = sizes[known] / sizes[known].mean(), np.vander(values[known], 3, True)
    prior, coefficients = np.diag(_TREND_PENALTIES) / row_weight, np.zeros(3)
    information = terms.T @ terms + prior
    for _ in range(_SCORING_STEPS):
        slope = terms.T @ (sizes * np.exp(-terms @ coefficients) - 1) - prior @ coefficients
        coefficients += np.linalg.solve(information, slope).clip(-_LONGEST_STEP, _LONGEST_STEP)
    left = sizes * np.exp(-terms @ coefficients)
    gain = 2 * (sizes - left - terms @ coefficients).sum()
    dispersion = max(left.var(), _LEAST_DISPERSION)
    return coefficients if row_weight * gain > _CLEAR_TREND * dispersion else np.zeros(3)
