"""Linear support vector regression by Mehrotra's predictor-corrector interior-point method.

libsvm moves two rows at a time, and on hundreds of rows needs up to millions of moves. This reaches
the same optimum in about 15 steps, each of which solves one system as large as the columns.

It solves SVR's dual problem. There each row has two variables between 0 and C: alpha for lying
above the tube of width epsilon, and alpha* for lying below it.
"""

from typing import NamedTuple

import numpy as np
from scipy.linalg import cho_factor, cho_solve

from consift.arrays import Floats

_GAP = 1e-9
"""The duality gap that ends the search, as a share of the objective."""
_MOST_STEPS = 60
_FRACTION_TO_BOUNDARY = 0.995
"""A step stops short of the nearest bound, so that every iterate stays inside."""
_SIGN = np.array([[1.0], [-1.0]])


class _Point(NamedTuple):
    """An iterate, or the direction of a step from one."""

    coefficients: Floats
    """The slopes, then the intercept."""
    slacks: Floats
    """Each variable's distance from 0 and from C. Shape (2 bounds, alpha and alpha*, rows)."""
    multipliers: Floats
    """The Lagrange multipliers of those bounds."""


def solve(x: Floats, y: Floats, penalty: float, epsilon: float) -> tuple[Floats, float]:
    """Return the slopes and intercept of `SVR(kernel="linear", C=penalty, epsilon=epsilon)`.

    Raises `LinAlgError` if rounding keeps it from the optimum.
    """
    design = np.vstack([x.T, np.ones(len(x))])
    beyond_tube = _SIGN * y - epsilon
    multipliers = np.maximum([-beyond_tube, beyond_tube], 0.0) + 1.0
    point = _Point(np.zeros(len(design)), np.full(multipliers.shape, penalty / 2), multipliers)
    for _ in range(_MOST_STEPS):
        point = _Newton(design, y, epsilon, point).step()
        slopes, alphas = point.coefficients[:-1], point.slacks[0]
        residuals = y - x @ slopes
        # Where several intercepts are best, this is the middle one, which libsvm takes too.
        intercept = float(np.median(residuals + _SIGN * epsilon))
        loss = np.maximum(np.abs(residuals - intercept) - epsilon, 0.0).sum()
        primal = slopes @ slopes / 2 + penalty * loss
        dual = (beyond_tube * alphas).sum() - np.square((alphas[0] - alphas[1]) @ x).sum() / 2
        if primal - dual <= _GAP * max(primal, min(penalty, 1.0)):
            return slopes, intercept
    raise np.linalg.LinAlgError("the interior-point method did not converge")


class _Newton:
    """The KKT conditions, linearised at one point and reduced to a system in the coefficients."""

    def __init__(self, design: Floats, y: Floats, epsilon: float, point: _Point) -> None:
        self._design, self._point = design, point
        self._beyond_tube = _SIGN * (y - point.coefficients @ design) - epsilon
        self._hessian = point.multipliers / point.slacks  # of the barrier, which is diagonal
        self._inverse = 1 / (self._hessian[0] + self._hessian[1])
        weighted = design * np.sqrt(self._inverse[0] + self._inverse[1])
        self._ridge = np.append(np.ones(len(design) - 1), 0.0)  # the intercept is not penalised
        self._factor = cho_factor(weighted @ weighted.T + np.diag(self._ridge), check_finite=False)

    def step(self) -> _Point:
        """The predictor aims at the optimum. The less it gains, the more the corrector centres."""
        point = self._point
        gap = np.vdot(point.slacks, point.multipliers)
        predictor = self._direction(np.zeros_like(point.slacks))
        reached = self._moved(predictor)
        centring = (np.vdot(reached.slacks, reached.multipliers) / gap) ** 3
        wanted = centring * gap / point.slacks.size - predictor.slacks * predictor.multipliers
        return self._moved(self._direction(wanted / point.slacks))

    def _direction(self, wanted_multipliers: Floats) -> _Point:
        point = self._point
        free = (self._beyond_tube + wanted_multipliers[0] - wanted_multipliers[1]) * self._inverse
        alphas = point.slacks[0] + free
        residual = self._design @ (alphas[0] - alphas[1]) - self._ridge * point.coefficients
        coefficients = cho_solve(self._factor, residual, check_finite=False)
        slacks = _SIGN[:, None] * (free - _SIGN * (coefficients @ self._design) * self._inverse)
        multipliers = wanted_multipliers - point.multipliers - self._hessian * slacks
        return _Point(coefficients, slacks, multipliers)

    def _moved(self, direction: _Point) -> _Point:
        point = self._point
        steepest = min(
            (direction.slacks / point.slacks).min(),
            (direction.multipliers / point.multipliers).min(),
        )
        length = _FRACTION_TO_BOUNDARY / max(-steepest, _FRACTION_TO_BOUNDARY)
        return _Point(
            *(now + length * change for now, change in zip(point, direction, strict=True))
        )
