"""Training rows as the screening tests see them, and the dependence between those rows."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from consift.arrays import Floats, Ints, Mask, mid_ranks, normalised_rows
from consift.data.autocorrelation import lag_one
from consift.data.blanks import medians
from consift.data.dataset import Dataset
from consift.data.outliers import fences


@dataclass(frozen=True, eq=False)
class StandardisedRows:
    """It holds only the columns that vary, with their blanks filled. Rows are the last axis."""

    x: Floats
    """Shape (columns, rows)."""
    ranks: Floats
    """The same columns by their mid-ranks."""
    feature: Ints
    """Of each column."""
    is_within: Mask
    """Whether a column holds another's deviations from its group means."""
    y: Floats
    """Shape (outputs, rows), and 0 where blank."""
    measured: Mask
    groups: Ints
    """Numbered from 0."""
    time_order: Ints | None
    """The rows from first to last, if the table has a timeline."""

    @classmethod
    def of(cls, dataset: Dataset, rows: Ints, groups: Ints, without: list[int]) -> Self:
        x, y = dataset.x[rows], dataset.y[rows].T
        x = np.where(np.isnan(x), medians(x), x) if np.isnan(x).any() else x
        varies = (x != x[0]).any(axis=0) & ~np.isin(dataset.feature_of_column, without)
        x = x[:, varies]
        times = dataset.timeline and np.array(dataset.timeline.ranks)[rows]
        return cls(
            x=_standardised(x.clip(*fences(x)).T),
            ranks=_standardised(mid_ranks(x.T)),
            feature=dataset.feature_of_column[varies],
            is_within=np.zeros(x.shape[1], bool),
            y=_standardised(y),
            measured=~np.isnan(y),
            groups=np.unique(groups[rows], return_inverse=True)[1],
            time_order=None if times is None else np.argsort(times, kind="stable"),
        )._with_deviations_from_group_means()

    @cached_property
    def group_sizes(self) -> Ints:
        return np.bincount(self.groups)

    @property
    def has_groups(self) -> bool:
        return len(self.group_sizes) < len(self.groups)

    @cached_property
    def intraclass_correlations(self) -> Floats:
        """Of each column's ranks, and 1 for a column that is constant within groups."""
        sizes, n_rows = self.group_sizes, len(self.groups)
        squares = np.square(self.group_sums(self.ranks))
        correlations = (squares.sum(axis=1) - n_rows) / max(sizes @ (sizes - 1), 1)
        is_constant = self.has_groups & np.isclose(squares @ (1 / sizes), n_rows)
        return np.where(is_constant, 1.0, correlations.clip(0, 1))

    @cached_property
    def persistence(self) -> Floats:
        return self.autocorrelation(self.ranks).clip(0)

    def group_sums(self, values: Floats) -> Floats:
        starts = self.group_sizes.cumsum() - self.group_sizes
        return np.add.reduceat(values[..., np.argsort(self.groups, kind="stable")], starts, -1)

    def group_means(self, values: Floats) -> Floats:
        return self.group_sums(values) / self.group_sizes

    def autocorrelation(self, values: Floats) -> Floats:
        """At lag one in time, of centred values. Without a timeline it is 0."""
        if self.time_order is None:
            return np.zeros(values.shape[:-1])
        return lag_one(values[..., self.time_order])

    def _with_deviations_from_group_means(self) -> Self:
        """Add the within estimator's column, for each that varies within groups.

        A few groups can prove little by their means, but each of their rows shows a deviation.
        """
        if self.group_sizes.mean() < 2 or not (wanted := self.intraclass_correlations < 1).any():
            return self
        x, ranks = (
            np.vstack([v, _standardised(v[wanted] - self.group_means(v[wanted])[:, self.groups])])
            for v in (self.x, self.ranks)
        )
        feature = np.append(self.feature, self.feature[wanted])
        is_within = np.arange(len(x)) >= len(self.x)
        return replace(self, x=x, ranks=ranks, feature=feature, is_within=is_within)


def _standardised(columns: Floats) -> Floats:
    return np.asarray(normalised_rows(columns) * np.sqrt(columns.shape[1]))
