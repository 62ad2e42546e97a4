"""Parts that sum to a total, of which perhaps only a few may be used."""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from consift.arrays import Floats, Ints, Mask
from consift.design.bounds import Bounds, range_of
from consift.design.request import TotalRequest
from consift.errors import InputError
from consift.prediction.totals import Total
from consift.reading.text import quoted

_EXACT = 1e-11
"""A sum is met to within this share of its parts, which allows for floating point alone."""
_FINEST_DECIMALS = 12


class Mixture(NamedTuple):
    """A constraint on the sum of some variables, and on how many of them are not 0."""

    parts: Ints
    """Positions among the variables."""
    least: float
    most: float
    """The ends of the sum's range."""
    at_most: int
    decimals: Ints
    """Of each part."""
    stated: bool
    """Whether the request asks for it. Otherwise it is a total that the training rows keep."""

    def repaired(self, values: Floats, low: Floats, high: Floats) -> Floats:
        """Move the parts' `values`, between `low` and `high`, to meet the constraint if they can.

        All three have shape (rows, parts).
        """
        if self.at_most < len(self.parts):
            needed = (low > 0) | (high < 0)
            used = self._top(needed, np.abs(values) / np.abs(high).clip(1e-300))
            short = (high * used).sum(axis=1) < self.least
            used[short] = self._top(needed[short], high[short])
            values, low, high = values * used, low * used, high * used
        # A part that is absent stays so, unless the others cannot make up the total.
        for movable in (values != 0, True):
            missing = self._missing(values)[:, None]
            slack = np.where(missing > 0, high - values, values - low) * movable
            values = values + slack * (missing / slack.sum(axis=1)[:, None].clip(1e-300)).clip(
                -1, 1
            )
        values = rounded(values, self.decimals).clip(low, high)
        # What rounding left over goes to the largest parts, in their own steps while that works.
        rows, by_size = np.arange(len(values)), np.argsort(-np.abs(values), axis=1).T
        for decimals in (self.decimals, np.where(self.decimals, _FINEST_DECIMALS, 0)):
            for part in by_size:
                if (met := self._is_summed(values)).all():
                    return values
                moved = rounded(values[rows, part] + self._missing(values) * ~met, decimals[part])
                values[rows, part] = np.where(
                    met, values[rows, part], moved.clip(low[rows, part], high[rows, part])
                )
        return values

    def is_met(self, values: Floats) -> Mask:
        few: Mask = np.count_nonzero(values, axis=1) <= self.at_most
        return self._is_summed(values) & few

    def _is_summed(self, values: Floats) -> Mask:
        return np.asarray(np.abs(self._missing(values)) <= _EXACT * np.abs(values).sum(axis=1))

    def _missing(self, values: Floats) -> Floats:
        sums = values.sum(axis=1)
        return np.asarray(sums.clip(self.least, self.most) - sums)

    def _top(self, needed: Mask, merits: Floats) -> Mask:
        """Choose each row's `at_most` parts: those that cannot be 0, and then by merit."""
        order = np.argsort(np.where(needed, -np.inf, -merits), axis=1, kind="stable")
        return np.asarray((np.argsort(order, axis=1) < self.at_most) | needed)


def rounded(values: Floats, decimals: Ints) -> Floats:
    """Round each column to its own decimals. Adding 0 turns -0 into 0."""
    return np.asarray(np.rint(values * 10.0**decimals) / 10.0**decimals + 0.0)


def stated_mixture(bounds: Bounds, total: TotalRequest) -> Mixture:
    """Check a total of the request.

    If `at_most` cannot be met otherwise, `bounds` is changed to let parts be 0 that never were.
    """
    parts = [bounds.position(name, "total") for name in total.columns]
    if len(set(parts)) < len(parts):
        raise InputError(f"total: {quoted(total.columns)} has a part twice.", "total")
    if total.sum is None and total.at_most is None:
        raise InputError("total: give a `sum`, an `at_most`, or both.", "total")
    if texts := [bounds.variables[at].name for at in parts if bounds.variables[at].categories]:
        raise InputError(f"total: {texts[0]!r} holds categories, which have no sum.", "total")
    ends = total.sum if isinstance(total.sum, tuple) else (total.sum, total.sum)
    mixture = _mixture(bounds, parts, *range_of(ends, "sum", "total"), total.at_most, True)
    if total.at_most and contradiction(bounds, mixture):
        for at in parts:
            if bounds.each[at].low > 0 and not bounds.each[at].low_is_stated:
                bounds.each[at] = bounds.each[at]._replace(low=0)
    return mixture


