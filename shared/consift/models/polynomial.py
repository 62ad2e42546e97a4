"""The `polynomial` learner: a linear model on products of the standardised columns."""

import math
from typing import Any

from consift.arrays import Floats
from consift.models.refitting import Learner, Training
from consift.models.settings import PolynomialSettings

_MOST_CELLS = 25_000_000
_FEW_TERMS = 2000


class Polynomial(Learner):
    joint = True
    relative_cost = 3.0
    settings = PolynomialSettings

    def fit_regressor(self, training: Training) -> Any:
        from sklearn.linear_model import LinearRegression

        return _fit_on_terms(LinearRegression(), training)

    def fit_classifier(self, training: Training) -> Any:
        from sklearn.linear_model import LogisticRegression

        return _fit_on_terms(LogisticRegression(), training)


def _fit_on_terms(estimator: Any, training: Training) -> Any:
    from sklearn.decomposition import KernelPCA
    from sklearn.pipeline import Pipeline
    from sklearn.preprocessing import FunctionTransformer, PolynomialFeatures

    x, degree = training.x, training.params.get("degree", 2)
    interaction_only = training.params.get("interaction_only", False)
    rows, columns = x.shape
    terms = sum(
        math.comb(columns if interaction_only else columns + power - 1, power)
        for power in range(1, degree + 1)
    )
    if degree == 2 and terms > max(rows, _FEW_TERMS):
        # The rows span far fewer dimensions than there are terms, and the fit lies in that span.
        products = FunctionTransformer(lambda new: _dot_products(new, x, interaction_only))
        steps = [("products", products), ("span", KernelPCA(kernel="precomputed"))]
        cells = rows * rows
    else:
        expand = PolynomialFeatures(degree, interaction_only=interaction_only, include_bias=False)
        steps = [("terms", expand)]
        cells = rows * terms
    if cells > _MOST_CELLS:
        raise ValueError(
            f"{columns} columns make {terms:,} terms of degree {degree}, too many for {rows:,} "
            "rows. Select features first."
        )
    return Pipeline([*steps, ("fit", estimator)]).fit(x, training.y)


def _dot_products(new: Floats, train: Floats, interaction_only: bool) -> Floats:
    """Return the dot products of the rows' terms of degree 1 and 2, without making the terms."""
    linear, squares = new @ train.T, new**2 @ (train**2).T
    products: Floats = linear + (linear**2 + (-squares if interaction_only else squares)) / 2
    return products


POLYNOMIAL = Polynomial()
