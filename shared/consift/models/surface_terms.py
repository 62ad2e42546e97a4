"""The candidate terms of a response surface, with their prior."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import combinations, groupby, product
from typing import Literal, NamedTuple, Self

import numpy as np

from consift.arrays import Floats, Ints, Mask
from consift.data.dataset import Column
from consift.models.storing import storable

_ACTIVE_FACTORS = 3
"""Expected a priori, but no more than half of all. This allows for the number of columns."""
_BY_PARENTS = 0.02, 0.1, 0.4
"""The prior chance that a product is active, by how many of its parents are."""
_OF_CURVATURE = 0.2, 0.2, 0.5
"""The same for a square, or parts that blend. Near an optimum there is curvature but no slope."""
_PRODUCT_VARIANCE, _CURVATURE_VARIANCE = 0.25, 0.5
_MOST_LEVELS = 16
"""Of a number that may be a block."""


class Factor(NamedTuple):
    name: str
    kind: Literal["number", "category", "part"]
    """The parts of a mixture sum to a constant."""
    columns: list[int]


class Term(NamedTuple):
    name: str
    factors: tuple[int, ...]
    """A square has its factor twice. Scheffé's linear terms are one, with all the parts."""
    products: list[tuple[int, ...]]
    """For each of its columns, the coded columns that it multiplies."""
    chances: tuple[float, float, float]
    """That it is active, by how many of its parents are."""
    parents: tuple[int, int] = -1, -1
    variance: float = 1.0
    """That it explains if it is active, over that of a main effect."""
    by_level: bool = False
    """Whether it gives each level of a number an effect of its own, as a numbered block has."""


@storable
@dataclass
class Expansion:
    """It turns rows into the columns of some terms.

    Numbers are coded from -1 to 1, a mixture's parts from 0 to 1, and indicators sum to 0. After
    these come hat functions for the levels of numbers, and a column of ones.
    """

    centre: Floats
    half_range: Floats
    hat_columns: Ints
    hat_knots: Floats
    """Shape (3, hats): where each begins, peaks and ends."""
    products: Ints
    """Shape (3, the terms' columns)."""

    def predict(self, x: Floats) -> Floats:
        (start, peak, end), values = self.hat_knots, x[:, self.hat_columns]
        hats = np.minimum((values - start) / (peak - start), (end - values) / (end - peak))
        coded = np.hstack([(x - self.centre) / self.half_range, hats.clip(0), np.ones((len(x), 1))])
        first, second, third = self.products
        return np.asarray(coded[:, first] * coded[:, second] * coded[:, third])


