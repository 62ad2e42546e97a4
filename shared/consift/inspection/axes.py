"""The values at which a feature's effect is read, and where each row lies among them."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import accumulate, groupby, pairwise, starmap
from typing import Literal

import numpy as np

from consift.arrays import Floats, Ints, Mask
from consift.data.dataset import Dataset
from consift.data.splits import Split, visible_rows
from consift.data.subsets import Subset, members
from consift.seeds import derive_seed

Kind = Literal["number", "flag", "category"]

_TAIL = 0.05
"""A curve leaves out this share of the rows at each end, where few rows support it."""
_MOST_LEVELS = 12
_FEWEST_KNOTS, _MOST_KNOTS, _GROUPS_PER_KNOT = 5, 9, 10
"""A knot is a value at which a number's curve is read. Each needs independent rows behind it."""
_MANY_CURVES, _MANY_COLUMNS, _KNOTS_OF_MANY = 400, 24, 3
"""Many curves get the fewest knots, or with many columns fewer still, to keep a result small."""
_FEWEST_OUTPUTS_COUNTED = 4
"""A column takes its predictions however few the targets are."""
_CHECKED_ROWS, _MOST_CHECKED_VALUES = (500, 3000), 30_000
"""The range of the sample whose residuals correct the curves, and its rows times outputs."""


@dataclass(frozen=True, eq=False)
class Axis:
    """One column of the user's table. Its points are those of `grid`, and then a blank, if any."""

    feature: int
    name: str
    kind: Kind
    columns: Ints
    """Its positions in the dataset's `x`."""
    grid: list[float] | list[str]
    """The knots of a number, or the commonest levels of a category."""
    points: Floats
    """Shape (points, columns): the cells of a row that lies at each point."""
    place: Floats
    """Each row's position on the grid: 1.5 is halfway between two knots, and NaN a rare level."""
    is_blank: Mask

    @property
    def has_blank(self) -> bool:
        return len(self.points) > len(self.grid)

    @property
    def is_ordered(self) -> bool:
        return self.kind != "category"

    @cached_property
    def steps(self) -> Ints:
        """Shape (points - 1, 2): the points that each step leaves and reaches.

        Numbers step to their neighbour. Levels are reached from the commonest, which is first.
        """
        reached = np.arange(1, len(self.points))
        left = reached - 1 if self.is_ordered else 0 * reached
        left[len(self.grid) - 1 :] = len(self.grid) // 2 if self.is_ordered else 0
        return np.column_stack([left, reached])

    @cached_property
    def shares(self) -> Floats:
        """The share of the rows with a value that each point stands for."""
        nearest = np.rint(self.place[~self.is_blank & ~np.isnan(self.place)])
        nearest = nearest.clip(0, len(self.grid) - 1).astype(int)
        return np.bincount(nearest, minlength=len(self.points)) / len(nearest)

    @cached_property
    def accumulation(self) -> Floats:
        """Shape (points, steps): turns the change over each step into a curve with mean 0."""
        paths = np.zeros((len(self.points), len(self.steps)))
        for step, (left, reached) in enumerate(self.steps.tolist()):
            paths[reached] = paths[left]
            paths[reached, step] = 1.0
        return np.asarray(paths - self.shares @ paths)

    @cached_property
    def degrees(self) -> Ints:
        """Of each of `shapes`: 1 for a slope or a level, 2 for a bend, and so on."""
        degrees = np.arange(1, len(self.points))
        return np.where(self.is_ordered & (degrees < len(self.grid)), degrees, 1)

    @cached_property
    def shapes(self) -> Floats:
        """Shape (points, steps): a basis for curves. A number's are orthonormal polynomials."""
        count, shapes = len(self.grid), np.eye(len(self.points))[:, 1:]
        if self.is_ordered and count > 1:
            # Beyond a line, in ranks: the knots of a skewed column crowd at one end.
            powers = np.vander(np.linspace(-1, 1, count), count, increasing=True)
            powers[:, 1] = (self.points[:count, 0] - self.points[0, 0]) / np.ptp(self.grid)
            roots = np.sqrt(self.shares[:count, None])
            shapes[:count, : count - 1] = np.linalg.qr(powers * roots)[0][:, 1:] / roots
        else:
            shapes *= 2  # as far apart as the two values of a flag are
        return np.asarray(shapes - self.shares @ shapes)

    def weights(self, rows: Ints) -> Floats:
        """Return shape (rows, points): reads a curve at those rows, straight between its points."""
        place, last = self.place[rows], len(self.grid) - 1
        weights = np.zeros((len(rows), len(self.points)))
        known = np.flatnonzero(~np.isnan(place) & ~self.is_blank[rows])
        below = np.floor(place[known]).clip(0, max(last - 1, 0)).astype(int)
        weights[known, below] = 1 - (place[known] - below)
        weights[known, np.minimum(below + 1, last)] += place[known] - below
        weights[self.is_blank[rows], -1] = 1.0
        return weights


