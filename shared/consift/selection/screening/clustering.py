"""How far each column's values go together within groups, and from one row to the next."""

import numpy as np

from consift.arrays import Floats
from consift.selection.screening.sample import Sample


class Clustering:
    def __init__(self, sample: Sample) -> None:
        self.sizes = np.bincount(sample.groups)
        self._by_group = np.argsort(sample.groups, kind="stable")
        self._in_time = sample.in_time
        n_rows, n_pairs = len(sample.groups), int((self.sizes * (self.sizes - 1)).sum())
        within = persistence = np.zeros(len(sample.feature))
        if n_pairs:
            sums = self.group_sums(sample.ranks)
            within = (np.square(sums).sum(axis=1) - n_rows) / n_pairs
            within[np.square(sums) @ (1 / self.sizes) > n_rows * (1 - 1e-9)] = 1.0
        if sample.in_time is not None:
            persistence = self.lag_one(sample.ranks)
        self.within_groups, self.persistence = within.clip(0, 1), persistence.clip(0)

    def group_sums(self, values: Floats) -> Floats:
        return np.add.reduceat(values[..., self._by_group], self.sizes.cumsum() - self.sizes, -1)

    def lag_one(self, values: Floats) -> Floats:
        """The correlation of each row with the one before it in time."""
        series = values[..., self._in_time]
        products = (series[..., 1:] * series[..., :-1]).sum(axis=-1)
        return np.asarray(products / np.square(series).sum(axis=-1).clip(1e-300))
