"""Labels: columns with many values that say which rows belong together, as a paper's DOI does.

A label can predict, but it is no cause. The rows of one level count as one when twins are drawn.
"""

from typing import NamedTuple

import numpy as np

from consift.arrays import Floats, Ints
from consift.data.dataset import Dataset

_FEWEST_LEVELS = 10
_FEWEST_GROUPS_PER_LEVEL = 2
_LEAST_SHARE = 0.15
_LEVEL = 0.001
_LONG_CODE = 10_000


class Label(NamedTuple):
    feature: int
    share: float
    """Of the targets' variance between groups that its levels explain."""


def labels_in(dataset: Dataset, rows: Ints) -> list[Label]:
    """Return the labels whose levels differ in their targets, the strongest first.

    Whole numbers are a label, such as a lot's, if a smooth curve in them explains little of that.
    """
    from scipy.special import fdtrc

    _, first, group_of_row = np.unique(dataset.groups[rows], return_index=True, return_inverse=True)
    y = _group_means(dataset.y[rows], group_of_row)
    candidates, found = _with_many_levels(dataset, rows[first]), []
    for feature in candidates if y.size else ():
        levels = np.unique(dataset.levels(feature)[rows], return_inverse=True)[1]
        if (levels != levels[first][group_of_row]).mean() > 0.2:
            continue  # it varies within groups, as a sampling time does
        levels = np.unique(levels[first], return_inverse=True)[1]
        sizes, n_groups = np.bincount(levels), len(levels)
        between = sum((np.bincount(levels, own) ** 2 / sizes).sum() for own in y) / y.size
        is_number = dataset.columns[dataset.features[feature].columns[0]].category is None
        if is_number and not _are_codes(dataset.x[rows, dataset.features[feature].columns[0]]):
            continue
        smooth = _smooth_share(levels, y) if is_number else 0.0
        spare, used = n_groups - len(sizes), len(sizes) - 1 - 3 * is_number
        ratio = (between - smooth) / used / (max(1 - between, 1e-12) / spare)
        share = 1 - (1 - between) * (n_groups - 1) / spare
        beyond_chance = fdtrc(used, spare, max(ratio, 0)) < _LEVEL / len(candidates)
        if beyond_chance and share > max(_LEAST_SHARE, 2 * smooth):
            found.append(Label(feature, round(float(share), 6)))
    return sorted(found, key=lambda label: -label.share)


def _with_many_levels(dataset: Dataset, rows: Ints) -> list[int]:
    most = len(rows) // _FEWEST_GROUPS_PER_LEVEL
    if most < _FEWEST_LEVELS:
        return []
    x = np.nan_to_num(dataset.x[rows])
    broken = np.bincount(dataset.feature_of_column, (x != np.rint(x)).any(axis=0))
    return [
        feature
        for feature in np.flatnonzero(broken == 0).tolist()
        if len({dataset.columns[at].source for at in dataset.features[feature].columns}) == 1
        and _FEWEST_LEVELS <= len(np.unique(dataset.levels(feature)[rows])) <= most
    ]


def _are_codes(values: Floats) -> bool:
    """Codes are handed out one after another, or are long and not round, as a weight may be."""
    distinct = np.unique(values[~np.isnan(values)])
    is_long = distinct[0] >= _LONG_CODE and (distinct % 10 > 0).mean() > 0.5
    return bool(2 * len(distinct) > np.ptp(distinct) or is_long)


def _group_means(y: Floats, groups: Ints) -> Floats:
    """Return shape (outputs that vary, groups), standardised."""
    known = ~np.isnan(y)
    centred = np.where(known, y - np.nansum(y, axis=0) / known.sum(axis=0).clip(1), 0.0)
    means = np.array([np.bincount(groups, own) for own in centred.T]) / np.bincount(groups)
    means = means[np.ptp(means, axis=1) > 1e-9 * np.abs(centred).max(axis=0)]
    return np.asarray((means - means.mean(axis=1)[:, None]) / means.std(axis=1)[:, None])


def _smooth_share(levels: Ints, y: Floats) -> float:
    basis = np.linalg.qr(np.vander(levels / levels.max() - 0.5, 4))[0]
    return float(np.square(y @ basis).sum() / y.size)
