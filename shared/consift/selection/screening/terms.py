"""The terms through which a feature may act: a line, a cubic in its ranks, or a product."""

from typing import NamedTuple

import numpy as np

from consift.arrays import Floats, Ints, Mask
from consift.selection.screening.sample import Sample

ALONE = -1

# Each feature's share of the test's level is divided among its terms. Most effects are plain.
_STRAIGHT, _RANKED, _BENT, _WAVY, _PRODUCTS = 0.5, 0.15, 0.12, 0.03, 0.2
_USUAL_PARTNERS = 5
_FEW_ROWS = 0.3
"""Up to this share of a table, copying the rows costs less than multiplying the others too."""
_MOST_VALUES_OF_A_LEVEL = 5
"""With more, a column's ranks are a term besides its values."""


class Terms(NamedTuple):
    """Each array has one value per term. `TermValues` has the terms' values."""

    feature: Ints
    column: Ints
    """Of the sample: the one that the term is made from."""
    partner: Ints
    """The column of `Sample.ranks` that the term is multiplied by, or ALONE."""
    row: Ints
    """Where its values are: among the main terms if it is alone, or else among the ranks."""
    log_share: Floats
    size: Floats
    """The sum of its squares."""

    def only(self, wanted: Mask | Ints) -> "Terms":
        return Terms._make(part[wanted] for part in self)

    def joined(self, others: "Terms") -> "Terms":
        return Terms(*(np.concatenate(parts) for parts in zip(self, others, strict=True)))


class TermValues:
    """The centred values of a sample's terms. Products are too many to keep, and are made anew."""

    def __init__(self, sample: Sample) -> None:
        self.sample = sample
        self._widths = np.bincount(sample.feature)[sample.feature]
        n_values = (np.diff(np.sort(sample.ranks)) > 0).sum(axis=1) + 1
        ranked = n_values > _MOST_VALUES_OF_A_LEVEL
        n_values[sample.is_change] = 2  # a power of a change would differ between groups again
        square, cube = (sample.ranks[n_values > power] for power in (2, 3))
        # Less 1.8 times the ranks, their cube no longer goes with them.
        self._main = np.vstack(
            [sample.x, sample.ranks[ranked], square * square, cube * (cube * cube - 1.8)]
        )
        self._main -= self._main.mean(axis=1, keepdims=True)
        kinds = [n_values > 1, ranked, n_values > 2, n_values > 3]
        shares = np.column_stack(kinds) * [_STRAIGHT, _RANKED, _BENT, _WAVY]
        shares *= (1 - _PRODUCTS) / shares.sum(axis=1, keepdims=True) / self._widths[:, None]
        kind, column = np.nonzero(kinds)
        self.main_terms = Terms(
            feature=sample.feature[column],
            column=column,
            partner=np.full(len(column), ALONE),
            row=np.arange(len(column)),
            log_share=np.log(shares[column, kind]),
            size=np.einsum("ij,ij->i", self._main, self._main),
        )
        """Each column's straight line, in the columns' order, and then its other shapes."""

    def products_with(self, partner: int, among: Mask | None = None) -> Terms:
        """Each other column, or each of those `among`, times this one."""
        feature, ranks = self.sample.feature, self.sample.ranks
        others = np.flatnonzero((feature != feature[partner]) & (True if among is None else among))
        values = ranks[others]
        values *= ranks[partner]
        return Terms(
            feature=feature[others],
            column=others,
            partner=np.full(len(others), partner),
            row=others,
            log_share=np.log(_PRODUCTS / _USUAL_PARTNERS / self._widths[others]),
            size=np.einsum("ij,ij->i", values, values) - values.sum(axis=1) ** 2 / values.shape[1],
        )

    def of(self, terms: Terms) -> Floats:
        """Return shape (terms, rows)."""
        ranks, alone = self.sample.ranks, terms.partner == ALONE
        values = np.empty((len(alone), ranks.shape[1]))
        values[alone] = self._main[terms.row[alone]]
        products = ranks[terms.row[~alone]] * ranks[terms.partner[~alone]]
        values[~alone] = products - products.mean(axis=1, keepdims=True)
        return values

    def times(self, terms: Terms, vectors: Floats) -> Floats:
        """Return `of(terms) @ vectors.T` for centred vectors, without making the products."""
        ranks, alone = self.sample.ranks, terms.partner == ALONE
        found = np.empty((len(alone), len(vectors)))
        by_row, at = _rows_times(self._main, terms.row[alone], vectors)
        found[alone] = by_row[at]
        partners, place = np.unique(terms.partner[~alone], return_inverse=True)
        weighted = (ranks[partners, None] * vectors).reshape(-1, ranks.shape[1])
        by_row, at = _rows_times(ranks, terms.row[~alone], weighted)
        found[~alone] = by_row.reshape(len(by_row), len(partners), len(vectors))[at, place]
        return found


def _rows_times(table: Floats, rows: Ints, vectors: Floats) -> tuple[Floats, Ints]:
    """Return `table @ vectors.T` for at least these rows, and where each of them is in it."""
    if len(rows) < _FEW_ROWS * len(table):
        return table[rows] @ vectors.T, np.arange(len(rows))
    return table @ vectors.T, rows
