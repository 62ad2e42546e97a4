"""What each variable may be: the user's bounds and fixed values, or else the training range."""

import math
from typing import Any

import numpy as np

from consift.design.request import GoalRequest
from consift.design.variables import Variable, categorical, decimals_for, variables_of
from consift.errors import InputError, suggestion
from consift.prediction.options import codes_of, label_text, number_of, range_of
from consift.reading.labels import match_labels
from consift.results.record import Record

_MOST_STEPS = 10_000


def bounded_variables(result: Record, request: GoalRequest) -> list[Variable]:
    """Return the job's variables, and then any that it left out and the request names."""
    dataset, spec, variables = result.dataset, result.resolved, list(variables_of(result))
    left_out = [*(column.name for column in dataset.dropped), *spec.ignore, *spec.where]
    left_out += [spec.group] if isinstance(spec.group, str) else []
    asked = [("bounds", *pair) for pair in request.bounds.items()]
    for key, name, given in asked + [("fixed", *pair) for pair in request.fixed.items()]:
        if name in {*dataset.targets, *spec.targets} - {v.name for v in variables}:
            raise InputError(f"{name!r} is a target. Give it under `goals`, not `{key}`.", key)
        if (at := position(variables, name, key, left_out)) is None:
            variables.append(stated_variable(name, given, key))
            continue
        before, after = variables[at], restricted(variables[at], given, key)
        is_allowed = before.low <= after.low <= before.high
        if before.is_stated and not (is_allowed and after.low in (before.levels or [after.low])):
            raise InputError(
                f"`{key}` gives {name!r} as {label_text(given)}, but `bounds` allows only "
                f"{before.describe()}. Change one of them.",
                key,
            )
        variables[at] = after
    return variables


def position(variables: list[Variable], name: str, key: str, left_out: list[str]) -> int | None:
    """Find a variable by name, or return None for one of `left_out`."""
    known = {alias: at for at, v in enumerate(variables) for alias in (*v.same_as, v.name)}
    [at] = match_labels([name], list(dict.fromkeys([*known, *left_out])))
    if at < 0:
        raise InputError(f"{key}: there is no column {name!r}. {suggestion(name, known)}", key)
    return list(known.values())[at] if at < len(known) else None


def stated_variable(name: str, given: Any, key: str) -> Variable:
    """Describe a column of which only the request says anything."""
    items = given if isinstance(given, list) else [given]
    if None in items or not items:
        raise InputError(f"{key}: the range of {name!r} is unknown, so give it in full.", key)
    if any(isinstance(item, str | bool) for item in items):
        return categorical(name, tuple(dict.fromkeys(map(label_text, items))))._replace(
            is_stated=True
        )
    v = restricted(Variable(name, -math.inf, math.inf, decimals=1), given, key)
    return v._replace(typical=(v.low + v.high) / 2, spread=(v.high - v.low) / 2 or 1.0)


def restricted(variable: Variable, given: Any, key: str) -> Variable:
    """`given` is a value, a range, a list of levels or categories, or a range with a step."""
    name, items = variable.name, given if isinstance(given, list) else [given]
    if isinstance(given, dict):
        items = _steps(given, name, key)
    if variable.categories:
        is_new = match_labels([label_text(given)], [*map(label_text, variable.categories)]) == [-1]
        if variable.is_label and key == "fixed" and is_new:
            variable = variable._replace(categories=(*variable.categories, label_text(given)))
        codes = codes_of(items, variable.categories, f"{name!r} has no category", key)
        levels = list(map(float, codes))
    elif isinstance(given, list) and len(given) in {0, 2}:
        return _in_range(variable, *range_of(given, name, key), key)
    else:
        levels = sorted({number_of(item, name, key) for item in items})
        if variable.kind == "flag" and not set(levels) <= {0, 1}:
            raise InputError(f"{key}: {name!r} is 0 or 1 in every row, so give one of those.", key)
    least = next((level for level in levels if level > 0), 0) if variable.least else 0
    return variable._replace(
        low=levels[0], high=levels[-1], levels=tuple(levels), least=least, is_stated=True
    )


def _in_range(variable: Variable, low: float, high: float, key: str) -> Variable:
    name, decimals = variable.name, variable.decimals
    low, high = low if low > -math.inf else variable.low, high if high < math.inf else variable.high
    if low > high:
        raise InputError(
            f"{key}: {name!r} has only been between {variable.low:g} and {variable.high:g}. To go "
            "beyond that, give both ends.",
            key,
        )
    if variable.levels:
        return restricted(
            variable, [v for v in variable.levels if low <= v <= high] * 3 or low, key
        )
    if not decimals and math.ceil(low) <= high:
        low, high = math.ceil(low), math.floor(high)
    else:
        decimals = max(decimals, decimals_for((high - low) * (10 if variable.columns else 1)))
    least = min(variable.least, high) if low >= 0 else 0
    return variable._replace(low=low, high=high, decimals=decimals, least=least, is_stated=True)


def _steps(given: dict[str, float], name: str, key: str) -> list[float]:
    if given.keys() == {"from", "to", "step"} and given["step"] > 0:
        count = (given["to"] - given["from"]) / given["step"] + 1e-9
        if 0 <= count <= _MOST_STEPS:
            levels = given["from"] + given["step"] * np.arange(int(count) + 1)
            return [float(f"{level:.12g}") for level in levels.round(14)]
    raise InputError(
        f'{key}: give {name!r} as in {{"from": 0, "to": 9, "step": 0.5}}, with at most '
        f"{_MOST_STEPS:,} steps.",
        key,
    )
