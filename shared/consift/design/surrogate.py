"""A Gaussian process on a job's rows, which also says what is still unknown."""

import numpy as np

from consift.arrays import Floats, Ints
from consift.data.blanks import medians
from consift.data.dataset import Dataset
from consift.metrics.base import mean_of_known
from consift.models.solvers.matern import VARIANCES, Covariance, Likelihood
from consift.prediction.distances import some_rows

_MOST_ROWS = 800
_PRIOR_MEDIANS = {"matern": 1, "line": 0.03, "square": 0.003, "offset": 0.05, "noise": 0.03}


class Surrogate:
    """`x` has the dataset's `columns`. All targets share one covariance, in standard units."""

    def __init__(self, dataset: Dataset, columns: Ints) -> None:
        rows = some_rows(np.arange(len(dataset.y)), _MOST_ROWS)
        x, y = dataset.x[rows][:, columns], dataset.y[rows]
        self._centre, self._level = medians(x), mean_of_known(y.T)
        self._spread = np.nan_to_num(x - self._centre).std(axis=0).clip(1e-150)
        self._size = np.nan_to_num(y - self._level).std(axis=0).clip(1e-150)
        self._train, y = self.inputs(x), np.nan_to_num((y - self._level) / self._size)
        self._covariance = covariance = _map_fit(self._train, y, dataset.groups[rows])
        noise = (covariance.noise + covariance.offset) * np.eye(len(y))
        self.noise: Floats = self._size * np.sqrt(noise[0, 0])
        self._precision = np.linalg.inv(covariance.between(self._train, self._train) + noise)
        self._weights = self._precision @ y

    def mean(self, x: Floats) -> Floats:
        standard = self._covariance.between(self.inputs(x), self._train) @ self._weights
        return np.asarray(self._level + self._size * standard)

    def draws(self, x: Floats, count: int, random: np.random.Generator) -> Floats:
        """Draw the true targets of all rows jointly, with shape (count, rows, targets)."""
        inputs = self.inputs(x)
        to_train = self._covariance.between(inputs, self._train)
        posterior = (
            self._covariance.between(inputs, inputs) - to_train @ self._precision @ to_train.T
        )
        root = np.linalg.cholesky(posterior + 1e-6 * (1 + posterior.max()) * np.eye(len(x)))
        normal = random.standard_normal((len(x), count * len(self._size)))
        errors = (root @ normal).reshape(len(x), count, -1).swapaxes(0, 1)
        return np.asarray(self.mean(x) + errors * self._size)

    def inputs(self, x: Floats) -> Floats:
        return np.where(np.isnan(x), 0, (x - self._centre) / self._spread).clip(-1e3, 1e3)


def _map_fit(x: Floats, y: Floats, groups: Ints) -> Covariance:
    """All hyperparameters have log-normal priors (Hvarfner, Hellsten and Nardi 2024).

    A study's first few runs cannot settle them, least of all the noise.
    """
    from scipy.optimize import minimize

    likelihood = Likelihood(x, y, groups, 0)
    prior = np.log([1 / x.shape[1]] * x.shape[1] + [_PRIOR_MEDIANS[name] for name in VARIANCES])

    def loss(logs: Floats) -> tuple[float, Floats]:
        value, gradient = likelihood.loss(logs)
        return value + np.square(logs - prior).sum() / 2, gradient + logs - prior

    fitted = minimize(loss, prior, method="L-BFGS-B", jac=True, options={"maxfun": 14})
    return likelihood.covariance(fitted.x)
