"""The region of a job: a request's constraints, and what the training rows rule besides.

Columns that depend on each other take a combination that the table has: of categories, of which
ingredients are used, and of tied values. Amounts are free within that, apart from their totals.
"""

from collections.abc import Iterable, Iterator
from contextlib import suppress

import numpy as np
import pandas as pd

from consift.arrays import Floats, Ints
from consift.design.bounds import bounded_variables
from consift.design.mixtures import Mixture, stated_mixture
from consift.design.region import Block, Region, distinct
from consift.design.request import GoalRequest
from consift.design.ties import ties_in
from consift.design.variables import Encoder, standardised, variables_of
from consift.errors import InputError
from consift.models.solvers.ridge import fit_ridge
from consift.prediction.combinations import dependences
from consift.prediction.remoteness import nearest, some_rows
from consift.prediction.totals import totals_in
from consift.reading.text import quoted
from consift.results.record import Record

_MOST_SEEN_ROWS, _STARTS = 3000, 500
_SAME_WITHIN = 0.01
"""In standard deviations. A user types 853.9 for 853.918."""
_USUAL_SHARES = 0.025, 0.975
"""The quantiles between which a part's share of its whole stays."""


class Recipes:
    """A `region`, the training rows `seen`, and `starts`: near those, and at random."""

    def __init__(self, result: Record, request: GoalRequest) -> None:
        self._dataset = dataset = result.dataset
        self.variables = variables = bounded_variables(result, request)
        self.random = np.random.default_rng(result.resolved.seed)
        self.rows = some_rows(np.arange(len(dataset.y)), _MOST_SEEN_ROWS)
        seen = variables_of(result).seen[self.rows]
        added = [variable.typical for variable in variables[seen.shape[1] :]]
        self.seen = np.hstack([seen, np.tile(added, (len(seen), 1))])
        self._owner = {column: at for at, v in enumerate(variables) for column in v.columns}
        self._rules = [pair for pair in dependences(dataset) if pair.excluded.any()]

        left_out = [*(column.name for column in dataset.dropped), *result.resolved.ignore]
        self.stated = stated = [
            stated_mixture(variables, total, left_out) for total in request.total
        ]
        sums = [set(mixture.parts) for mixture in stated if mixture.least > -np.inf]
        learned = [mixture for mixture in self._totals() if set(mixture.parts) not in sums]
        parts = sorted({at for mixture in (*stated, *learned) for at in mixture.parts.tolist()})
        for at in parts:
            if variables[at].low < 0 <= self.seen[:, at].min():
                name = variables[at].name
                raise InputError(
                    f"{name!r} is a part of a total, so it cannot be below 0.", "bounds"
                )
        for mixture in stated:  # A part that was never absent may have to be.
            if mixture.at_most < len(mixture.parts) and mixture.contradiction(variables):
                for at in (at for at in mixture.parts if not variables[at].is_stated):
                    variables[at] = variables[at]._replace(low=min(variables[at].low, 0))
        wholes = [mixture.whole for mixture in learned]
        loose = [at for at in range(seen.shape[1]) if request.ties and at not in {*parts, *wholes}]
        self._ties = list(ties_in(self.seen, dataset.groups[self.rows], loose))
        self.region, self.starts = self._strictest(stated, learned)

        matters = np.array([v.is_used or at in {*parts, *wholes} for at, v in enumerate(variables)])
        for block in self.region.blocks:
            matters[block.variables] = matters[block.variables].any()
        self.settled: Ints = np.flatnonzero(matters | (self.region.low == self.region.high))
        """The variables that the search or the request decides."""
        self.notes = [
            f"{mixture.rule}, and so in each design."
            for mixture in self.region.mixtures
            if not mixture.rule.startswith("`total`")
        ]
        self.notes += [
            n for b in self.region.blocks if matters[b.variables[0]] for n in self._notes(b)
        ]

    def completed(self, rows: Floats) -> Floats:
        """Give the variables that are not settled what is usual beside the rest.

        Numbers come from a ridge regression, and all else from the nearest training row.
        """
        x, train = (standardised(self.variables, r, self.settled) for r in (rows, self.seen))
        usual = self.seen[nearest(x, train)[0]]
        smooth = np.array([not (v.levels or v.least) for v in self.variables])
        for block in self.region.blocks:
            smooth[block.variables] = False
        centre, y = train.mean(axis=0), self.seen[:, smooth]
        if smooth.any() and np.ptp(train, axis=0).any():
            ridge = fit_ridge(train - centre, y - y.mean(axis=0), np.arange(len(y)))
            usual[:, smooth] = y.mean(axis=0) + ridge.predict(x - centre)
        usual[:, self.settled] = rows[:, self.settled]
        usual = self.region.repaired(usual)[0]
        usual[:, self.settled] = rows[:, self.settled]
        return usual

    def table(self, rows: Floats) -> pd.DataFrame:
        """Parts come last and their whole after them. An ingredient's name is above its amount."""
        order = list(range(len(self.variables)))
        for mixture in self.region.mixtures:
            order += [
                *sorted(mixture.parts, key=lambda at: -rows[0, at]),
            ]
            order += [] if mixture.whole is None else [mixture.whole]
        places = {self.variables[at].name: (place, 1) for place, at in enumerate(order)}
        for pair in reversed(self._rules):
            a, b = (self.variables[at] for at in self._members(pair.columns))
            name, amount = (a, b) if a.categories else (b, a)
            if name.categories and amount.least:
                places[name.name] = (places[amount.name][0], 0)
        table = self.region.table(rows)
        return table[sorted(table, key=lambda name: places.get(str(name), (0, 0)))]

    def _strictest(self, stated: list[Mixture], learned: list[Mixture]) -> tuple[Region, Floats]:
        """What the table rules gives way, step by step, where it leaves the request no row."""
        seen, parts = (
            some_rows(np.arange(len(self.seen)), _STARTS),
            {at for m in stated for at in m.parts},
        )
        shares = self.random.uniform(-0.05, 1.05, (_STARTS, len(self.variables))).clip(0, 1)

        def region_of(totals: list[Mixture], blocks: list[Block]) -> tuple[Region, Floats]:
            region = Region(self.variables, stated + totals, blocks)
            return region, region.within(np.vstack([self.seen[seen], region.at(shares)]))

        any_shares = [mixture._replace(shares=None) for mixture in learned]
        for totals, is_linked in (learned, True), (any_shares, True), (any_shares, False):
            with suppress(InputError):
                return region_of(totals, list(self._blocks(stated + learned, is_linked)))
        apart = [mixture for mixture in any_shares if parts.isdisjoint(mixture.parts)]
        return region_of(apart, list(self._blocks([], False)))

    def _names(self, variables: Iterable[int]) -> str:
        commonest = sorted(variables, key=lambda at: -np.count_nonzero(self.seen[:, at]))
        return quoted(self.variables[at].name for at in commonest)

    def _members(self, columns: Ints) -> list[int]:
        return list(dict.fromkeys(self._owner[column] for column in columns.tolist()))

    def _totals(self) -> Iterator[Mixture]:
        for total in totals_in(self._dataset):
            parts, whole, shares = sorted(self._members(total.parts)), None, None
            if total.whole is not None:
                whole, shares = self._owner[total.whole], np.outer([0.0, 1], np.ones(len(parts)))
                for i, at in enumerate(parts):
                    used = self.seen[(self.seen[:, [at, whole]] > 0).all(axis=1)]
                    if len(used) and not self.variables[at].is_stated:
                        seen = used[:, at] / used[:, whole]
                        shares[:, i] = np.quantile(seen, _USUAL_SHARES, method="nearest")
            names = self._names(parts)
            goal = f"{total.sum:g}" if whole is None else repr(self.variables[whole].name)
            rule = f"{names} sum to {goal} in the job's rows"
            yield Mixture(np.array(parts), total.sum, total.sum, len(parts), rule, whole, shares)

    def _blocks(self, mixtures: list[Mixture], is_linked: bool) -> Iterator[Block]:
        """Join the variables that are linked, directly or through others."""
        tied, variables = {at for tie in self._ties for at in tie}, self.variables
        labels = {at for at, variable in enumerate(variables) if variable.is_label} - tied
        links = [
            [at for at in m.parts.tolist() if variables[at].least] for m in mixtures if is_linked
        ]
        for pair in dependences(self._dataset):
            both, is_rule = self._members(pair.columns), pair.excluded.any()
            # A drug's properties are tied, but do not confine it to the excipients of its papers.
            barred = labels | {at for at in tied if not (is_rule and variables[at].categories)}
            links += [both] if (is_linked or is_rule) and barred.isdisjoint(both) else []
        block_of = np.arange(len(variables))
        for link in filter(None, links + self._ties):
            block_of[np.isin(block_of, block_of[link])] = block_of[link[0]]
        for members in (np.flatnonzero(block_of == b) for b in np.unique(block_of)):
            if len(members) > 1 or members[0] in labels:
                is_amount = [at not in tied | labels and variables[at].least > 0 for at in members]
                yield self._with_combinations(Block(members, np.array(is_amount), self.seen[:0]))

    def _with_combinations(self, block: Block) -> Block:
        """Take the training rows' combinations that the bounds admit, or else the closest."""
        variables, rows = self.variables, self.seen.copy()
        for at in block.variables:
            v = variables[at]
            rows[:, at] = (v.nearest(rows[:, at]) if v.levels else rows[:, at]).clip(v.low, v.high)
            rows[:, at] = np.where(v.low > 0, np.maximum(rows[:, at], v.least), rows[:, at])
        states = block.states(variables, rows)
        before = np.where(block.is_amount, self.seen[:, block.variables] > 0, 0) * [
            variables[at].spread for at in block.variables
        ]
        before = np.where(block.is_amount, before, self.seen[:, block.variables])
        moved = block.coordinates(variables, states) - block.coordinates(variables, before)
        gaps = np.linalg.norm(moved, axis=1)
        for pair in self._rules:
            if np.isin(self._members(pair.columns), block.variables).all():
                gaps += 1e6 * pair.is_broken(Encoder(variables, pair.columns)(rows))
        states = states[gaps <= gaps.min() + _SAME_WITHIN]
        if self._is_held(block):
            states, counts = np.unique(states, axis=0, return_counts=True)
            states = states[[counts.argmax()]]
        return block._replace(combinations=distinct(states))

    def _is_held(self, block: Block) -> bool:
        """A label is no cause, so the search picks among its levels only if the request says so."""
        key = next((tie[0] for tie in self._ties if tie[0] in block.variables), block.variables[0])
        stated = any(self.variables[at].is_stated for at in block.variables)
        return self.variables[key].is_label and not stated

    def _notes(self, block: Block) -> Iterator[str]:
        members = [self.variables[at] for at in block.variables]
        if self._is_held(block):
            label, value = next(
                p for p in zip(members, block.combinations[0], strict=True) if p[0].is_label
            )
            yield (
                f"{label.name!r} is a label and no cause, so it is held at its commonest level, "
                f"{label.shown(value)}. Give another under `fixed`, or several under `bounds`."
            )
        elif len(members) > 1 and any(member.low < member.high for member in members):
            is_tie = any(tie[0] in block.variables for tie in self._ties)
            yield (
                f"{self._names(block.variables)} go together in the job's rows, so "
                f"each design {'has' if is_tie else 'uses them in'} a combination from there, or "
                f"the closest to your limits.{' To vary them freely, turn `ties` off.' * is_tie}"
            )
