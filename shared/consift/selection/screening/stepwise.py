"""Stepwise regression on the terms of all features.

Terms enter by forward selection, and the path is cut where the risk inflation criterion (Foster and
George 1994) is best: each term must pay Bonferroni's critical value. Backward elimination then
drops the features that others have made needless.
"""

from typing import NamedTuple

import numpy as np

from consift.arrays import Floats, Mask, quantised
from consift.selection.screening.standardised_rows import StandardisedRows
from consift.selection.screening.term_regression import TermRegression
from consift.selection.screening.terms import NO_PARTNER, Terms, TermValues

_MOST_STEPS = 60
_PATIENCE = 5
"""Steps without a gain before the path ends. In a spectrum, the baseline hides a band."""
_MOST_PARTNERS = 8
"""Later columns are multiplied only with the features that have entered."""
_MOST_COLUMNS_IN_PAIRS = 2000


class Product(NamedTuple):
    """Two features that act together, beyond each one's curve."""

    features: tuple[int, int]
    output: int
    strength: float
    """The standard deviation that their product explains, over that of the output."""


class Stepwise:
    """`level` is the family-wise error rate. The features in `keep` enter first, and stay."""

    def __init__(
        self, rows: StandardisedRows, n_features: int, keep: list[int], level: float
    ) -> None:
        self._rows, self._n_features, self._level = rows, n_features, level
        self._values = TermValues(rows)
        self._entered = self._values.main_terms.only(np.zeros(0, int))
        self._partners: list[int] = []
        self.regression = TermRegression(self._values, self._entered, self._values.main_terms)
        self.least_p_values = np.ones(n_features)
        """By feature, at any step. One that a better feature stands in for has a small one too."""
        for column in np.flatnonzero(np.isin(rows.feature, keep)).tolist():
            self._enter(column)  # the lines come first, in the columns' order
        self._forward()
        beside_others = self._backward(keep)
        self.statistics = self._by_feature(self.regression.statistics())
        """Of each feature's best term, given the other features that have entered."""
        self.statistics[list(beside_others)] = list(beside_others.values())

    @property
    def entry_order(self) -> list[int]:
        terms = self._entered
        columns = np.column_stack([terms.column, terms.partner]).ravel()
        return list(dict.fromkeys(self._rows.feature[columns[columns != NO_PARTNER]].tolist()))

    def p_values(self, statistics: Floats) -> Floats:
        from scipy.special import chdtrc

        return np.asarray(chdtrc(max(len(self.regression.components), 1), statistics.clip(0)))

    def products(self) -> list[Product]:
        """Return the entered products that stay significant beside all curves of their features."""
        entered, main, products = self._entered, self._values.main_terms, []
        n_pairs = max(len(self._features(entered)) - 1, 1)
        for at in np.flatnonzero(entered.partner != NO_PARTNER).tolist():
            is_it = np.arange(len(entered.feature)) == at
            term = entered.only(is_it)
            curves = main.only(np.isin(main.column, [*term.column, *term.partner]))
            regression = TermRegression(self._values, entered.only(~is_it).joined(curves), term)
            if regression.statistics()[0] > self._critical_value(n_pairs):
                before = np.square(regression.residuals).mean(axis=1)
                regression.add(term)
                explained = quantised(before - np.square(regression.residuals).mean(axis=1))
                first, second = self._features(term)
                strength = round(float(np.sqrt(explained.max())), 3)
                products.append(Product((first, second), int(explained.argmax()), strength))
        return products

    def _critical_value(self, n_tests: float) -> float:
        from scipy.special import chdtri

        return float(chdtri(max(len(self.regression.components), 1), self._level / n_tests))

    def _forward(self) -> None:
        best, deficit, stale = (self._entered, self.regression.offered), 0.0, 0
        for _ in range(_MOST_STEPS):
            regression = self.regression
            if stale > _PATIENCE or not len(regression.components) or regression.residual_df < 3:
                break
            statistics = regression.statistics()
            # A further term of a feature that has entered is not one test among many.
            has_entered = np.isin(regression.offered.feature, self._features(self._entered))
            costs = self._critical_value(1), self._critical_value(self._n_features)
            gains = statistics - np.where(has_entered, *costs)
            if not stale:
                p_values = self.p_values(self._by_feature(statistics))
                self.least_p_values = np.minimum(self.least_p_values, p_values)
            if gains.max() <= 0 and not stale and self._offer_best_pair():
                self._enter(len(regression.offered.feature) - 1)
            else:
                term = int(quantised(gains if gains.max() > 0 else statistics.clip(0)).argmax())
                self._enter(term)
                deficit = max(deficit - gains[term], 0.0)
            stale = stale + 1 if deficit else 0
            best = best if stale else (self._entered, regression.offered)
        self._entered, offered = best
        self.regression = TermRegression(self._values, self._entered, offered)

    def _backward(self, keep: list[int]) -> dict[int, float]:
        """Return the statistics of the features that stay."""
        critical, offered = self._critical_value(self._n_features), self.regression.offered
        while True:
            statistics = {f: self._beside_others(f) for f in self._features(self._entered)}
            needless = [f for f in statistics if f not in keep and statistics[f] <= critical]
            if not needless:
                self.regression = TermRegression(self._values, self._entered, offered)
                return statistics
            weakest = needless[quantised(np.array([statistics[f] for f in needless])).argmin()]
            self._entered = self._entered.only(~self._involving(weakest))

    def _beside_others(self, feature: int) -> float:
        involved, offered = self._involving(feature), self.regression.offered
        terms = offered.only(offered.feature == feature).joined(self._entered.only(involved))
        others = self._entered.only(~involved)
        return float(TermRegression(self._values, others, terms).statistics().max())

    def _offer_best_pair(self) -> bool:
        """Look for two columns that act only together, by a cluster-robust score test."""
        rows, residuals = self._rows, self.regression.components[-1]
        if not 1 < len(rows.ranks) <= _MOST_COLUMNS_IN_PAIRS:
            return False
        weighted = rows.ranks * residuals
        variances = np.square(weighted) @ np.square(rows.ranks).T
        by_pair = np.square(weighted @ rows.ranks.T) / variances.clip(1e-9)
        by_pair *= rows.feature[:, None] < rows.feature
        first, second = map(int, np.unravel_index(quantised(by_pair).argmax(), by_pair.shape))
        scores = weighted[first] * rows.ranks[second]
        drift = max(0.0, float(rows.autocorrelation(scores - scores.mean())))
        variance = np.square(rows.group_sums(scores)).sum().clip(1e-9) * (1 + drift) / (1 - drift)
        critical = self._critical_value(5 * by_pair.size)  # a tenth of the level, for all pairs
        if not by_pair.any() or scores.sum() ** 2 / variance <= critical:
            return False
        self.regression.offer(self._values.products_with(first, np.arange(len(rows.x)) == second))
        return True

    def _enter(self, term: int) -> None:
        entering = self.regression.offered.only(np.array([term]))
        self._entered = self._entered.joined(entering)
        self.regression.add(entering)
        if (column := int(entering.column[0])) not in self._partners:
            self._partners.append(column)
            among = np.isin(self._rows.feature, self._features(self._entered))
            among |= len(self._partners) <= _MOST_PARTNERS
            self.regression.offer(self._values.products_with(column, among))

    def _by_feature(self, statistics: Floats) -> Floats:
        best = np.full(self._n_features, -np.inf)
        np.maximum.at(best, self.regression.offered.feature, statistics)
        return best

    def _features(self, terms: Terms) -> list[int]:
        partners = self._rows.feature[terms.partner[terms.partner != NO_PARTNER]]
        return sorted({*terms.feature.tolist(), *partners.tolist()})

    def _involving(self, feature: int) -> Mask:
        terms = self._entered
        as_partner = (terms.partner != NO_PARTNER) & (self._rows.feature[terms.partner] == feature)
        return np.asarray((terms.feature == feature) | as_partner)
