"""Linear support vector regression by Mehrotra's interior-point method.

libsvm moves two rows at a time, and on hundreds of rows needs up to millions of moves. This reaches
the same optimum in about 15 steps, each of which solves one system as large as the columns.
"""

from typing import NamedTuple

import numpy as np
from scipy.linalg import cho_factor, cho_solve

from consift.foundation.arrays import Floats

_GAP = 1e-9
"""How far the objective may be from its optimum, as a share of it."""
_MOST_STEPS = 60
_TO_THE_EDGE = 0.995
_SIGN = np.array([[1.0], [-1.0]])


class _Point(NamedTuple):
    """Or a direction. A row pulls the line up or down, by between 0 and C."""

    line: Floats
    """The slopes, then the intercept."""
    room: Floats
    """Each pull's distance from 0 and from C, with shape (2 bounds, up and down, rows)."""
    prices: Floats
    """The Lagrange multipliers of those bounds."""


def solve(x: Floats, y: Floats, penalty: float, epsilon: float) -> tuple[Floats, float]:
    """Return the slopes and intercept of `SVR(kernel="linear", C=penalty, epsilon=epsilon)`.

    Raises `LinAlgError` if rounding keeps it from the optimum.
    """
    design = np.vstack([x.T, np.ones(len(x))])
    beyond = _SIGN * y - epsilon
    prices = np.maximum([-beyond, beyond], 0.0) + 1.0
    point = _Point(np.zeros(len(design)), np.full(prices.shape, penalty / 2), prices)
    for _ in range(_MOST_STEPS):
        point = _Newton(design, y, epsilon, point).step()
        slopes, pulls = point.line[:-1], point.room[0]
        residuals = y - x @ slopes
        # Where several intercepts are best, this is the middle one, which libsvm takes too.
        intercept = float(np.median(residuals + _SIGN * epsilon))
        loss = np.maximum(np.abs(residuals - intercept) - epsilon, 0.0).sum()
        objective = slopes @ slopes / 2 + penalty * loss
        bound = (beyond * pulls).sum() - np.square((pulls[0] - pulls[1]) @ x).sum() / 2
        if objective - bound <= _GAP * max(objective, min(penalty, 1.0)):
            return slopes, intercept
    raise np.linalg.LinAlgError("the interior-point method did not converge")


class _Newton:
    """The conditions for an optimum, made linear at one point and reduced to the line."""

    def __init__(self, design: Floats, y: Floats, epsilon: float, point: _Point) -> None:
        self._design, self._point = design, point
        self._beyond = _SIGN * (y - point.line @ design) - epsilon
        self._stiffness = point.prices / point.room
        self._give = 1 / (self._stiffness[0] + self._stiffness[1])
        weighted = design * np.sqrt(self._give[0] + self._give[1])
        self._ridge = np.append(np.ones(len(design) - 1), 0.0)
        self._factor = cho_factor(weighted @ weighted.T + np.diag(self._ridge), check_finite=False)

    def step(self) -> _Point:
        """Aim at the optimum, see how far that gets, and then aim nearer to the central path."""
        point = self._point
        gap = np.vdot(point.room, point.prices)
        bold = self._direction(np.zeros_like(point.room))
        reached = self._moved(bold)
        centre = (np.vdot(reached.room, reached.prices) / gap) ** 3 * gap / point.room.size
        return self._moved(self._direction((centre - bold.room * bold.prices) / point.room))

    def _direction(self, wanted_prices: Floats) -> _Point:
        point = self._point
        free = (self._beyond + wanted_prices[0] - wanted_prices[1]) * self._give
        pulls = point.room[0] + free
        imbalance = self._design @ (pulls[0] - pulls[1]) - self._ridge * point.line
        line = cho_solve(self._factor, imbalance, check_finite=False)
        change = free - _SIGN * (line @ self._design) * self._give
        room = _SIGN[:, None] * change
        return _Point(line, room, wanted_prices - point.prices - self._stiffness * room)

    def _moved(self, direction: _Point) -> _Point:
        point = self._point
        steepest = min((direction.room / point.room).min(), (direction.prices / point.prices).min())
        length = _TO_THE_EDGE / max(-steepest, _TO_THE_EDGE)
        return _Point(
            *(now + length * change for now, change in zip(point, direction, strict=True))
        )
