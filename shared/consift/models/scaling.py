"""Filling blanks and standardising, as learned from training rows."""

from typing import NamedTuple, Self

import numpy as np

from consift.arrays import Floats

_EPSILON = float(np.finfo(float).eps)


class Scaling(NamedTuple):
    """The arithmetic of `SimpleImputer(strategy="median")` and `StandardScaler`.

    Their input checks alone take longer than fitting a small linear model.
    """

    train: Floats
    """The rows that it was learned from."""
    centre: Floats
    spread: Floats
    """0 for a column that is constant in the training rows."""

    @classmethod
    def learn(cls, train: Floats) -> Self:
        filled = fill_blanks(train, train)
        centre = filled.sum(axis=0) / len(filled)
        centred = filled - centre
        spread = np.sqrt(np.square(centred, out=centred).sum(axis=0) / len(filled))
        spread[spread <= len(filled) * _EPSILON * np.abs(centre)] = 0.0
        return cls(train, centre, spread)

    def apply(self, rows: Floats) -> Floats:
        """A constant column becomes 0 in every row: nothing was learned about its other values."""
        centred = fill_blanks(rows, self.train) - self.centre
        centred /= np.where(self.spread > 0, self.spread, np.inf)
        return centred

    def undo(self, rows: Floats) -> Floats:
        return rows * self.spread + self.centre


def fill_blanks(rows: Floats, train: Floats) -> Floats:
    """Put each column's training median in its blanks."""
    blank = np.isnan(rows)
    if not blank.any():
        return rows
    needed = blank.any(axis=0)
    fill = np.zeros(rows.shape[1])
    fill[needed] = medians(train[:, needed])
    return np.where(blank, fill, rows)


def medians(train: Floats) -> Floats:
    """Return the median of each column without its blanks, or 0 if it holds nothing else."""
    ordered = np.sort(train, axis=0)  # blanks go last
    known = np.count_nonzero(~np.isnan(train), axis=0)
    columns = np.arange(train.shape[1])
    middle = (ordered[(known - 1) // 2, columns] + ordered[known // 2, columns]) / 2
    return np.where(known > 0, middle, 0.0)
