"""Propose rows that meet a goal, ranked by their chance of doing so, or say why none does."""

from collections.abc import Iterator, Mapping
from itertools import islice
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from consift.blas import one_blas_thread
from consift.design.evolution import explore, varied
from consift.design.objective import Objective
from consift.design.request import DesignRequest, GoalRequest
from consift.design.variables import distinct
from consift.errors import InputError
from consift.prediction.goals import Goals, as_percent
from consift.prediction.predicting import Prediction, side_by_side
from consift.reading.text import quoted
from consift.results.record import Record
from consift.results.spreadsheets import as_records
from consift.validation import checked
from consift.with_features import with_features
from consift.wording import number

LIKELY = 0.5
"""Below this chance, even a design that is predicted to meet the goal gets a warning."""
_GENERATIONS = 40
_AS_GOOD = 0.1
"""For "min" and "max": so many SDs of the target from the best design is as good."""
_GENERATIONS_OF_A_TRIAL, _MOST_TRIALS = 15, 12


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
        table.attrs = {"within_reach": self.within_reach, "verdict": self.verdict}
        table.attrs["notes"] = self.notes
        if self.worthwhile is not None:
            table.attrs["worthwhile"] = self.worthwhile
        return table

    def to_json(self) -> dict[Any, Any]:
        table, chances = self.to_frame(), self.prediction.chance
        rows = {"designs": as_records(table), "columns": list(self.recipes)}
        return {**rows, "chances": None if chances is None else chances.tolist(), **table.attrs}


def design_query(result: Record, **request: Any) -> dict[str, Any]:
    return design_for(result, request).to_json()


@one_blas_thread()
def design_for(result: Record, given: Mapping[str, Any]) -> Design:
    """`given` has the keys of a `DesignRequest`."""
    request = checked(DesignRequest, given, "design")
    result = with_features(result, request.features) if request.features else result
    objective = Objective(result, request)
    goals, recipes = objective.goals, objective.recipes
    tried, losses = explore(recipes, objective.loss, _GENERATIONS)
    rows = recipes.completed(tried[varied(recipes.coordinates(tried), losses, request.count)])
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
    verdict = f"The best design's chance of {event} is {as_percent(chances.max())}."
    estimate = result.document.get("estimate") or {}
    r2 = [r2 for r2 in estimate.get("selected", {}).get("r2", {}).values() if r2 is not None]
    if all(misses):
        verdict = (
            "The goal is out of reach within these constraints, as far as the data show. These "
            f"designs come closest, and the first is predicted to give {' and '.join(misses[0])}. "
            f"{verdict} {_obstacle(result, request)}"
        )
    elif not estimate.get("beats_mean", True) or max(r2, default=1) <= 0:
        verdict += " The model is no better than the mean, so these are little more than guesses."
    elif chances.max() < LIKELY:
        verdict += " The model's errors are large beside the goal, so expect to make several."
    return Design(table, prediction, not all(misses), verdict, notes)


def predicted(result: Record, request: DesignRequest, table: Any, limits: Any) -> Prediction:
    return Prediction(result, table, request.reference, goals=limits, level=request.level)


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


class _Trial(NamedTuple):
    within_reach: bool
    chance: float
    merit: float


def _obstacle(result: Record, request: GoalRequest) -> str:
    """Say which constraint costs most, or which goals conflict, by searching without each."""
    limits = {name: goal for name, goal in request.goals.items() if goal not in ("min", "max")}
    request = request.model_copy(update={"goals": limits})
    free = request.model_copy(update={"bounds": {}, "fixed": {}, "total": []})
    removals = islice(_removals(request), _MOST_TRIALS)
    trials = {name: _trial(result, request, **change) for name, change in removals}
    if trials and (max(trials.values()).within_reach or _trial(result, free).within_reach):
        name = max(trials, key=trials.__getitem__)
        more = "" if trials[name].within_reach else ", and more must go to reach the goal"
        chance = as_percent(trials[name].chance)
        return f"Removing {name} would help most: the chance is then {chance}{more}."
    alone = {
        name: _trial(result, free, goals={name: limits[name]}, reference=None) for name in limits
    }
    if request.reference is not None:
        alone["the reference"] = _trial(result, free, goals={})
    beyond = [name for name, trial in alone.items() if not trial.within_reach]
    if beyond or len(alone) == 1:
        return f"Nothing within the training ranges meets the goal for {quoted(beyond or alone)}."
    return f"The goals for {quoted(alone)} contradict each other: each can be met alone."


def _removals(request: GoalRequest) -> Iterator[tuple[str, dict[str, Any]]]:
    for key, noun, given in ("fixed", "value", request.fixed), ("bounds", "bounds", request.bounds):
        for name in given:
            yield f"the {noun} of {name!r}", {key: {n: v for n, v in given.items() if n != name}}
    for total in request.total:
        rest = [other for other in request.total if other is not total]
        yield f"the total of {quoted(total.columns)}", {"total": rest}


def _trial(result: Record, request: GoalRequest, **change: Any) -> _Trial:
    request = request.model_copy(update=change)
    try:
        objective = Objective(result, request)
    except InputError:  # A total may need the bound that was removed.
        return _Trial(False, 0.0, -float("inf"))
    rows, losses = explore(objective.recipes, objective.loss, _GENERATIONS_OF_A_TRIAL)
    goals, (values, errors) = objective.goals, objective.predict(rows[:1])
    return _Trial(not any(goals.misses(values[0])), goals.chances(values, errors)[0], -losses[0])
