"""The design space of ICH Q8: ranges within which all goals are met with a stated chance.

The chance is the predictive one of Peterson (2008). The largest box is a semi-infinite programme,
solved by exchange: SLSQP on some of its points, to which the worst others are added.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from consift.arrays import Floats
from consift.blas import one_blas_thread
from consift.design.evolution import explore
from consift.design.objective import Objective
from consift.design.recipes import Recipes
from consift.design.request import DesignSpaceRequest
from consift.design.variables import distinct
from consift.prediction.answer import as_percent
from consift.prediction.goals import Goals
from consift.results.record import Record
from consift.validation import checked
from consift.with_features import with_features

_MOST_FACTORS, _MOST_LEVELS_TRIED = 12, 12
_PROBES, _EXCHANGES = 600, 6
_STEP, _TRUST = 0.03, 0.2
"""The step of finite differences, and the radius of the trust region, as a share of each range."""
_SHRINKAGES = 1, 0.99, 0.98, 0.96, 0.93, 0.9, 0.8, 0.7, 0.6, 0.5, 0.4, 0.3, 0.2, 0.1, 0


class _Box(NamedTuple):
    ends: Floats
    """Shape (2, factors), as shares of each factor's range."""
    levels: dict[int, list[float]]
    """By variable, for categories and flags."""

    @property
    def log_volume(self) -> float:
        sizes = [*(np.diff(self.ends, axis=0)[0] + 1e-9), *map(len, self.levels.values())]
        return float(np.log(sizes).sum())


