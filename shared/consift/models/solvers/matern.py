"""The settings of a Gaussian process, by maximum a posteriori.

The covariance is a Matérn 5/2 with one relevance per column, plus a line, a quadratic, an offset
for each group, and noise. All targets share it, so one factorisation serves them all.
"""

from typing import NamedTuple

import numpy as np

from consift.arrays import Floats, Ints

_ROWS_IN_ONE_BLOCK, _BLOCK_ROWS = 230, 150
"""Up to the first count all rows are one block. More are cut into blocks of the second."""
_MOST_ROWS = 900
_ROWS_OF_ANY_GROUP = 12
"""A group of up to this many rows is never thinned."""
_EVALUATIONS = 30
_LAST_STEPS, _LEAST_GAIN = 3, 0.01
"""With several blocks, the search ends once these steps gain less log likelihood per row."""
_PRIOR_SCALE = 0.02
"""The root of a relevance that hardly matters."""
_NOT_POSITIVE_DEFINITE = 1e10
"""The loss of such a covariance: finite, so that the line search can step back."""
# A first guess, and the bounds of its logarithm: for all relevances, and for each variance.
_RELEVANCE = 0.3, (-14, 4)
_VARIANCES = {
    "matern": (1, (-5, 5)),
    "line": (0.1, (-10, 10)),
    "square": (0.05, (-12, 6)),
    "offset": (0.05, (-12, 1)),
    "noise": (0.2, (-12, 1)),
}


class Covariance(NamedTuple):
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
        found: Floats = self.matern * _matern(some, others, self.relevance)[0]
        products = (some / some.shape[1]) @ others.T
        found += (self.line + self.square * products) * products
        return found

    def slopes(self, rows: Floats, others: Floats, weights: Floats) -> Floats:
        """Return the slope of `between(rows, others) @ weights` at each row, in each column."""
        weighted = _matern(rows, others, self.relevance)[1] * weights
        differences = weighted @ others - rows * weighted.sum(axis=1)[:, None]
        products = rows @ others.T / rows.shape[1]
        polynomial = ((self.line + 2 * self.square * products) * weights) @ others / rows.shape[1]
        return np.asarray(5 / 3 * (self.matern * self.relevance * differences) + polynomial)


def most_probable(x: Floats, y: Floats, groups: Ints) -> Covariance:
    """Return the covariance with the highest posterior density.

    The likelihood is a product over blocks of rows, so its cost does not grow as their cube.
    """
    from scipy.optimize import OptimizeResult, minimize

    blocks = [_Block(x[rows], y[rows], groups[rows]) for rows in _blocks(groups)]
    power = np.linalg.eigvalsh(y.T @ y)
    # Correlated targets say much the same, so they count for fewer.
    effective_share = power.sum() ** 2 / np.square(power).sum() / y.shape[1]
    n_columns = x.shape[1]

    def loss(logs: Floats) -> tuple[float, Floats]:
        covariance = Covariance(np.exp(logs[:n_columns]), *np.exp(logs[n_columns:]))
        values, slopes = zip(*(block.loss(covariance) for block in blocks), strict=True)
        # A heavy-tailed prior: most columns have no relevance, and a few have much.
        root, gradient = np.sqrt(covariance.relevance), effective_share * np.sum(slopes, axis=0)
        gradient[:n_columns] += root / (_PRIOR_SCALE + root) / 2
        return effective_share * sum(values) + np.log1p(root / _PRIOR_SCALE).sum(), gradient

    losses, least_gain = [], _LEAST_GAIN * sum(len(block.y) for block in blocks)

    def stop_when_flat(intermediate_result: OptimizeResult) -> None:
        losses.append(intermediate_result.fun)
        gain = losses[-1 - _LAST_STEPS] - losses[-1] if len(losses) > _LAST_STEPS else np.inf
        if len(blocks) > 1 and gain < least_gain:
            raise StopIteration

    guesses, bounds = zip(*[_RELEVANCE] * n_columns, *_VARIANCES.values(), strict=True)
    start = np.log(guesses)
    start[:n_columns] -= np.log(n_columns)
    options = {"maxfun": _EVALUATIONS, "ftol": 1e-5}
    logs = minimize(
        loss,
        start,
        method="L-BFGS-B",
        jac=True,
        bounds=bounds,
        options=options,
        callback=stop_when_flat,
    ).x
    found = Covariance(np.exp(logs[:n_columns]), *np.exp(logs[n_columns:]).tolist())
    return found if any(block.has_groups for block in blocks) else found._replace(offset=0.0)


