"""The applicability domain: whether a row's combination of values is like the training rows'.

It is not if its parts miss a total that all those rows keep, if it breaks their correlations (by
Mahalanobis' distance), or if it lies in a gap between them. The limits come from training rows that
are held out in turn.
"""

from collections.abc import Callable
from functools import lru_cache, partial
from typing import NamedTuple

import numpy as np

from consift.arrays import Floats, Ints, Mask
from consift.data.blanks import medians
from consift.data.dataset import Dataset
from consift.data.subsets import Subset, subset_of
from consift.prediction.remoteness import indicators_among, nearest, some_rows, unknown_cells
from consift.prediction.totals import totals_in
from consift.results.record import Record, cached_on_record

_MOST_ROWS, _MOST_COLUMNS = 600, 1000
"""A sample of this size keeps the decompositions quick."""
_MOST_CATEGORIES = 9
"""With more, most combinations of categories are new, and none of them is remarkable."""
_FOLDS, _FEWEST_GROUPS = 5, 6
_RIDGE = 0.003
"""In standardised variance. It allows for rounding in a relation that is otherwise exact."""
_USUAL_SHARE, _MARGIN = 0.99, 2.0
"""The limit is this many times the squared distance that this share of held-out rows keep."""
_LEAST_LIMIT = 1.0
"""No row within one standard deviation of a training row is unusual."""
_LEAST_MISS, _MISS_IN_ROUNDINGS = 0.02, 3
"""Parts miss a total if they are off by this share of it, and by so many times its slack."""
_MOST_NAMED, _LEAST_BLAME = 5, 0.2
"""A column is named if it contributes this share of what the worst one does."""
_CACHED_SETS_OF_COLUMNS = 4


class _Ellipsoid(NamedTuple):
    centre: Floats
    axes: Floats
    """Shape (axes, columns), scaled so that the precision is (I - axes.T @ axes) / _RIDGE."""

    @classmethod
    def around(cls, rows: Floats) -> "_Ellipsoid":
        centre = rows.mean(axis=0)
        _, values, axes = np.linalg.svd((rows - centre) / np.sqrt(len(rows)), full_matrices=False)
        return cls(centre, axes * np.sqrt(values**2 / (values**2 + _RIDGE))[:, None])

    def contributions(self, rows: Floats) -> Floats:
        """Return what each cell adds to its row's squared Mahalanobis distance. A blank adds 0."""
        blank = np.isnan(rows)
        gaps = np.where(blank, 0.0, rows - self.centre)
        gappy = np.flatnonzero(blank.any(axis=1))
        if len(gappy):  # a blank takes the value that the rest of its row suggests
            patterns, pattern_of_row = np.unique(blank[gappy], axis=0, return_inverse=True)
            by_pattern = np.split(
                gappy[np.argsort(pattern_of_row.ravel(), kind="stable")],
                np.bincount(pattern_of_row.ravel()).cumsum()[:-1],
            )
            for pattern, own in zip(patterns, by_pattern, strict=True):
                axes = self.axes[:, pattern]
                precision = np.eye(axes.shape[1]) - axes.T @ axes
                implied = axes.T @ (self.axes @ gaps[own].T)
                gaps[np.ix_(own, pattern)] = np.linalg.solve(precision, implied).T
        return np.asarray(gaps * (gaps - gaps @ self.axes.T @ self.axes) / _RIDGE)


