"""The hyperparameters of a Gaussian process, by maximum a posteriori (MAP).

The kernel is a Matérn 5/2 with automatic relevance determination, plus a linear and a quadratic
kernel, a random intercept for each group, and noise (Rasmussen and Williams 2006). All targets
share it, so one factorisation serves them all.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from consift.arrays import Floats, Ints
from consift.models.storing import storable

_BLOCK_ROWS, _MOST_ROWS = 150, 900
_EVALUATIONS, _LEAST_GAIN = 20, 0.5
"""The search ends after so many, or when a step adds less than this to the log posterior."""
# Each variance's starting value, and the bounds of its logarithm.
VARIANCES = {
    "matern": (1, (-5, 5)),
    "line": (0.1, (-10, 10)),
    "square": (0.05, (-12, 6)),
    "offset": (0.05, (-12, 1)),
    "noise": (0.2, (-12, 1)),
}


@storable
@dataclass
class Covariance:
    relevance: Floats
    """For each column, one over the square of its length scale."""
    matern: float
    line: float
    square: float
    offset: float
    noise: float
    """The variances of the Matérn part, the line, the quadratic, a group's offset and the noise."""

    def between(self, some: Floats, others: Floats) -> Floats:
        """Return the covariance of the function itself, without offsets or noise."""
        kernel: Floats = self.matern * _matern(some, others, self.relevance)[0]
        products = (some / some.shape[1]) @ others.T
        kernel += (self.line + self.square * products) * products
        return kernel

    def slopes(self, rows: Floats, others: Floats, weights: Floats) -> Floats:
        """Return the slope of `between(rows, others) @ weights` at each row, in each column."""
        weighted = _matern(rows, others, self.relevance)[1] * weights
        differences = weighted @ others - rows * weighted.sum(axis=1)[:, None]
        products = rows @ others.T / rows.shape[1]
        polynomial = ((self.line + 2 * self.square * products) * weights) @ others / rows.shape[1]
        return np.asarray(5 / 3 * (self.matern * self.relevance * differences) + polynomial)


class Likelihood:
    """A composite likelihood: a product over blocks of rows, so its cost is not their cube."""

    def __init__(self, x: Floats, y: Floats, groups: Ints, seed: int) -> None:
        self.blocks = [_Block(x[rows], y[rows], groups[rows]) for rows in _blocks(groups, seed)]
        eigenvalues = np.linalg.eigvalsh(y.T @ y)
        # Correlated targets say much the same, so they count for fewer.
        self._weight = eigenvalues.sum() ** 2 / np.square(eigenvalues).sum() / y.shape[1]

    def loss(self, logs: Floats) -> tuple[float, Floats]:
        """Return minus its logarithm, and the gradient in the `logs` of the hyperparameters."""
        covariance = self.covariance(logs)
        values, gradients = zip(*(block.loss(covariance) for block in self.blocks), strict=True)
        return self._weight * sum(values), self._weight * np.sum(gradients, axis=0)

    def covariance(self, logs: Floats) -> Covariance:
        values, n_columns = np.exp(logs), len(logs) - len(VARIANCES)
        covariance = Covariance(values[:n_columns], *values[n_columns:].tolist())
        covariance.offset *= any(block.has_groups for block in self.blocks)
        return covariance


MapFit = Callable[[Floats, Floats, Ints, int], Covariance]


def map_fit(x: Floats, y: Floats, groups: Ints, seed: int) -> Covariance:
    """The prior is hierarchical: log relevances are standard normal around a common one."""
    from scipy.optimize import minimize

    likelihood, n_columns = Likelihood(x, y, groups, seed), x.shape[1]
    # Rough posterior standard deviations precondition the search. Noise is determined best.
    units = np.array([0.5, *[1] * n_columns, 2, 2, 2, 2, 0.3])

    def logs_of(parameters: Floats) -> Floats:
        logs: Floats = (parameters * units)[1:]
        logs[:n_columns] += parameters[0] * units[0]
        return logs

    def loss(parameters: Floats) -> tuple[float, Floats]:
        deviations = parameters[1 : n_columns + 1]
        value, gradient = likelihood.loss(logs_of(parameters))
        common = gradient[:n_columns].sum()
        gradient[:n_columns] += deviations
        # The large constant turns the optimiser's relative tolerance into an absolute one.
        return 1e5 + value + float(deviations @ deviations) / 2, np.append(common, gradient) * units

    variances, bounds = zip(*VARIANCES.values(), strict=True)
    start = np.concatenate([[np.log(0.3 / n_columns)], np.zeros(n_columns), np.log(variances)])
    limits = np.array([(-14, 3), *[(-6, 6)] * n_columns, *bounds]) / units[:, None]
    options = {"maxfun": _EVALUATIONS, "ftol": _LEAST_GAIN / 1e5}
    fit = minimize(loss, start / units, method="L-BFGS-B", jac=True, bounds=limits, options=options)
    return likelihood.covariance(logs_of(fit.x))