@one_blas_thread()
def design_space_query(result: Record, **given: Any) -> dict[str, Any]:
    """Answer the keys of a `DesignSpaceRequest` with JSON data."""
    request = checked(DesignSpaceRequest, given, "design_space")
    result = with_features(result, request.features) if request.features else result
    goals, recipes = Goals(result, request.goals, request.reference), Recipes(result, request)
    goals.require_limits()
    objective, variables = Objective(result, recipes, goals), recipes.variables

    def assurance(rows: Floats) -> Floats:
        return np.nan_to_num(goals.assurance(*objective.predict(rows), request.chance), nan=-1e3)

    rows, losses = explore(recipes, lambda rows: -assurance(rows), 12)
    points, ranges, notes = rows[:1], None, [*goals.notes, *recipes.notes]
    if losses[0] <= 0:
        passing = recipes.coordinates(rows[losses <= 0])
        search = _BoxSearch(
            recipes, rows[np.square(passing - passing.mean(0)).sum(1).argmin()], assurance
        )
        box = search.largest()
        worst = search.worst(box)[0]
        points, ranges = search.rows(box, worst), search.ranges(box)
        rows = search.rows(box, np.full_like(worst, 0.5))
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
    """Boxes in the factors that the model uses, with the ingredients of a passing row `start`.

    A *point* has a share of the box for each number, and then of the levels for each category. In
    a total, the parts that the model does not use make up the rest, or else the largest does.
    """

    def __init__(self, recipes: Recipes, start: Floats, assurance: Callable[[Floats], Floats]):
        self._variables, self._start, self._assurance = recipes.variables, start, assurance
        self._low, self._high = low, high = recipes.region.limits(start[None])[:, 0]
        is_used = np.array([variable.is_used for variable in self._variables])
        self._balances, is_free, is_taken = [], is_used.copy(), np.zeros(len(start), bool)
        for parts, least, most, at_most, *_, whole, _ in recipes.region.mixtures:
            held = parts[(start[parts] == 0) & (at_most < len(parts))]
            held = held if whole is None else np.append(held, whole)
            low[held] = high[held] = start[held]
            if least == most and len(free := parts[((low < high) & ~is_taken)[parts]]):
                rest = free[[start[free].argmax()]] if is_used[free].all() else free[~is_used[free]]
                self._balances.append((np.setdiff1d(parts, rest), rest, start[parts].sum()))
                is_taken[parts], is_free[rest] = True, False
        free = np.flatnonzero(is_free & (low < high))
        self._discrete = [
            int(at) for at in free if self._variables[at].kind in {"category", "flag"}
        ]
        self._numbers, held = np.split(np.setdiff1d(free, self._discrete), [_MOST_FACTORS])
        low[held] = high[held] = start[held]
        self._probes = recipes.random.random((_PROBES, len(self._numbers) + len(self._discrete)))
        shares = self._probes[:, : len(self._numbers)]  # from all corners to all inside
        shares[:] = np.where(
            recipes.random.random(shares.shape) < np.linspace(1.5, 0, _PROBES)[:, None],
            shares.round(),
            shares,
        )

    def largest(self) -> _Box:
        """Start from one level of each category, and add those that enlarge the box."""
        numbers, start = self._numbers, self._start
        point = (start - self._low)[numbers] / (self._high - self._low)[numbers]
        box = _Box(np.array([point, point]), {at: [start[at]] for at in self._discrete})
        box = self._solved(box) or box
        others = [
            (at, x) for at in self._discrete for x in self._variables[at].levels if x != start[at]
        ]
        for at, level in others[:_MOST_LEVELS_TRIED]:
            wider = self._solved(box._replace(levels=box.levels | {at: [*box.levels[at], level]}))
            box = wider if wider and wider.log_volume > box.log_volume else box
        return box

    def rows(self, box: _Box, points: Floats) -> Floats:
        rows, at = np.tile(self._start, (len(points), 1)), self._numbers
        shares = box.ends[0] + points[:, : len(at)] * (box.ends[1] - box.ends[0])
        rows[:, at] = self._low[at] + shares * (self._high - self._low)[at]
        for (variable, levels), share in zip(box.levels.items(), points.T[len(at) :], strict=True):
            rows[:, variable] = np.take(levels, (share * len(levels)).astype(int), mode="clip")
        for others, rest, total in self._balances:
            rows[:, rest] = (total - rows[:, others].sum(axis=1)[:, None]) / len(rest)
        return rows

    def worst(self, box: _Box) -> tuple[Floats, float]:
        """Return the worst probes and their neighbours in one factor, and the least margin."""
        points, count = self._probes, self._probes.shape[1]
        for _ in range(2):
            points = distinct(points[np.argsort(self._margins(self.rows(box, points)))[:40]])[:10]
            moved = [np.where(np.eye(count), x, points[:, None]) for x in np.linspace(0, 1, 5)]
            points = np.vstack([points, *np.concatenate(moved)])
        margins = self._margins(self.rows(box, points))
        return distinct(points[np.argsort(margins)])[:16], margins.min()

    def ranges(self, box: _Box) -> dict[str, list[Any]]:
        """Return each variable's levels or ends, which are rounded inward."""
        low, high, ranges = self._low.copy(), self._high.copy(), {}
        corners = self.rows(box, np.outer([0, 1], np.ones(self._probes.shape[1])))
        moving = [*self._numbers, *(rest[0] for _, rest, _ in self._balances if len(rest) == 1)]
        low[moving], high[moving] = np.sort(corners[:, moving], axis=0)
        for at, v in enumerate(self._variables):
            step = 10.0**v.decimals
            inward = (
                np.ceil(low[at] * step - 1e-6) / step + 0.0,
                np.floor(high[at] * step + 1e-6) / step,
            )
            values = [x for x in v.levels if low[at] - 1e-9 <= x <= high[at] + 1e-9]
            values = sorted(box.levels.get(at, values)) or [
                *(inward if inward[0] <= inward[1] else (low[at], high[at]))
            ]
            ranges[v.name] = list(map(v.shown, values))
        return ranges

    def _margins(self, rows: Floats) -> Floats:
        """Return the assurance, or the room for the rest of a total if that is less."""
        margins = self._assurance(rows)
        for _, rest, _ in self._balances:
            low, high, left = (
                self._low[rest].sum(),
                self._high[rest].sum(),
                rows[:, rest].sum(axis=1),
            )
            margins = np.minimum(
                margins, 4 * np.minimum(left - low, high - left) / (high - low) + 1e-9
            )
        return margins

    def _solved(self, box: _Box) -> _Box | None:
        """Return the largest box with these levels that was found to pass, if any."""
        points, centre = distinct(self._probes[:32]), box.ends.mean(axis=0)
        for _ in range(_EXCHANGES if len(self._numbers) else 0):
            before, box = box, self._largest_on(box, points)
            worst, margin = self.worst(box)
            points = distinct(np.vstack([points, worst]))
            if margin > -0.01 and np.abs(box.ends - before.ends).max() < _TRUST / 2:
                break
        if self._margins(self.rows(box, np.full_like(points, 0.5)))[0] > 0:
            centre = box.ends.mean(axis=0)
        for share in _SHRINKAGES:
            smaller = box._replace(ends=centre * (1 - share) + box.ends * share)
            if self._margins(self.rows(smaller, points)).min() >= 0 and self.worst(smaller)[1] >= 0:
                return smaller
        return None

    def _largest_on(self, box: _Box, points: Floats) -> _Box:
        """Maximise the volume, given that these points pass. The unknowns are the two ends."""
        from scipy.optimize import minimize

        count = len(self._numbers)
        to_widths, shares = np.c_[-np.eye(count), np.eye(count)], points[:, :count]

        def margins(*ends: Floats) -> Floats:
            rows = [self.rows(box._replace(ends=each.reshape(2, -1)), points) for each in ends]
            return self._margins(np.vstack(rows)).reshape(len(ends), -1)

        def slopes(ends: Floats) -> Floats:
            shifted = margins(ends, *(ends + _STEP * np.abs(to_widths)))
            gradients = (shifted[1:] - shifted[0]).T / _STEP
            return np.hstack([gradients * (1 - shares), gradients * shares])

        def cost(ends: Floats) -> tuple[float, Floats]:
            widths = (to_widths @ ends).clip(0) + 1e-3
            return -np.log(widths).mean(), -1 / widths @ to_widths / count

        solution = minimize(
            cost,
            (box.ends + np.array([[-_STEP], [_STEP]])).clip(0, 1).ravel(),
            jac=True,
            method="SLSQP",
            bounds=(box.ends.reshape(-1, 1) + np.array([-_TRUST, _TRUST])).clip(0, 1),
            constraints=[
                {"type": "ineq", "fun": lambda ends: margins(ends)[0], "jac": slopes},
                {"type": "ineq", "fun": lambda ends: to_widths @ ends, "jac": lambda _: to_widths},
            ],
            options={"maxiter": 8, "ftol": 2e-3},
        )
        return box._replace(ends=np.sort(solution.x.reshape(2, -1).clip(0, 1), axis=0))
