"""Curves as sums of a few shapes, and the regressions that those allow."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from consift.arrays import Floats, Ints, Mask
from consift.inspection.axes import Axis

_COLLINEAR_ABOVE = 50.0
"""A variance inflation factor: the other features explain 98% of such a column."""
_MOST_INFLATION = 1e6
"""A ridge penalty of one over this keeps the factor finite for exactly collinear columns."""


class Basis(NamedTuple):
    """The shapes that a curve is made of. A number's are polynomials of rising degree."""

    at_points: Floats
    """Shape (points, shapes)."""
    at_rows: Floats
    """Shape (rows, shapes)."""
    degrees: Ints
    """Of each shape: 1 for a slope or a level, 2 for a bend, and so on."""

    @classmethod
    def of(cls, axis: Axis, rows: Ints) -> "Basis":
        count, shapes = len(axis.grid), np.eye(len(axis.points))[:, 1:]
        degrees = np.ones(shapes.shape[1], int)
        if axis.is_ordered and count > 1:
            # Beyond a line, in ranks: the knots of a skewed column crowd at one end.
            powers = np.vander(np.linspace(-1, 1, count), count, increasing=True)
            powers[:, 1] = (axis.points[:count, 0] - axis.points[0, 0]) / np.ptp(axis.grid)
            roots = np.sqrt(axis.shares[:count, None])
            shapes[:count, : count - 1] = np.linalg.qr(powers * roots)[0][:, 1:] / roots
            degrees[: count - 1] = np.arange(1, count)
        else:
            shapes *= 2  # as far apart as the two values of a flag are
        shapes -= axis.shares @ shapes
        return cls(shapes, axis.weights(rows) @ shapes, degrees)


def collinear_axes(axes: Sequence[Axis], bases: Sequence[Basis]) -> Mask:
    """Return for each axis whether it is nearly collinear with the others."""
    parts = [
        basis.at_rows[:, : 1 if axis.is_ordered else max(len(axis.grid) - 1, 1)]
        for axis, basis in zip(axes, bases, strict=True)
    ]
    x = np.hstack(parts)
    x -= x.mean(axis=0)
    x *= np.sqrt(_MOST_INFLATION) / np.linalg.norm(x, axis=0).clip(1e-12)
    inflation = _MOST_INFLATION * (1 - (ridge_influence(x) * x.T).sum(axis=1))
    inflation[~x.any(axis=0)] = 1.0
    by_axis = np.split(inflation, np.cumsum([part.shape[1] for part in parts])[:-1])
    return np.array([len(part) > 0 and part.min() > _COLLINEAR_ABOVE for part in by_axis])


def additive_span(
    bases: Sequence[Basis], rows: Ints, n_units: int, further: Sequence[Floats] = ()
) -> Floats:
    """Return orthonormal columns that span a constant, all single curves, and `further` terms.

    Shapes finer than a bend are there only while they leave half of the `n_units` to spare.
    """
    degrees = np.concatenate([basis.degrees for basis in bases])
    finest = max(
        [2, *(degree for degree in set(degrees) if (degrees <= degree).sum() < n_units / 2)]
    )
    single = [basis.at_rows[rows][:, basis.degrees <= finest] for basis in bases]
    x = np.column_stack([np.ones(len(rows)), *single, *(term[rows] for term in further)])
    squares, vectors = np.linalg.eigh(x.T @ x)
    kept = squares > 1e-9 * squares[-1]
    return np.asarray(x @ vectors[:, kept] / np.sqrt(squares[kept]))


def ridge_influence(x: Floats) -> Floats:
    """Return shape (columns, rows): what each row adds to each slope, under a penalty of 1."""
    if len(x) < x.shape[1]:
        return np.asarray(x.T @ np.linalg.inv(x @ x.T + np.eye(len(x))))
    return np.asarray(np.linalg.inv(x.T @ x + np.eye(x.shape[1])) @ x.T)


def measured_alike(known: Mask) -> Iterator[tuple[list[int], Ints]]:
    """Yield outputs that have values in the same rows, and those rows."""
    alike: dict[bytes, list[int]] = {}
    for output in np.flatnonzero(known.any(axis=0)).tolist():
        alike.setdefault(known[:, output].tobytes(), []).append(output)
    for outputs in alike.values():
        yield outputs, np.flatnonzero(known[:, outputs[0]])
