"""A model's local effects: how its prediction moves when a row takes one short step.

Only rows that lie on a step take it, so the model is asked about rows much like real ones. Added
up, these are the accumulated local effects of Apley and Zhu (2020). Where classes part cleanly,
chances are 0 or 1 around all real rows. So for classes any row takes any step, which gives
Friedman's (2001) partial dependence.
"""

from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from consift.arrays import Floats, Ints, Mask
from consift.data.dataset import Dataset
from consift.inspection.axes import Axis, blocks_of
from consift.models.surface_terms import mixture_parts
from consift.seeds import derive_seed

_MOST_ROWS_PER_STEP, _FEWEST_ROWS_PER_STEP = 60, 8
_ROWS_IN_ALL = 6000
"""The steps share this many rows, each of which takes two predictions."""
_CELLS_AT_ONCE = 4_000_000


class LocalEffects(NamedTuple):
    """Both have shape (the steps of all axes, outputs)."""

    changes: Floats
    errors: Floats
    """The standard error that comes from asking about these rows and not others."""


def local_effects(
    dataset: Dataset,
    axes: Sequence[Axis],
    columns: Ints,
    predict: Callable[[Floats], Floats],
    seed: int,
) -> LocalEffects:
    """`predict` takes the dataset's `columns`. An axis outside them has no effect."""
    n_steps = sum(len(axis.steps) for axis in axes)
    most = int(np.clip(_ROWS_IN_ALL // max(n_steps, 1), _FEWEST_ROWS_PER_STEP, _MOST_ROWS_PER_STEP))
    order = np.random.RandomState(derive_seed(seed, "local effects")).permutation(len(dataset.y))
    position = np.full(len(dataset.columns), -1)
    position[columns] = np.arange(len(columns))
    effects = LocalEffects(*np.zeros((2, n_steps, dataset.y.shape[1])))
    moves = []
    for axis, block in zip(axes, blocks_of(axes), strict=True):
        if position[axis.columns[0]] >= 0:
            for step, rows in enumerate(_rows_by_step(axis, order)):
                rows = order if dataset.classes else rows
                ends = axis.points[axis.steps[step]]
                moves.append(_Move(block.start + step, rows[:most], position[axis.columns], ends))
    per_batch = max(1, _CELLS_AT_ONCE // (2 * most * max(len(columns), dataset.y.shape[1])))
    for start in range(0, len(moves), per_batch):
        _predict_moves(dataset, columns, predict, moves[start : start + per_batch], effects)
    return effects


def added_up(axes: Sequence[Axis], local: LocalEffects, rows: Ints) -> Floats:
    """Return the sum of all curves at some rows, with shape (rows, outputs)."""
    total = np.zeros((len(rows), local.changes.shape[1]))
    for axis, block in zip(axes, blocks_of(axes), strict=True):
        total += axis.weights(rows) @ (axis.accumulation @ local.changes[block])
    return total


class _Move(NamedTuple):
    """One step to ask the model about: `rows`, with `columns` set to each of its two `ends`."""

    step: int
    rows: Ints
    columns: Ints
    ends: Floats


def _rows_by_step(axis: Axis, order: Ints) -> Iterator[Ints]:
    place = np.where(axis.is_blank, np.nan, axis.place)[order].clip(0, len(axis.grid) - 1)
    for left, reached in axis.steps.tolist():
        if reached == len(axis.grid):
            yield order[axis.is_blank[order]]
        elif axis.is_ordered:
            yield order[(left <= place) & (place <= reached)]
        else:
            yield order[(place == left) | (place == reached)]


def _predict_moves(
    dataset: Dataset,
    columns: Ints,
    predict: Callable[[Floats], Floats],
    moves: Sequence[_Move],
    effects: LocalEffects,
) -> None:
    sizes = np.array([len(move.rows) for move in moves])
    starts, steps = sizes.cumsum() - sizes, [move.step for move in moves]
    rows = np.concatenate([move.rows for move in moves])
    x = np.tile(dataset.x[np.ix_(rows, columns)], (2, 1, 1))
    parts = _mixture_parts(dataset, columns)
    total = dataset.x[0, columns[parts]].sum()
    for move, start in zip(moves, starts.tolist(), strict=True):
        x[:, start : start + len(move.rows), move.columns] = move.ends[:, None]
        if parts[move.columns[0]]:
            _keep_total(x[:, start : start + len(move.rows)], parts, move.columns[0], total)
    before, after = np.split(predict(x.reshape(-1, len(columns))), 2)
    changes = np.nan_to_num(after - before, posinf=0, neginf=0)
    means = np.add.reduceat(changes, starts) / sizes[:, None]
    squares = np.add.reduceat(np.square(changes - means.repeat(sizes, axis=0)), starts)
    effects.changes[steps] = means
    effects.errors[steps] = np.sqrt(squares / (sizes * (sizes - 1).clip(1))[:, None])


def _mixture_parts(dataset: Dataset, columns: Ints) -> Mask:
    x = dataset.x[:: len(dataset.x) // 500 + 1, columns]
    parts = np.array([dataset.columns[at].category is None for at in columns])
    parts &= (x >= 0).all(axis=0) & (np.ptp(x, axis=0) > 0)
    parts[parts] = mixture_parts(x[:, parts])
    return parts


def _keep_total(x: Floats, parts: Mask, moved: int, total: float) -> None:
    """A mixture's other parts give way in proportion, along Cox's (1971) direction."""
    others = parts & (np.arange(len(parts)) != moved)
    shares = x[..., others] + 1e-9 * total
    x[..., others] = shares / shares.sum(axis=-1, keepdims=True) * (total - x[..., [moved]])
