"""A job's model as a function of a region's rows, and the loss that a design minimises."""

from collections.abc import Callable

import numpy as np

from consift.arrays import Floats
from consift.data.curves.possible_values import as_delivered
from consift.design.recipes import Recipes
from consift.design.request import GoalRequest
from consift.design.surrogate import Surrogate
from consift.design.variables import Encoder, Variable
from consift.errors import InputError
from consift.prediction.domain import Domain
from consift.prediction.final_model import final_choice, final_subset, fitted_model
from consift.prediction.flags import judged_columns
from consift.prediction.goals import Goals
from consift.prediction.intervals import Errors, errors_of, harder_rows
from consift.results.record import Record, cached_on_record

_FREE_DISTANCE, _DISTANCE_PENALTY = 0.5, 1.5
"""Past this share of the domain's limit, the loss grows with the log of the distance."""
_PULL_TO_CENTRE = 0.3
"""Among rows that the model rates alike, it is most often right about the more ordinary."""
_SMOOTH = {"gaussian_process", "linear", "pls", "polynomial", "response_surface", "ridge"}
_HARMLESS_SHARE = 0.25
"""Optimising a forest finds its noise, so above this weight a Gaussian process must agree."""


class Objective:
    """Rows have shape (rows, the recipes' variables)."""

    def __init__(self, result: Record, request: GoalRequest) -> None:
        self._result, self.goals = result, Goals(result, request.goals, request.reference)
        self.recipes = recipes = Recipes(result, request)
        if not final_subset(result):
            raise InputError(
                "This job found no feature that predicts, so it cannot guide a design. "
                "`next_runs` proposes runs that would tell more."
            )
        dataset, variables = result.dataset, recipes.variables
        self._model_columns = Encoder(variables, dataset.columns_of(final_subset(result)))
        # Whether a row is a later one, or has a new label, is the same for all designs.
        first = Encoder(variables, np.arange(len(dataset.columns)))(recipes.starts[:1])
        self._harder = harder_rows(result, dataset.everything, first)
        errors = self.predict(recipes.seen[:200])[1]
        self._usual = np.median(errors.scale, axis=0) if errors else np.empty(0)
        self._distance = domain_distance(result, variables, recipes.settled.tolist())
        self._rough = sum(
            m.weight for m in final_choice(result).members if m.model.name not in _SMOOTH
        )

    def predict(self, rows: Floats) -> tuple[Floats, Errors | None]:
        result, x = self._result, self._model_columns(rows)
        values, dataset = fitted_model(result).predict(x), result.dataset
        train = np.arange(len(dataset.y))
        values = as_delivered(dataset, result.resolved, train, values, self.goals.panels)
        harder = {new: applies.repeat(len(x)) for new, applies in self._harder.items()}
        return values, None if dataset.classes else errors_of(result, x, values, harder)

    def loss(self, rows: Floats) -> Floats:
        """A row pays for its uncertainty, and for a combination unlike the training rows'."""
        values, errors = self.predict(rows)
        scale = errors.scale if errors else np.empty(0)
        loss = self.goals.loss(values, scale, self._usual)
        if self._rough > _HARMLESS_SHARE:
            smooth = _smooth(self._result).mean(self._model_columns(rows))
            agreed = values + self._rough * (smooth - values)
            loss = np.maximum(loss, self.goals.loss(agreed, scale, self._usual))
        distance = self._distance(rows)
        loss += _PULL_TO_CENTRE * distance.clip(max=1)
        loss += _DISTANCE_PENALTY * np.log(np.maximum(distance / _FREE_DISTANCE, 1))
        return loss


def domain_distance(
    result: Record, variables: list[Variable], wanted: list[int]
) -> Callable[[Floats], Floats]:
    """Return how far rows are from the training rows, in the `wanted` variables. 1 is the limit."""
    judged = judged_columns(result)
    columns = np.array([c for at in wanted for c in variables[at].columns if judged[c]])
    if len(columns) < 2:
        return lambda rows: np.zeros(len(rows))
    domain, encode = Domain(result.dataset, columns), Encoder(variables, columns)
    return lambda rows: domain.distance(encode(rows))


@cached_on_record
def _smooth(result: Record) -> Surrogate:
    return Surrogate(result.dataset, result.dataset.columns_of(final_subset(result)))
