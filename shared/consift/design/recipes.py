"""The region of a job: a request's constraints, and what the training rows rule besides."""

from collections.abc import Iterable, Iterator
from contextlib import suppress

import numpy as np
import pandas as pd

from consift.arrays import Floats, Ints
from consift.data.blanks import medians
from consift.design.blocks import blocks_of, ties_in
from consift.design.bounds import bounded_variables
from consift.design.mixtures import Mixture, stated_mixture
from consift.design.region import Region
from consift.design.request import GoalRequest
from consift.design.variables import owners, standardised, values_in
from consift.errors import InputError
from consift.models.solvers.ridge import fit_ridge
from consift.prediction.combinations import dependences
from consift.prediction.distances import nearest, some_rows
from consift.prediction.totals import totals_in
from consift.reading.text import quoted
from consift.results.record import Record

_MOST_SEEN_ROWS, _STARTS = 3000, 500
_USUAL_SHARES = 0.025, 0.975
"""The quantiles between which a part's share of its whole stays."""


class Recipes:
    """A `region`, the training rows `seen`, and `starts`: rows near those, and at random."""

    def __init__(self, result: Record, request: GoalRequest) -> None:
        dataset, self.notes = result.dataset, list[str]()
        self.variables = variables = bounded_variables(result, request)
        self.random = np.random.default_rng(result.resolved.seed)
        self.rows = some_rows(np.arange(len(dataset.y)), _MOST_SEEN_ROWS)
        seen = values_in(variables, dataset.x[self.rows])
        self.seen = np.where(np.isnan(seen), [v.typical for v in variables], seen)
        self._pairs = dependences(dataset)

        left_out = [*(column.name for column in dataset.dropped), *result.resolved.ignore]
        self.stated = [stated_mixture(variables, total, left_out) for total in request.total]
        sums = [set(mixture.parts) for mixture in self.stated if mixture.has_sum]
        learned = [mixture for mixture in self._totals(result) if set(mixture.parts) not in sums]
        summed = {at for mixture in self.stated + learned for at in mixture.variables}
        if below := [
            v.name for at in summed if (v := variables[at]).low < 0 <= self.seen[:, at].min()
        ]:
            raise InputError(f"A part of a total cannot be below 0: {quoted(below)}.", "bounds")
        loose = [at for at, v in enumerate(variables) if v.columns and at not in summed]
        ties = list(ties_in(self.seen, dataset.groups[self.rows], loose)) if request.ties else []
        self._hold_labels(ties)
        self.region, self.starts = self._strictest(learned, ties)

        matters = np.array([v.is_used or at in summed for at, v in enumerate(variables)])
        self._is_idle_amount = np.zeros(len(variables), bool)
        self.notes += [
            f"{m.rule}, and so in each design." for m in self.region.mixtures if m.is_learned
        ]
        for at, _, is_amount, combinations in self.region.blocks:
            self._is_idle_amount[at] = is_amount & ~matters[at]
            matters[at] = matters[at].any()
            if matters[at[0]] and len(combinations) > 1:
                self.notes.append(
                    f"{self._names(at)} go together in the job's rows, so each design uses them in "
                    "a combination from there, or the closest to your limits."
                    + " To vary them freely, turn `ties` off."
                    * any(tie[0] in at for tie in ties)
                )
        self.settled: Ints = np.flatnonzero(matters | (self.region.low == self.region.high))
        """The variables that the search or the request decides."""

    def coordinates(self, rows: Floats) -> Floats:
        return standardised([self.variables[at] for at in self.settled], rows[:, self.settled])

    def completed(self, rows: Floats) -> Floats:
        """Give the variables that are not settled what is usual beside the rest.

        Numbers come from a ridge regression, and all else from the nearest training row.
        """
        x, train = self.coordinates(rows), self.coordinates(self.seen)
        usual = self.seen[nearest(x, train)[0]]
        smooth = np.array([not (v.levels or v.least) for v in self.variables])
        for block in self.region.blocks:
            smooth[block.positions] = False
        centre, y = train.mean(axis=0), self.seen[:, smooth]
        if smooth.any() and np.ptp(train, axis=0).any():
            ridge = fit_ridge(train - centre, y - y.mean(axis=0), np.arange(len(y)))
            usual[:, smooth] = y.mean(axis=0) + ridge.predict(x - centre)
        usual = self.region.repaired(usual)[0]
        # Of an idle amount in a block, the search has settled only whether it is used.
        amounts = np.where(usual > 0, usual, medians(np.where(self.seen > 0, self.seen, np.nan)))
        moved = self.region.repaired(np.where(self._is_idle_amount & (rows > 0), amounts, rows))[0]
        rows = np.where(self._is_idle_amount, moved, rows)
        usual[:, self.settled] = rows[:, self.settled]
        return usual

    def table(self, rows: Floats) -> pd.DataFrame:
        """A total's parts come last, each after the column that names it, and then their whole."""
        order = [
            *range(len(self.variables)),
            *(at for m in self.region.mixtures for at in m.variables),
        ]
        places = {self.variables[at].name: float(place) for place, at in enumerate(order)}
        for pair in (pair for pair in self._pairs if pair.excluded.any()):
            both = [self.variables[at] for at in owners(self.variables, pair.columns)]
            name, amount = sorted(both, key=lambda variable: not variable.categories)
            if name.categories and not amount.categories:
                places[name.name] = places[amount.name] - 0.5
        table = self.region.table(rows)
        return table[sorted(table, key=lambda name: places.get(str(name), 0))]

    def _totals(self, result: Record) -> Iterator[Mixture]:
        for total in totals_in(result.dataset):
            parts = sorted(
                owners(self.variables, total.parts), key=lambda at: -self.seen[:, at].mean()
            )
            whole, shares, said = None, None, f"{total.sum:g}"
            if total.whole is not None:
                [whole] = owners(self.variables, total.columns[-1:])
                shares = np.array([self._usual_shares(at, whole) for at in parts]).T
                said = repr(self.variables[whole].name)
            rule = f"{self._names(parts)} sum to {said} in the job's rows"
            yield Mixture(
                np.array(parts), total.sum, total.sum, len(parts), rule, True, whole, shares
            )

    def _usual_shares(self, part: int, whole: int) -> Floats:
        used = self.seen[(self.seen[:, [part, whole]] > 0).all(axis=1)]
        if self.variables[part].is_stated or not len(used):
            return np.array([0.0, 1.0])
        return np.quantile(used[:, part] / used[:, whole], _USUAL_SHARES, method="nearest")

    def _hold_labels(self, ties: list[list[int]]) -> None:
        """A grouping factor is no cause, so a search varies it only if the request says so."""
        for at, label in enumerate(self.variables):
            tie = next((tie for tie in ties if at in tie), [at])
            is_stated = any(self.variables[member].is_stated for member in tie)
            if label.is_label and tie[0] == at and not is_stated:
                levels, counts = np.unique(self.seen[:, at], return_counts=True)
                level = levels[counts.argmax()]
                self.variables[at] = label._replace(low=level, high=level, levels=(level,))
                self.notes += label.is_used * [
                    f"{label.name!r} is a label and no cause, so it stays at its commonest level, "
                    f"{label.shown(level)}. Give another under `fixed`, or several under `bounds`."
                ]

    def _strictest(self, learned: list[Mixture], ties: list[list[int]]) -> tuple[Region, Floats]:
        """What the table rules gives way, step by step, where it leaves the request no row."""
        seen = self.seen[some_rows(np.arange(len(self.seen)), _STARTS)]
        shares = self.random.uniform(-0.05, 1.05, (_STARTS, len(self.variables))).clip(0, 1)

        def region_of(totals: list[Mixture], rules_only: bool) -> tuple[Region, Floats]:
            pairs = [pair for pair in self._pairs if pair.excluded.any() or not rules_only]
            parts = [] if rules_only else [mixture.parts for mixture in self.stated + totals]
            blocks = list(blocks_of(self.variables, self.seen, ties, pairs, parts))
            region = Region(self.variables, self.stated + totals, blocks)
            return region, region.within(np.vstack([seen, region.at(shares)]))

        any_shares = [mixture._replace(shares=None) for mixture in learned]
        for totals, rules_only in (learned, False), (any_shares, False), (any_shares, True):
            with suppress(InputError):
                return region_of(totals, rules_only)
        stated = {at for mixture in self.stated for at in mixture.parts}
        return region_of(
            [mixture for mixture in any_shares if stated.isdisjoint(mixture.parts)], True
        )

    def _names(self, positions: Iterable[int]) -> str:
        commonest = sorted(positions, key=lambda at: -np.count_nonzero(self.seen[:, at]))
        return quoted(self.variables[at].name for at in commonest)