class Domain:
    """The region that the training rows fill, in some of their columns."""

    def __init__(self, dataset: Dataset, columns: Ints) -> None:
        x = dataset.x[:, columns]
        complete = ~np.isnan(x).any(axis=1)
        rows = np.flatnonzero(complete) if complete.mean() > 0.5 else np.arange(len(x))
        x = np.where(np.isnan(x), medians(x), x)
        self._centre = x.mean(axis=0)
        self._spread = np.where(np.ptp(x, axis=0) > 0, x.std(axis=0), np.inf)
        rows = some_rows(rows[np.unique(x[rows], axis=0, return_index=True)[1]], _MOST_ROWS)
        self._train = self._standardised(x[rows])
        self._ellipsoid = _Ellipsoid.around(self._train)
        self._mahalanobis_limit = self._gap_limit = np.inf
        groups = np.unique(dataset.groups[rows], return_inverse=True)[1]
        if groups.max() + 1 >= _FEWEST_GROUPS:
            held_out = []
            for fold in range(_FOLDS):
                in_fold = groups % _FOLDS == fold
                own, rest = self._train[in_fold], self._train[~in_fold]
                distances = _Ellipsoid.around(rest).contributions(own).sum(axis=1)
                held_out.append(np.column_stack([distances, nearest(own, rest)[1]]))
            usual = np.quantile(np.vstack(held_out), _USUAL_SHARE, axis=0)
            self._mahalanobis_limit, self._gap_limit = np.maximum(_MARGIN * usual, _LEAST_LIMIT)

    def mahalanobis(self, x: Floats) -> Floats:
        """Return each row's squared distance over its limit. Above 1 it breaks the correlations."""
        shares = self._ellipsoid.contributions(self._standardised(x))
        return np.asarray(shares.sum(axis=1) / self._mahalanobis_limit)

    def contributions(self, x: Floats) -> Floats:
        """Return what each cell adds to its row's distance, from the centre or across a gap.

        A row whose sum is above 1 is outside the domain.
        """
        rows = self._standardised(x)
        shares = self._ellipsoid.contributions(rows) / self._mahalanobis_limit
        doubtful = np.flatnonzero(~np.isnan(rows).any(axis=1) & (shares.sum(axis=1) <= 1))
        places, squares = nearest(rows[doubtful], self._train)
        in_a_gap = squares > self._gap_limit
        gaps = rows[doubtful[in_a_gap]] - self._train[places[in_a_gap]]
        shares[doubtful[in_a_gap]] = np.square(gaps) / self._gap_limit
        return np.asarray(shares)

    def _standardised(self, x: Floats) -> Floats:
        return np.asarray(((x - self._centre) / self._spread).clip(-1e100, 1e100))


def labels_of(result: Record) -> list[str]:
    """Return the features that say which rows belong together, as a lot's number does."""
    return [own["name"] for own in result.document.get("features", ()) if own.get("label")]


@cached_on_record
def judged_columns(result: Record) -> Mask:
    """Return the columns in which a new row should be like the old. A new lot is nothing odd."""
    dataset, labels = result.dataset, set(labels_of(result))
    unlabelled = subset_of(at for at, own in enumerate(dataset.features) if own.name not in labels)
    judged: Mask = dataset.column_masks([unlabelled])[0]
    for own in indicators_among(dataset, np.arange(len(judged))):
        judged[own] &= len(own) <= _MOST_CATEGORIES
    return judged


def unusual_columns(result: Record, given: Subset, x: Floats) -> dict[int, list[str]]:
    """Return the rows outside the domain, each with the columns to blame.

    `x` has the columns of the features `given`.
    """
    return _checks(result)(given).blamed(x)


class _Check:
    """The tests that apply to rows which give some of a job's features."""

    def __init__(self, dataset: Dataset, judged: Mask, given: Subset) -> None:
        columns = dataset.columns_of(given)
        self._names = np.array([dataset.columns[at].source for at in columns.tolist()], object)
        self._judged = some_rows(np.flatnonzero(judged[columns]), _MOST_COLUMNS)
        self._indicators = indicators_among(dataset, columns[self._judged])
        can_combine = len(set(self._names[self._judged])) > 1
        self._domain = Domain(dataset, columns[self._judged]) if can_combine else None
        self._totals = [(own, np.isin(columns, own.columns)) for own in totals_in(dataset)]

    def blamed(self, x: Floats) -> dict[int, list[str]]:
        found = {}
        if self._domain:
            # A new category counts as a blank. Where the model uses it, it is flagged by itself.
            own = x[:, self._judged]
            own[unknown_cells(own, self._indicators)] = np.nan
            shares = self._domain.contributions(own)
            for row in np.flatnonzero(shares.sum(axis=1) > 1).tolist():
                worst = np.argsort(-shares[row])[:_MOST_NAMED]
                worst = worst[shares[row, worst] > _LEAST_BLAME * shares[row, worst[0]]]
                found[row] = list(dict.fromkeys(self._names[self._judged[np.sort(worst)]]))
        for total, present in self._totals:
            allowed = max(_MISS_IN_ROUNDINGS * total.slack, _LEAST_MISS * total.sum)
            missed = np.nansum(x[:, present], axis=1) > total.sum + allowed
            if present.sum() == len(total.columns):
                missed |= x[:, present].sum(axis=1) < total.sum - allowed
            found |= dict.fromkeys(np.flatnonzero(missed).tolist(), self._names[present].tolist())
        return found


@cached_on_record
def _checks(result: Record) -> Callable[[Subset], _Check]:
    """Each request may give other columns, so only the latest few checks are kept."""
    check = partial(_Check, result.dataset, judged_columns(result))
    return lru_cache(_CACHED_SETS_OF_COLUMNS)(check)
