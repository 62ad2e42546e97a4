"""Least squares on a subset, and on every subset one column away, from one factorisation.

With collinear columns many fits are equally good on the training rows, but differ on others.
scikit-learn takes the one with the smallest coefficients, and so do these updates (Greville's
formulas for the pseudoinverse). Columns that are nearly but not quite collinear are marked unsure.
"""

import math
from typing import NamedTuple

import numpy as np

from consift.arrays import Floats, Mask

# Shares of the largest singular value.
_NEGLIGIBLE = 1e-11
_CUT = 1e-6  # `LinearRegression` ignores smaller ones
_CLEAR = 1.01 * _CUT
# Normal equations square those shares. They are several times quicker than an SVD but lose twice
# as many digits, so they serve only if no share lies between these two.
_ROUNDING, _WELL_CONDITIONED = 1e-13, 1e-7
# A column's share in the null space is either rounding error or clearly there.
_NOT_REDUNDANT, _REDUNDANT = 1e-13, 1e-7


def coefficients(x: Floats, y: Floats) -> Floats:
    """Return `LinearRegression`'s `coef_` for centred columns and targets."""
    if len(x) > x.shape[1]:
        found = _solve_normal(x.T @ x, x.T @ y)
    else:
        weights = _solve_normal(_with_constant(x @ x.T), y)
        found = None if weights is None else x.T @ weights
    return np.transpose(np.linalg.lstsq(x, y, rcond=_CUT)[0] if found is None else found)


def row_weights(products: Floats, y: Floats) -> Floats:
    """Return that fit as a mix of the rows, given only their dot products after centring."""
    found = _solve_normal(_with_constant(products), y)
    if found is None:
        found = np.linalg.pinv(products, _CUT**2, hermitian=True) @ y
    return found.T


def _with_constant(products: Floats) -> Floats:
    """Centring empties the constant direction. The targets have none of it, so it may be filled."""
    filled: Floats = products + products.trace() / products.size
    return filled


def _solve_normal(gram: Floats, right: Floats) -> Floats | None:
    """Return the smallest solution, or None if columns are nearly but not quite collinear."""
    from scipy.linalg import lapack  # slow to import, and forests do without

    factor, solution, failed = lapack.dposv(gram, right)
    share = 0.0 if failed else lapack.dpocon(factor, lapack.dlange("1", gram))[0]
    if share > _ROUNDING:
        return solution if share > _WELL_CONDITIONED else None
    factor, order, rank, _ = lapack.dpstrf(gram, _ROUNDING * gram.diagonal().max())
    if not 0 < rank < len(gram):
        return None
    root = np.triu(factor[:rank])[:, np.argsort(order)]  # gram is root.T @ root
    inverse_root = _solve_normal(root @ root.T, root)
    return None if inverse_root is None else inverse_root.T @ (inverse_root @ right)


class Changes(NamedTuple):
    """For each column, the predictions change by the outer product of its `weights` and `rows`."""

    weights: Floats
    """Shape (columns, outputs)."""
    rows: Floats
    """Shape (columns, new rows)."""
    sure: Mask
    """False where rounding could make the update differ from a fresh fit."""


class Factorisation:
    """Takes standardised columns for the training rows and the new rows, and raw targets."""

    def __init__(self, x: Floats, y: Floats, new: Floats) -> None:
        left, singular, right = np.linalg.svd(x, full_matrices=False)
        self._largest = float(singular.max(initial=0.0))
        rank = np.count_nonzero(singular > _CLEAR * self._largest)
        self._sure = bool(np.all(singular[rank:] <= _NEGLIGIBLE * self._largest))
        self._left, self._singular, self._right = left[:, :rank], singular[:rank], right[:rank]
        self._inflation = float(np.square(1 / self._singular).max(initial=0.0))
        mean = y.sum(axis=0) / len(y)
        explained = self._left.T @ (y - mean)
        self._residuals = y - mean - self._left @ explained
        # Coefficients and new rows are kept in the basis of the right singular vectors.
        self._coefficients = explained / self._singular[:, None]
        self._raw_new = new
        self._new = new @ self._right.T
        self.predicted: Floats = (self._new @ self._coefficients + mean).T
        """Shape (outputs, new rows)."""

    def adding(self, x: Floats, new: Floats) -> Changes:
        """Return what each of these standardised columns would change, if it alone were added."""
        overlap = self._left.T @ x
        orthogonal = x - self._left @ overlap
        loadings = overlap / self._singular[:, None]  # each column, fitted from those in use
        orthogonal_size = np.square(orthogonal).sum(axis=0)
        loadings_size = 1 + np.square(loadings).sum(axis=0)
        largest = math.sqrt(self._largest**2 + len(x))
        new_square = orthogonal_size / loadings_size  # about that of the added singular value
        independent = self._stays_clear(new_square, largest)
        dependent = (new_square <= (_NEGLIGIBLE * largest) ** 2) & (
            self._inflation * (_CLEAR * largest) ** 2 < 1
        )
        weights = np.where(
            independent[:, None],
            orthogonal.T @ self._residuals / np.where(independent, orthogonal_size, 1.0)[:, None],
            loadings.T @ self._coefficients / loadings_size[:, None],
        )
        sure = (independent | dependent) & self._sure
        return Changes(weights, (new - self._new @ loadings).T, sure)

    def removing(self) -> Changes:
        """Return what each column in use would change, if it alone were removed."""
        leverage = self._right / self._singular[:, None]
        inflation = np.square(leverage).sum(axis=0)
        redundancy = 1 - np.square(self._right).sum(axis=0)  # above 0 if others can stand in
        replaceable = (redundancy > _REDUNDANT) & self._stays_clear(
            redundancy / inflation, self._largest
        )
        rows = np.where(
            replaceable,
            self._raw_new - self._new @ self._right,
            self._new @ (leverage / self._singular[:, None]),
        )
        weights = self._right.T @ self._coefficients
        weights /= -np.where(replaceable, redundancy, inflation)[:, None]
        return Changes(weights, rows.T, (replaceable | (redundancy < _NOT_REDUNDANT)) & self._sure)

    def _stays_clear(self, square: Floats, largest: float) -> Mask:
        """Whether no singular value falls to the cut, when one of about sqrt(square) joins them."""
        return (self._inflation + 1 / square) * (_CLEAR * largest) ** 2 < 1
