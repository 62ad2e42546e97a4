"""Recipes for splitting rows. A recipe is a few numbers; each worker derives the rows itself."""

from collections.abc import Iterator
from itertools import pairwise
from typing import Any, Literal, NamedTuple

import numpy as np

from consift.arrays import Ints
from consift.data.dataset import Dataset

ListedFolds = tuple[tuple[tuple[int, ...], tuple[int, ...]], ...]

# In time, the first half only trains: a model that has seen less says little about the whole one.
_FIRST_SCORED = 0.5
_EARLIEST_ORIGIN = 0.7
"""A holdout in time begins at random, from this share of its latest possible start on."""

_WITHOUT_HELD_OUT = ("whole", "sample")
_FEWEST_SAMPLED_PER_OUTPUT = 30


class Fold(NamedTuple):
    """A model learns from `train` and is scored on `held_out`. A row may be in neither."""

    train: Ints
    held_out: Ints


class Split(NamedTuple):
    kind: Literal["holdout", "kfold", "leave_one_out", "listed", "whole", "sample"]
    """`whole` has one fold, which trains on all rows. That of `sample` trains on random ones."""
    size: float = 0
    """The share held out for `holdout`, the folds of `kfold`, or the rows of `sample`."""
    seed: int = 0
    part: tuple[int, int] | None = None
    """Only the folds from `part[0]` up to `part[1]`; all of them if None."""
    within: "Split | None" = None
    """An outer split of one fold. This split sees its training rows and no others."""
    new: Literal["time", "run"] | int | None = None
    """What is new in held-out rows besides their group: their time, or their level of a feature.

    With "run", nothing is: single rows are held out, whatever their group. Where the job states an
    order, their time always is.
    """
    listed: ListedFolds = ()
    """The user's own training and scoring rows, by their labels in the table."""
    also: int | None = None
    """A further fold that is held out with each."""

    def only(self, start: int, stop: int | None = None) -> "Split":
        return self._replace(part=(start, start + 1 if stop is None else stop))

    def to_json(self) -> list[Any]:
        return list(self._replace(within=self.within and self.within.to_json()))  # type: ignore[arg-type]

    @staticmethod
    def from_json(data: list[Any]) -> "Split":
        kind, size, seed, part, within, new, listed, also = data
        rows = tuple((tuple(train), tuple(scored)) for train, scored in listed)
        outer = within and Split.from_json(within)
        return Split(kind, size, seed, part and tuple(part), outer, new, rows, also)


class _Assignment(NamedTuple):
    """The folds of a split, in less memory than their rows would take for leave-one-out."""

    rows: Ints
    fold: Ints
    """The fold that holds out each row, or -1."""
    times: Ints | None = None


def folds(dataset: Dataset, split: Split) -> Iterator[Fold]:
    """Yield the folds of `split`. Groups stay whole, and classes are spread evenly."""
    wanted = range(*split.part or (0, n_folds(dataset, split)))
    if split.kind == "listed":
        yield from (_listed(dataset, split)[fold] for fold in wanted)
        return
    rows, fold_of_row, times = _assignment(dataset, split)
    for fold in wanted:
        held_out = (fold_of_row == fold) | (fold_of_row == split.also)
        if times is not None and held_out.any():
            train = times < times[held_out].min()
        elif split.new not in (None, "run"):
            train = ~np.isin(dataset.groups[rows], dataset.groups[rows[held_out]])
        else:
            train = ~held_out
        yield Fold(rows[train], rows[held_out])


def n_folds(dataset: Dataset, split: Split) -> int:
    """Return how many folds the whole split has: no more than there are groups, or later times."""
    if split.kind == "listed":
        return len(_listed(dataset, split))
    return 1 if split.kind in _WITHOUT_HELD_OUT else int(_assignment(dataset, split).fold.max()) + 1


def each_fold(dataset: Dataset, split: Split) -> list[Split]:
    return [split.only(fold) for fold in range(n_folds(dataset, split))]


def visible_rows(dataset: Dataset, within: Split | None) -> Ints:
    """Return the training rows of an outer fold, or all rows."""
    return np.arange(len(dataset.y)) if within is None else next(folds(dataset, within)).train


def scored_in(dataset: Dataset, fold: Split, within: Split | None) -> Ints:
    """Return the held-out rows of a fold that are training rows of an outer fold."""
    return np.intersect1d(next(folds(dataset, fold)).held_out, visible_rows(dataset, within))


def looks_ahead(dataset: Dataset, split: Split) -> bool:
    """Whether its folds score rows that are later than all their training rows."""
    return split.new == "time" or bool(dataset.timeline and dataset.timeline.stated)


