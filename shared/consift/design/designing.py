"""Propose rows that meet a goal, ranked by their chance of doing so."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from consift.arrays import Floats
from consift.blas import one_blas_thread
from consift.data.curves.possible_values import as_delivered
from consift.design.completion import completed
from consift.design.evolution import explore, varied
from consift.design.goals import Goals
from consift.design.request import DesignRequest
from consift.design.second_opinion import second_opinion
from consift.design.space import Space
from consift.design.variables import Encoder
from consift.errors import InputError
from consift.prediction.answer import Prediction, as_percent, as_records, side_by_side
from consift.prediction.domain import Domain, judged_columns
from consift.prediction.final_model import final_subset, fitted_model
from consift.prediction.intervals import Errors, errors_of, harder_rows
from consift.prediction.options import reference_profile
from consift.prediction.predicting import prediction_for
from consift.results.record import Record
from consift.validation import as_plain, checked

_FREE_DISTANCE, _DISTANCE_PENALTY = 0.5, 1.5
"""Past this share of the domain's limit, the loss grows with the log of Mahalanobis' distance."""
_PULL_TO_CENTRE = 0.3
"""Among rows that the model rates alike, it is most often right about the more ordinary."""
LIKELY = 0.5
"""Below this chance, even a design that is predicted to meet the goal gets a warning."""
_USUAL_ROWS = 200
"""So many training rows show the usual size of the errors."""


class Design(NamedTuple):
    recipes: pd.DataFrame
    """The job's columns, with a row for each design, best first."""
    prediction: Prediction
    chances: Floats
    within_reach: bool
    """Whether any design is predicted to meet the goal."""
    verdict: str
    notes: list[str]

    def to_frame(self) -> pd.DataFrame:
        found = self.prediction
        columns = [(str(name), own.array) for name, own in self.recipes.items()]
        columns += [*found.target_columns(), ("chance", self.chances)]
        if found.similarity:
            columns.append(("f2", found.similarity.f2))
        columns += [*found.summaries.items(), *found.outside_columns()]
        table = side_by_side(columns, self.recipes.index)
        table.attrs = self._in_words()
        return table

    def to_json(self) -> dict[str, Any]:
        return {"designs": as_records(self.to_frame()), **self._in_words()}

    def _in_words(self) -> dict[Any, Any]:
        return {"within_reach": self.within_reach, "verdict": self.verdict, "notes": self.notes}


def design_query(result: Record, **request: Any) -> dict[str, Any]:
    """Answer the keys of a `DesignRequest` with JSON data."""
    return design_for(result, request).to_json()


@one_blas_thread()
def design_for(result: Record, given: Mapping[str, Any]) -> Design:
    """`given` has the keys of a `DesignRequest`. None stands for a key's default."""
    keys = {key: value for key, value in given.items() if value is not None}
    if "reference" in keys:
        profile = reference_profile(keys["reference"], result)
        keys["reference"] = [None if np.isnan(point) else point for point in profile.tolist()]
    request = checked(DesignRequest, as_plain(keys), "design")
    goals, space = Goals(result, request), Space(result, request)
    if not final_subset(result):
        raise InputError("This job found no feature that predicts, so it cannot guide a design.")
    objective = _Objective(result, space, goals)
    rows, losses = explore(space, objective.loss, result.resolved.seed)
    rows = rows[varied(space.standardised(rows, space.settled), losses, request.count)]
    rows = completed(space, rows, request.count)

    opinions, errors = objective.predict(rows)
    misses = [list(goals.misses(own)) for own in opinions[0]]
    if errors:
        goals.settle_extremes(np.array(opinions)[:, 0], errors.half_widths(request.level)[0])
    chances = np.min([goals.chances(own, errors) for own in opinions], axis=0)
    within_reach = not all(misses)
    order = np.argsort(-chances, kind="stable")
    recipes = _recipes(space, rows[order])
    notes = [*goals.notes, *space.notes]
    if len(rows) < request.count:
        notes.append(f"The constraints leave room for only {len(rows)}.")
    return Design(
        recipes,
        prediction_for(result, recipes, goals.reference, level=request.level),
        chances[order],
        within_reach,
        _verdict(result, chances.max(), [] if within_reach else misses[order[0]]),
        notes,
    )


