"""All rows that meet a request's constraints, as a unit cube for differential evolution.

A point of the cube is a row's *genes*, one for each variable. Every point is repaired into a row
that meets the constraints, so the search needs no penalty for them.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from consift.arrays import Floats, Ints, Mask
from consift.design import mixtures
from consift.design.bounds import Bounds
from consift.design.mixtures import Mixture
from consift.design.request import DesignRequest
from consift.design.ties import ties_in
from consift.design.variables import variables_of
from consift.errors import InputError
from consift.prediction.remoteness import nearest, some_rows
from consift.prediction.totals import totals_in
from consift.reading.text import quoted
from consift.results.record import Record

_MOST_SEEN_ROWS = 3000
"""A sample of so many training rows shows which values go together."""
_TRIAL_ROWS = 500
"""The search starts from the best among so many training rows, and as many random ones."""
_SAME_WITHIN = 0.002
"""In standard deviations. A user types 853.9 for 853.918."""
_OVERSHOOT = 0.05
"""Genes reach past a number's ends by this share, so that an end itself is easy to hit."""


class Options(NamedTuple):
    """Variables that take their values together, from a list. The first holds their gene."""

    variables: list[int]
    values: Floats
    """Shape (options, variables)."""


class Space:
    """Genes and values have shape (rows, variables). A gene lies between 0 and 1."""

    def __init__(self, result: Record, request: DesignRequest) -> None:
        self._bounds = bounds = Bounds(result, request)
        self.variables, self.notes = bounds.variables, list[str]()
        seen = variables_of(result).seen
        left_out = [own.typical for own in self.variables[seen.shape[1] :]]
        rows = some_rows(np.arange(len(seen)), _MOST_SEEN_ROWS)
        self.seen = np.hstack([seen[rows], np.tile(left_out, (len(rows), 1))])
        self._spread = np.where(np.ptp(self.seen, axis=0) > 0, self.seen.std(axis=0), np.inf)

        stated = [mixtures.stated_mixture(bounds, total) for total in request.total]
        found = list(mixtures.found_mixtures(bounds, totals_in(result.dataset)))
        self._low, self._high = np.array([own[:2] for own in bounds.each], float).T
        self._decimals = np.array([own.decimals for own in self.variables])
        self._traces = np.array([own.trace for own in self.variables]) * (self._low <= 0)
        parts = {at for own in (*stated, *found) for at in own.parts.tolist()}
        loose = [at for at in range(seen.shape[1]) if at not in parts]
        ties = ties_in(self.seen, result.dataset.groups[rows], loose if request.ties else [])
        self._options = list(self._all_options(list(ties), parts))
        self._mixtures = self._compatible(stated, found)

        matters = np.array([own.is_used for own in self.variables])
        matters[list(parts)] = True
        has_gene = self._low < self._high
        for own in self._options:
            matters[own.variables] = matters[own.variables].any()
            has_gene[own.variables] = False
            has_gene[own.variables[0]] = len(own.values) > 1
        self.searched: Ints = np.flatnonzero(matters & has_gene)
        """The genes that the search moves."""
        self.settled: Mask = matters | (self._low == self._high)
        """The variables that the search or the request decides."""
        self.listed: Mask = np.zeros(len(self.variables), bool)
        """The variables that take their values from a list."""
        self.listed[[at for own in self._options for at in own.variables]] = True

    def values_of(self, genes: Floats) -> tuple[Floats, Mask]:
        """Return the rows, and which of them meet the totals. All meet the other constraints."""
        return self._repaired(genes, self._mixtures)

    def genes_of(self, values: Floats) -> Floats:
        """Return the genes of the nearest allowed rows, totals aside."""
        shares = ((values - self._low) / (self._high - self._low).clip(1e-300)).clip(0, 1)
        genes: Floats = (shares + _OVERSHOOT) / (1 + 2 * _OVERSHOOT)
        for variables, options in self._options:
            spread = self._spread[variables]
            chosen = nearest(values[:, variables] / spread, options / spread)[0]
            genes[:, variables[0]] = (chosen + 0.5) / len(options)
        return genes

    def standardised(self, values: Floats, wanted: Mask) -> Floats:
        """Return the `wanted` variables in standard deviations. Two categories are 1 apart."""
        is_category = np.array([bool(own.categories) for own in self.variables])
        indicators = (
            (values[:, [at]] == np.arange(len(self.variables[at].categories))) / np.sqrt(2)
            for at in np.flatnonzero(wanted & is_category)
        )
        numbers = wanted & ~is_category
        scaled = (values[:, numbers] - self.seen[0, numbers]) / self._spread[numbers]
        return np.hstack([scaled, *indicators])

    def trial_genes(self) -> Floats:
        """Return some training rows' genes, and as many drawn at random."""
        seen = self.genes_of(self.seen[some_rows(np.arange(len(self.seen)), _TRIAL_ROWS)])
        return np.vstack([seen, np.random.RandomState(0).rand(_TRIAL_ROWS, len(self.variables))])

    def _repaired(self, genes: Floats, totals: list[Mixture]) -> tuple[Floats, Mask]:
        shares = genes * (1 + 2 * _OVERSHOOT) - _OVERSHOOT
        values = mixtures.rounded(self._low + shares * (self._high - self._low), self._decimals)
        values = np.where((values > 0) & (values < self._traces), 0, values)
        values = values.clip(self._low, self._high)
        for variables, options in self._options:
            chosen = (genes[:, variables[0]] * len(options)).astype(int).clip(0, len(options) - 1)
            values[:, variables] = options[chosen]
        is_placed, met = np.zeros(len(self.variables), bool), np.ones(len(values), bool)
        for mixture in totals:
            own, placed = values[:, mixture.parts], is_placed[mixture.parts]
            ends = (np.where(placed, own, end[mixture.parts]) for end in (self._low, self._high))
            values[:, mixture.parts] = own = mixture.repaired(own, *ends)
            is_placed[mixture.parts] = True
            met &= mixture.is_met(own)
        return values, met

    def _all_options(self, ties: list[list[int]], parts: set[int]) -> Iterator[Options]:
        yield from map(self._seen_options, ties)
        for at in sorted(set(range(len(self.variables))).difference(parts, *ties)):
            if self.variables[at].is_label:
                yield self._seen_options([at])
            elif self.variables[at].categories:
                yield Options([at], np.array(self._bounds.each[at].categories, float)[:, None])

    def _seen_options(self, variables: list[int]) -> Options:
        """Return the training rows' combinations that the bounds admit, or else the closest.

        A label is no cause, so the search picks among its levels only if the request lists them.
        """
        bounds, key = [self._bounds.each[at] for at in variables], self.variables[variables[0]]
        seen, counts = np.unique(self.seen[:, variables], axis=0, return_counts=True)
        options = np.transpose([own.closest(v) for own, v in zip(bounds, seen.T, strict=True)])
        is_category = [bool(own.categories) for own in bounds]
        gaps = np.where(is_category, options != seen, (options - seen) / self._spread[variables])
        distances = np.linalg.norm(gaps, axis=1)
        closest = distances <= distances.min() + _SAME_WITHIN
        options, counts = options[closest], counts[closest]
        names = quoted((self.variables[at].name for at in variables), 8)
        matters = any(self.variables[at].is_used for at in variables)
        if key.is_label and not any(own.stated for own in bounds):
            options = options[[counts.argmax()]]
            note = (
                f"{key.name!r} is a label and no cause, so it is held at its commonest level, "
                f"{key.shown(options[0, 0].item())}. Give another under `fixed`, or some to "
                "choose from under `bounds`."
            )
        elif len(variables) == 1 or all(own.low == own.high for own in bounds):
            note = ""
        elif distances.min() > _SAME_WITHIN:
            note = (
                f"{names} go together in the job's rows, and none of those is within your limits. "
                "So the rest of them come from the closest. For a new combination, fix them all."
            )
        else:
            note = (
                f"{names} go together in the job's rows, so each design has a combination from "
                "there. To vary them freely, turn `ties` off."
            )
        self.notes += [note] if note and matters else []
        return Options(variables, options)

    def _compatible(self, stated: list[Mixture], found: list[Mixture]) -> list[Mixture]:
        """A total that the training rows keep gives way to one that the request states."""
        parts = {at for own in stated for at in own.parts.tolist()}
        kept = [own for own in found if parts.isdisjoint(own.parts.tolist())]
        if problem := self._problem([*stated, *kept]):
            raise InputError(problem, "total")
        for own in found:
            is_stated = any(set(own.parts) == set(o.parts) and o.least > -np.inf for o in stated)
            shares_parts = not parts.isdisjoint(own.parts.tolist())
            if shares_parts and not is_stated and not self._problem([*stated, *kept, own]):
                kept.append(own)
        self.notes += [
            f"{mixtures.describe(self._bounds, own)}, and so in each design." for own in kept
        ]
        return _smallest_first([*stated, *kept])

    def _problem(self, together: list[Mixture]) -> str | None:
        """Say why no row can meet all these totals, if none can."""
        for own in together:
            if problem := mixtures.contradiction(self._bounds, own):
                return problem
        if not together or self._repaired(self.trial_genes(), _smallest_first(together))[1].any():
            return None
        described = "; ".join(mixtures.describe(self._bounds, own) for own in together)
        return (
            f"No row within `bounds` and `fixed` was found that meets all of these: {described}. "
            "Loosen one of them."
        )


def _smallest_first(together: list[Mixture]) -> list[Mixture]:
    """Order totals for repair, in which a later one cannot move the parts of an earlier one.

    So among totals on the same parts, the one with the sum comes first, and takes over `at_most`.
    """
    by_parts: dict[frozenset[int], list[Mixture]] = {}
    for own in sorted(together, key=lambda own: len(own.parts)):
        by_parts.setdefault(frozenset(own.parts.tolist()), []).append(own)
    ordered = []
    for alike in by_parts.values():
        first = max(alike, key=lambda own: own.least)
        ordered += [first._replace(at_most=min(own.at_most for own in alike))]
        ordered += [own for own in alike if own is not first]
    return ordered
