"""How much each term explains of what some chosen terms leave of the targets."""

import numpy as np

from consift.arrays import Floats, Ints
from consift.selection.screening.clustering import Clustering
from consift.selection.screening.terms import ALONE, Terms, TermValues

_MOST_DIRECTIONS = 8
_ROWS_PER_DIRECTION = 6
_LARGEST_RESIDUAL = 3.5  # in standard deviations, so that one odd row cannot confirm a feature
_LEAST_INFLATION = 0.1
_NEGLIGIBLE = 1e-9


class Regression:
    """Least squares on the terms that were added so far. `terms` are those that may be added."""

    def __init__(self, values: TermValues, clustering: Clustering, terms: Terms) -> None:
        self.values, self.sample, self.clustering = values, values.sample, clustering
        self.terms = terms
        self._basis = np.empty((0, self.sample.y.shape[1]))
        self._residuals = self.sample.y
        self._sizes_left = terms.size

    @property
    def spare_rows(self) -> int:
        return self._basis.shape[1] - 1 - len(self._basis)

    def offer(self, terms: Terms) -> None:
        self.terms = self.terms.joined(terms)
        self._sizes_left = np.append(self._sizes_left, terms.size - self._along(terms, self._basis))

    def add(self, terms: Terms) -> None:
        start = stop = len(self._basis)
        basis = np.vstack([self._basis, self.values.of(terms)])
        for term in basis[start:]:
            for _ in range(2):  # or rounding would build up
                term -= basis[:stop] @ term @ basis[:stop]
            if (size := term @ term) > _NEGLIGIBLE * len(term):
                basis[stop], stop = term / np.sqrt(size), stop + 1
        self._basis, added = basis[:stop], basis[start:stop]
        self._residuals = self._residuals - self._residuals @ added.T @ added
        self._sizes_left = self._sizes_left - self._along(self.terms, added)

    def directions(self) -> Floats:
        """Return the residuals as orthonormal rows. Nothing is left once the fit is exact."""
        residuals = self._residuals * self.sample.measured
        reach = _LARGEST_RESIDUAL * np.sqrt(np.square(residuals).mean(axis=1, keepdims=True))
        residuals = self.left_of(residuals.clip(-reach, reach))
        residuals -= residuals.mean(axis=1, keepdims=True)
        squares, vectors = np.linalg.eigh(residuals @ residuals.T)
        most = min(_MOST_DIRECTIONS, max(1, self.spare_rows // _ROWS_PER_DIRECTION))
        least = max(_NEGLIGIBLE * residuals.shape[1], 1e-3 * squares.max(initial=0))
        kept = np.flatnonzero(squares > least)[-most:]
        directions: Floats = (vectors[:, kept] / np.sqrt(squares[kept])).T @ residuals
        return directions

    def weights(self, directions: Floats) -> Floats:
        """Return each term's weight: a chi-square, less what its share of the level costs."""
        terms = self.terms
        explained = self._along(terms, directions) * inverse(self._sizes_left, directions.shape[1])
        factor = bartlett_factor(self._independent_rows(directions), len(directions))
        return np.asarray(2 * terms.log_share - factor * np.log1p(-explained.clip(0, 1 - 1e-12)))

    def left_of(self, values: Floats) -> Floats:
        """Return what the fit does not explain of each row of `values`."""
        return values - values @ self._basis.T @ self._basis

    def _along(self, terms: Terms, vectors: Floats) -> Floats:
        """How much of each term's size lies in the span of some orthonormal vectors."""
        return np.asarray(np.square(self.values.times(terms, vectors)).sum(axis=1))

    def _independent_rows(self, directions: Floats) -> Floats:
        """The spare rows, divided by how much more a term's twins vary than independent rows would.

        This is Moulton's factor for groups, and Bartlett's for a series.
        """
        terms, clustering, ranks = self.terms, self.clustering, self.sample.ranks
        partners: Ints
        partners, place = np.unique(terms.partner, return_inverse=True)
        factors = np.where((partners == ALONE)[:, None], 1.0, ranks[partners])
        products, count = factors[:, None] * directions, max(len(directions), 1)
        inflation = (np.square(products).sum(axis=(1, 2)) / count).clip(1)[place]
        if (n_groups := len(clustering.sizes)) < factors.shape[1]:
            used = (np.square(clustering.group_sums(self._basis)) / clustering.sizes).sum()
            by_group = np.square(clustering.group_sums(products)).sum(axis=(1, 2)) / count
            by_group *= (
                self.spare_rows / factors.shape[1] * n_groups / max(n_groups - 1 - used, 0.5)
            )
            within = clustering.within_groups[terms.column]
            inflation = np.maximum(inflation, (1 - within) * inflation + within * by_group[place])
            # Changes within groups meet only the residuals' changes.
            between = (
                np.square(clustering.group_sums(directions)) / clustering.sizes
            ).sum() / count
            inside = (1 - between) * factors.shape[1] / (factors.shape[1] - n_groups)
            changes = self.sample.is_change[terms.column] & (terms.partner == ALONE)
            inflation[changes] = max(inside, _LEAST_INFLATION)
        if self.sample.in_time is not None:
            shared = clustering.persistence[terms.column] * (
                clustering.lag_one(products).sum(axis=1)[place] / count
            )
            inflation *= np.maximum(1, (1 + shared) / (1 - shared) / inflation.clip(1))
        rows: Floats = self.spare_rows / inflation
        return rows


def inverse(sizes: Floats, n_rows: int) -> Floats:
    """One over each sum of squares, and 0 for a term of which nothing is left."""
    return 1 / np.where(sizes > _NEGLIGIBLE * n_rows, sizes, np.inf)


def bartlett_factor(rows: Floats | float, n_directions: int) -> Floats:
    """Minus this times the log of a term's unexplained share is nearly a chi-square."""
    return np.asarray(np.maximum(rows - (n_directions + 2) / 2, 0.0))
