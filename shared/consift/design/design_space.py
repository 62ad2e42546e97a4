"""The design space of ICH Q8: ranges within which all goals are met with a stated chance.

The chance is the predictive one of Peterson (2008). The box is found by peeling and pasting, as in
the patient rule induction method (Friedman and Fisher 1999), which needs no smooth model.
"""

import math
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from consift.arrays import Floats
from consift.blas import one_blas_thread
from consift.design.evolution import explore
from consift.design.objective import Objective
from consift.design.recipes import Recipes
from consift.design.request import DesignSpaceRequest
from consift.prediction.goals import as_percent
from consift.results.record import Record
from consift.validation import checked
from consift.with_features import with_features

_MOST_FACTORS, _STEPS = 12, 400
_PROBES, _WORST = 1000, 8
_PEELS, _PASTED = (0.15, 0.08, 0.04, 0.015), 3
"""For each round, the least share of a factor's values that one peel takes; and how many such
shares are first pasted back."""

Box = dict[int, Floats]
"""By variable, the values that it may have. A number's are steps across its range."""


@one_blas_thread()
def design_space_query(result: Record, **given: Any) -> dict[str, Any]:
    """Answer the keys of a `DesignSpaceRequest` with JSON data."""
    request = checked(DesignSpaceRequest, given, "design_space")
    result = with_features(result, request.features) if request.features else result
    objective = Objective(result, request)
    goals, recipes, variables = objective.goals, objective.recipes, objective.recipes.variables
    goals.require_limits()

    def assurance(rows: Floats) -> Floats:
        return np.nan_to_num(goals.assurance(*objective.predict(rows), request.chance), nan=-1e3)

    rows, losses = explore(recipes, lambda rows: -assurance(rows), 12)
    points, ranges, notes = rows[:1], None, [*goals.notes, *recipes.notes]
    if losses[0] <= 0:
        passing = recipes.coordinates(rows[losses <= 0])
        start = rows[np.square(passing - passing.mean(axis=0)).sum(axis=1).argmin()]
        search = _BoxSearch(recipes, start, assurance)
        box = search.largest()
        points, ranges = search.worst(box)[0], search.ranges(box)
        rows = search.rows(box, np.full((1, len(box)), 0.5))
    chance = float(goals.chances(*objective.predict(points)).min())
    verdict = (
        f"Within these ranges, the least chance of meeting all goals is {as_percent(chance)}."
        if ranges
        else f"No setting reaches a chance of {request.chance:.0%}: the best has "
        f"{as_percent(chance)}. Wider limits would raise it, and so may more runs."
    )
    centre = recipes.completed(recipes.region.repaired(rows[:1])[0])[0]
    return {
        "ranges": ranges,
        "chance": chance,
        "set_point": {v.name: v.shown(value) for v, value in zip(variables, centre, strict=True)},
        "factors": [v.name for v in variables if v.is_used],
        "continuous": [v.name for v in variables if not v.levels],
        "verdict": verdict,
        "notes": notes,
    }


