"""Find columns that sum to the same total in every row, as the parts of a mixture do."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from consift.arrays import Floats, Ints
from consift.data.blanks import medians
from consift.data.dataset import Dataset
from consift.inspection.likeness import spectra
from consift.prediction.remoteness import some_rows

_MOST_ROWS, _MOST_COLUMNS = 500, 400
"""The least-squares problem is solved on a sample of the rows, and needs more rows than columns."""
_MOST_ROUNDS = 8
"""Each round finds the steadiest totals among the columns that are left."""
_SAME_WEIGHT = 1.25
"""The parts of one total have equal weights, to within this factor."""
_STEADY = 0.06
"""How much a total may vary, against a sum of as many parts that are unrelated."""
_FEWEST_SPARE_ROWS = 4
"""Beyond one for each part. With fewer, some columns have a steady sum by chance."""
_KEEPING_SHARE = 0.95
"""Of the rows. The others may miss the total by a slip of the pen."""


class Total(NamedTuple):
    columns: Ints
    """Positions in the dataset's `x`."""
    sum: float
    slack: float
    """How far from `sum` the training rows are, by rounding, apart from a few slips."""


def totals_in(dataset: Dataset) -> list[Total]:
    if Total not in dataset.derived:
        dataset.derived[Total] = list(_totals(dataset))
    totals: list[Total] = dataset.derived[Total]
    return totals


def _totals(dataset: Dataset) -> Iterator[Total]:
    x = dataset.x[some_rows(np.arange(len(dataset.x)), _MOST_ROWS)]
    filled = np.where(np.isnan(x), medians(x), x)
    is_number = np.array([column.category is None for column in dataset.columns])
    left = np.flatnonzero(is_number & (filled.min(axis=0) >= 0) & (np.ptp(filled, axis=0) > 0))
    if len(left) > _MOST_COLUMNS:  # A spectrum's channels are no ingredients.
        channels = {name for own in spectra(dataset) for name in own["features"]}
        left = left[[dataset.columns[at].source not in channels for at in left.tolist()]]
    for _ in range(_MOST_ROUNDS):
        if not 2 <= len(left) <= _MOST_COLUMNS:
            return
        complete = ~np.isnan(x[:, left]).any(axis=1)
        rows = filled[complete] if complete.mean() > 0.5 else filled
        found = [
            total
            for parts in _equally_weighted(rows[:, left])
            for own in _apart(rows, left[parts])
            if (total := _as_total(x, own))
        ]
        if not found:
            return
        for total in found:
            if np.isin(total.columns, left).all():
                yield total
                left = np.setdiff1d(left, total.columns)


def _equally_weighted(x: Floats) -> Iterator[Ints]:
    """Yield sets of columns with about the same weight in the steadiest weighted sum."""
    from scipy.optimize import nnls

    spread = np.where(np.ptp(x, axis=0) > 0, x.std(axis=0), np.inf)
    scores = (x - x.mean(axis=0)) / spread / np.sqrt(len(x))
    system = np.vstack([scores, np.isfinite(spread)])
    shares = nnls(system, np.append(np.zeros(len(x)), 1), maxiter=50 * x.shape[1])[0]
    weights, seen = shares / spread, np.zeros(len(shares), bool)
    for column in np.argsort(-shares)[: np.count_nonzero(shares)]:
        if not seen[column]:
            alike = (weights * _SAME_WEIGHT > weights[column]) & (
                weights < weights[column] * _SAME_WEIGHT
            )
            seen |= alike
            yield np.flatnonzero(alike)


def _apart(x: Floats, columns: Ints) -> Iterator[Ints]:
    """Yield `columns` as separate mixtures, if they are. Two of those also have a joint total."""
    if len(columns) < 4 or len(x) <= 2 * len(columns):
        yield columns
        return
    variances, directions = np.linalg.eigh(np.cov(x[:, columns].T))
    steady = directions[:, variances < _STEADY**2 * variances.mean()]
    together = steady @ steady.T > 0.5 / len(columns)
    sets = np.unique(together, axis=0)
    is_partition = (sets.sum(axis=0) == 1).all() and (sets.sum(axis=1) > 1).all()
    yield from (columns[own] for own in sets) if is_partition else [columns]


def _as_total(x: Floats, columns: Ints) -> Total | None:
    parts = x[:, columns]
    parts = parts[~np.isnan(parts).any(axis=1)]
    if len(columns) < 2 or len(np.unique(parts, axis=0)) < min(len(columns) + 1, 3):
        return None
    sums = parts.sum(axis=1)
    total = float(np.median(sums))
    slack = float(np.quantile(np.abs(sums - total), _KEEPING_SHARE))
    is_steady = slack < _STEADY * np.sqrt(parts.var(axis=0).sum())
    enough = len(parts) >= len(columns) + _FEWEST_SPARE_ROWS
    return Total(columns, float(f"{total:.10g}"), slack) if is_steady and enough and total else None
