"""Parts that sum to a total, of which perhaps only a few may be used."""

import math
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
    whole: int | None = None
    shares: Floats | None = None
    """The least and the largest share of `whole` for each part that is used."""

    def repair(self, variables: list[Variable], values: Floats, limits: Floats) -> None:
        """Move the parts of `values` to meet the constraint, if `limits` let them.

        `limits` has shape (2, rows, variables). It is narrowed, for later repairs to keep.
        """
        parts, (low, high) = self.parts, limits[:, :, self.parts]
        if self.whole is not None:
            whole = values[:, self.whole].clip(low.sum(axis=1), high.sum(axis=1))
            limits[:, :, self.whole] = values[:, self.whole] = whole.clip(*limits[:, :, self.whole])
        if self.shares is not None:
            steps = np.array([10.0 ** variables[at].decimals for at in parts])
            ends = self.shares[:, None] * values[:, self.whole, None] * steps
            low, high = (np.array([np.ceil(ends[0]), np.ceil(ends[1])]) / steps).clip(low, high)
        if self.at_most < len(parts):
            merits = np.where((low > 0) | (high < 0), np.inf, np.abs(values[:, parts]))
            used = (np.argsort(np.argsort(-merits, 1, "stable"), 1) < self.at_most) | np.isinf(
                merits
            )
            low, high = low * used, high * used
        amounts = values[:, parts].clip(low, high)
        missing = self._missing(values, amounts)[:, None]
        slack = np.where(missing > 0, high - amounts, amounts - low)
        amounts += slack * (missing / slack.sum(axis=1)[:, None].clip(1e-300)).clip(-1, 1)
        rounded = [variables[at].nearest(amounts[:, i]) for i, at in enumerate(parts)]
        amounts = np.transpose(rounded).clip(low, high)
        # What rounding left over goes to the largest parts, in their steps while that works.
        missing, possible = (
            self._missing(values, amounts),
            np.abs(missing[:, 0]) <= slack.sum(1) + 1e-9,
        )
        for is_fine in False, True:
            for i in np.argsort(-amounts.mean(axis=0)):
                if not (missing * possible).any():
                    break
                variable, wanted = variables[parts[i]], amounts[:, i] + missing
                moved = (
                    wanted.round(12)
                    if is_fine and not variable.levels
                    else variable.nearest(wanted)
                )
                amounts[:, i] = np.where(missing, moved.clip(low[:, i], high[:, i]), amounts[:, i])
                missing = self._missing(values, amounts)
        values[:, parts] = amounts + 0.0  # which turns -0 into 0
        has_sum = math.isfinite(self.least) or math.isfinite(self.most)
        limits[:, :, parts] = amounts if has_sum else (low, high)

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
        missing = amounts.sum(axis=1).clip(self.least * unit, self.most * unit) - amounts.sum(
            axis=1
        )
        return np.where(np.abs(missing) > _EXACT * np.abs(amounts).sum(axis=1), missing, 0)


def stated_mixture(variables: list[Variable], total: TotalRequest, left_out: list[str]) -> Mixture:
    """Check a total of a request."""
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
    asked = [f"sum to {' to '.join(dict.fromkeys(map('{:g}'.format, ends)))}"] * (
        total.sum is not None
    )
    asked += [f"use at most {total.at_most} of them"] * bool(total.at_most)
    rule = f"`total` has {quoted(total.columns)} {' and '.join(asked)}"
    return Mixture(np.array(parts), *ends, total.at_most or len(parts), rule)
