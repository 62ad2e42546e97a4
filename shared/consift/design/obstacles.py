"""Why a goal is out of reach: the search is repeated, with one thing less asked each time."""

from collections.abc import Iterator
from itertools import islice
from typing import Any, NamedTuple

from consift.design.evolution import explore
from consift.design.objective import Objective
from consift.design.request import GoalRequest
from consift.errors import InputError
from consift.prediction.answer import as_percent
from consift.reading.text import quoted
from consift.results.record import Record

_GENERATIONS, _MOST_TRIALS = 15, 12


class _Trial(NamedTuple):
    within_reach: bool
    chance: float
    merit: float


def obstacle(result: Record, request: GoalRequest) -> str:
    """Say which constraint costs most, or which goals contradict each other."""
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
    rows, losses = explore(objective.recipes, objective.loss, _GENERATIONS)
    goals, (values, errors) = objective.goals, objective.predict(rows[:1])
    return _Trial(not any(goals.misses(values[0])), goals.chances(values, errors)[0], -losses[0])
