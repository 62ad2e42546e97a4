"""What a metric is, and the sums that metrics share."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from consift.arrays import Floats


class Scored(NamedTuple):
    """Held-out rows, pooled over the folds of a split. Rows are always the last axis."""

    actual: Floats
    """Shape (outputs, rows), NaN where blank."""
    predicted: Floats
    """Shape (candidates, outputs, rows)."""
    naive: Floats
    """Shape (outputs, rows): the mean of the training rows of each row's fold."""
    class_blocks: tuple[slice, ...] = ()
    f2_cutoff: float | None = None
    positive: tuple[int | None, ...] = ()
    """By class target: its positive class, if it has two."""


class Metric(NamedTuple):
    parts: Callable[[Scored], Floats]
    """Values of shape (candidates, parts) whose mean is the score: one per target, or per row."""
    higher_is_better: bool
    scale_free: bool
    """Whether each target counts the same whatever its units."""
    for_classes: bool = False
    per_row: bool = False
    error: Callable[[float], float] = abs
    """Turns a score into a size of error, so that "1% worse" means the same for every metric."""

    def score(self, scored: Scored) -> Floats:
        """Return one score per candidate: NaN only where nothing could be scored."""
        return mean_of_known(self.parts(scored))

    def loss(self, score: float) -> float:
        """Return `score` with the sign that makes less better."""
        return -score if self.higher_is_better else score


def mean_of_known(values: Floats) -> Floats:
    """Return the mean over the last axis without NaNs, or NaN if there is nothing else.

    numpy adds a contiguous last axis in one fixed order, whatever the other axes hold. That is
    why a candidate's score is the same to the bit in any batch.
    """
    values = np.ascontiguousarray(values)
    mean: Floats = values.sum(axis=-1) / max(values.shape[-1], 1)
    if values.shape[-1] and not np.isnan(mean).any():
        return mean
    known = ~np.isnan(values)
    return ratio(np.where(known, values, 0.0).sum(axis=-1), known.sum(axis=-1).astype(float))


def ratio(top: Floats, bottom: Floats) -> Floats:
    """Divide, with NaN wherever `bottom` is 0."""
    return top / np.where(bottom == 0, np.nan, bottom)


def portable_log(values: Floats) -> Floats:
    """The natural logarithm from exact operations alone: numpy's last bit varies by CPU."""
    _, exponent = np.frexp(values * np.sqrt(2.0))
    mantissa = np.ldexp(values, 1 - exponent)  # between sqrt(1/2) and sqrt(2)
    odd = (mantissa - 1) / (mantissa + 1)
    square = odd * odd
    series = np.full_like(odd, 2 / 19)
    for power in range(17, 0, -2):
        series *= square
        series += 2 / power
    logarithm: Floats = odd * series + (exponent - 1) * 0.6931471805599453
    return logarithm
