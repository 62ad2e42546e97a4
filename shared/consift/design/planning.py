"""The first runs of a study: a textbook design where one fits, and else a D-optimal one."""

from collections.abc import Mapping, Sequence
from typing import Any, Literal

import numpy as np
import pandas as pd

from consift.arrays import Floats
from consift.blas import one_blas_thread
from consift.design.bounds import stated_variable
from consift.design.mixtures import stated_mixture
from consift.design.optimal import d_optimal, exchanged, polynomial
from consift.design.region import Region
from consift.design.request import PlanRequest
from consift.design.variables import distinct, standardised
from consift.errors import InputError
from consift.reading.text import counted, quoted
from consift.results.spreadsheets import as_records
from consift.validation import checked

_CANDIDATES, _MOST_TERMS = 1000, 300
_REPLICATES, _MOST_CENTRE_POINTS = 3, 6
_ESTIMATES = {
    "optimise": "It estimates each factor's effect and curvature, and each pair's interaction.",
    "screen": "It estimates each factor's main effect, which interactions may distort.",
}


def plan(
    factors: Mapping[str, Any],
    runs: int | None = None,
    aim: Literal["optimise", "screen"] = "optimise",
    total: Mapping[str, Any] | Sequence[Mapping[str, Any]] | None = None,
    **options: Any,
) -> pd.DataFrame:
    """Return a sheet of runs in random order, with a column for each factor.

    Parameters
    ----------
    factors : mapping
        By name: a range, the levels or categories, or a range with a step.
    runs : int, optional
        The budget. By default, the fewest that also show the noise and any lack of fit.
    aim : "optimise" or "screen"
        Whether to estimate a quadratic surface, or the main effects alone.
    total : mapping or list of them, optional
        `columns` that have a `sum`, and of which `at_most` so many are not 0.
    **options
        `targets`, the names of empty columns to add, and the `seed`.

    Examples
    --------
    >>> sheet = plan({"binder": [1, 8], "force": [5, 25]})
    >>> len(sheet), sheet.attrs["design"]
    (12, 'a face-centred central composite design')
    """
    return plan_for({"factors": factors, "runs": runs, "aim": aim, "total": total} | options)


def plan_query(**request: Any) -> dict[Any, Any]:
    sheet = plan_for(request)
    return {"runs": as_records(sheet), **sheet.attrs}


@one_blas_thread()
def plan_for(given: Mapping[str, Any]) -> pd.DataFrame:
    """`given` has the keys of a `PlanRequest`."""
    request = checked(PlanRequest, given, "plan")
    if both := request.factors.keys() & request.targets:
        raise InputError(f"{quoted(both)} cannot be both a factor and a target.", "targets")
    variables = [stated_variable(name, bound, "factors") for name, bound in request.factors.items()]
    region = Region(variables, [stated_mixture(variables, total, []) for total in request.total])
    random = np.random.default_rng(request.seed)
    model = _Model(region, request.aim == "optimise", random)
    # A surface gets runs to test its fit. Two-level designs come in multiples of four.
    spare = _REPLICATES if model.is_quadratic else max(-model.size % 4, 8 - model.size)
    runs = request.runs or model.size + spare + _REPLICATES
    if runs < model.size:
        raise InputError(f"To {request.aim} these factors, give {model.size} runs or more.", "runs")
    name, rows = _textbook(region, model.is_quadratic, runs)
    if rows is None or (model.is_quadratic and len(distinct(rows)) == runs):
        optimal = model.optimal(runs, random)
        if rows is None or model.merit(optimal) > model.merit(rows):
            name, rows = "a D-optimal design", optimal
    if not request.runs and len(distinct(rows)) == model.size:  # so that a lack of fit can show
        rows, runs = np.vstack([rows, region.repaired(rows.mean(axis=0)[None])[0]]), runs + 1
    sheet = region.table(random.permutation(rows)).assign(**dict.fromkeys(request.targets, np.nan))
    effect, repeats = model.detectable_effect(rows), runs - len(distinct(rows))
    notes = [f"This is {name} of {runs} runs, in the order to make them.", _ESTIMATES[request.aim]]
    notes.append(
        f"It measures the noise by {counted(repeats, 'replicate')}: make each afresh."
        if repeats
        else "It has no room for replicates. Three more runs would measure the noise."
    )
    if effect:
        notes.append(
            f"It has an 80% chance to find a factor that moves a target by {effect:.2g} standard "
            "deviations of the noise across its range, at the 5% level."
        )
    sheet.attrs = {"design": name, "detectable_effect": effect, "notes": notes}
    return sheet


