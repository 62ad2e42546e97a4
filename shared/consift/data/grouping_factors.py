"""Grouping factors: partitions of the rows, such as by lot or paper, whose levels differ at random.

Rows of one level are not independent. A feature that is such a factor is a *label*: it can predict,
but it is no cause. The test is the lack-of-fit F test of the levels against a polynomial.
"""

from collections.abc import Iterator
from itertools import combinations
from typing import NamedTuple

import numpy as np
import scipy

from consift.arrays import Floats, Ints
from consift.data.dataset import Dataset

_FEWEST_LEVELS = 10
_LEAST_SHARE = 0.15
_SIGNIFICANCE = 0.001
_LONG_CODE = 10_000


class GroupingFactor(NamedTuple):
    feature: int
    """As `Dataset.levels` takes it: past the features, it is one of the dataset's `groupings`."""
    share: float
    """Of the targets' variance between groups, what its levels explain."""


def grouping_factors(dataset: Dataset, rows: Ints) -> list[GroupingFactor]:
    """Return the factors whose levels differ in the targets of `rows`, the strongest first."""
    _, first, group_of_row = np.unique(dataset.groups[rows], return_index=True, return_inverse=True)
    y = _group_means(dataset.y[rows], group_of_row)
    enough = y.size and len(first) >= 2 * _FEWEST_LEVELS
    candidates, factors = list(_candidates(dataset, rows, first)) if enough else [], []
    for feature, of_row in candidates:
        if (of_row != of_row[first][group_of_row]).mean() > 0.2:
            continue  # It varies within groups, as a sampling time does.
        levels = np.unique(of_row[first], return_inverse=True)[1]
        sizes, basis = np.bincount(levels), _polynomial(dataset, feature, rows[first], levels)
        between = sum((np.bincount(levels, output) ** 2 / sizes).sum() for output in y) / y.size
        smooth = np.square(y @ basis).sum() / y.size
        error_df, tested_df = len(levels) - len(sizes), len(sizes) - basis.shape[1]
        ratio = (between - smooth) / tested_df / (max(1 - between, 1e-12) / error_df)
        share = 1 - (1 - between) * (len(levels) - 1) / error_df
        # Whole numbers are no label if they mostly act as an amount would.
        is_amount = feature < len(dataset.features) and share <= 2 * smooth
        p_adjusted = scipy.special.fdtrc(tested_df, error_df, max(ratio, 0)) * len(candidates)
        if p_adjusted < _SIGNIFICANCE and share - smooth > _LEAST_SHARE and not is_amount:
            factors.append(GroupingFactor(feature, round(float(share), 6)))
    return sorted(factors, key=lambda factor: -factor.share)


def _candidates(dataset: Dataset, rows: Ints, first: Ints) -> Iterator[tuple[int, Ints]]:
    """Yield the categories, codes and groupings that have many levels, with their level per row."""
    x = dataset.x[rows[first]]
    fractional = np.bincount(dataset.feature_of_column, (x > np.floor(x)).any(axis=0))
    for feature in np.flatnonzero(np.pad(fractional, (0, len(dataset.groupings))) == 0).tolist():
        levels = dataset.levels(feature)[rows]
        has_many = _FEWEST_LEVELS <= len(np.unique(levels[first])) <= len(first) / 2
        if has_many and _is_nominal(dataset, feature, rows):
            yield feature, levels


def _is_nominal(dataset: Dataset, feature: int, rows: Ints) -> bool:
    """Codes are handed out one after another, or are long and not round, as a weight may be."""
    columns = dataset.features[feature].columns if feature < len(dataset.features) else ()
    if len(columns) != 1:
        return len({dataset.columns[at].source for at in columns}) <= 1  # not a bundle
    values = dataset.x[rows, columns[0]]
    codes = np.unique(values[~np.isnan(values)])
    is_long = codes[0] >= _LONG_CODE and (codes % 10 > 0).mean() > 0.5
    return bool(2 * len(codes) > np.ptp(codes) or is_long)


def _polynomial(dataset: Dataset, feature: int, rows: Ints, levels: Ints) -> Floats:
    """Return an orthonormal basis: a cubic in the amounts that are constant within the levels."""
    is_feature = feature < len(dataset.features)
    columns = dataset.features[feature].columns if is_feature else range(len(dataset.columns))
    amounts = [column for column in columns if dataset.columns[column].category is None]
    x = np.nan_to_num(dataset.x[rows[:, None], amounts])
    constant = x[:, (x == x[np.unique(levels, return_index=True)[1]][levels]).all(axis=0)]
    terms = [np.ones(len(rows))]
    if constant.shape[1] <= 3:
        ranks = [np.unique(column, return_inverse=True)[1] for column in constant.T]
        scaled = [rank / max(rank.max(), 1) - 0.5 for rank in ranks]
        terms += [z**power for z in scaled for power in (1, 2, 3)]
        terms += [a * b for a, b in combinations(scaled, 2)]
    return np.asarray(scipy.linalg.orth(np.transpose(terms[: levels.max() - 1])))


def _group_means(y: Floats, groups: Ints) -> Floats:
    """Return shape (outputs that vary, groups), standardised."""
    known = ~np.isnan(y)
    centred = np.where(known, y - np.nansum(y, axis=0) / known.sum(axis=0).clip(1), 0.0)
    means = np.array([np.bincount(groups, output) for output in centred.T]) / np.bincount(groups)
    means = means[np.ptp(means, axis=1) > 1e-9 * np.abs(centred).max(axis=0)]
    return np.asarray((means - means.mean(axis=1)[:, None]) / means.std(axis=1)[:, None])
