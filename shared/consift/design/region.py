"""The rows that can be made: a union of boxes, cut by the totals."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from consift.arrays import Floats, Mask
from consift.design.blocks import Block
from consift.design.mixtures import Mixture
from consift.design.variables import Variable, distinct
from consift.errors import InputError
from consift.prediction.distances import nearest


class Region:
    """Rows have shape (rows, variables)."""

    def __init__(
        self, variables: list[Variable], mixtures: Sequence[Mixture], blocks: Sequence[Block] = ()
    ) -> None:
        for mixture in mixtures:
            if problem := mixture.contradiction(variables):
                raise InputError(problem, "total")
        self.variables, self.blocks = variables, blocks
        self.mixtures = sorted(mixtures, key=lambda m: (m.has_sum, len(m.parts)))
        """In the order of repair, in which a later one cannot move the parts of an earlier sum."""
        self.low, self.high, self._least, self._steps = np.transpose(
            [(v.low, v.high, v.least, 10.0**v.decimals) for v in variables]
        )
        self._combinations = [block.coordinates(block.combinations) for block in blocks]

    def limits(self, rows: Floats) -> Floats:
        """Return the ends of the nearest box to each row, with shape (2, rows, variables)."""
        limits = np.array([self.low, self.high])[:, None].repeat(len(rows), axis=1)
        for block, combinations in zip(self.blocks, self._combinations, strict=True):
            at = block.positions
            chosen = block.combinations[nearest(block.coordinates(rows[:, at]), combinations)[0]]
            amounts = np.array([np.maximum(self.low, self._least), self.high])[:, None, at]
            limits[:, :, at] = np.where(block.is_amount, amounts * chosen, chosen)
        return limits

    def repaired(self, rows: Floats) -> tuple[Floats, Mask]:
        """Move rows into the region, and say for which of them that worked."""
        rows = np.rint(rows.clip(self.low, self.high) * self._steps) / self._steps + 0.0
        for at, variable in enumerate(self.variables):
            if variable.levels:
                rows[:, at] = variable.nearest(rows[:, at])
        rows = np.where((rows > 0) & (rows < self._least), 0, rows)
        limits = self.limits(rows)
        rows = rows.clip(*limits)
        for mixture in self.mixtures:
            mixture.repair(self.variables, rows, limits)
        return rows, np.all([np.ones(len(rows), bool), *(m.is_met(rows) for m in self.mixtures)], 0)

    def within(self, rows: Floats) -> Floats:
        """Return the distinct repaired rows, or say that the constraints admit none."""
        rows, met = self.repaired(rows)
        if not met.any():
            rules = "; ".join(mixture.rule for mixture in self.mixtures)
            raise InputError(f"No row within the bounds meets all of these: {rules}.", "total")
        return distinct(rows[met])

    def at(self, shares: Floats) -> Floats:
        """Return the rows at these shares of each range. Levels have equal shares."""
        rows: Floats = self.low + shares * (self.high - self.low)
        for at, levels in enumerate(v.levels for v in self.variables):
            if levels:
                rows[:, at] = np.take(
                    levels, (shares[:, at] * len(levels)).astype(int), mode="clip"
                )
        return rows

    def table(self, rows: Floats) -> pd.DataFrame:
        return pd.DataFrame(
            {
                name: list(map(variable.shown, values))
                for variable, values in zip(self.variables, rows.T.tolist(), strict=True)
                for name in (variable.name, *variable.same_as)
            }
        )