class _Model:
    """The terms that a region can tell apart, which for a mixture span Scheffé's polynomial."""

    def __init__(self, region: Region, is_quadratic: bool, random: np.random.Generator) -> None:
        self._region, self.is_quadratic, count = region, is_quadratic, len(region.variables)
        shares = random.random((_CANDIDATES, count))
        steps = 2 if is_quadratic or region.mixtures else 1
        on_grid = np.floor(shares * (steps + 1)) / steps
        rows = region.at(np.where([bool(v.categories) for v in region.variables], shares, on_grid))
        for mixture in region.mixtures:  # At a vertex, one part makes up what the others leave.
            balance = random.choice(mixture.parts, len(rows))
            sums = rows[:, mixture.parts].sum(axis=1)
            rows[np.arange(len(rows)), balance] += sums.clip(mixture.least, mixture.most) - sums
        rows = region.within(rows)
        if region.mixtures:
            midpoints = random.choice(rows, (2, _CANDIDATES)).mean(axis=0)
            rows = region.within(np.vstack([rows, midpoints]))
        self._candidates, self._basis = rows, None
        if not np.ptp(rows, axis=0).any() or self._terms(rows[:1]).size > _MOST_TERMS:
            raise InputError(
                f"A plan needs a factor that can vary, and at most {_MOST_TERMS} terms. With "
                "many factors, first `aim` to screen.",
                "factors",
            )
        _, values, axes = np.linalg.svd(self._terms(rows), full_matrices=False)
        self.size = int((values > 1e-7 * values[0]).sum())
        self._basis = axes[: self.size].T / values[: self.size] * np.sqrt(len(rows))

    def optimal(self, runs: int, random: np.random.Generator) -> Floats:
        """Exchange among the candidates, and then among each run's neighbours in one factor."""
        twice = min(_REPLICATES, (runs - self.size + 1) // 2, runs // 2)
        copies, prior = np.where(np.arange(runs - twice) < twice, 2, 1), 1e-6 * np.eye(self.size)
        rows = self._candidates[d_optimal(self._terms(self._candidates), copies, prior, random)]
        for _ in range(4):
            moved = random.choice(np.eye(rows.shape[1]), 2 * _CANDIDATES)
            donors, bases = (random.choice(r, len(moved)) for r in (self._candidates, rows))
            neighbours, met = self._region.repaired(np.where(moved, donors, bases))
            pool = np.vstack([rows, distinct(neighbours[met])])
            rows = pool[exchanged(self._terms(pool), np.arange(len(rows)), copies, prior, True)]
        return rows.repeat(copies, axis=0)

    def merit(self, rows: Floats) -> float:
        return float(np.linalg.slogdet(self._terms(rows).T @ self._terms(rows))[1])

    def detectable_effect(self, rows: Floats) -> float | None:
        """Return the least change from a factor's low end to its high end that a t-test finds."""
        from scipy.special import stdtrit

        if len(rows) == self.size:
            return None
        region, centre = self._region, self._candidates.mean(axis=0)
        ends = (np.where(np.eye(len(centre)), end, centre) for end in (region.low, region.high))
        low, high = (self._terms(region.repaired(end)[0]) for end in ends)
        error = np.linalg.norm((high - low) @ np.linalg.pinv(self._terms(rows)), axis=1).max()
        return float(error * stdtrit(len(rows) - self.size, [0.975, 0.8]).sum())

    def _terms(self, rows: Floats) -> Floats:
        terms = polynomial(standardised(self._region.variables, rows), self.is_quadratic)
        return terms if self._basis is None else terms @ self._basis


def _textbook(region: Region, is_quadratic: bool, runs: int) -> tuple[str, Floats | None]:
    """Return a design that has this many runs with its centre points, if there is one."""
    import pydoe

    count, sizes = len(region.variables), {len(v.levels) for v in region.variables}
    has_more_categories = any(len(v.categories) > 2 for v in region.variables)
    if region.mixtures or has_more_categories or count < 2 or (region.low == region.high).any():
        return "", None
    if is_quadratic:
        if count > 8 or not sizes <= {0, 3}:
            return "", None
        name, cube = "a face-centred central composite design", pydoe.fracfact_by_res(count, 5)
        coded = np.vstack([cube, np.eye(count), -np.eye(count)])
    else:
        resolutions = (3, 4, 5) if count < 12 else (3, 4)
        fractions = {len(f): f for f in (pydoe.fracfact_by_res(count, r) for r in resolutions)}
        fractions |= {2**count: pydoe.ff2n(count)} if 2**count <= runs else {}
        size = runs - runs % 4
        if fitting := [n for n in fractions if size % n == 0]:
            coded = np.resize(fractions[max(fitting)], (size, count))
            name = f"a {'full' if max(fitting) == 2**count else 'fractional'} factorial design"
        elif count < size <= 48:
            name, coded = "a Plackett-Burman design", pydoe.pbdesign(size - 1)[:, :count]
        else:
            return "", None
    spare = runs - len(coded)
    if not is_quadratic <= spare <= _MOST_CENTRE_POINTS:
        return "", None
    # A lone centre point replicates nothing, and two categories have no centre.
    has_centre = is_quadratic or (spare > 1 and 2 not in sizes)
    extra = np.zeros((spare, count)) if has_centre else coded[:spare]
    return name, region.repaired(region.at((np.vstack([coded, extra]) + 1) / 2))[0]
