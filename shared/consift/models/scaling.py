"""Filling blanks and standardising, as learned from training rows.

This is the arithmetic of `SimpleImputer(strategy="median")` and `StandardScaler`, whose input
checks alone take longer than fitting a small linear model.
"""

from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from consift.arrays import Floats, Ints, Mask
from consift.data.blanks import medians
from consift.data.dataset import Dataset
from consift.data.outliers import fences
from consift.models.storing import storable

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


@storable
@dataclass
class Preprocessor:
    """It fills, clips and scales new rows as the training rows were."""

    fill: Floats
    lowest: Floats
    highest: Floats
    centre: Floats
    spread: Floats

    def apply(self, x: Floats) -> Floats:
        x = np.asfortranarray(np.where(np.isnan(x), self.fill, x).clip(self.lowest, self.highest))
        return Scaling(self.centre, self.spread).apply(x)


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

    def preprocessor(self, fill: Floats, scaled: bool) -> Preprocessor:
        scaling = (self.centre, self.spread) if scaled else (np.zeros(1), np.ones(1))
        return Preprocessor(fill, self.lowest, self.highest, *scaling)
