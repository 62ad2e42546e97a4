"""Filling blanks and standardising, as learned from training rows.

This is the arithmetic of `SimpleImputer(strategy="median")` and `StandardScaler`, whose input
checks alone take longer than fitting a small linear model.
"""

from typing import NamedTuple, Self

import numpy as np

from consift.arrays import Floats, Ints, Mask
from consift.data.blanks import medians
from consift.data.dataset import Dataset
from consift.data.wild_values import fences

_EPSILON = float(np.finfo(float).eps)


class Scaling(NamedTuple):
    centre: Floats
    spread: Floats
    """0 for a column that is constant in the training rows."""

    @classmethod
    def learn(cls, train: Floats) -> Self:
        centre = train.sum(axis=0) / len(train)
        centred = train - centre
        spread = np.sqrt(np.square(centred, out=centred).sum(axis=0) / len(train))
        spread[spread <= len(train) * _EPSILON * np.abs(centre)] = 0.0
        return cls(centre, spread)

    def apply(self, rows: Floats) -> Floats:
        """A constant column becomes 0 in every row: nothing was learned about its other values."""
        centred = rows - self.centre
        centred /= np.where(self.spread > 0, self.spread, np.inf)
        return centred

    def undo(self, rows: Floats) -> Floats:
        return rows * self.spread + self.centre


class Inputs(NamedTuple):
    """Some columns of a fold, without blanks.

    Each column is contiguous and summed alone, so its last bit does not depend on the others.
    """

    train: Floats
    new: Floats
    centre: Floats
    spread: Floats
    """Of each column before any scaling."""
    lowest: Floats
    highest: Floats
    """Values beyond these were clipped."""

    @classmethod
    def of(
        cls,
        dataset: Dataset,
        columns: Ints,
        train: Ints,
        new: Ints,
        scaled: bool,
        clip: bool = False,
    ) -> Self:
        chosen = dataset.x_by_column.take(columns, axis=0)
        parts = [chosen.take(rows, axis=1).T for rows in (train, new)]
        if (gappy := np.isnan(chosen).any(axis=1)).any():
            fill = np.zeros(len(columns))
            fill[gappy] = medians(parts[0][:, gappy])
            for part in parts:
                np.copyto(part, fill, where=np.isnan(part))
        unbounded = np.full(len(columns), np.inf)
        lowest, highest = fences(parts[0]) if clip else (-unbounded, unbounded)
        for part in parts if clip else ():
            part.clip(lowest, highest, out=part)
        scaling = Scaling.learn(parts[0])
        x, new_x = map(scaling.apply, parts) if scaled else parts
        return cls(x, new_x, *scaling, lowest, highest)

    def only(self, columns: Mask) -> "Inputs":
        return Inputs(*(part.T.compress(columns, axis=0).T for part in self))

    def transform(self, x: Floats, scaled: bool) -> Floats:
        """Clip and scale further rows, which have no blanks, as the training rows were."""
        x = np.asfortranarray(x.clip(self.lowest, self.highest))
        return Scaling(self.centre, self.spread).apply(x) if scaled else x