def _blocks(groups: Ints, seed: int) -> list[Ints]:
    """Groups come in random order, and stay together. One of over a dozen rows may be thinned."""
    random = np.random.RandomState(seed)
    names, place, sizes = np.unique(groups, return_inverse=True, return_counts=True)
    rows = random.permutation(len(groups))
    rows = rows[random.rand(len(rows)) * sizes[place[rows]] < max(_MOST_ROWS / len(names), 12)]
    rows = rows[np.argsort(random.permutation(len(names))[place[rows]], kind="stable")][:_MOST_ROWS]
    return np.array_split(rows, 1 if len(rows) <= 230 else -(-len(rows) // _BLOCK_ROWS))


class _Block:
    def __init__(self, x: Floats, y: Floats, groups: Ints) -> None:
        self._x, self.y = x, y
        self._line = x @ x.T / x.shape[1]
        self._square = np.square(self._line)
        self._together = np.flatnonzero(groups[:, None] == groups)
        self.has_groups = len(self._together) > len(x)

    def loss(self, covariance: Covariance) -> tuple[float, Floats]:
        """Return minus the log likelihood, and its gradient in the log hyperparameters."""
        from scipy.linalg import lapack

        x, y = self._x, self.y
        relevance, matern, line, square, offset, noise = vars(covariance).values()
        offset *= self.has_groups
        shape, derivative = _matern(x, x, relevance)
        total = matern * shape
        total += line * self._line
        total += square * self._square
        total.flat[self._together] += offset
        total.flat[:: len(x) + 1] += noise
        factor, failed = lapack.dpotrf(total.T, lower=True, overwrite_a=True)
        if failed:  # a finite loss lets the line search step back
            return 1e10, np.zeros(len(relevance) + len(VARIANCES))
        value = y.shape[1] * np.log(factor.diagonal()).sum()
        root = lapack.dtrtri(factor, lower=True, overwrite_c=True)[0]
        slope = root.T @ root
        weights = slope @ y
        slope *= y.shape[1] / 2
        slope -= weights / 2 @ weights.T
        derivative *= slope
        by_column = np.square(x).T @ derivative.sum(axis=1) - (x * (derivative @ x)).sum(axis=0)
        rest = (
            matern * np.vdot(slope, shape),
            line * np.vdot(slope, self._line),
            square * np.vdot(slope, self._square),
            offset * slope.flat[self._together].sum(),
            noise * slope.trace(),
        )
        gradient = np.append(-5 / 3 * matern * relevance * by_column, rest)
        return value + np.vdot(weights, y) / 2, gradient


def _matern(some: Floats, others: Floats, relevance: Floats) -> tuple[Floats, Floats]:
    """Return the correlations, and minus 6/5 of their slope in the squared distance."""
    a, b = some * np.sqrt(5 * relevance), others * np.sqrt(5 * relevance)
    ones = np.ones((len(a), 1)), np.ones((len(b), 1))
    a = np.hstack([-2 * a, np.square(a).sum(axis=1, keepdims=True), ones[0]])
    b = np.hstack([b, ones[1], np.square(b).sum(axis=1, keepdims=True)])
    squares = np.abs(a @ b.T)
    derivative = np.sqrt(squares)
    decay = np.negative(derivative)
    np.exp(decay, out=decay)
    derivative += 1
    derivative *= decay
    squares *= decay
    squares *= 1 / 3
    squares += derivative
    return squares, derivative
