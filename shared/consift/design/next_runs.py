"""The next batch of a study: runs that are likely to improve on the best, or to teach most."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from consift.arrays import Floats, Ints, quantised
from consift.blas import one_blas_thread
from consift.design.designing import Design, as_limits, predicted
from consift.design.evolution import explore, varied
from consift.design.objective import domain_distance
from consift.design.optimal import d_optimal, polynomial
from consift.design.recipes import Recipes
from consift.design.request import NextRunsRequest
from consift.design.surrogate import Surrogate
from consift.design.variables import Encoder, owners, values_in
from consift.errors import InputError
from consift.prediction.distances import nearest
from consift.prediction.goals import Goals, as_percent
from consift.prediction.options import label_text
from consift.prediction.predicting import all_columns
from consift.reading.labels import match_labels
from consift.results.record import Record
from consift.validation import checked
from consift.with_features import with_features

_MOST_COLUMNS, _MOST_COLUMNS_OF_A_SURFACE = 100, 12
_POOL, _DRAWS = 1000, 256
_OPTIMISM = 0.16
"""A run is judged by this quantile of its loss: one standard deviation better than expected."""
_CLEAR_GAIN, _UNLIKELY = 0.1, 0.1
"""A gain in the loss, in SDs or in the log of a chance; and the chance below which none is due."""
_WELL_KNOWN = 0.25
"""A prediction with this share of the noise's variance gains little from another run."""


def next_runs_query(result: Record, **request: Any) -> dict[str, Any]:
    return next_runs_for(result, request).to_json()


@one_blas_thread()
def next_runs_for(result: Record, given: Mapping[str, Any]) -> Design:
    """`given` has the keys of a `NextRunsRequest`. Every factor counts, selected or not."""
    request = checked(NextRunsRequest, given, "next_runs")
    result = with_features(result, request.features) if request.features else result
    recipes, goals, search = Recipes(result, request), None, None
    factors = [v for v in recipes.variables if v.is_used or not (request.features or v.is_label)]
    columns = np.array([at for v in factors for at in v.columns][:_MOST_COLUMNS], int)
    made, random = result.dataset.x[recipes.rows][:, columns], recipes.random
    pending = made[:0]
    if request.pending is not None and len(request.pending):
        pending = all_columns(result, request.pending)[:, columns]
    if request.goals or request.reference is not None:
        goals = Goals(result, request.goals, request.reference)
        search = _Search(Surrogate(result.dataset, columns), goals)
    if request.candidates is None:
        rows, x = _possible_rows(result, recipes, columns, search)
    else:
        table, x = _allowed_candidates(result, recipes, pd.DataFrame(request.candidates))
        x = x[:, columns]
    count, notes = min(request.count, len(x)), [*(goals.notes if goals else ())]
    if search:
        picked, gain = search.batch(x, made, pending, count, random)
        worthwhile = gain >= _UNLIKELY
        verdict = f"The chance that one of these clearly beats all so far is {as_percent(gain)}."
    else:
        picked, variance = _most_informative(x, np.vstack([made, pending]), count, random)
        worthwhile = variance > _WELL_KNOWN
        verdict = f"Predictions here are least sure: to {variance**0.5:.2g} SDs of the noise."
    table = recipes.table(rows[picked]) if request.candidates is None else table.iloc[picked]
    notes += recipes.notes if request.candidates is None else []
    if len(picked) < request.count:
        notes.append(f"The constraints leave room for only {len(picked)}.")
    limits = None
    if goals:
        limits, event = as_limits(result, request, table)
        notes.append(f"Each run's chance is that of {event}. Some are chosen for what they teach.")
    prediction = predicted(result, request, table, limits)
    within_reach = not goals or not all(any(goals.misses(values)) for values in prediction.values)
    verdict += "" if worthwhile else " More runs within these constraints are unlikely to help."
    return Design(table, prediction, within_reach, verdict, notes, bool(worthwhile))


