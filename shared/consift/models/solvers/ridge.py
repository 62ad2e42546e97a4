"""Ridge regression, with each target's penalty chosen on groups of rows that it leaves out."""

from typing import NamedTuple

import numpy as np

from consift.arrays import Floats, Ints, Mask, quantised
from consift.models.predictors import Line

_PENALTIES = np.logspace(-7, 2.5, 20)
"""As shares of the number of rows."""
_TUNING_FOLDS = 5


class Ridge(NamedTuple):
    slopes_: Floats
    """Shape (targets, columns)."""
    penalties: Floats
    held_out: Floats
    """The cross-validated predictions of the training rows, at those penalties."""

    @property
    def predictor(self) -> Line:
        return Line(self.slopes_)

    def predict(self, x: Floats) -> Floats:
        return x @ self.slopes_.T


def tuning_folds(groups: Ints) -> list[Mask]:
    """Return the rows that each fold leaves out. Groups are dealt in turn."""
    place = np.unique(groups, return_inverse=True)[1]
    n_folds = min(_TUNING_FOLDS, place.max() + 1)
    return [place % n_folds == fold for fold in range(n_folds)] if n_folds > 1 else []


def fit_ridge(x: Floats, y: Floats, groups: Ints, penalty: float | None = None) -> Ridge:
    """Fit centred `x` and `y`. Without a `penalty`, each target gets the one that predicts best."""
    left, squares, right = _thin_svd(x)
    penalties = _PENALTIES * len(x) if penalty is None else np.array([penalty])
    scores = left * np.sqrt(squares)
    if len(np.unique(groups)) == len(x) or not (folds := tuning_folds(groups)):
        held_out = _leaving_out_rows(left, squares, y, penalties)
    else:
        held_out = np.empty((len(penalties), *y.shape))
        for out in folds:
            held_out[:, out] = _path(scores[~out], y[~out], scores[out], penalties)
    errors = np.square(held_out - y).mean(axis=1)
    # Among equals, the largest penalty.
    best = len(penalties) - 1 - quantised(np.log(errors[::-1] + 1e-12)).argmin(axis=0)
    slopes = (scores.T @ y / (squares[:, None] + penalties[best])).T @ right
    chosen = held_out[best, :, np.arange(y.shape[1])].T
    return Ridge(slopes, penalties[best], chosen)


def evidence(x: Floats, targets: Floats) -> Floats:
    """Return twice the log Bayes factor against no effect, at the best penalty (MacKay 1992).

    `x` is centred. Each target lies along the last axis, is centred, and has unit length.
    """
    left, squares, _ = _thin_svd(x)
    gains = squares[:, None] / (squares.sum() / min(x.shape)) / np.logspace(-6, 2, 9)
    unexplained = 1 - np.square(targets @ left) @ (gains / (1 + gains))
    twice_log = -(len(x) - 1) * np.log(unexplained.clip(1e-12)) - np.log1p(gains).sum(axis=0)
    return np.asarray(twice_log.max(axis=-1))


def _leaving_out_rows(left: Floats, squares: Floats, y: Floats, penalties: Floats) -> Floats:
    """Return shape (penalties, rows, targets). Each residual grows by its row's leverage."""
    shrunk = penalties[:, None] / (squares + penalties[:, None])
    explained, shares = left.T @ y, np.square(left)
    # With as many columns as rows nothing lies outside their span, and rounding must not say so.
    outside = len(squares) < len(y) - 1
    residuals = outside * (y - left @ explained) + left @ (shrunk[:, :, None] * explained)
    freedom = outside * (1 - 1 / len(y) - shares.sum(axis=1)).clip(0) + shrunk @ shares.T
    held_out: Floats = y - residuals / freedom.clip(1e-12)[:, :, None]
    return held_out


def _path(x: Floats, y: Floats, new: Floats, penalties: Floats) -> Floats:
    """Return the new rows' predictions for every penalty."""
    centre, level = x.mean(axis=0), y.mean(axis=0)
    left, squares, right = _thin_svd(x - centre)
    gains = np.sqrt(squares) / (squares + penalties[:, None])
    path: Floats = (new - centre) @ right.T @ (gains[:, :, None] * (left.T @ (y - level))) + level
    return path


def _thin_svd(x: Floats) -> tuple[Floats, Floats, Floats]:
    """Return U, the squared singular values and V transposed.

    They come from the smaller Gram matrix, which is quicker than an SVD and always converges.
    """
    if len(x) < x.shape[1]:
        left, squares, right = _thin_svd(x.T)
        return right.T, squares, left.T
    squares, vectors = np.linalg.eigh(x.T @ x)
    kept = squares > 1e-11 * squares[-1]  # the rest is rounding error
    return x @ vectors[:, kept] / np.sqrt(squares[kept]), squares[kept], vectors[:, kept].T
