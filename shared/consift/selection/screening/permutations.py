"""The null distribution of the screening statistics, from permuted residuals."""

from typing import NamedTuple

import numpy as np

from consift.arrays import Floats
from consift.models.solvers.ridge import evidence
from consift.selection.screening.term_regression import (
    TermRegression,
    bartlett_factor,
    principal_components,
    reciprocal,
)

PERMUTATIONS = 399


class PermutationTest(NamedTuple):
    """P-values by feature, for statistics as `TermRegression` gives them."""

    p_values: Floats
    p_family_wise: Floats
    """By the maxT method of Westfall and Young (1993), so correlated columns count as fewer."""

    @classmethod
    def of(cls, regression: TermRegression, statistics: Floats, seed: int) -> "PermutationTest":
        null = _null_statistics(regression, len(statistics), np.random.RandomState(seed))
        return cls(_upper_tail(null.ravel(), statistics), _upper_tail(null.max(0), statistics))


def global_p_value(regression: TermRegression, seed: int) -> float:
    """Test whether all columns together predict, by ridge regression's marginal likelihood.

    This finds many small effects, and those that show only in differences between columns.
    """
    rows, random = regression.rows, np.random.RandomState(seed)
    x, y = rows.group_means(rows.x), rows.group_means(regression.components)
    x, y = x - x.mean(axis=1, keepdims=True), principal_components(y, y.shape[1])
    # Targets that drift are not exchangeable.
    drifts = (rows.autocorrelation(rows.y) > 3 / np.sqrt(len(rows.groups))).any()
    if not len(y) or len(x) < 2 or drifts or not x.any():
        return 1.0
    targets = np.concatenate([y[:, None], _permuted(y, random)], axis=1)
    total = evidence(x.T, targets).clip(0).sum(axis=0).round(6)
    return float((total >= total[0]).mean())


def _null_statistics(
    regression: TermRegression, n_features: int, random: np.random.RandomState
) -> Floats:
    """Return each feature's largest statistic, with shape (features, permutations).

    For a column that varies mostly between groups, whole groups are permuted.
    """
    terms, rows = regression.offered, regression.rows
    is_between = rows.intraclass_correlations[terms.column] > 0.5
    statistics = np.full((n_features, PERMUTATIONS), -np.inf)
    for by_group in (True, False):
        wanted, components = np.flatnonzero(is_between == by_group), regression.components
        wanted = wanted[np.argsort(terms.feature[wanted], kind="stable")]
        if by_group and len(wanted):
            components = principal_components(rows.group_means(components), len(rows.group_sizes))
        n_components, n_units = components.shape
        factor = bartlett_factor(n_units - 1, n_components)
        if not (len(wanted) and n_components and factor):
            continue
        permuted = _permuted(components, random).reshape(-1, n_units)
        for part in np.array_split(wanted, len(wanted) * n_components // 1000 + 1):
            some = terms.only(part)
            values = regression.partialled_out(regression.values.of(some))
            if by_group:
                values = rows.group_means(values)
                values -= values.mean(axis=1, keepdims=True)
            values *= np.sqrt(reciprocal(np.square(values).sum(axis=1), n_units))[:, None]
            correlations = (values @ permuted.T).reshape(len(part), n_components, PERMUTATIONS)
            # The logarithm need be taken only of each feature's best term.
            wilks = 1 - np.einsum("ijk,ijk->ik", correlations, correlations)
            wilks *= np.exp(-2 * some.log_share / factor)[:, None]
            features, starts = np.unique(some.feature, return_index=True)
            best = -factor * np.log(np.minimum.reduceat(wilks, starts).clip(1e-12))
            statistics[features] = np.maximum(statistics[features], best)
    return statistics


def _permuted(values: Floats, random: np.random.RandomState) -> Floats:
    """Return shape (values, permutations, rows)."""
    return values.take([random.permutation(values.shape[1]) for _ in range(PERMUTATIONS)], axis=1)


def _upper_tail(null: Floats, statistics: Floats) -> Floats:
    null = np.sort(null[null > -np.inf])
    return (1 + len(null) - np.searchsorted(null, statistics - 1e-7)) / (1 + len(null))
