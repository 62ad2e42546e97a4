"""The `response_surface` learner: a Bayesian average over second-order models.

It follows Box and Meyer (1993): few factors are active, and all of them are weighed together.
"""

from typing import Any

import numpy as np

from consift.arrays import Floats, Mask
from consift.data.dataset import Dataset
from consift.errors import InputError, suggestion
from consift.models.predictors import Line, Pipeline
from consift.models.refitting import Learner, Training
from consift.models.settings import SurfaceSettings
from consift.models.spec import ModelSpec
from consift.models.surface_terms import SurfaceTerms, Term

MOST_COLUMNS = 24
"""The terms grow as the square of the columns."""
_SWEEPS_TO_PREDICT, _SWEEPS_TO_TEST = 100, 400
"""A posterior mean needs fewer than a small posterior chance does."""


class FittedSurface:
    """For one target. Its `training.blocks` shift the target, and have no part in a prediction."""

    def __init__(self, training: Training, least_sweeps: int = _SWEEPS_TO_TEST) -> None:
        from consift.models.solvers.gibbs import Prior, sample_posterior  # loads numba

        x, y = training.x, training.y[:, 0]
        if sum(column.category != "" for column in training.columns) > MOST_COLUMNS:  # but flags
            raise ValueError(f"{x.shape[1]} columns make too many terms. Select features first.")
        self.factors, self.terms, self.expansion = SurfaceTerms.of(x, training.columns)
        if listed := training.params.get("terms"):
            self.terms = [self._fixed(term, listed) for term in self.terms]
        self.design = self.expansion.predict(x)
        self.term_of_column = np.repeat(
            range(len(self.terms)), [len(t.products) for t in self.terms]
        )
        blocks = [np.equal.outer(levels, np.unique(levels)) for levels in training.blocks]
        in_blocks = np.repeat(np.arange(len(blocks)), [block.shape[1] for block in blocks])
        terms = [*self.terms, *[Term("block", (), [], (1.0, 1.0, 1.0))] * len(blocks)]
        columns = np.hstack([self.design, *blocks])
        term_of_column = np.append(self.term_of_column, len(self.terms) + in_blocks)
        spreads = np.bincount(term_of_column, columns.var(axis=0)).clip(1e-9)
        prior = Prior(
            term=term_of_column,
            scale=np.array([term.variance for term in terms]) / spreads,
            parents=np.array([term.parents for term in terms]),
            chances=np.array([term.chances for term in terms]),
        )
        posterior = sample_posterior(
            columns, y, training.groups, prior, training.seed, least_sweeps
        )
        self.visits = posterior.visits[:, : len(self.terms)]
        self.independence = posterior.independence
        self.log_bayes_factor = posterior.log_bayes_factor
        self.coefficients = posterior.coefficients[: self.design.shape[1]]
        intercept = y.mean() - self.design.mean(axis=0) @ self.coefficients
        self.predictor = Pipeline([self.expansion, Line(self.coefficients[None], float(intercept))])

    def predict(self, x: Floats) -> Floats:
        return self.predictor.predict(x)

    def chance_of_any(self, terms: Mask | list[bool]) -> float:
        """Return the posterior chance that one of some terms is active."""
        return float(self.visits[:, terms].any(axis=1).mean())

    def aliases(self) -> Mask:
        """Return which pairs of terms the design cannot tell apart. A term is its own alias."""
        first = np.searchsorted(self.term_of_column, range(len(self.terms)))
        centred = self.design[:, first] - self.design[:, first].mean(axis=0)
        centred /= np.linalg.norm(centred, axis=0).clip(1e-9)
        centred *= [len(term.products) <= 2 for term in self.terms]
        return np.asarray((np.abs(centred.T @ centred) > 0.999) | np.eye(len(first), dtype=bool))

    def _fixed(self, term: Term, listed: list[str]) -> Term:
        """Scheffé's linear terms have no name, and are always there."""
        wanted = [sorted(name.split(" * ")) for name in [*listed, ""]]
        chance = float(sorted(term.name.split(" * ")) in wanted and not term.by_level)
        return term._replace(chances=(chance, chance, chance), parents=(-1, -1))


class ResponseSurface(Learner):
    scaled = False
    rounds_scores = True
    relative_cost = 10.0
    settings = SurfaceSettings

    def check(self, model: ModelSpec, dataset: Dataset) -> None:
        if dataset.classes:
            raise InputError("response_surface predicts numbers, and no classes.", "task")
        super().check(model, dataset)
        names = dict.fromkeys(column.source for column in dataset.columns)
        terms: Any = model.params.get("terms", [])
        for name in (name for term in terms for name in term.removesuffix("^2").split(" * ")):
            if name not in names:
                advice = f"Write terms as a, a * b or a^2. {suggestion(name, names)}"
                raise InputError(f"There is no feature {name!r}. {advice}", "params")

    def fit_regressor(self, training: Training) -> FittedSurface:
        return FittedSurface(training, _SWEEPS_TO_PREDICT)

    def fit_classifier(self, training: Training) -> Any:
        raise TypeError("it predicts numbers, and no classes")


RESPONSE_SURFACE = ResponseSurface()
