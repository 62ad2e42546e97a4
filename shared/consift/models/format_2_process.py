"""The Gaussian process of saved format 2, which held no fitted model. This must never change."""

import numpy as np

from consift.arrays import Floats, Ints
from consift.models.refitting import Training
from consift.models.self_tuning import SelfTuning
from consift.models.solvers.gaussian_process import GaussianProcess, KernelInputs, ridge_indices
from consift.models.solvers.matern import VARIANCES, Covariance, Likelihood


class Format2Process(SelfTuning):
    def fit_regressor(self, training: Training) -> GaussianProcess:
        x, y, _, _, groups, *_ = training
        return GaussianProcess(x, y, groups, 0, _ArcsinhInputs(x, y, groups), _sparse_map_fit)


class _ArcsinhInputs(KernelInputs):
    """The columns that vary, with the long tails of skewed ones drawn in, and ridge's indices."""

    def __init__(self, x: Floats, y: Floats, groups: Ints) -> None:
        self._varies = np.asarray(x.any(axis=0))
        x = x[:, self._varies]
        low, middle, high = np.sort(x, axis=0)[[len(x) // 4, len(x) // 2, 3 * len(x) // 4]]
        self._skewed = (np.abs((x * x * x).mean(axis=0)) > 2) & (high > low)
        self._middle, self._width = middle[self._skewed], (high - low)[self._skewed] / 2
        drawn_in = self._drawn_in(x)
        self._centre, self._spread = drawn_in.mean(axis=0), drawn_in.std(axis=0)
        self.indices = ridge_indices(x, y, groups)

    def apply(self, x: Floats) -> Floats:
        x = x[:, self._varies]
        indices = x @ self.indices
        x[:, self._skewed] = (self._drawn_in(x) - self._centre) / self._spread
        return np.hstack([x, indices])

    def _drawn_in(self, x: Floats) -> Floats:
        return np.asarray(np.arcsinh((x[:, self._skewed] - self._middle) / self._width))


def _sparse_map_fit(x: Floats, y: Floats, groups: Ints, seed: int) -> Covariance:
    """The prior is heavy-tailed: most columns have no relevance, and a few have much."""
    from scipy.optimize import OptimizeResult, minimize

    likelihood, n_columns, losses = Likelihood(x, y, groups, seed), x.shape[1], []

    def loss(logs: Floats) -> tuple[float, Floats]:
        (value, gradient), root = likelihood.loss(logs), np.sqrt(np.exp(logs[:n_columns]))
        gradient[:n_columns] += root / (0.02 + root) / 2
        return value + np.log1p(root / 0.02).sum(), gradient

    def stop_when_flat(intermediate_result: OptimizeResult) -> None:
        losses.append(intermediate_result.fun)
        gain = losses[-4] - losses[-1] if len(losses) > 3 else np.inf
        if len(likelihood.blocks) > 1 and gain < 0.01 * sum(len(b.y) for b in likelihood.blocks):
            raise StopIteration

    guesses, bounds = zip(*[(0.3, (-14, 4))] * n_columns, *VARIANCES.values(), strict=True)
    start = np.log(guesses)
    start[:n_columns] -= np.log(n_columns)
    options = {"maxfun": 30, "ftol": 1e-5}
    fitted = minimize(
        loss,
        start,
        method="L-BFGS-B",
        jac=True,
        bounds=bounds,
        options=options,
        callback=stop_when_flat,
    )
    return likelihood.covariance(fitted.x)
