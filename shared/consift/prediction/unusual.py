"""Whether a row's combination of values is unlike any in the training rows.

It is, if its parts miss a total that all those rows keep, if it breaks their correlations (by
Mahalanobis' distance), or if it lies in a gap between them. The limits come from training rows that
are held out in turn.
"""

from typing import NamedTuple

import numpy as np

from consift.data.blanks import medians
from consift.data.dataset import Dataset
from consift.data.subsets import Subset, subset_of
from consift.foundation.arrays import Floats, Ints, Mask
from consift.prediction.remoteness import nearest, some_rows
from consift.prediction.totals import totals_in
from consift.results.record import Record

_MOST_ROWS, _MOST_COLUMNS = 600, 1000
_MOST_CATEGORIES = 9
_FEWEST_GROUPS = 6
_FOLDS = 5
_RIDGE = 0.003
"""In standardised variance. It allows for rounding in a relation that is otherwise exact."""
_USUAL_SHARE = 0.99
_MARGIN = 2.0
"""On a squared distance, beyond what nearly all held-out rows stay within."""
_LEAST_GAP = 1.0
_LEAST_MISS = 0.02
"""Of a total."""
_MOST_NAMED = 5
_KEPT_SETS_OF_COLUMNS = 4


class _Ellipsoid(NamedTuple):
    centre: Floats
    axes: Floats
    """Shape (axes, columns), scaled so that the precision is (I - axes.T @ axes) / _RIDGE."""

    @classmethod
    def around(cls, rows: Floats) -> "_Ellipsoid":
        centre = rows.mean(axis=0)
        _, values, axes = np.linalg.svd((rows - centre) / np.sqrt(len(rows)), full_matrices=False)
        return cls(centre, axes * np.sqrt(values**2 / (values**2 + _RIDGE))[:, None])

    def shares(self, rows: Floats) -> Floats:
        """Return each cell's share of its row's squared distance. Blanks have none."""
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
                pulls = axes.T @ (self.axes @ gaps[own].T)
                gaps[np.ix_(own, pattern)] = np.linalg.solve(precision, pulls).T
        return np.asarray(gaps * (gaps - gaps @ self.axes.T @ self.axes) / _RIDGE)


class Familiar:
    """The region that the training rows fill, in some of their columns."""

    def __init__(self, dataset: Dataset, columns: Ints) -> None:
        x = dataset.x[:, columns]
        complete = ~np.isnan(x).any(axis=1)
        rows = np.flatnonzero(complete) if complete.mean() > 0.5 else np.arange(len(x))
        x = np.where(np.isnan(x), medians(x), x)
        self._centre = x.mean(axis=0)
        self._spread = np.where(np.ptp(x, axis=0) > 0, x.std(axis=0), np.inf)
        rows = some_rows(rows[np.unique(x[rows], axis=0, return_index=True)[1]], _MOST_ROWS)
        self._anchors = self._standardised(x[rows])
        self._ellipsoid = _Ellipsoid.around(self._anchors)
        self._limits = np.full(2, np.inf)
        groups = np.unique(dataset.groups[rows], return_inverse=True)[1]
        if groups.max() + 1 >= _FEWEST_GROUPS:
            held_out = []
            for fold in range(_FOLDS):
                own, rest = (self._anchors[(groups % _FOLDS == fold) == b] for b in (True, False))
                distances = _Ellipsoid.around(rest).shares(own).sum(axis=1)
                held_out.append(np.column_stack([distances, nearest(own, rest)[1]]))
            usual = np.quantile(np.vstack(held_out), _USUAL_SHARE, axis=0)
            self._limits = np.maximum(_MARGIN * usual, _LEAST_GAP)

    def strain(self, x: Floats) -> Floats:
        """Return how far each row breaks the correlations. Above 1 it is unusual."""
        shares = self._ellipsoid.shares(self._standardised(x))
        return np.asarray(shares.sum(axis=1) / self._limits[0])

    def shares(self, x: Floats) -> Floats:
        """Return what each cell adds to its row's strangeness. A sum above 1 is unusual."""
        rows = self._standardised(x)
        shares = self._ellipsoid.shares(rows) / self._limits[0]
        complete = np.flatnonzero(~np.isnan(rows).any(axis=1))
        places, squares = nearest(rows[complete], self._anchors)
        lone = (squares > self._limits[1]) & (shares[complete].sum(axis=1) <= 1)
        gaps = rows[complete[lone]] - self._anchors[places[lone]]
        shares[complete[lone]] = np.square(gaps) / self._limits[1]
        return np.asarray(shares)

    def _standardised(self, x: Floats) -> Floats:
        return np.asarray(((x - self._centre) / self._spread).clip(-1e100, 1e100))


