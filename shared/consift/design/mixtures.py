"""Parts that sum to a total, of which perhaps only a few may be used."""

import math
from itertools import product
from typing import NamedTuple

import numpy as np

from consift.arrays import Floats, Ints, Mask
from consift.design.bounds import position
from consift.design.request import TotalRequest
from consift.design.variables import Variable
from consift.errors import InputError
from consift.prediction.options import range_of
from consift.reading.text import quoted

_EXACT = 1e-11
"""A sum is met to within this share of its parts, which allows for floating point alone."""


class Mixture(NamedTuple):
    """A constraint on the sum of some variables, and on how many of them are not 0."""

    parts: Ints
    """Positions among the variables."""
    least: float
    most: float
    """The ends of the sum's range, as multiples of the variable `whole` if there is one."""
    at_most: int
    rule: str
    """The same in words."""
    is_learned: bool = False
    whole: int | None = None
    shares: Floats | None = None
    """The least and the largest share of `whole` for each part that is used."""

    @property
    def has_sum(self) -> bool:
        return math.isfinite(self.least) or math.isfinite(self.most)

    @property
    def variables(self) -> list[int]:
        return [*self.parts.tolist(), *([] if self.whole is None else [self.whole])]

    def repair(self, variables: list[Variable], values: Floats, limits: Floats) -> None:
        """Move the parts of `values` to meet the constraint, if `limits` let them.

        `limits` has shape (2, rows, variables). It is narrowed, for later repairs to keep.
        """
        parts, (low, high) = [variables[at] for at in self.parts], limits[:, :, self.parts]
        if self.whole is not None:
            whole = values[:, self.whole].clip(low.sum(axis=1), high.sum(axis=1))
            limits[:, :, self.whole] = values[:, self.whole] = whole.clip(*limits[:, :, self.whole])
        low, high = self.within_shares(variables, values, low, high)
        if self.at_most < len(parts):
            needed = (low > 0) | (high < 0)
            sizes = np.where(needed, np.inf, np.abs(values[:, self.parts]))
            used = needed | (np.argsort(-sizes, 1, "stable").argsort(1) < self.at_most)
            low, high = low * used, high * used
        amounts = values[:, self.parts].clip(low, high)
        missing = self._missing(values, amounts)[:, None]
        slack = np.where(missing > 0, high - amounts, amounts - low)
        needs = missing / slack.sum(axis=1, keepdims=True).clip(1e-300)
        amounts += slack * needs.clip(-1, 1)
        amounts = np.transpose([*map(Variable.nearest, parts, amounts.T)]).clip(low, high)
        # What rounding left over goes to the largest parts, in their steps while that works.
        for is_fine, at in product((False, True), np.argsort(-amounts.mean(axis=0))):
            left = self._missing(values, amounts) * (np.abs(needs[:, 0]) < 1 + 1e-9)
            if not left.any():
                break
            part = parts[at]._replace(decimals=12) if is_fine else parts[at]
            moved = part.nearest(amounts[:, at] + left).clip(low[:, at], high[:, at])
            amounts[:, at] = np.where(left, moved, amounts[:, at])
        values[:, self.parts] = amounts + 0.0  # which turns -0 into 0
        limits[:, :, self.parts] = amounts if self.has_sum else (low, high)

    def within_shares(
        self, variables: list[Variable], values: Floats, low: Floats, high: Floats
    ) -> Floats:
        """Narrow the parts' ends to their `shares` of each row's whole."""
        if self.shares is None:
            return np.array([low, high])
        steps = 10.0 ** np.array([variables[at].decimals for at in self.parts])
        ends = np.ceil(self.shares[:, None] * values[:, self.whole, None] * steps) / steps
        return np.asarray(ends.clip(low, high))

    def is_met(self, values: Floats) -> Mask:
        amounts = values[:, self.parts]
        few = np.count_nonzero(amounts, axis=1) <= self.at_most
        return np.asarray(few & (self._missing(values, amounts) == 0))

    def contradiction(self, variables: list[Variable]) -> str | None:
        """Say why the mixture cannot be made within the bounds of its parts, if it cannot."""
        parts = sorted((variables[at] for at in self.parts), key=lambda part: not part.is_stated)
        needed = [part for part in parts if part.low > 0 or part.high < 0]
        low, high = math.fsum(part.low for part in parts), math.fsum(part.high for part in parts)
        whole = Variable("", 1, 1) if self.whole is None else variables[self.whole]
        if len(needed) > self.at_most:
            problem, parts = f"{len(needed)} cannot be 0", needed
        elif low > self.most * whole.high + _EXACT * abs(low):
            problem = f"they come to at least {low:g}"
        elif high < self.least * whole.low - _EXACT * abs(high):
            problem = f"they come to at most {high:g}"
        else:
            return None
        shown = ", ".join(part.describe() for part in parts[:4]) + ", ..." * (len(parts) > 4)
        return f"{self.rule}, but {problem}: {shown}. Change those limits, or the `total`."

    def _missing(self, values: Floats, amounts: Floats) -> Floats:
        unit = 1.0 if self.whole is None else values[:, self.whole]
        sums = amounts.sum(axis=1)
        missing = sums.clip(self.least * unit, self.most * unit) - sums
        return np.where(np.abs(missing) > _EXACT * np.abs(amounts).sum(axis=1), missing, 0)


def stated_mixture(variables: list[Variable], total: TotalRequest, left_out: list[str]) -> Mixture:
    """Check a total. If `at_most` needs it, parts of `variables` that never were 0 may be."""
    parts = []
    for name in total.columns:
        if (at := position(variables, name, "total", left_out)) is None:
            advice = "Give its range under `fixed` or `bounds` as well."
            raise InputError(f"total: the job left {name!r} out. {advice}", "total")
        if variables[at].categories or at in parts:
            fault = "is named twice" if at in parts else "holds categories, which have no sum"
            raise InputError(f"total: {name!r} {fault}.", "total")
        parts.append(at)
    if total.sum is None and total.at_most is None:
        raise InputError("total: give a `sum`, an `at_most`, or both.", "total")
    ends = range_of(total.sum if isinstance(total.sum, tuple) else [total.sum] * 2, "sum", "total")
    sums = "sum to " + " to ".join(f"{end:g}" for end in dict.fromkeys(ends))
    asked = {sums: total.sum, f"use at most {total.at_most}": total.at_most}
    rule = " and ".join(text for text, value in asked.items() if value is not None)
    rule = f"`total` has {quoted(total.columns)} {rule}"
    mixture = Mixture(np.array(parts), *ends, total.at_most or len(parts), rule)
    if total.at_most and mixture.contradiction(variables):
        for at in (at for at in parts if not variables[at].is_stated):
            variables[at] = variables[at]._replace(low=min(variables[at].low, 0))
    return mixture
