"""Stepwise regression, in which a feature enters only if it beats the best of all twins.

Comparing with the best twin allows for the number of columns, and for their being correlated
(the maxT test of Westfall and Young).
"""

from typing import NamedTuple

import numpy as np

from consift.arrays import Floats, Mask, coarse
from consift.selection.screening.clustering import Clustering
from consift.selection.screening.sample import Sample
from consift.selection.screening.term_regression import Regression
from consift.selection.screening.terms import ALONE, Terms, TermValues
from consift.selection.screening.twins import joint_p_value, twin_weights

# The shares of tables of pure noise that may pass each test.
LEVEL, JOINT_LEVEL, _PAIR_LEVEL = 0.025, 0.005, 0.002

_DRAWS = 399
_MOST_STEPS = 60
_MOST_PARTNERS = 8
_MOST_COLUMNS_IN_PAIRS = 2000
_MOST_AT_ONCE, _GROUPS_PER_COLUMN = 12, 2
_LOOK_AHEAD = 5
_FAR = 1.8
"""Passing by far is to reach this many times the bar."""
_FURTHER_TERM = 0.02
"""The p-value at which a feature that has entered gets another term."""


class Findings(NamedTuple):
    """Each array has one value per feature."""

    p_values: Floats
    """How often a twin gets as much weight, beside the other confirmed features."""
    confirmed: Mask
    least_p_values: Floats
    """The least at any step. A feature that a better one stands in for has a small one too."""
    weights: Floats
    signal: bool
    """Whether a feature is confirmed, or else all features together beat chance."""


