"""What each variable may be: the user's bounds and fixed values, or else the training range."""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from consift.arrays import Floats
from consift.design.request import DesignRequest
from consift.design.variables import Variable, variables_of
from consift.errors import InputError, suggestion
from consift.reading.labels import match_labels
from consift.reading.notation import BOOLEANS
from consift.reading.text import quoted
from consift.results.record import Record


class Bound(NamedTuple):
    """The range, or the categories, that one variable may take."""

    low: float
    high: float
    categories: tuple[int, ...] = ()
    """Positions among the variable's categories."""
    stated: bool = False
    """Whether the request says so. Otherwise it is what the training rows had."""
    low_is_stated: bool = False

    def closest(self, values: Floats) -> Floats:
        """Return the allowed values that are closest to `values`."""
        if self.categories:
            return np.where(np.isin(values, self.categories), values, self.categories[0])
        return values.clip(self.low, self.high)

    def describe(self, name: str) -> str:
        if self.low == self.high:
            return f"{name!r} fixed at {self.low:g}"
        source = "" if self.stated else " (its training range)"
        return f"{name!r} from {self.low:g} to {self.high:g}{source}"


class Bounds:
    """The `variables` of a design, and the bound of `each`.

    A column that the job left out joins the variables if the request names it.
    """

    def __init__(self, result: Record, request: DesignRequest) -> None:
        self._result, self.variables = result, list(variables_of(result).each)
        self.each = [
            Bound(own.low, own.high, tuple(range(len(own.categories)))) for own in self.variables
        ]
        self._positions = {
            name: at for at, own in enumerate(self.variables) for name in (*own.same_as, own.name)
        }
        for name, given in request.bounds.items():
            self._restrict(name, given if isinstance(given, list) else [given], "bounds")
        for name, value in request.fixed.items():
            self._restrict(name, [value], "fixed")

    def position(self, name: str, key: str) -> int:
        """Find a variable by name. `key` is the part of the request that names it."""
        if (at := self._found(name, key)) is None:
            raise InputError(
                f"The job left {name!r} out, so its range is unknown. Give it under `fixed` or "
                "`bounds` as well.",
                key,
            )
        return at

    def _found(self, name: str, key: str) -> int | None:
        dataset, spec = self._result.dataset, self._result.resolved
        names = list(self._positions)
        left_out = [*(own.name for own in dataset.dropped), *spec.ignore, *spec.where]
        left_out += [spec.group] if isinstance(spec.group, str) else []
        if name not in self._positions and name in {*dataset.targets, *spec.targets}:
            raise InputError(f"{name!r} is a target. Give it under `goals`, not `{key}`.", key)
        [at] = match_labels([name], list(dict.fromkeys([*names, *left_out])))
        if at < 0:
            raise InputError(f"{key}: there is no column {name!r}. {suggestion(name, names)}", key)
        return self._positions[names[at]] if at < len(names) else None

    def _restrict(self, name: str, given: list[Any], key: str) -> None:
        if (at := self._found(name, key)) is None:
            at = self._positions[name] = len(self.variables)
            self.variables.append(_left_out(name, given, key))
            self.each.append(Bound(-math.inf, math.inf))
        before, own = self.each[at], self.variables[at]
        if own.is_label and own.categories and key == "fixed" and _codes(given, own)[0] < 0:
            own = self.variables[at] = own._replace(categories=(*own.categories, str(given[0])))
        new = _categories(own, given, key) if own.categories else _range(own, given, key)
        ends = np.array(new.categories or new[:2], float)
        if before.stated and (before.closest(ends) != ends).any():
            allowed = before.describe(own.name)
            if own.categories:
                allowed = quoted(str(own.categories[code]) for code in before.categories)
            raise InputError(
                f"`{key}` gives {name!r} as {', '.join(map(label_text, given))}, but `bounds` "
                f"allows only {allowed}. Change one of them.",
                key,
            )
        self.each[at] = new


def _number_of(value: Any, subject: str, key: str) -> float:
    try:
        number = float(BOOLEANS.get(str(value).lower(), value))
    except (TypeError, ValueError):
        number = math.nan
    if not math.isfinite(number):
        raise InputError(f"{key}: {subject} takes numbers, but got {repr(value)[:80]}.", key)
    return number


def range_of(given: Sequence[Any], name: str, key: str) -> tuple[float, float]:
    """Read a pair of ends, of which an open one is None. That becomes infinite."""
    if len(given) != 2:
        raise InputError(
            f"{key}: give {name!r} a range such as [10, 30], with None for an open end.", key
        )
    low, high = (
        end if own is None else _number_of(own, repr(name), key)
        for own, end in zip(given, (-math.inf, math.inf), strict=True)
    )
    if low > high:
        raise InputError(f"{key}: {name!r} is to be at least {low:g} and at most {high:g}.", key)
    return low, high


def _range(own: Variable, given: list[Any], key: str) -> Bound:
    if key == "fixed":
        low = high = _number_of(given[0], repr(own.name), key)
    else:
        low, high = range_of(given, own.name, key)
    low_is_stated = math.isfinite(low)
    low, high = low if low_is_stated else own.low, high if math.isfinite(high) else own.high
    if low > high:
        raise InputError(
            f"{key}: {own.name!r} has only been between {own.low:g} and {own.high:g}. To go beyond "
            "that, give both ends.",
            key,
        )
    if own.kind == "flag":
        low, high = max(low, 0), min(high, 1)
    if own.kind == "flag" or (own.kind == "whole" and low < high):
        low, high = math.ceil(low), math.floor(high)
    if low > high:
        kind = "0 or 1" if own.kind == "flag" else "a whole number"
        raise InputError(
            f"{key}: {own.name!r} is {kind} in every row, which "
            f"{' to '.join(map(label_text, given))} rules out.",
            key,
        )
    return Bound(low, high, (), True, low_is_stated)


def _categories(own: Variable, given: list[Any], key: str) -> Bound:
    codes = _codes(given, own)
    known = list(filter(None, own.categories))
    if not codes:
        raise InputError(
            f"{key}: {own.name!r} allows no category. Choose from {quoted(known)}.", key
        )
    if -1 in codes:
        wrong = label_text(given[codes.index(-1)])
        raise InputError(
            f"{key}: {own.name!r} has no category {wrong!r}. {suggestion(wrong, known)}", key
        )
    return Bound(min(codes), max(codes), tuple(dict.fromkeys(codes)), True)


def _codes(given: list[Any], own: Variable) -> list[int]:
    return match_labels(map(label_text, given), [name or "" for name in own.categories])


def label_text(value: Any) -> str:
    """Write a value as a category's name: 2.0 is "2", and None is blank."""
    return f"{value:.15g}" if isinstance(value, float) else "" if value is None else str(value)


def _left_out(name: str, given: list[Any], key: str) -> Variable:
    """Describe a column that the job left out, of which only the request says anything."""
    if not given or any(isinstance(own, str | None) for own in given):
        if None in given:
            raise InputError(f"{key}: the job left {name!r} out, so give it in full.", key)
        return Variable(name, (), 0, len(given) - 1, 0, categories=tuple(map(label_text, given)))
    low, high = min(given), max(given)
    return Variable(name, (), low, high, (low + high) / 2, decimals=6 if high - low < 1 else 2)
