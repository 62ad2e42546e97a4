"""The terms through which a feature may act: a line, cosines of its ranks, or a product.

The cosines are the components of Neyman's smooth test (Eubank and Hart 1992), so the first is
monotone, the second is a bend, and later ones are waves.
"""

from typing import NamedTuple

import numpy as np

from consift.arrays import Floats, Ints, Mask
from consift.selection.screening.standardised_rows import StandardisedRows

NO_PARTNER = -1

_MOST_COSINES, _MOST_CELLS = 8, 10_000_000
"""A table that would take more cells gets fewer cosines, but at least two."""
_SHARE_OF_A_PRODUCT = 0.04


class Terms(NamedTuple):
    """Each array has one value per term. `TermValues` has the terms' values."""

    feature: Ints
    column: Ints
    partner: Ints
    """The column whose ranks multiply those of `column`, or NO_PARTNER."""
    row: Ints
    """Where its values are: among the main terms, or for a product among the ranks."""
    log_share: Floats
    """Its weight in a weighted Bonferroni test of its feature. Most effects are plain."""
    sum_of_squares: Floats

    def only(self, wanted: Mask | Ints) -> "Terms":
        return Terms._make(part[wanted] for part in self)

    def joined(self, others: "Terms") -> "Terms":
        return Terms(*(np.concatenate(parts) for parts in zip(self, others, strict=True)))


class TermValues:
    """The centred values of all terms. Products are too many to keep, and are made when needed."""

    def __init__(self, rows: StandardisedRows) -> None:
        self.rows = rows
        self._widths = np.bincount(rows.feature)[rows.feature]
        n_values = (np.diff(np.sort(rows.ranks)) > 0).sum(axis=1) + 1
        n_values[rows.is_within] = 2  # a curve in a deviation would differ between groups again
        curved = np.flatnonzero(n_values > 2)
        ranks = rows.ranks[curved] - rows.ranks[curved].min(axis=1, keepdims=True)
        n_cosines = int(np.clip(_MOST_CELLS // max(ranks.size, 1), 2, _MOST_COSINES))
        # cos(k t) is the k-th Chebyshev polynomial of cos(t).
        first = np.cos(np.pi * ranks / ranks.max(axis=1, keepdims=True))
        cosines = np.polynomial.chebyshev.chebvander(first, n_cosines)
        frequency, at = np.nonzero(np.arange(1, n_cosines + 1)[:, None] < n_values[curved])
        self._main = np.vstack([rows.x, cosines[at, :, frequency + 1]])
        self._main -= self._main.mean(axis=1, keepdims=True)
        column = np.append(np.arange(len(rows.x)), curved[at])
        shares = np.append(np.ones(len(rows.x)), 1 / (frequency + 2) ** 2)
        shares /= np.bincount(rows.feature[column], shares)[rows.feature[column]]
        self.main_terms = Terms(
            feature=rows.feature[column],
            column=column,
            partner=np.full(len(column), NO_PARTNER),
            row=np.arange(len(column)),
            log_share=np.log(shares),
            sum_of_squares=np.einsum("ij,ij->i", self._main, self._main),
        )
        """Each column's line, in the columns' order, and then the cosines."""

    def products_with(self, partner: int, among: Mask) -> Terms:
        """Return the products of one column with those of other features `among` the columns."""
        feature, ranks = self.rows.feature, self.rows.ranks
        others = np.flatnonzero((feature != feature[partner]) & among)
        values = ranks[others] * ranks[partner]
        return Terms(
            feature=feature[others],
            column=others,
            partner=np.full(len(others), partner),
            row=others,
            log_share=np.log(_SHARE_OF_A_PRODUCT / self._widths[others]),
            sum_of_squares=values.var(axis=1) * values.shape[1],
        )

    def of(self, terms: Terms) -> Floats:
        """Return shape (terms, rows)."""
        ranks, is_main = self.rows.ranks, terms.partner == NO_PARTNER
        values = np.empty((len(is_main), ranks.shape[1]))
        values[is_main] = self._main[terms.row[is_main]]
        products = ranks[terms.row[~is_main]] * ranks[terms.partner[~is_main]]
        values[~is_main] = products - products.mean(axis=1, keepdims=True)
        return values

    def times(self, terms: Terms, vectors: Floats) -> Floats:
        """Return `of(terms) @ vectors.T` for centred vectors, without making many products."""
        ranks, is_main = self.rows.ranks, terms.partner == NO_PARTNER
        if len(is_main) < len(ranks):
            return self.of(terms) @ vectors.T
        inner = np.empty((len(is_main), len(vectors)))
        inner[is_main] = (self._main @ vectors.T)[terms.row[is_main]]
        partners, place = np.unique(terms.partner[~is_main], return_inverse=True)
        weighted = (ranks[partners, None] * vectors).reshape(-1, ranks.shape[1])
        by_partner = (ranks @ weighted.T).reshape(len(ranks), len(partners), len(vectors))
        inner[~is_main] = by_partner[terms.row[~is_main], place]
        return inner
