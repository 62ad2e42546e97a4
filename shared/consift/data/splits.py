"""Recipes for splitting rows. A recipe is a few numbers; each worker derives the rows itself."""

from collections.abc import Iterator
from typing import Any, Literal, NamedTuple

import numpy as np

from consift.data.dataset import Dataset
from consift.foundation.arrays import Ints


class Fold(NamedTuple):
    train: Ints
    held_out: Ints


class Split(NamedTuple):
    kind: Literal["holdout", "kfold", "leave_one_out"]
    size: float = 0
    """The share held out for `holdout`; the number of folds for `kfold`."""
    seed: int = 0
    part: tuple[int, int] | None = None
    """Only the folds from `part[0]` up to `part[1]`; all of them if None."""
    within: "Split | None" = None
    """An outer split of one fold. This split sees its training rows and no others."""

    def only(self, start: int, stop: int | None = None) -> "Split":
        return self._replace(part=(start, start + 1 if stop is None else stop))

    def to_json(self) -> list[Any]:
        part = self.part and list(self.part)
        return [self.kind, self.size, self.seed, part, self.within and self.within.to_json()]

    @staticmethod
    def from_json(data: list[Any]) -> "Split":
        kind, size, seed, part, within = data
        return Split(kind, size, seed, part and tuple(part), within and Split.from_json(within))


def folds(dataset: Dataset, split: Split) -> Iterator[Fold]:
    """Yield the folds of `split`. Groups stay whole, and classes are spread evenly."""
    rows, fold_of_row = _assign(dataset, split._replace(part=None))
    for fold in range(*split.part or (0, n_folds(dataset, split))):
        yield Fold(rows[fold_of_row != fold], rows[fold_of_row == fold])


def n_folds(dataset: Dataset, split: Split) -> int:
    """Return how many folds the whole split has: no more than there are groups."""
    return int(_assign(dataset, split._replace(part=None))[1].max()) + 1


def visible_rows(dataset: Dataset, within: Split | None) -> Ints:
    """Return the training rows of an outer fold, or all rows."""
    return np.arange(len(dataset.y)) if within is None else next(folds(dataset, within)).train


def _assign(dataset: Dataset, split: Split) -> tuple[Ints, Ints]:
    """Return the rows that the split sees, and the fold that holds out each (-1 for none)."""
    key = ("split", split)
    if key not in dataset.derived:
        rows = visible_rows(dataset, split.within)
        dataset.derived[key] = rows, _fold_of_rows(dataset, rows, split)
    assignment: tuple[Ints, Ints] = dataset.derived[key]
    return assignment


def _fold_of_rows(dataset: Dataset, rows: Ints, split: Split) -> Ints:
    _, first_rows, group_of_row = np.unique(
        dataset.groups[rows], return_index=True, return_inverse=True
    )
    n_groups = len(first_rows)
    if split.kind == "leave_one_out":
        return group_of_row
    # RandomState's stream is frozen, so every version of numpy deals the same folds.
    order = np.random.RandomState(split.seed).permutation(n_groups)
    if dataset.classes:
        labels = dataset.y[rows[first_rows], dataset.class_blocks[0]].argmax(axis=1)
        order = order[np.argsort(labels[order], kind="stable")]
    place = np.argsort(order)[group_of_row]
    if split.kind == "kfold":
        return place % min(int(split.size), n_groups)
    # Held-out groups are spaced evenly along the order, so each class gives its share.
    n_held_out = min(max(round(split.size * n_groups), 1), n_groups - 1)
    return np.where(place * n_held_out % n_groups + n_held_out >= n_groups, 0, -1)