def _assignment(dataset: Dataset, split: Split) -> _Assignment:
    def assign() -> _Assignment:
        rows = visible_rows(dataset, split.within)
        if split.kind == "sample":
            rows = _sampled(dataset, rows, split)
        if split.kind in _WITHOUT_HELD_OUT:
            return _Assignment(rows, np.full(len(rows), -1))
        if looks_ahead(dataset, split):
            return _in_time(dataset, rows, split)
        return _Assignment(rows, _dealt(dataset, rows, split))

    return dataset.cached(split._replace(part=None, also=None), assign)


def _sampled(dataset: Dataset, rows: Ints, split: Split) -> Ints:
    """A rare class, or a target that is mostly blank, gets some more rows than it was drawn."""
    drawn = np.random.RandomState(split.seed).permutation(rows)
    has_output = dataset.y > 0 if dataset.classes else ~np.isnan(dataset.y)
    firsts = (drawn[has[drawn]][:_FEWEST_SAMPLED_PER_OUTPUT] for has in has_output.T)
    return np.unique(np.concatenate([drawn[: int(split.size)], *firsts]))


def _dealt(dataset: Dataset, rows: Ints, split: Split) -> Ints:
    units = dataset.levels(split.new) if isinstance(split.new, int) else dataset.groups
    units = np.arange(len(units)) if split.new == "run" else units
    _, first_rows, unit_of_row = np.unique(units[rows], return_index=True, return_inverse=True)
    n_units = len(first_rows)
    if split.kind == "leave_one_out":
        return unit_of_row
    # RandomState's stream is frozen, so every version of numpy deals the same folds.
    order = np.random.RandomState(split.seed).permutation(n_units)
    if dataset.classes:
        labels = dataset.y[rows[first_rows], dataset.class_blocks[0]].argmax(axis=1)
        order = order[np.argsort(labels[order], kind="stable")]
    place = np.argsort(order)[unit_of_row]
    if split.kind == "kfold":
        return place % min(int(split.size), n_units)
    # Held-out groups are spaced evenly along the order, so each class gives its share.
    n_held_out = min(max(round(split.size * n_units), 1), n_units - 1)
    return np.where(place * n_held_out % n_units + n_held_out >= n_units, 0, -1)


def _in_time(dataset: Dataset, rows: Ints, split: Split) -> _Assignment:
    """A fold scores the groups that begin in one stretch of time, after all its training rows."""
    times = np.array(dataset.timeline.ranks)[rows] if dataset.timeline else rows
    group_of_row = np.unique(dataset.groups[rows], return_inverse=True)[1]
    begins = np.full(group_of_row.max() + 1, times.max())
    np.minimum.at(begins, group_of_row, times)
    starts, counts = np.unique(begins, return_counts=True)
    before = np.append(0, counts.cumsum()) / len(begins)  # the share of groups before each start
    if split.kind == "holdout":
        origin = np.random.RandomState(split.seed).uniform(_EARLIEST_ORIGIN, 1) * (1 - split.size)
        shares = np.array([origin, origin + split.size])
    elif split.kind == "kfold":
        shares = np.linspace(_FIRST_SCORED, 1, int(split.size) + 1)
    else:
        shares = before[before >= _FIRST_SCORED]
    cuts = np.abs(before - shares[:, None]).argmin(axis=1).clip(1)
    first = max(1, min(cuts[0], len(starts) - 1))
    fold_of_start = np.full(len(starts), -1)
    edges = sorted({first, *cuts.clip(min(first + 1, len(starts)))[1:].tolist()})
    for fold, (start, stop) in enumerate(pairwise(edges)):
        fold_of_start[start:stop] = fold
    return _Assignment(rows, fold_of_start[np.searchsorted(starts, begins)][group_of_row], times)


def _listed(dataset: Dataset, split: Split) -> list[Fold]:
    return dataset.cached(split._replace(part=None), lambda: _by_labels(dataset, split))


def _by_labels(dataset: Dataset, split: Split) -> list[Fold]:
    """Rows that the job or an outer fold has left out are passed over, and so are empty folds."""
    row_of = {dataset.rows[row]: row for row in visible_rows(dataset, split.within).tolist()}

    def rows(labels: tuple[int, ...]) -> Ints:
        return np.array([row_of[str(label)] for label in labels if str(label) in row_of], int)

    given = (Fold(rows(train), rows(scored)) for train, scored in split.listed)
    return [fold for fold in given if len(fold.train) and len(fold.held_out)]