class _Search:
    """Bayes-UCB (Kaufmann, Cappé and Garivier 2012), with a penalty near the other new runs."""

    def __init__(self, surrogate: Surrogate, goals: Goals) -> None:
        self._surrogate, self._goals = surrogate, goals

    def expected_loss(self, x: Floats) -> Floats:
        return self._loss(self._surrogate.mean(x))

    def batch(
        self, x: Floats, made: Floats, pending: Floats, count: int, random: np.random.Generator
    ) -> tuple[Ints, float]:
        """Return rows of `x`, and the chance that the best of them is a clear gain."""
        ranked = np.argsort(quantised(self.expected_loss(x)), kind="stable")
        pool = np.r_[ranked[: _POOL // 2], random.permutation(ranked[_POOL // 2 :])[: _POOL // 2]]
        so_far = np.vstack([made[np.argsort(self.expected_loss(made))[:100]], pending[:_POOL]])
        drawn = self._surrogate.draws(np.vstack([so_far, x[pool]]), _DRAWS, random)
        before, losses = np.hsplit(
            self._loss(np.concatenate(drawn)).reshape(_DRAWS, -1), [len(so_far)]
        )
        places, made, pending = map(self._surrogate.inputs, (x[pool], made, pending))
        is_repeat = nearest(places, np.vstack([made, pending]))[1] < 1e-9
        bounds = quantised(np.quantile(losses, _OPTIMISM, axis=0))
        picked = varied(places, bounds / (bounds.std() or 1) + 1e3 * is_repeat, count, pending)
        gains = before.min(axis=1) - losses[:, picked].min(axis=1)
        return pool[picked], float((gains > _CLEAR_GAIN).mean())

    def _loss(self, values: Floats) -> Floats:
        return self._goals.loss(values, np.zeros(1), self._surrogate.noise)


def _most_informative(
    x: Floats, made: Floats, count: int, random: np.random.Generator
) -> tuple[Ints, float]:
    """Return rows of `x`, and their largest variance of prediction over that of the noise.

    This is Bayesian D-optimal augmentation (DuMouchel and Jones 1994): main effects are free, and
    second-order terms have a prior of the noise's size.
    """
    pool = random.permutation(len(x))[: 2 * _POOL]
    both = np.vstack([made, x[pool]])
    low, high = np.fmin.reduce(both), np.fmax.reduce(both)
    coded = np.nan_to_num((2 * both - low - high) / (high - low).clip(1e-150))
    old, new = np.split(polynomial(coded, len(low) <= _MOST_COLUMNS_OF_A_SURFACE), [len(made)])
    prior = old.T @ old + np.diag(np.where(np.arange(len(old.T)) > len(low), 1, 1e-3))
    picked = d_optimal(new, np.ones(count, int), prior, random, repeats=False)
    return pool[picked], float((new[picked] * np.linalg.solve(prior, new[picked].T).T).sum(1).max())


def _possible_rows(
    result: Record, recipes: Recipes, columns: Ints, search: _Search | None
) -> tuple[Floats, Floats]:
    """Return rows all over the region, and their `columns`.

    A search for a goal adds rows where that is expected, and keeps to the correlations of the
    columns that have no bounds. Without a goal, breaking those is what teaches most.
    """
    variables, encode = recipes.variables, Encoder(recipes.variables, columns)
    shares = recipes.random.choice([0, 0.5, 1], (_POOL // 2, len(variables)))
    rows = recipes.region.within(np.vstack([recipes.starts, recipes.region.at(shares)]))
    if search:
        unbounded = [at for at in owners(variables, columns) if not variables[at].is_stated]
        distance = domain_distance(result, variables, unbounded)
        tried, _ = explore(
            recipes, lambda r: search.expected_loss(encode(r)) + 1e3 * (distance(r) > 1), 15
        )
        rows = np.vstack([tried[:: 1 + len(tried) // _POOL], rows])
        rows = rows[distance(rows) <= max(np.quantile(distance(rows), 0.1), 1)]
    rows = rows[np.sort(np.unique(encode(rows), axis=0, return_index=True)[1])]
    return rows, encode(rows)


def _allowed_candidates(
    result: Record, recipes: Recipes, table: pd.DataFrame
) -> tuple[pd.DataFrame, Floats]:
    """Return those that meet the stated constraints, and their columns. No training range binds."""
    table = table.drop(columns=list(result.dataset.targets), errors="ignore")
    x = all_columns(result, table)
    if len(x) != len(table):
        raise InputError("Give one row for each candidate, not for each time.", "candidates")
    values, allowed = values_in(recipes.variables, x), np.ones(len(x), bool)
    for at, v in enumerate(recipes.variables):
        if not v.columns and v.name in table and v.categories:
            values[:, at] = match_labels(map(label_text, table[v.name]), [*map(str, v.categories)])
        elif not v.columns and v.name in table:
            values[:, at] = pd.to_numeric(table[v.name], errors="coerce")
        if v.is_stated:
            within = (v.low <= values[:, at]) & (values[:, at] <= v.high)
            allowed &= np.isin(values[:, at], v.levels) if v.levels else within
    for mixture in recipes.stated:
        allowed &= mixture.is_met(values)
    if not allowed.any():
        raise InputError("No candidate meets `bounds`, `fixed` and `total`.", "candidates")
    return table[allowed], x[allowed]