def _blocks(groups: Ints) -> list[Ints]:
    """Groups come in random order, and stay together. One that would fill a block is thinned."""
    random = np.random.RandomState(0)
    names, place, sizes = np.unique(groups, return_inverse=True, return_counts=True)
    rows = random.permutation(len(groups))
    rows_per_group = max(_MOST_ROWS / len(names), _ROWS_OF_ANY_GROUP)
    rows = rows[random.rand(len(rows)) * sizes[place[rows]] < rows_per_group]
    rows = rows[np.argsort(random.permutation(len(names))[place[rows]], kind="stable")][:_MOST_ROWS]
    fit_in_one = len(rows) <= _ROWS_IN_ONE_BLOCK
    return np.array_split(rows, 1 if fit_in_one else -(-len(rows) // _BLOCK_ROWS))


class _Block:
    def __init__(self, x: Floats, y: Floats, groups: Ints) -> None:
        self._x, self.y = x, y
        self._line = x @ x.T / x.shape[1]
        self._square = np.square(self._line)
        self._together = np.flatnonzero(groups[:, None] == groups)
        self.has_groups = len(self._together) > len(x)

    def loss(self, covariance: Covariance) -> tuple[float, Floats]:
        """Return minus the log likelihood, and its slope in the logarithm of each setting."""
        from scipy.linalg import lapack

        x, y, (relevance, matern, line, square, offset, noise) = self._x, self.y, covariance
        offset *= self.has_groups
        shape, steepness = _matern(x, x, relevance)
        total = matern * shape
        total += line * self._line
        total += square * self._square
        total.flat[self._together] += offset
        total.flat[:: len(x) + 1] += noise
        factor, failed = lapack.dpotrf(total.T, lower=True, overwrite_a=True)
        if failed:
            return _NOT_POSITIVE_DEFINITE, np.zeros(len(relevance) + len(_VARIANCES))
        value = y.shape[1] * np.log(factor.diagonal()).sum()
        root = lapack.dtrtri(factor, lower=True, overwrite_c=True)[0]
        slope = root.T @ root
        weights = slope @ y
        slope *= y.shape[1] / 2
        slope -= weights / 2 @ weights.T
        steepness *= slope
        by_column = np.square(x).T @ steepness.sum(axis=1) - (x * (steepness @ x)).sum(axis=0)
        rest = (
            matern * np.vdot(slope, shape),
            line * np.vdot(slope, self._line),
            square * np.vdot(slope, self._square),
            offset * slope.flat[self._together].sum(),
            noise * slope.trace(),
        )
        return value + np.vdot(weights, y) / 2, np.append(
            -5 / 3 * matern * relevance * by_column, rest
        )


def _matern(some: Floats, others: Floats, relevance: Floats) -> tuple[Floats, Floats]:
    """Return the correlations, and minus 6/5 of their slope in the squared distance."""
    a, b = some * np.sqrt(5 * relevance), others * np.sqrt(5 * relevance)
    ones = np.ones((len(a), 1)), np.ones((len(b), 1))
    a = np.hstack([-2 * a, np.square(a).sum(axis=1, keepdims=True), ones[0]])
    b = np.hstack([b, ones[1], np.square(b).sum(axis=1, keepdims=True)])
    squares = np.abs(a @ b.T)
    steepness = np.sqrt(squares)
    decay = np.negative(steepness)
    np.exp(decay, out=decay)
    steepness += 1
    steepness *= decay
    squares *= decay
    squares *= 1 / 3
    squares += steepness
    return squares, steepness
