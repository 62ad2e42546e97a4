"""Fitted estimators as plain arrays. Each has scikit-learn's names for what it does."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from consift.arrays import Floats, Ints
from consift.models.storing import storable


@storable
@dataclass
class Line:
    coef_: Floats
    """Shape (targets, columns)."""
    intercept_: Floats | float = 0.0

    @classmethod
    def through(cls, affine: Callable[[Floats], Floats], n_columns: int) -> Self:
        """Return the line that equals an `affine` function, such as a linear pipeline's."""
        points = np.eye(n_columns + 1, n_columns)
        values = np.reshape(affine(points), (len(points), -1))
        return cls((values[:-1] - values[-1]).T, values[-1])

    def predict(self, x: Floats) -> Floats:
        return x @ self.coef_.T + self.intercept_


@storable
@dataclass
class Pipeline:
    """Each step's predictions are the next one's inputs."""

    steps: list[Any]

    def predict(self, x: Floats) -> Floats:
        for step in self.steps:
            x = step.predict(x)
        return x


@storable
@dataclass
class Softmax:
    """A classifier. A single logit is that of the second of two classes."""

    logits: Any

    def predict_proba(self, x: Floats) -> Floats:
        from scipy.special import softmax

        logits = self.logits.predict(x)
        both = np.hstack([0 * logits, logits]) if logits.shape[1] == 1 else logits
        return np.asarray(softmax(both, axis=1))


@storable
@dataclass
class Activation:
    name: str

    def predict(self, x: Floats) -> Floats:
        from scipy.special import expit

        functions = {"tanh": np.tanh, "logistic": expit, "relu": lambda x: x.clip(0)}
        return np.asarray(functions[self.name](x)) if self.name in functions else x


@storable
@dataclass
class KernelValues:
    """Each row's kernel with the support vectors."""

    support: Floats
    settings: list[Any]
    """The kernel's name, gamma, degree and coef0."""

    def predict(self, x: Floats) -> Floats:
        from sklearn.metrics.pairwise import pairwise_kernels

        named = dict(zip(("metric", "gamma", "degree", "coef0"), self.settings, strict=True))
        return np.asarray(pairwise_kernels(x, self.support, filter_params=True, **named))


@storable
@dataclass
class TreeSums:
    """Each output is a baseline plus the leaves of its trees. A leaf is its own child."""

    baseline: Floats
    roots: Ints
    """Shape (trees, outputs)."""
    column: Ints
    threshold: Floats
    children: Ints
    """Shape (nodes, 2)."""
    value: Floats

    def predict(self, x: Floats) -> Floats:
        sums, rows = np.tile(self.baseline, (len(x), 1)), np.arange(len(x))[:, None]
        for roots in self.roots:
            nodes = np.tile(roots, (len(x), 1))
            while (self.children[nodes, 0] != nodes).any():
                goes_right = x[rows, self.column[nodes]] > self.threshold[nodes]
                nodes = self.children[nodes, goes_right.astype(int)]
            sums += self.value[nodes]
        return sums
