"""The test statistic of each term, given the terms that have entered a least-squares fit."""

import numpy as np

from consift.arrays import Floats
from consift.selection.screening.terms import NO_PARTNER, Terms, TermValues

_MOST_COMPONENTS, _ROWS_PER_COMPONENT = 8, 6
_LARGEST_RESIDUAL = 3.5  # in standard deviations, so that one outlier cannot confirm a feature


class TermRegression:
    """Least squares by Gram-Schmidt. `offered` are the terms whose statistics it gives."""

    def __init__(self, values: TermValues, entered: Terms, offered: Terms) -> None:
        self.values, self.rows, self.offered = values, values.rows, offered
        self.residuals = self.rows.y
        self._basis = np.empty((0, self.rows.y.shape[1]))
        self._unexplained = offered.sum_of_squares
        self.add(entered)

    @property
    def residual_df(self) -> int:
        return self._basis.shape[1] - 1 - len(self._basis)

    def offer(self, terms: Terms) -> None:
        self.offered = self.offered.joined(terms)
        unexplained = terms.sum_of_squares - self._projected_squares(terms, self._basis)
        self._unexplained = np.append(self._unexplained, unexplained)

    def add(self, terms: Terms) -> None:
        start = stop = len(self._basis)
        basis = np.vstack([self._basis, self.values.of(terms)])
        for term in basis[start:]:
            for _ in range(2):  # reorthogonalised, or rounding would build up
                term -= basis[:stop] @ term @ basis[:stop]
            if (size := term @ term) > 1e-9 * len(term):
                basis[stop], stop = term / np.sqrt(size), stop + 1
        self._basis, added = basis[:stop], basis[start:stop]
        self.residuals = self.residuals - self.residuals @ added.T @ added
        self._unexplained = self._unexplained - self._projected_squares(self.offered, added)
        residuals = self.residuals * self.rows.measured
        limit = _LARGEST_RESIDUAL * np.sqrt(np.square(residuals).mean(axis=1, keepdims=True))
        winsorised = self.partialled_out(residuals.clip(-limit, limit))
        self.components = principal_components(winsorised, self.residual_df)
        """Of the residuals, as orthonormal rows. There are none once the fit is exact."""

    def statistics(self) -> Floats:
        """Return each offered term's Wilks' lambda on the chi-square scale, less its penalty.

        The penalty is that of its share in a weighted Bonferroni test.
        """
        terms, components = self.offered, self.components
        explained = self._projected_squares(terms, components)
        explained *= reciprocal(self._unexplained, components.shape[1])
        factor = bartlett_factor(self.residual_df / self._design_effects(), len(components))
        return np.asarray(2 * terms.log_share - factor * np.log1p(-explained.clip(0, 1 - 1e-12)))

    def partialled_out(self, values: Floats) -> Floats:
        """Return the residuals of each row of `values` on the entered terms."""
        return values - values @ self._basis.T @ self._basis

    def _projected_squares(self, terms: Terms, orthonormal: Floats) -> Floats:
        return np.asarray(np.square(self.values.times(terms, orthonormal)).sum(axis=1))

    def _design_effects(self) -> Floats:
        """Return how much more each statistic varies than it would for independent rows.

        This is White's factor for a product, Moulton's for groups and Bartlett's for a series.
        """
        terms, rows, components = self.offered, self.rows, self.components
        n_rows, n_groups, count = len(rows.groups), len(rows.group_sizes), max(len(components), 1)
        partners, place = np.unique(terms.partner, return_inverse=True)
        multipliers = np.where((partners == NO_PARTNER)[:, None], 1.0, rows.ranks[partners])
        scores = multipliers[:, None] * components
        effects = (np.square(scores).sum(axis=(1, 2)) / count).clip(1)[place]
        if rows.has_groups:
            df_used = (np.square(rows.group_sums(self._basis)) / rows.group_sizes).sum()
            clustered = np.square(rows.group_sums(scores)).sum(axis=(1, 2)) / count
            clustered *= self.residual_df / n_rows * n_groups / max(n_groups - 1 - df_used, 0.5)
            correlation = rows.intraclass_correlations[terms.column]
            effects = np.maximum(effects, effects + correlation * (clustered[place] - effects))
            # Deviations from group means meet only the residuals' variance within groups.
            between = (np.square(rows.group_sums(components)) / rows.group_sizes).sum() / count
            is_within = rows.is_within[terms.column] & (terms.partner == NO_PARTNER)
            effects[is_within] = max((1 - between) * n_rows / (n_rows - n_groups), 1e-3)
        if rows.time_order is not None:
            shared = rows.autocorrelation(scores).sum(axis=1)[place] / count
            shared *= rows.persistence[terms.column]
            effects *= np.maximum(1, (1 + shared) / (1 - shared) / effects.clip(1))
        return np.asarray(effects)


def principal_components(values: Floats, df: int) -> Floats:
    """Return the leading ones as orthonormal rows, as many as `df` degrees of freedom support."""
    centred = values - values.mean(axis=1, keepdims=True)
    variances, vectors = np.linalg.eigh(centred @ centred.T)
    most = min(_MOST_COMPONENTS, max(1, df // _ROWS_PER_COMPONENT))
    least = max(1e-9 * centred.shape[1], 1e-3 * variances.max(initial=0))
    kept = np.flatnonzero(variances > least)[-most:]
    return np.asarray((vectors[:, kept] / np.sqrt(variances[kept])).T @ centred)


def reciprocal(sums_of_squares: Floats, n_rows: int) -> Floats:
    """It is 0 for a term that the entered ones explain to within rounding error."""
    return 1 / np.where(sums_of_squares > 1e-9 * n_rows, sums_of_squares, np.inf)


def bartlett_factor(df: Floats | float, n_components: int) -> Floats:
    """Minus this times the log of Wilks' lambda is nearly a chi-square."""
    return np.asarray(np.maximum(df - (n_components + 2) / 2, 0.0))
