"""Propose rows that meet a goal, ranked by their chance of doing so."""

from collections.abc import Iterator, Mapping
from contextlib import suppress
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from consift.blas import one_blas_thread
from consift.design.evolution import explore, varied
from consift.design.objective import Objective
from consift.design.recipes import Recipes
from consift.design.region import distinct
from consift.design.request import DesignRequest, GoalRequest
from consift.design.variables import standardised
from consift.errors import InputError
from consift.prediction.answer import Prediction, as_percent, as_records, side_by_side
from consift.prediction.goals import Goals
from consift.prediction.predicting import prediction_for
from consift.reading.text import quoted
from consift.results.record import Record
from consift.validation import checked
from consift.with_features import with_features
from consift.wording import number

LIKELY = 0.5
"""Below this chance, even a design that is predicted to meet the goal gets a warning."""
_GENERATIONS, _GENERATIONS_OF_A_TRIAL = 40, 15
_MOST_TRIALS = 12
_AS_GOOD = 0.1
"""For "min" and "max": so many SDs of the target from the best design is as good."""


class Design(NamedTuple):
    recipes: pd.DataFrame
    """The job's columns, with a row for each design, best first."""
    prediction: Prediction
    within_reach: bool
    """Whether any design is predicted to meet the goal."""
    verdict: str
    notes: list[str]
    worthwhile: bool | None = None
    """Of next runs: whether they are likely to help."""

    def to_frame(self) -> pd.DataFrame:
        predicted = self.prediction
        columns = [(str(name), values.array) for name, values in self.recipes.items()]
        columns += predicted.target_columns()
        if predicted.similarity:
            columns.append(("f2", predicted.similarity.f2))
        columns += [*predicted.summaries.items(), *predicted.outside_columns()]
        table = side_by_side(columns, self.recipes.index)
        table.attrs = {
            k: v for k, v in zip(self._fields[2:], self[2:], strict=True) if v is not None
        }
        return table

    def to_json(self) -> dict[str, Any]:
        table, chances = self.to_frame(), self.prediction.chance
        listed = {
            "columns": list(self.recipes),
            "chances": None if chances is None else chances.tolist(),
        }
        return {"designs": as_records(table), **listed, **table.attrs}  # type: ignore[dict-item]


def design_query(result: Record, **request: Any) -> dict[str, Any]:
    return design_for(result, request).to_json()


@one_blas_thread()
def design_for(result: Record, given: Mapping[str, Any]) -> Design:
    """`given` has the keys of a `DesignRequest`."""
    request = checked(DesignRequest, given, "design")
    result = with_features(result, request.features) if request.features else result
    goals, recipes = Goals(result, request.goals, request.reference), Recipes(result, request)
    tried, losses = explore(recipes, Objective(result, recipes, goals).loss, _GENERATIONS)
    picked = varied(standardised(recipes.variables, tried, recipes.settled), losses, request.count)
    rows = recipes.completed(tried[picked])
    if len(rows) < request.count:  # The best settings, beside other values of what is idle.
        others = recipes.starts.copy()
        others[:, recipes.settled] = rows[0, recipes.settled]
        rows = distinct(np.vstack([rows, others]))[: request.count]
    limits, event = as_limits(result, request, recipes.table(rows))
    chances = predicted(result, request, recipes.table(rows), limits).chance
    assert chances is not None
    table = recipes.table(rows[np.argsort(-chances, kind="stable")])
    prediction = predicted(result, request, table, limits)
    misses = [list(goals.misses(values)) for values in prediction.values]
    notes = [*goals.notes, *recipes.notes]
    if len(rows) < request.count:
        notes.append(f"The constraints leave room for only {len(rows)}.")
    best = f"The best design's chance of {event} is {as_percent(chances.max())}."
    if all(misses):
        best = (
            "The goal is out of reach within these constraints, as far as the data show. These "
            f"designs come closest, and the first is predicted to give {' and '.join(misses[0])}. "
            f"{best} {_obstacle(result, request)}"
        )
    elif not (result.document.get("estimate") or {}).get("beats_mean", True) or _has_no_r2(result):
        best = (
            "The model predicts held-out rows no better than their mean, so these designs are "
            f"little more than guesses. {best}"
        )
    elif chances.max() < LIKELY:
        best = (
            "The goal is predicted to be within reach, but the model's errors are large beside "
            f"it. {best} Expect to make several."
        )
    return Design(table, prediction, not all(misses), best, notes)


