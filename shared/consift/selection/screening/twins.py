"""The weight that chance alone gives to features: that of their shuffled twins."""

import numpy as np

from consift.arrays import Floats
from consift.selection.screening.term_regression import Regression, bartlett_factor, inverse

_CELLS_AT_ONCE = 400_000
_DRIFT = 0.3
_PENALTIES = np.logspace(-6, 2, 9)


def twin_weights(
    regression: Regression, n_features: int, draws: int, random: np.random.RandomState
) -> Floats:
    """Return the weight of each feature's twins, with shape (features, draws).

    A feature that varies mostly between groups has as many values to shuffle as there are groups.
    Shuffling the residuals stands for shuffling all columns together, which keeps them correlated.
    """
    terms, clustering, directions = regression.terms, regression.clustering, regression.directions()
    by_group = clustering.within_groups[terms.column] > 0.5
    weights = np.full((n_features, draws), -np.inf)
    for at_group_level in (True, False):
        wanted = np.flatnonzero(by_group == at_group_level)
        wanted, left = wanted[np.argsort(terms.feature[wanted], kind="stable")], directions
        if at_group_level and len(wanted):
            left = _orthonormal(clustering.group_sums(left) / clustering.sizes)
        factor = bartlett_factor(left.shape[1] - 1, len(left))
        if not (len(wanted) and len(left) and factor):
            continue
        shuffled = _shuffled(left, draws, random).reshape(-1, left.shape[1])
        for part in np.array_split(wanted, len(wanted) * len(shuffled) // _CELLS_AT_ONCE + 1):
            own = terms.only(part)
            values = regression.left_of(regression.values.of(own))
            if at_group_level:
                values = clustering.group_sums(values) / clustering.sizes
                values -= values.mean(axis=1, keepdims=True)
            values *= np.sqrt(inverse(np.square(values).sum(axis=1), values.shape[1]))[:, None]
            products = (values @ shuffled.T).reshape(len(part), len(left), draws)
            # The weight is a logarithm, which need be taken only of each feature's best term.
            left_over = 1 - np.einsum("ijk,ijk->ik", products, products)
            left_over *= np.exp(-2 * own.log_share / factor)[:, None]
            features, starts = np.unique(own.feature, return_index=True)
            best = -factor * np.log(np.minimum.reduceat(left_over, starts).clip(1e-12))
            weights[features] = np.maximum(weights[features], best)
    return weights


def joint_p_value(regression: Regression, draws: int, random: np.random.RandomState) -> float:
    """How often shuffled targets suit a ridge regression on all features as well as the real ones.

    This finds many small effects, and those that show only in the differences between columns.
    """
    sample, clustering = regression.sample, regression.clustering
    x, y = (
        clustering.group_sums(v) / clustering.sizes for v in (sample.x, regression.directions())
    )
    x, y = x - x.mean(axis=1, keepdims=True), _orthonormal(y)
    # Shuffles cannot stand in for targets that drift.
    drifts = sample.in_time is not None and (clustering.lag_one(sample.y) > _DRIFT).any()
    if not len(y) or len(x) < 2 or drifts:
        return 1.0
    wide = len(x) > x.shape[1]
    squares, vectors = np.linalg.eigh(x.T @ x if wide else x @ x.T)
    kept = squares > 1e-10 * squares[-1]
    axes = vectors[:, kept] if wide else x.T @ vectors[:, kept] / np.sqrt(squares[kept])
    gains = squares[kept, None] / (squares[kept].mean() * _PENALTIES)
    targets = np.concatenate([y[:, None], _shuffled(y, draws, random)], axis=1)
    unexplained = 1 - np.square(targets @ axes) @ (gains / (1 + gains))
    # Twice the log of the marginal likelihood's ratio, at its best penalty.
    evidence = -(x.shape[1] - 1) * np.log(unexplained.clip(1e-12)) - np.log1p(gains).sum(axis=0)
    total = evidence.max(axis=2).clip(0).sum(axis=0).round(6)
    return float((total >= total[0]).mean())


def _shuffled(values: Floats, draws: int, random: np.random.RandomState) -> Floats:
    """Return shape (values, draws, rows)."""
    return values.take([random.permutation(values.shape[1]) for _ in range(draws)], axis=1)


def _orthonormal(values: Floats) -> Floats:
    centred = values - values.mean(axis=1, keepdims=True)
    squares, vectors = np.linalg.eigh(centred @ centred.T)
    kept = np.flatnonzero(squares > 1e-9)[-max(1, values.shape[1] // 6) :]
    return np.asarray((vectors[:, kept] / np.sqrt(squares[kept])).T @ centred)