def axes_of(dataset: Dataset, subset: Subset) -> list[Axis]:
    """Return an axis for each feature, and for each column of a bundle."""
    parts = [(f, *part) for f in members(subset) for part in _parts(dataset, f)]
    knots = int(np.clip(dataset.n_groups // _GROUPS_PER_KNOT, _FEWEST_KNOTS, _MOST_KNOTS))
    if len(parts) * max(dataset.y.shape[1], _FEWEST_OUTPUTS_COUNTED) > _MANY_CURVES:
        knots = _KNOTS_OF_MANY if len(parts) > _MANY_COLUMNS else _FEWEST_KNOTS
    return [
        _of_levels(dataset, feature, name, columns, levels)
        if levels
        else _of_numbers(dataset, feature, name, columns, knots)
        for feature, name, columns, levels in parts
    ]


def blocks_of(axes: Sequence[Axis]) -> list[slice]:
    """Return where each axis's steps lie among those of all."""
    return list(starmap(slice, pairwise([0, *accumulate(len(axis.steps) for axis in axes)])))


def checked_rows(dataset: Dataset, seed: int) -> Ints:
    """Return the rows whose residuals correct the curves. Their predictions travel in tasks."""
    most = int(np.clip(_MOST_CHECKED_VALUES // dataset.y.shape[1], *_CHECKED_ROWS))
    return visible_rows(dataset, Split("sample", most, derive_seed(seed, "sample")))


def _parts(dataset: Dataset, feature: int) -> list[tuple[str, Ints, list[str]]]:
    """Return the name, columns and levels of each. A bundle of indicators is one category."""
    name, columns, _ = dataset.features[feature]
    described, x = dataset.columns, dataset.x_by_column[list(columns)]
    numbers = all(described[at].category is None for at in columns)
    if numbers and len(x) > 1 and np.isin(x, (0, 1)).all() and (x.sum(axis=0) == 1).all():
        return [(name, np.array(columns), [described[at].source for at in columns])]
    parts = [(s, list(run)) for s, run in groupby(columns, lambda at: described[at].source)]
    return [
        (source, np.array(run), [c for at in run if (c := described[at].category) is not None])
        for source, run in parts
    ]


def _of_levels(dataset: Dataset, feature: int, name: str, columns: Ints, names: list[str]) -> Axis:
    x = dataset.x_by_column[columns]
    is_blank, counts = np.isnan(x[0]), np.nansum(x, axis=1)
    shown = np.argsort(-counts, kind="stable")[: min(np.count_nonzero(counts), _MOST_LEVELS)]
    place = np.where((x[shown] == 1).any(axis=0), x[shown].argmax(axis=0), np.nan)
    points = _with_blank((shown[:, None] == np.arange(len(x))).astype(float), is_blank)
    if len(names) == 1:  # A tick mark, whose blanks are zeros.
        is_blank, points = x[0] == 0, np.array([[1.0], [0.0]])
    grid = [names[at] for at in shown.tolist()]
    return Axis(feature, name, "category", columns, grid, points, place, is_blank)


def _of_numbers(dataset: Dataset, feature: int, name: str, columns: Ints, most: int) -> Axis:
    x = dataset.x_by_column[columns[0]]
    is_blank = np.isnan(x)
    values, counts = np.unique(x[~is_blank], return_counts=True)
    # The commonest value counts for at most a quarter of the others. So an ingredient that most
    # rows lack still gets a curve over the amounts that occur.
    reached = np.minimum(counts, max(1, (counts.sum() - counts.max()) / 4)).cumsum()
    at = np.searchsorted(reached / reached[-1], np.linspace(_TAIL, 1 - _TAIL, most))
    knots = values[at[0] : at[-1] + 1] if at[-1] - at[0] < _MOST_KNOTS else values[np.unique(at)]
    place = np.zeros(len(x))
    if len(knots) > 1:
        # The first and last steps go on for their own length, so an outlier has no leverage.
        ends = np.concatenate([[2 * knots[0] - knots[1]], knots, [2 * knots[-1] - knots[-2]]])
        place = np.interp(x, ends, np.arange(-1, len(knots) + 1))
    kind: Kind = "flag" if values.tolist() == [0, 1] else "number"
    points = _with_blank(knots[:, None], is_blank)
    return Axis(feature, name, kind, columns, knots.tolist(), points, place, is_blank)


def _with_blank(points: Floats, is_blank: Mask) -> Floats:
    return np.vstack([points, np.full(points.shape[1], np.nan)]) if is_blank.any() else points