def predicted(result: Record, request: DesignRequest, table: Any, limits: Any) -> Prediction:
    return prediction_for(result, table, request.reference, goals=limits, level=request.level)


def as_limits(result: Record, request: DesignRequest, table: Any) -> tuple[dict[str, Any], str]:
    """Turn "min" and "max" into what the first row can promise. Also name the event."""
    goals, dataset = Goals(result, request.goals, request.reference), result.dataset
    limits, events = dict(goals.by_target), []
    for at in np.flatnonzero(goals.signs):
        first, sign = predicted(result, request, table[:1], None), goals.signs[at]
        near = first.values[0, at] + sign * _AS_GOOD * np.nanstd(dataset.y[:, at])
        end = max(near, first.upper[0, at]) if sign > 0 else min(near, first.lower[0, at])
        end = float(number(end).replace(",", ""))
        limits[dataset.targets[at]] = [None, end] if sign > 0 else [end, None]
        events.append(f"{dataset.targets[at]!r} at {'most' if sign > 0 else 'least'} {end:g}")
    if len(events) < len(limits) or request.reference is not None:
        events.append("meeting the other goals" if events else "meeting the goal")
    return limits, " and ".join(events)


def _has_no_r2(result: Record) -> bool:
    scores = (result.document.get("estimate") or {}).get("selected", {}).get("r2", {})
    return bool(max((r2 for r2 in scores.values() if r2 is not None), default=1) <= 0)


def _obstacle(result: Record, request: GoalRequest) -> str:
    """Say which constraint costs most, or which goals contradict each other."""
    limits = {name: goal for name, goal in request.goals.items() if goal not in ("min", "max")}
    request, free = (
        request.model_copy(update={"goals": limits}),
        dict[str, Any](bounds={}, fixed={}, total=[]),
    )
    trials = {
        name: _best(result, request, change)
        for name, change in list(_removals(request))[:_MOST_TRIALS]
    }
    if trials and (max(trials.values())[0] or _best(result, request, free)[0]):
        name = max(trials, key=trials.__getitem__)
        reached, chance, _ = trials[name]
        more = "" if reached else ", and reaching the goal takes the removal of several"
        return f"Removing {name} would help most: the chance is then {as_percent(chance)}{more}."
    alone: dict[str, Any] = {
        name: {"goals": {name: goal}, "reference": None} for name, goal in limits.items()
    }
    alone |= {} if request.reference is None else {"the reference": {"goals": {}}}
    beyond = [
        name
        for name in alone
        if len(alone) < 2 or not _best(result, request, alone[name] | free)[0]
    ]
    if beyond:
        return f"Without any constraint, the goal for {quoted(beyond)} is still out of reach."
    return f"The goals for {quoted(alone)} contradict each other: each can be met alone."


def _removals(request: GoalRequest) -> Iterator[tuple[str, dict[str, Any]]]:
    for key in "fixed", "bounds":
        for name in (given := getattr(request, key)):
            rest = {other: value for other, value in given.items() if other != name}
            yield f"the {'fixed value' if key == 'fixed' else 'bounds'} of {name!r}", {key: rest}
    for total in request.total:
        rest_of_totals = [other for other in request.total if other is not total]
        yield f"the total of {quoted(total.columns)}", {"total": rest_of_totals}


def _best(
    result: Record, request: GoalRequest, change: dict[str, Any]
) -> tuple[bool, float, float]:
    """Return whether a changed request is within reach, its chance, and minus its loss."""
    request = request.model_copy(update=change)
    with suppress(InputError):
        goals, recipes = Goals(result, request.goals, request.reference), Recipes(result, request)
        objective = Objective(result, recipes, goals)
        rows, losses = explore(recipes, objective.loss, _GENERATIONS_OF_A_TRIAL)
        values, errors = objective.predict(rows[:1])
        return not any(goals.misses(values[0])), goals.chances(values, errors)[0], -losses[0]
    return False, 0.0, -np.inf