class SurfaceTerms(NamedTuple):
    """Main effects, products of two and squares; for a mixture, Scheffé's (1958) special cubic."""

    factors: list[Factor]
    terms: list[Term]
    expansion: Expansion

    @classmethod
    def of(cls, x: Floats, columns: Sequence[Column]) -> Self:
        factors = _factors(x, columns)
        centre, half_range = (x.max(axis=0) + x.min(axis=0)) / 2, np.ptp(x, axis=0) / 2
        half_range[half_range == 0] = np.inf
        parts = [at for factor in factors if factor.kind == "part" for at in factor.columns]
        centre[parts], half_range[parts] = 0.0, x[:, parts].sum(axis=1).mean()
        terms, hat_columns, hat_knots = _polynomial(x, factors), list[int](), [np.empty((3, 0))]
        # With under two settings to a level, its effect would stand in for their errors.
        most_levels = min(_MOST_LEVELS, len(np.unique(x, axis=0)) // 2)
        for at, (name, kind, its_columns) in enumerate(factors):
            levels = np.unique(x[:, its_columns])
            if len(its_columns) > 1:  # two indicators then act as one number of -1 and 1 does
                centre[its_columns], half_range[its_columns] = 1 / len(its_columns), np.sqrt(0.5)
            elif kind == "number" and 3 < len(levels) <= most_levels:
                hats = [(x.shape[1] + len(hat_columns) + hat,) for hat in range(len(levels))]
                terms.append(Term(name, (at,), [*hats], (_BY_PARENTS[1],) * 3, by_level=True))
                hat_columns += its_columns * len(levels)
                hat_knots.append(np.array([[-1e300, *levels[:-1]], levels, [*levels[1:], 1e300]]))
        products = np.array([(*each, -1, -1)[:3] for term in terms for each in term.products])
        knots = np.array(hat_columns, int), np.hstack(hat_knots)
        return cls(factors, terms, Expansion(centre, half_range, *knots, products.T))


def _factors(x: Floats, columns: Sequence[Column]) -> list[Factor]:
    """Only what varies is a factor."""
    varying, factors = np.flatnonzero(np.ptp(x, axis=0)).tolist(), []
    for (name, is_number), run in groupby(
        varying, lambda at: (columns[at].source, columns[at].category is None)
    ):
        its_columns = list(run)
        is_flag = columns[its_columns[0]].category == ""
        kind: Literal["number", "category"] = "number" if is_number else "category"
        factors.append(Factor(f"{name} [blank]" if is_flag else name, kind, its_columns))
    amounts = [f.columns[0] for f in factors if f.kind == "number" and x[:, f.columns].min() >= 0]
    parts = np.array(amounts, int)[mixture_parts(x[:, amounts])]
    return [f._replace(kind="part") if f.columns[0] in parts else f for f in factors]


def mixture_parts(x: Floats) -> Mask:
    """Return which three or more amounts sum to a constant, to within their rounding."""
    if not 2 < x.shape[1] < len(np.unique(x, axis=0)):
        return np.zeros(x.shape[1], bool)
    null_vector = np.linalg.svd((x - x.mean(axis=0)) / x.std(axis=0), full_matrices=False)[2][-1]
    weights = np.abs(null_vector) / x.std(axis=0)
    parts = x[:, (is_part := weights > weights.max() / 2)]
    is_constant = np.ptp(parts.sum(axis=1)) < np.ptp(parts, axis=0).min() / 10
    return np.asarray(is_part & (is_part.sum() > 2) & is_constant)


def _polynomial(x: Floats, factors: list[Factor]) -> list[Term]:
    parts = [at for at, factor in enumerate(factors) if factor.kind == "part"]
    others = [at for at in range(len(factors)) if at not in parts]
    active = min(0.5, _ACTIVE_FACTORS / len(factors))
    terms = [
        Term(factors[at].name, (at,), [(c,) for c in factors[at].columns], (active,) * 3)
        for at in others
    ]
    if parts:
        linear: list[tuple[int, ...]] = [(factors[at].columns[0],) for at in parts]
        terms.append(Term("", tuple(parts), linear, (active,) * 3))
    parent = dict.fromkeys(parts, len(others)) | {at: place for place, at in enumerate(others)}
    curved = [at for at in others if len(np.unique(x[:, factors[at].columns])) > 2]
    # Products without parents are many, and each counts for less as the factors grow in number.
    chances = _BY_PARENTS[0] * (2 * active) ** 2, _BY_PARENTS[1] * 2 * active, _BY_PARENTS[2]
    of_curvature = _OF_CURVATURE[0] * 2 * active, *_OF_CURVATURE[1:]
    pairs = combinations(range(len(factors)), 2)
    for members in [*pairs, *zip(curved, curved, strict=True), *combinations(parts, 3)]:
        names, is_square = [factors[at].name for at in members], members[0] == members[1]
        is_curvature = is_square or set(members) <= set(parts)
        terms.append(
            Term(
                name=f"{names[0]}^2" if is_square else " * ".join(names),
                factors=members,
                products=list(product(*(factors[at].columns for at in members))),
                chances=of_curvature if is_curvature else chances,
                parents=(parent[members[0]], parent[members[1]]),
                variance=_CURVATURE_VARIANCE if is_curvature else _PRODUCT_VARIANCE,
            )
        )
    return terms
