"""How noisy the measurements are, from two kinds of error that each overstate it.

Held-out errors include whatever the search got wrong without those rows, which in a designed
experiment is much. A plain regression's residuals include whatever it is too stiff for.
"""

from collections.abc import Sequence
from itertools import product
from typing import NamedTuple

import numpy as np

from consift.arrays import Floats, Ints
from consift.inspection.basis import Basis, additive_span, measured_alike

_FEWEST_SPARE = 6
"""The residual degrees of freedom that the plain regression needs in order to count."""
_ENOUGH_CLUSTERS = 500
"""With so many, held-out errors are close to the noise."""


class Noise(NamedTuple):
    errors: Floats
    """Shape (rows, outputs), and NaN where there is none."""
    clusters: Ints
    """Rows that share one err together."""
    df: Floats
    """Degrees of freedom, by output."""

    def sizes(self, otherwise: Floats) -> Floats:
        sizes = _root_mean_square(self.errors)
        return np.where(np.isinf(sizes), otherwise, sizes)


def noise_of(
    y: Floats,
    held_out: Floats,
    clusters: Ints,
    bases: Sequence[Basis],
    pairs: Sequence[tuple[int, int]],
) -> Noise:
    """`held_out` are predictions of `y`, and `pairs` the axes that interact."""
    noise = Noise(y - held_out, clusters, np.ones(y.shape[1]))
    for outputs, rows in measured_alike(~np.isnan(noise.errors)):
        noise.df[outputs] = max(len(np.unique(clusters[rows])) - 1, 1)
    slopes = [basis.at_rows[:, basis.degrees == 1].T for basis in bases]
    products = [one * other for a, b in pairs for one, other in product(slopes[a], slopes[b])]
    for outputs, rows in measured_alike(~np.isnan(y)):
        count = len(np.unique(clusters[rows]))
        if not len(bases) + _FEWEST_SPARE < count < _ENOUGH_CLUSTERS:
            continue
        span = additive_span(bases, rows, count, products)
        if (spare := count - span.shape[1]) >= _FEWEST_SPARE:
            measured, plain = y[rows][:, outputs], np.full_like(y, np.nan)
            plain[rows[:, None], outputs] = (measured - span @ (span.T @ measured)) * np.sqrt(
                count / spare
            )
            smaller = _root_mean_square(plain) < _root_mean_square(noise.errors)
            noise.errors[:, smaller], noise.df[smaller] = plain[:, smaller], spare
    return noise


def _root_mean_square(errors: Floats) -> Floats:
    """Infinite where there are none."""
    counts = (~np.isnan(errors)).sum(axis=0)
    squares = np.nansum(np.square(errors), axis=0) / counts.clip(1)
    return np.where(counts, np.sqrt(squares), np.inf)
