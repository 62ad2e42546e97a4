"""The `polynomial` learner: a linear model on products of the standardised columns."""

import math
from dataclasses import dataclass
from functools import lru_cache
from itertools import combinations, combinations_with_replacement
from typing import Any

import numpy as np

from consift.arrays import Floats, Ints
from consift.models.predictors import Line, Pipeline, Softmax
from consift.models.refitting import Learner, Training
from consift.models.settings import PolynomialSettings
from consift.models.solvers.least_squares import coefficients, row_weights
from consift.models.storing import storable

_MOST_CELLS = 25_000_000  # 200 MB
_FEW_TERMS = 2000
"""Up to this many terms are made outright, however few the rows."""


@storable
@dataclass
class Monomials:
    """What `PolynomialFeatures` gives, whose input checks take longer than a small fit."""

    factors: Ints
    """The columns that each term multiplies, with shape (degree, terms). -1 stands for 1."""

    def predict(self, x: Floats) -> Floats:
        padded = np.vstack([x.T, np.ones(len(x))])
        terms: Floats = padded[self.factors[0]]
        for factor in self.factors[1:]:
            terms *= padded[factor]
        return terms.T


@storable
@dataclass
class QuadraticKernel:
    """The dot products of rows' terms of degree 1 and 2, without making the terms."""

    train: Floats
    interaction_only: bool

    def predict(self, x: Floats) -> Floats:
        linear, squares = x @ self.train.T, x**2 @ (self.train**2).T
        return np.asarray(linear + (linear**2 + (-1) ** self.interaction_only * squares) / 2)


class Polynomial(Learner):
    joint = True
    relative_cost = 3.0
    settings = PolynomialSettings

    def fit_regressor(self, training: Training) -> Any:
        expansion = _expansion(training)
        expanded = expansion.predict(training.x)
        centre = expanded.mean(axis=0)
        expanded -= centre
        if isinstance(expansion, QuadraticKernel):
            weights = row_weights(expanded - expanded.mean(axis=1)[:, None], training.y)
        else:
            weights = coefficients(expanded, training.y)
        return Pipeline([expansion, Line(weights, -weights @ centre)])

    def fit_classifier(self, training: Training) -> Any:
        from sklearn.decomposition import KernelPCA
        from sklearn.linear_model import LogisticRegression
        from sklearn.pipeline import make_pipeline

        expansion = _expansion(training)
        expanded, by_row = expansion.predict(training.x), isinstance(expansion, QuadraticKernel)
        span = KernelPCA(kernel="precomputed") if by_row else "passthrough"
        pipeline = make_pipeline(span, LogisticRegression()).fit(expanded, training.y)
        line = Line(pipeline[-1].coef_, pipeline[-1].intercept_)
        line = Line.through(pipeline.decision_function, len(expanded)) if by_row else line
        return Softmax(Pipeline([expansion, line]))


def _expansion(training: Training) -> Monomials | QuadraticKernel:
    """With far more terms than rows, the fit lies in the span of the rows."""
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
        return QuadraticKernel(training.x, interaction_only)
    return Monomials(_factors(columns, degree, interaction_only))


@lru_cache(maxsize=16)
def _factors(columns: int, degree: int, interaction_only: bool) -> Ints:
    choose = combinations if interaction_only else combinations_with_replacement
    powers = range(1, degree + 1)
    terms = [t + (-1,) * (degree - len(t)) for n in powers for t in choose(range(columns), n)]
    return np.array(terms).T


POLYNOMIAL = Polynomial()
