"""A model's local effects: how its prediction moves when a row takes one short step.

Only rows that lie on a step take it, so the model is asked about rows much like real ones. Added
up, these are the accumulated local effects of Apley and Zhu (2020). Where classes part cleanly,
chances are 0 or 1 around all real rows. So for classes any row takes any step, which gives
Friedman's (2001) partial dependence.
"""

from collections.abc import Callable, Iterator, Sequence
from itertools import islice

import numpy as np

from consift.arrays import Floats, Ints, Mask
from consift.data.dataset import Dataset
from consift.inspection.axes import Axis, blocks_of
from consift.models.surface_terms import mixture_parts
from consift.seeds import derive_seed

_ROWS_IN_ALL, _ROWS_PER_STEP = 6000, (8, 60)
"""The steps share so many rows, each of which takes two predictions, and get between these."""
_CELLS_AT_ONCE = 4_000_000


def local_effects(
    dataset: Dataset,
    axes: Sequence[Axis],
    columns: Ints,
    predict: Callable[[Floats], Floats],
    seed: int,
) -> Floats:
    """Return the mean changes and their standard errors, with shape (2, all axes' steps, outputs).

    `predict` takes the dataset's `columns`. An axis outside them has no effect.
    """
    n_steps = sum(len(axis.steps) for axis in axes)
    most = int(np.clip(_ROWS_IN_ALL // max(n_steps, 1), *_ROWS_PER_STEP))
    order = np.random.RandomState(derive_seed(seed, "local effects")).permutation(len(dataset.y))
    per_batch = max(1, _CELLS_AT_ONCE // (2 * most * max(len(columns), dataset.y.shape[1])))
    moves, changes = _moves(dataset, axes, columns, order, most), []
    while batch := list(islice(moves, per_batch)):
        before, after = np.split(predict(np.concatenate(np.hstack(batch))), 2)
        ends = np.cumsum([move.shape[1] for move in batch])
        changes += np.split(np.nan_to_num(after - before, posinf=0, neginf=0), ends[:-1])
    errors = [step.std(axis=0) / np.sqrt(max(len(step) - 1, 1)) for step in changes]
    means = [step.mean(axis=0) for step in changes]
    return np.reshape([means, errors], (2, n_steps, dataset.y.shape[1]))


def added_up(axes: Sequence[Axis], changes: Floats, rows: Ints) -> Floats:
    """Return the sum of all curves at some rows, with shape (rows, outputs)."""
    total = np.zeros((len(rows), changes.shape[1]))
    for axis, block in zip(axes, blocks_of(axes), strict=True):
        total += axis.weights(rows) @ (axis.accumulation @ changes[block])
    return total


def _moves(
    dataset: Dataset, axes: Sequence[Axis], columns: Ints, order: Ints, most: int
) -> Iterator[Floats]:
    """Yield some rows before and after each step, with shape (2, rows, columns)."""
    parts = _mixture_parts(dataset, columns)
    for axis in axes:
        moved = np.isin(columns, axis.columns)
        for step, rows in zip(axis.steps, _rows_by_step(axis, order), strict=True):
            rows = (order if dataset.classes else rows)[: most if moved.any() else 1]
            x = np.tile(dataset.x[np.ix_(rows, columns)], (2, 1, 1))
            x[..., moved] = axis.points[step, None, : moved.sum()]
            if parts[moved].any():  # The others give way in proportion, as in Cox (1971).
                total, others = dataset.x[0, columns[parts]].sum(), parts & ~moved
                shares = x[..., others] + 1e-9 * total
                x[..., others] = shares / shares.sum(-1, keepdims=True) * (total - x[..., moved])
            yield x


def _rows_by_step(axis: Axis, order: Ints) -> Iterator[Ints]:
    place = np.where(axis.is_blank, np.nan, axis.place)[order].clip(0, len(axis.grid) - 1)
    for left, reached in axis.steps.tolist():
        if reached == len(axis.grid):
            yield order[axis.is_blank[order]]
        elif axis.is_ordered:
            yield order[(left <= place) & (place <= reached)]
        else:
            yield order[(place == left) | (place == reached)]


def _mixture_parts(dataset: Dataset, columns: Ints) -> Mask:
    x = dataset.x[:: len(dataset.x) // 500 + 1, columns]
    parts = np.array([dataset.columns[at].category is None for at in columns], bool)
    parts &= (x >= 0).all(axis=0) & (np.ptp(x, axis=0) > 0)
    parts[parts] = mixture_parts(x[:, parts])
    return parts