class Stepwise:
    """Without a `seed` no twins are drawn, and the chi-square distribution stands in for them."""

    def __init__(
        self,
        sample: Sample,
        clustering: Clustering,
        n_features: int,
        keep: list[int],
        seed: int | None,
    ) -> None:
        self._sample, self._clustering, self._keep = sample, clustering, keep
        self._n_features = n_features
        self._random = None if seed is None else np.random.RandomState(seed)
        self._values = TermValues(sample)
        self._offered = self._values.main_terms
        self._partners: list[int] = []
        self._fit = Regression(self._values, self._clustering, self._offered)
        self._entered = self._offered.only(np.zeros(0, int))
        self._least_p_values = np.ones(self._n_features)

    def findings(self) -> Findings:
        bar, twins = self._bar()
        for feature in dict.fromkeys([*self._keep, *self._pass_beside_all(bar)]):
            self._enter_straight(feature)
        self._forward(bar)
        self._fit = self._fit_of(self._entered, self._offered)
        if len(self._entered.feature):
            del twins  # of a wide table, they are most of the test's memory
            bar, twins = self._bar()
        own = self._backward(bar)
        weights = self._by_feature(self._fit, self._fit.weights(self._fit.directions()))
        weights[list(own)] = list(own.values())
        confirmed = np.isin(np.arange(self._n_features), list(own)) & (weights > bar)
        if twins is None:
            p_values = _tail(weights, len(self._fit.directions()))
        else:
            (pool := twins.ravel()).sort()
            pool = pool[np.searchsorted(pool, -np.inf, "right") :]
            p_values = (1 + len(pool) - np.searchsorted(pool, weights - 1e-7)) / (1 + len(pool))
        return Findings(
            p_values,
            confirmed,
            np.minimum(self._least_p_values, p_values),
            weights.clip(0),
            bool(confirmed.any()) or self._predict_jointly(),
        )

    def _predict_jointly(self) -> bool:
        fit = Regression(self._values, self._clustering, self._values.main_terms)
        return self._random is not None and joint_p_value(fit, _DRAWS, self._random) <= JOINT_LEVEL

    def _bar(self) -> tuple[float, Floats | None]:
        """Return the weight that confirms a feature now, and the twins' weights."""
        n_directions = len(self._fit.directions())
        if self._random and n_directions and self._fit.spare_rows > 1:
            twins = twin_weights(self._fit, self._n_features, _DRAWS, self._random)
            best = np.sort(twins.max(axis=0))
            return float(best[-round(LEVEL * (_DRAWS + 1))]) + 1e-7, twins
        return _quantile(LEVEL / self._n_features, n_directions), None

    def _pass_beside_all(self, bar: float) -> list[int]:
        """With few columns, test each beside all the others, as one does a designed experiment."""
        n_columns, n_groups = len(self._sample.x), len(self._clustering.sizes)
        if not 1 < n_columns <= min(_MOST_AT_ONCE, n_groups / _GROUPS_PER_COLUMN):
            return []
        straight, passed = self._offered.only(np.arange(n_columns)), []
        for feature in self._features(straight):
            own = straight.feature == feature
            fit = self._fit_of(straight.only(~own), straight.only(own))
            if fit.weights(fit.directions()).max() > bar:
                passed.append(feature)
        return passed

    def _forward(self, bar: float) -> None:
        """Enter terms for as long as they pass.

        In a small design each factor hides behind the others, and in a spectrum a band behind
        the baseline. So a few steps are tried in vain, and kept if one then passes by far.
        """
        sure = self._entered, self._offered
        for _ in range(_MOST_STEPS):
            directions, terms = self._fit.directions(), self._fit.terms
            if not len(directions) or self._fit.spare_rows < 3:
                break
            weights = self._fit.weights(directions)
            in_vain = len(self._entered.feature) - len(sure[0].feature)
            if not in_vain:
                p_values = _tail(self._by_feature(self._fit, weights), len(directions))
                self._least_p_values = np.minimum(self._least_p_values, p_values)
            further = _quantile(_FURTHER_TERM, len(directions))
            known = np.isin(terms.feature, self._features(self._entered))
            passes = weights > (_FAR * bar if in_vain else np.where(known, min(further, bar), bar))
            if passes.any():
                self._enter(int(coarse(np.where(passes, weights, 0)).argmax()))
                sure = self._entered, self._offered
            elif not in_vain and (pair := self._best_pair(directions)):
                self._enter_pair(*pair)
                sure = self._entered, self._offered
            elif in_vain < _LOOK_AHEAD:
                self._enter(int(coarse(weights.clip(0)).argmax()))
            else:
                break
        self._entered, self._offered = sure

    def _backward(self, bar: float) -> dict[int, float]:
        """Drop the features that the others make needless. Return the weights of the rest."""
        before = self._entered
        while True:
            own = {f: self._weight_beside_others(f) for f in self._features(self._entered)}
            free = [feature for feature in own if feature not in self._keep and own[feature] <= bar]
            if not free:
                break
            weakest = free[coarse(np.array([own[feature] for feature in free])).argmin()]
            self._entered = self._entered.only(~self._involves(self._entered, weakest))
        if self._entered is not before:
            self._fit = self._fit_of(self._entered, self._offered)
        return own

    def _weight_beside_others(self, feature: int) -> float:
        others = self._entered.only(~self._involves(self._entered, feature))
        own = self._involves(self._entered, feature)
        terms = self._offered.only(self._offered.feature == feature).joined(self._entered.only(own))
        fit = self._fit_of(others, terms)
        return float(fit.weights(fit.directions()).max())

    def _best_pair(self, directions: Floats) -> tuple[int, int] | None:
        """Look for two columns that act only together.

        Each product is divided by its own spread, by group, which bounds its tail without twins.
        """
        ranks = self._sample.ranks
        if not 1 < len(ranks) <= _MOST_COLUMNS_IN_PAIRS:
            return None
        weighted, squares = ranks * directions[-1], np.square(ranks)
        spreads = (squares * np.square(directions[-1])) @ squares.T
        merits = np.triu(np.square(weighted @ ranks.T) / spreads.clip(1e-9), 1)
        first, second = map(int, np.unravel_index(coarse(merits).argmax(), merits.shape))
        sums = self._clustering.group_sums(weighted[first] * ranks[second])
        drift = max(0.0, float(self._lag_one(weighted[first] * ranks[second])))
        merit = sums.sum() ** 2 / np.square(sums).sum().clip(1e-9) * (1 - drift) / (1 + drift)
        bar = _quantile(_PAIR_LEVEL / (len(ranks) * (len(ranks) - 1) / 2), 1)
        apart = self._sample.feature[first] != self._sample.feature[second]
        return (first, second) if apart and merit > bar else None

    def _lag_one(self, values: Floats) -> Floats | float:
        in_time = self._sample.in_time is not None
        return self._clustering.lag_one(values - values.mean()) if in_time else 0.0

    def _enter_pair(self, first: int, second: int) -> None:
        self._offer(self._values.products_with(first, np.arange(len(self._sample.x)) == second))
        self._enter(len(self._offered.feature) - 1)

    def _enter_straight(self, feature: int) -> None:
        for column in np.flatnonzero(self._sample.feature == feature).tolist():
            self._enter(column)  # the straight terms come first, in the columns' order

    def _enter(self, term: int) -> None:
        entering = self._offered.only(np.array([term]))
        self._entered = self._entered.joined(entering)
        self._fit.add(entering)
        column = int(entering.column[0])
        if column not in self._partners:
            self._partners.append(column)
            # Later features are multiplied only with those that have entered.
            entered = np.isin(self._sample.feature, self._features(self._entered))
            few = len(self._partners) > _MOST_PARTNERS
            self._offer(self._values.products_with(column, entered if few else None))

    def _offer(self, terms: Terms) -> None:
        self._offered = self._offered.joined(terms)
        self._fit.offer(terms)

    def _fit_of(self, entered: Terms, offered: Terms) -> Regression:
        fit = Regression(self._values, self._clustering, offered)
        fit.add(entered)
        return fit

    def _by_feature(self, fit: Regression, weights: Floats) -> Floats:
        best = np.full(self._n_features, -np.inf)
        np.maximum.at(best, fit.terms.feature, weights)
        return best

    def _features(self, terms: Terms) -> list[int]:
        partners = self._sample.feature[terms.partner[terms.partner != ALONE]]
        return sorted({*terms.feature.tolist(), *partners.tolist()})

    def _involves(self, terms: Terms, feature: int) -> Mask:
        as_partner = (terms.partner != ALONE) & (self._sample.feature[terms.partner] == feature)
        involved: Mask = (terms.feature == feature) | as_partner
        return involved


def _tail(weights: Floats, n_directions: int) -> Floats:
    from scipy.special import chdtrc

    return np.asarray(chdtrc(max(n_directions, 1), weights.clip(0)))


def _quantile(p_value: float, n_directions: int) -> float:
    from scipy.special import chdtri

    return float(chdtri(max(n_directions, 1), p_value))