def found_mixtures(bounds: Bounds, totals: list[Total]) -> Iterator[Mixture]:
    """Yield the totals that the training rows keep."""
    owner = {own.columns[0]: at for at, own in enumerate(bounds.variables) if own.columns}
    for total in totals:
        parts = [owner[column] for column in total.columns.tolist()]
        # Rounded parts sum to 99.9 or 100.1, and what was meant is the roundest number nearby.
        roundings = (round(total.sum, decimals) for decimals in range(-2, 7))
        meant = next((own for own in roundings if abs(own - total.sum) <= total.slack), total.sum)
        yield _mixture(bounds, parts, meant, meant, None, False)


def _mixture(
    bounds: Bounds, parts: list[int], least: float, most: float, at_most: int | None, stated: bool
) -> Mixture:
    """Parts that are whole numbers get a decimal, if the sum leaves them a fraction to make up."""
    decimals = np.array([bounds.variables[at].decimals for at in parts])
    fixed = np.array([bounds.each[at].low == bounds.each[at].high for at in parts])
    taken = sum(bounds.each[at].low for at in np.array(parts)[fixed].tolist())
    has_no_whole = np.ceil(round(least - taken, 9)) > round(most - taken, 9)
    if has_no_whole and not decimals[~fixed].any():
        decimals = np.array([0 if bounds.variables[at].kind == "flag" else 1 for at in parts])
    return Mixture(np.array(parts), least, most, at_most or len(parts), decimals, stated)


def contradiction(bounds: Bounds, mixture: Mixture) -> str | None:
    """Say why a mixture cannot be made within the bounds of its parts, if it cannot."""
    own = {bounds.variables[at].name: bounds.each[at] for at in mixture.parts.tolist()}
    needed = {name: bound for name, bound in own.items() if bound.low > 0 or bound.high < 0}
    if len(needed) > mixture.at_most:
        return (
            f"`total` allows at most {mixture.at_most} of {quoted(own, 20)}, but {len(needed)} "
            f"cannot be 0: {', '.join(bound.describe(name) for name, bound in needed.items())}. "
            "Raise `at_most`, or let a part be 0."
        )
    spare, free = mixture.at_most - len(needed), [own[name] for name in own if name not in needed]
    lowest = math.fsum([*(o.low for o in needed.values()), *sorted(o.low for o in free)[:spare]])
    highest = math.fsum(
        [*(o.high for o in needed.values()), *sorted((o.high for o in free), reverse=True)[:spare]]
    )
    if lowest > mixture.most + _EXACT * abs(lowest):
        problem = f"at least {lowest:g}"
    elif highest < mixture.least - _EXACT * abs(highest):
        problem = f"at most {highest:g}"
    else:
        return None
    few = f", with `at_most` {mixture.at_most}," if mixture.at_most < len(own) else ""
    return (
        f"{describe(bounds, mixture)}, but{few} they come to {problem}: "
        f"{', '.join(bound.describe(name) for name, bound in own.items())}. Change `bounds` or "
        f"`fixed`, or give another `total`."
    )


def describe(bounds: Bounds, mixture: Mixture) -> str:
    names = quoted((bounds.variables[at].name for at in mixture.parts.tolist()), 20)
    if not mixture.stated:
        return f"{names} sum to {mixture.least:g} in the job's rows"
    if math.isinf(mixture.least) and math.isinf(mixture.most):
        return f"`total` allows at most {mixture.at_most} of {names}"
    ends = " to ".join(dict.fromkeys(f"{end:g}" for end in (mixture.least, mixture.most)))
    return f"`total` has {names} sum to {ends}"