def familiar_in(result: Record, columns: Ints) -> Familiar:
    kept: dict[bytes, Familiar] = result.derived.setdefault(Familiar, {})
    if (found := kept.get(key := columns.tobytes())) is None:
        if len(kept) >= _KEPT_SETS_OF_COLUMNS:
            kept.clear()
        found = kept[key] = Familiar(result.dataset, columns)
    return found


def labels_of(result: Record) -> list[str]:
    """Return the features that say which rows belong together, as a lot's number does."""
    return [own["name"] for own in result.document.get("features", ()) if own.get("label")]


def judged_columns(result: Record) -> Mask:
    """Return the columns in which a new row should be like the old. A new lot is nothing odd."""
    if judged_columns not in result.derived:
        dataset, labels = result.dataset, set(labels_of(result))
        sources = [column.source for column in dataset.columns]
        _, source, sizes = np.unique(sources, return_inverse=True, return_counts=True)
        others = subset_of(at for at, own in enumerate(dataset.features) if own.name not in labels)
        few = sizes[source] <= _MOST_CATEGORIES
        result.derived[judged_columns] = few & dataset.column_masks([others])[0]
    judged: Mask = result.derived[judged_columns]
    return judged


def unusual_columns(result: Record, given: Subset, x: Floats) -> dict[int, list[str]]:
    """Return the unusual rows, each with the columns to blame. `x` has those of `given`."""
    dataset, found = result.dataset, {}
    columns = dataset.columns_of(given)
    judged = some_rows(np.flatnonzero(judged_columns(result)[columns]), _MOST_COLUMNS)
    sources = [dataset.columns[at].source for at in columns[judged].tolist()]
    if len(set(sources)) > 1:
        own = _without_new_categories(x[:, judged], sources)
        shares = familiar_in(result, columns[judged]).shares(own)
        for row in np.flatnonzero(shares.sum(axis=1) > 1).tolist():
            worst = np.argsort(-shares[row])[:_MOST_NAMED]
            blamed = worst[shares[row, worst] > 0.2 * shares[row, worst[0]]]
            found[row] = list(dict.fromkeys(sources[at] for at in np.sort(blamed)))
    for total in totals_in(dataset):
        present = np.isin(columns, total.columns)
        sums, allowed = x[:, present].sum(axis=1), max(3 * total.slack, _LEAST_MISS * total.sum)
        missed = np.nansum(x[:, present], axis=1) > total.sum + allowed
        if present.sum() == len(total.columns):
            missed |= sums < total.sum - allowed
        names = [dataset.columns[at].source for at in columns[present].tolist()]
        found |= dict.fromkeys(np.flatnonzero(missed).tolist(), names)
    return found


def _without_new_categories(x: Floats, sources: list[str]) -> Floats:
    """A new category counts as a blank. Where the model uses it, it is flagged by itself."""
    _, source, sizes = np.unique(sources, return_inverse=True, return_counts=True)
    for indicators in (source == at for at in np.flatnonzero(sizes > 1)):
        x[np.ix_(~x[:, indicators].any(axis=1), indicators)] = np.nan
    return x