class _BoxSearch:
    """Boxes in the factors that the model uses, around a passing row `start` and its ingredients.

    In a total, the parts that the model does not use make up the rest, or else the largest does.
    """

    def __init__(self, recipes: Recipes, start: Floats, assurance: Callable[[Floats], Floats]):
        self._variables, self._start, self._assurance = recipes.variables, start.copy(), assurance
        self._low, self._high = low, high = recipes.region.limits(start[None])[:, 0]
        is_used = np.array([variable.is_used for variable in self._variables])
        self._balances, is_free, is_taken = [], is_used.copy(), np.zeros(len(start), bool)
        for mixture in recipes.region.mixtures:
            parts, least, most, at_most, *_, whole, _ = mixture
            ends = mixture.within_shares(self._variables, start[None], low[parts], high[parts])
            low[parts], high[parts] = ends.reshape(2, -1)
            held = parts[(start[parts] == 0) & (at_most < len(parts))]
            held = held if whole is None else np.append(held, whole)
            low[held] = high[held] = start[held]
            if least == most and len(free := parts[((low < high) & ~is_taken)[parts]]):
                rest = free[[start[free].argmax()]] if is_used[free].all() else free[~is_used[free]]
                self._balances.append((np.setdiff1d(parts, rest), rest, start[parts].sum()))
                is_taken[parts], is_free[rest] = True, False
        free = np.flatnonzero(is_free & (low < high)).tolist()
        self._numbers = [at for at in free if not self._variables[at].categories]
        held = self._numbers[_MOST_FACTORS:]
        low[held] = high[held] = start[held]
        self._whole = {at: self._values(at, low[at], high[at]) for at in free if at not in held}
        shares, kinds = recipes.random.random((2, _PROBES, len(self._whole)))
        is_at_end = kinds < np.linspace(1.5, 0, _PROBES)[:, None]  # from all corners to all inside
        is_number = np.isin([*self._whole], self._numbers)
        self._probes = np.where(is_at_end & is_number, shares.round(), shares)

    def largest(self) -> Box:
        """Peel the whole region, then paste some back and peel more finely, towards the middle."""
        boxes = [self._peeled(self._whole, _PEELS[0])]
        for share in _PEELS[1:]:
            box, pasted = boxes[-1], self._whole.copy()
            for at in box.keys() & self._numbers:
                first, last = np.searchsorted(pasted[at], box[at][[0, -1]])
                self._start[at] = box[at][len(box[at]) // 2]
                more = math.ceil(_PASTED * share * len(box[at]))
                pasted[at] = pasted[at][max(first - more, 0) : last + 1 + more]
            boxes.append(self._peeled(pasted, share))
        return max(boxes, key=lambda box: math.prod(map(len, box.values())))

    def rows(self, box: Box, shares: Floats) -> Floats:
        """Return the rows at these `shares` of each factor's values."""
        rows = np.tile(self._start, (len(shares), 1))
        for (at, values), share in zip(box.items(), shares.T, strict=True):
            rows[:, at] = values.take((share * len(values)).astype(int), mode="clip")
        return self._balanced(rows)

    def worst(self, box: Box) -> tuple[Floats, Floats]:
        """Return the worst rows found and their margins.

        While all pass, it tries a few probes, then all, and then the neighbours of the worst.
        """
        shares = self._probes[::10]
        for attempt in range(4):
            rows, first = np.unique(self.rows(box, shares), axis=0, return_index=True)
            margins = self._margins(rows)
            worst = np.argsort(margins, kind="stable")[: 2 * _WORST]
            if margins.min() < 0:
                break
            shares = shares[first[worst]]
            moved = [np.where(np.eye(len(box)), x, shares[:, None]) for x in np.linspace(0, 1, 5)]
            shares = np.vstack([shares, *np.concatenate(moved)]) if attempt else self._probes
        return rows[worst[:_WORST]], margins[worst[:_WORST]]

    def ranges(self, box: Box) -> dict[str, list[Any]]:
        """Return each variable's levels or ends."""
        low, high, ranges = self._low.copy(), self._high.copy(), {}
        corners = self.rows(box, np.outer([0, 1], np.ones(len(box))))
        for _, rest, _ in self._balances:  # Each gets what the factors and its fellows can leave.
            left, ends = np.sort(corners[:, rest].sum(axis=1)), np.array([high[rest], low[rest]])
            room = left[:, None] - (ends.sum(axis=1, keepdims=True) - ends)
            low[rest], high[rest] = room.round(10).clip(low[rest], high[rest])
        for at, v in enumerate(self._variables):
            values = box[at] if at in box else self._values(at, low[at], high[at])
            ranges[v.name] = list(map(v.shown, values if v.levels else values[[0, -1]]))
        return ranges

    def _values(self, at: int, low: float, high: float) -> Floats:
        variable = self._variables[at]
        steps = np.array(variable.levels or variable.nearest(np.linspace(low, high, _STEPS + 1)))
        return np.union1d(steps.clip(low, high), self._start[at])

    def _peeled(self, box: Box, share: float) -> Box:
        """Until all pass, take the peel that helps the worst rows most for the volume it costs."""
        while (worst := self.worst(box))[1][0] < 0 and (peels := list(self._peels(box, share))):
            rows, margins = worst
            moved = np.tile(rows, (len(peels), 1, 1))
            for each, (at, kept) in zip(moved, peels, strict=True):
                inside = each[:, at].clip(kept[0], kept[-1])
                each[:, at] = np.where(np.isin(inside, kept), inside, self._start[at])
            is_moved, after = (moved != rows).any(axis=2), np.tile(margins, (len(peels), 1))
            if is_moved.any():
                after[is_moved] = self._margins(self._balanced(moved[is_moved]))
            gains = (margins - after) @ margins.clip(max=0)  # weighted by each row's shortfall
            costs = np.log([len(box[at]) / len(kept) for at, kept in peels])
            box = box | dict([peels[((gains + 1e-9 * is_moved.sum(axis=1)) / costs).argmax()]])
        return box

    def _peels(self, box: Box, share: float) -> Iterator[tuple[int, Floats]]:
        """Yield each factor with fewer values: without a category, or without one end."""
        for at, values in box.items():
            if at not in self._numbers:
                yield from ((at, values[values != x]) for x in values if x != self._start[at])
                continue
            below = int(np.searchsorted(values, self._start[at]))
            above = len(values) - 1 - below
            counts = np.ceil(np.array([share, 4 * share, np.inf]) * len(values))
            yield from ((at, values[int(n) :]) for n in np.unique(counts.clip(max=below)) if n)
            yield from ((at, values[: -int(n)]) for n in np.unique(counts.clip(max=above)) if n)

    def _balanced(self, rows: Floats) -> Floats:
        for others, rest, total in self._balances:
            rows[:, rest] = (total - rows[:, others].sum(axis=1)[:, None]) / len(rest)
        return rows

    def _margins(self, rows: Floats) -> Floats:
        """Return the assurance, or the room for the rest of a total if that is less."""
        margins = self._assurance(rows)
        for _, rest, _ in self._balances:
            low, high = self._low[rest].sum(), self._high[rest].sum()
            room = np.minimum(rows[:, rest].sum(axis=1) - low, high - rows[:, rest].sum(axis=1))
            margins = np.minimum(margins, 4 * room / (high - low) + 1e-9)
        return margins
