"""The rows that a test against chance sees."""

from typing import NamedTuple, Self

import numpy as np

from consift.arrays import Floats, Ints, Mask
from consift.data.blanks import medians
from consift.data.dataset import Dataset
from consift.data.wild_values import fences

_SAMPLED_ROWS, _MOST_CELLS = (1500, 20_000), 1_200_000
"""The least and most rows of a large table's sample, and between those its cells."""
_LEAST_WITHIN, _MOST_WITHIN = 0.01, 0.7


class Sample(NamedTuple):
    """Training rows without blanks. Only the columns that vary in them are here."""

    x: Floats
    """Shape (columns, rows), standardised."""
    ranks: Floats
    """The same columns by rank, standardised."""
    feature: Ints
    """Of each column."""
    y: Floats
    """Shape (outputs, rows), standardised, and 0 where blank."""
    measured: Mask
    groups: Ints
    """Numbered from 0."""
    in_time: Ints | None
    """The rows from first to last, if the table has a timeline."""
    n_changes: int = 0
    """How many columns, the last ones, hold another column's changes within its groups."""

    @classmethod
    def of(cls, dataset: Dataset, rows: Ints, groups: Ints, without: list[int]) -> Self:
        most = int(np.clip(_MOST_CELLS // len(dataset.columns), *_SAMPLED_ROWS))
        if len(rows) > most:
            rows = rows[np.sort(np.random.RandomState(0).permutation(len(rows))[:most])]
        x = dataset.x[rows]
        x = np.where(np.isnan(x), medians(x), x) if np.isnan(x).any() else x
        varies = (x != x[0]).any(axis=0) & ~np.isin(dataset.feature_of_column, without)
        x = x[:, varies]
        y = dataset.y[rows].T
        y = y[np.fmax.reduce(y, axis=1) > np.fmin.reduce(y, axis=1)]
        times = dataset.timeline and np.array(dataset.timeline.ranks)[rows]
        sample = cls(
            x=_standardised(np.ascontiguousarray(x.clip(*fences(x)).T)),
            ranks=_standardised(_ranks(np.ascontiguousarray(x.T))),
            feature=dataset.feature_of_column[varies],
            y=_standardised(np.nan_to_num(y - np.nanmean(y, axis=1, keepdims=True))),
            measured=~np.isnan(y),
            groups=np.unique(groups[rows], return_inverse=True)[1],
            in_time=None if times is None else np.argsort(times, kind="stable"),
        )
        return sample._with_changes_in_groups()

    @property
    def is_change(self) -> Mask:
        return np.arange(len(self.x))[::-1] < self.n_changes

    def _with_changes_in_groups(self) -> Self:
        """Add how a column moves within its groups, if it varies mostly between them.

        A few groups can prove little by their means, but each of their rows shows such a change.
        """
        sizes = np.bincount(self.groups)
        if len(sizes) == len(self.groups) or not len(self.x):
            return self
        x, ranks = (
            own - np.array([np.bincount(self.groups, c) / sizes for c in own])[:, self.groups]
            for own in (self.x, self.ranks)
        )
        within = np.square(ranks).mean(axis=1) * len(self.groups) / (len(self.groups) - len(sizes))
        wanted = (within > _LEAST_WITHIN) & (within < _MOST_WITHIN)
        return self._replace(
            x=np.vstack([self.x, _standardised(x[wanted])]),
            ranks=np.vstack([self.ranks, _standardised(ranks[wanted])]),
            feature=np.append(self.feature, self.feature[wanted]),
            n_changes=int(wanted.sum()),
        )


def _standardised(columns: Floats) -> Floats:
    centred = columns - columns.mean(axis=1, keepdims=True)
    centred /= np.abs(centred).max(axis=1, keepdims=True).clip(1e-300)  # so no square overflows
    spread = np.sqrt(np.square(centred).mean(axis=1, keepdims=True))
    standardised: Floats = centred / spread.clip(1e-300)
    return standardised


def _ranks(columns: Floats) -> Floats:
    """Equal values share the mean of their ranks. scipy.stats has this, but is slow to import."""
    order, places = np.argsort(columns), np.arange(columns.shape[1])
    rises = np.diff(np.take_along_axis(columns, order, 1)) > 0
    first = np.maximum.accumulate(np.where(np.pad(rises, ((0, 0), (1, 0))), places, 0), axis=1)
    last = np.where(np.pad(rises, ((0, 0), (0, 1))), places, places[-1])[:, ::-1]
    ranks = np.empty_like(columns)
    np.put_along_axis(ranks, order, first + np.minimum.accumulate(last, axis=1)[:, ::-1], 1)
    return ranks
