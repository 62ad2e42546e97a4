"""The `polynomial` learner: a linear model on products of the standardised columns."""

import math
from collections.abc import Callable
from functools import lru_cache, partial
from itertools import combinations, combinations_with_replacement
from typing import Any, NamedTuple

import numpy as np

from consift.arrays import Floats, Ints
from consift.models.refitting import Learner, Line, Training
from consift.models.settings import PolynomialSettings
from consift.models.solvers.least_squares import coefficients, row_weights

_MOST_CELLS = 25_000_000  # 200 MB
_FEW_TERMS = 2000
"""Up to this many terms are made outright, however few the rows."""

_Expand = Callable[[Floats], Floats]


class _FittedPolynomial(NamedTuple):
    expand: _Expand
    line: Line

    def predict(self, x: Floats) -> Floats:
        return self.line.predict(self.expand(x))


class Polynomial(Learner):
    joint = True
    relative_cost = 3.0
    settings = PolynomialSettings

    def fit_regressor(self, training: Training) -> Any:
        expand, by_row = _expansion(training)
        expanded = expand(training.x)
        centre = expanded.mean(axis=0)
        expanded -= centre
        if by_row:
            weights = row_weights(expanded - expanded.mean(axis=1)[:, None], training.y)
        else:
            weights = coefficients(expanded, training.y)
        return _FittedPolynomial(expand, Line(weights, -weights @ centre))

    def fit_classifier(self, training: Training) -> Any:
        from sklearn.decomposition import KernelPCA
        from sklearn.linear_model import LogisticRegression
        from sklearn.pipeline import make_pipeline
        from sklearn.preprocessing import FunctionTransformer

        expand, by_row = _expansion(training)
        span = KernelPCA(kernel="precomputed") if by_row else "passthrough"
        pipeline = make_pipeline(FunctionTransformer(expand), span, LogisticRegression())
        return pipeline.fit(training.x, training.y)


def _expansion(training: Training) -> tuple[_Expand, bool]:
    """Return what turns rows into terms, and whether it gives dot products with the rows instead.

    With far more terms than rows, the fit lies in the span of the rows.
    """
    degree = training.params.get("degree", 2)
    interaction_only = training.params.get("interaction_only", False)
    rows, columns = training.x.shape
    terms = sum(
        math.comb(columns if interaction_only else columns + power - 1, power)
        for power in range(1, degree + 1)
    )
    by_row = degree == 2 and terms > max(rows, _FEW_TERMS)
    if rows * (rows if by_row else terms) > _MOST_CELLS:
        raise ValueError(
            f"{columns} columns make {terms:,} terms of degree {degree}, too many for {rows:,} "
            "rows. Select features first."
        )
    if by_row:
        return partial(_dot_products, training.x, interaction_only), True
    return partial(_terms, _factors(columns, degree, interaction_only)), False


@lru_cache(maxsize=16)
def _factors(columns: int, degree: int, interaction_only: bool) -> Ints:
    """Return the columns that each term multiplies, with shape (degree, terms). -1 stands for 1."""
    choose = combinations if interaction_only else combinations_with_replacement
    powers = range(1, degree + 1)
    terms = [t + (-1,) * (degree - len(t)) for n in powers for t in choose(range(columns), n)]
    return np.array(terms).T


def _terms(factors: Ints, x: Floats) -> Floats:
    """What `PolynomialFeatures` gives, whose input checks take longer than a small fit."""
    padded = np.vstack([x.T, np.ones(len(x))])
    terms: Floats = padded[factors[0]]
    for factor in factors[1:]:
        terms *= padded[factor]
    return terms.T


def _dot_products(train: Floats, interaction_only: bool, new: Floats) -> Floats:
    """Return the dot products of the rows' terms of degree 1 and 2, without making the terms."""
    linear, squares = new @ train.T, new**2 @ (train**2).T
    products: Floats = linear + (linear**2 + (-squares if interaction_only else squares)) / 2
    return products


POLYNOMIAL = Polynomial()