class _Objective:
    """What the search minimises. Rows have shape (rows, the space's variables)."""

    def __init__(self, result: Record, space: Space, goals: Goals) -> None:
        self._result, self._goals = result, goals
        dataset = result.dataset
        self._model_columns = Encoder(space.variables, dataset.columns_of(final_subset(result)))
        # Whether a row is a later one, or has a new label, is the same for all designs.
        row = space.values_of(space.trial_genes()[:1])[0]
        everything = Encoder(space.variables, np.arange(len(dataset.columns)))(row)
        self._harder = harder_rows(result, dataset.everything, everything)
        errors = self.predict(space.seen[:_USUAL_ROWS])[1]
        self._usual = np.median(errors.scale, axis=0) if errors else np.empty(0)
        settled = [at for v in np.flatnonzero(space.settled) for at in space.variables[v].columns]
        judged = np.intersect1d(settled, np.flatnonzero(judged_columns(result)))
        self._domain = None
        if len(judged) > 1:
            self._domain = Domain(dataset, judged)
            self._domain_columns = Encoder(space.variables, judged)

    def predict(self, rows: Floats) -> tuple[list[Floats], Errors | None]:
        """Return the model's predictions, then perhaps a second opinion; and their errors."""
        result, dataset = self._result, self._result.dataset
        x = self._model_columns(rows)
        predicted, train = fitted_model(result).predict(x), np.arange(len(dataset.y))
        opinions = [
            as_delivered(dataset, result.resolved, train, own, self._goals.panels)
            for own in (predicted, second_opinion(result, x, predicted))
            if own is not None
        ]
        harder = {new: own.repeat(len(x)) for new, own in self._harder.items()}
        return opinions, None if dataset.classes else errors_of(result, x, opinions[0], harder)

    def loss(self, rows: Floats) -> Floats:
        """A row pays for its own uncertainty, and for a combination unlike the training rows'."""
        opinions, errors = self.predict(rows)
        scale = errors.scale if errors else np.empty(0)
        loss: Floats = np.max([self._goals.loss(own, scale, self._usual) for own in opinions], 0)
        if self._domain:
            distance = self._domain.mahalanobis(self._domain_columns(rows))
            loss += _PULL_TO_CENTRE * distance.clip(max=1)
            loss += _DISTANCE_PENALTY * np.log(np.maximum(distance / _FREE_DISTANCE, 1))
        return loss


def _recipes(space: Space, rows: Floats) -> pd.DataFrame:
    columns = {
        name: [own.shown(value) for value in values]
        for own, values in zip(space.variables, rows.T.tolist(), strict=True)
        for name in (own.name, *own.same_as)
    }
    return pd.DataFrame(columns)


def _verdict(result: Record, chance: float, misses: list[str]) -> str:
    best = as_percent(chance)
    if misses:
        return (
            "The goal is out of reach within these constraints, as far as the data show. These "
            f"designs come closest, and the first is predicted to give {' and '.join(misses)}. "
            f"Its chance is {best}."
        )
    estimate = result.document.get("estimate") or {}
    r2 = [own for own in estimate.get("selected", {}).get("r2", {}).values() if own is not None]
    if not estimate.get("beats_mean", True) or max(r2, default=1) <= 0:
        return (
            "The model predicts held-out rows no better than their mean, so these designs are "
            f"little more than guesses. The best one's chance is {best}."
        )
    if chance < LIKELY:
        return (
            "The goal is predicted to be within reach, but the model's errors are large beside it: "
            f"the best design's chance is {best}. Expect to make several."
        )
    return f"The best design's chance of meeting the goal is {best}."
