"""Pairs of features that act together: what their products explain beyond all the single curves.

The products are tested on the measurements, so a forest's ragged surface invents none.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import combinations
from typing import NamedTuple

import numpy as np

from consift.arrays import Floats, Ints, coarse
from consift.inspection.basis import Basis, additive_span, measured_alike

_MOST_AXES, _MOST_SHAPES, _MOST_LEVELS_OF_AN_AXIS = 14, 30, 4
"""The products grow as the square of the shapes, and each one makes the test stricter for all."""
_MOST_CELLS, _MOST_OUTPUTS = 400_000, 8
"""Larger tables are sampled: in rows times products, and in targets."""
_MOST_TERMS = 8
_FEWEST_SPARE_ROWS = 4
"""The residual degrees of freedom that a test needs."""
_LEVEL = 0.02
"""How often features that merely add up get an interaction."""
_WEAKEST = 0.05
"""In SDs of the target. A weaker interaction may be real, but changes no decision."""
_MOST_LISTED = 10


class Interaction(NamedTuple):
    axes: tuple[int, int]
    output: int
    strength: float
    """The standard deviation of the pair's joint part, over that of the target."""


def interactions(
    bases: Sequence[Basis], among: Sequence[int], y: Floats, clusters: Ints
) -> list[Interaction]:
    """`among` are the axes to pair, the most important first. `bases` are at the rows of `y`."""
    shapes = [
        (at, bases[at].at_rows[:, shape])
        for degree in (1, 2)
        for at in among[:_MOST_AXES]
        for shape in np.flatnonzero(bases[at].degrees == degree)[:_MOST_LEVELS_OF_AN_AXIS].tolist()
    ][:_MOST_SHAPES]
    pairs = [(a, b) for a, b in combinations(shapes, 2) if a[0] != b[0]]
    if not pairs:
        return []
    outputs = np.unique(np.linspace(0, y.shape[1] - 1, _MOST_OUTPUTS).round().astype(int))
    kept = np.random.RandomState(0).permutation(len(y))[: _MOST_CELLS // len(pairs)]
    kept = kept[np.argsort(clusters[kept], kind="stable")]
    y, clusters = y[np.ix_(kept, outputs)], clusters[kept]
    products = np.array([a[kept] * b[kept] for (_, a), (_, b) in pairs])
    level = _LEVEL / len(pairs) / len(outputs)
    strongest: dict[tuple[int, int], Interaction] = {}
    for alike, rows in measured_alike(~np.isnan(y)):
        known = additive_span(bases, kept[rows], len(rows))
        beyond = products[:, rows] - products[:, rows] @ known @ known.T
        beyond[np.square(beyond).sum(axis=1) < 1e-3 * np.square(products[:, rows]).sum(axis=1)] = 0
        for at in alike:
            own = y[rows, at] - y[rows, at].mean()
            parts: dict[tuple[int, int], float] = defaultdict(float)
            left, spare = own - known @ (known.T @ own), len(rows) - known.shape[1]
            for term, explained in _stepwise(beyond, left, clusters[rows], spare, level):
                (a, _), (b, _) = pairs[term]
                parts[(a, b) if among.index(a) < among.index(b) else (b, a)] += explained
            for pair, explained in parts.items():
                strength = round(float(np.sqrt(explained / (own @ own))), 3)
                if strength > (strongest[pair].strength if pair in strongest else _WEAKEST):
                    strongest[pair] = Interaction(pair, int(outputs[at]), strength)
    return sorted(strongest.values(), key=lambda found: -found.strength)[:_MOST_LISTED]


def _stepwise(
    terms: Floats, left: Floats, clusters: Ints, spare: int, level: float
) -> Iterator[tuple[int, float]]:
    """Yield the terms that are beyond chance, each with the sum of squares that it explains.

    This is forward selection on the residuals `left`, which have `spare` degrees of freedom. A
    term that fails its test is kept if the next one passes, since that one was part of its noise.
    """
    from scipy.special import stdtr

    starts = np.flatnonzero(np.diff(clusters, prepend=-1))
    squares, rounding = np.einsum("ij,ij->i", terms, terms), 1e-12 * (left @ left)
    least, taken = 1e-6 * squares, np.empty((0, len(left)))
    waiting: list[tuple[int, float]] = []
    for _ in range(min(_MOST_TERMS, spare - _FEWEST_SPARE_ROWS)):
        gains = np.square(terms @ left) / np.where(squares > least, squares, np.inf)
        best = int(coarse(gains).argmax())
        if gains[best] <= rounding or len(waiting) > 1:
            return
        direction = terms[best] - taken @ terms[best] @ taken
        direction /= np.linalg.norm(direction)
        left, spare = left - direction * (direction @ left), spare - 1
        taken, squares = np.vstack([taken, direction]), squares - np.square(terms @ direction)
        by_cluster = np.square(np.add.reduceat(direction * left, starts)).sum() * len(left)
        variance = max(left @ left, by_cluster, rounding) / spare
        waiting.append((best, float(gains[best])))
        freedom = max(min(spare, len(starts) - 1), 1)
        if 2 * stdtr(freedom, -np.sqrt(gains[best] / variance)) < level:
            yield from waiting
            waiting.clear()
