"""Find columns that sum to a constant or to another column, as the parts of a mixture do."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from consift.arrays import Floats, Ints, Mask
from consift.data.blanks import medians
from consift.data.dataset import Dataset
from consift.inspection.similar_features import spectra
from consift.prediction.distances import some_rows

_MOST_CELLS, _MOST_COLUMNS, _MOST_WHOLES = 200_000, 400, 12
_REWEIGHTINGS, _MOST_SETS = 3, 3
_SAME_WEIGHT = 1.25
"""The parts of one total have equal weights, to within this factor."""
_STEADY, _MOST_SLACK = 0.2, 0.05
"""A total's slack is at most this share of the SD that unrelated parts give, and this of itself."""
_FEWEST_SPARE_ROWS = 4
"""Beyond one for each part. With fewer, some columns have a steady sum by chance."""
_KEEPING_SHARE = 0.95
_LEAST_MISS, _MISS_IN_SLACKS = 0.02, 3


class Total(NamedTuple):
    parts: Ints
    """Positions in the dataset's `x`."""
    sum: float
    slack: float
    """How far from `sum` the training rows are, apart from a few slips."""
    whole: int | None = None
    """The column that the parts sum to, if any. `sum` and `slack` are then shares of it."""

    @property
    def columns(self) -> Ints:
        return self.parts if self.whole is None else np.append(self.parts, self.whole)

    def is_broken(self, x: Floats) -> Mask:
        """`x` has `columns`. With a blank part, only a sum that is too large shows."""
        parts, unit = x[:, : len(self.parts)], 1.0 if self.whole is None else x[:, -1]
        allowed = max(_MISS_IN_SLACKS * self.slack, _LEAST_MISS * self.sum)
        too_much = np.nansum(parts, axis=1) > (self.sum + allowed) * unit
        return np.asarray(too_much | (parts.sum(axis=1) < (self.sum - allowed) * unit))


def totals_in(dataset: Dataset) -> list[Total]:
    return dataset.cached(Total, lambda: list(_totals(dataset)))


def _totals(dataset: Dataset) -> Iterator[Total]:
    channels = {name for spectrum in spectra(dataset) for name in spectrum["features"]}
    is_number = [c.category is None and c.source not in channels for c in dataset.columns]
    left = np.flatnonzero(is_number & (np.fmin.reduce(dataset.x) >= 0))
    if not 2 <= len(left) <= _MOST_COLUMNS:
        return
    x = dataset.x[some_rows(np.arange(len(dataset.x)), _MOST_CELLS // len(left))]
    while total := _steadiest(x, left):
        yield total
        left = np.setdiff1d(left, total.parts)
    for whole in left[np.argsort(-medians(x[:, left]), kind="stable")][:_MOST_WHOLES].tolist():
        shares = x[x[:, whole] > 0] / x[x[:, whole] > 0, whole, None]
        smaller = (shares[:, left] > 1).sum(axis=0) <= (1 - _KEEPING_SHARE) * len(x)
        parts = left[smaller & (left != whole)]
        if len(shares) >= _KEEPING_SHARE * len(x) and (total := _steadiest(shares, parts, 1)):
            yield total._replace(whole=whole)
            left = np.setdiff1d(left, total.parts)


def _steadiest(x: Floats, columns: Ints, wanted: float | None = None) -> Total | None:
    """Return a total among `columns`, if they have one, with the `wanted` sum if that is given."""
    complete = ~np.isnan(x[:, columns]).any(axis=1)
    x = x[complete] if complete.mean() > 0.5 else x
    filled = np.where(np.isnan(x[:, columns]), medians(x[:, columns]), x[:, columns])
    for chosen in _equally_weighted(filled) if len(columns) > 1 else ():
        parts = columns[_polished(filled, chosen, wanted)]
        rows = x[:, parts][~np.isnan(x[:, parts]).any(axis=1)]
        if len(rows) < len(parts) + _FEWEST_SPARE_ROWS or len(np.unique(rows, axis=0)) < 3:
            continue
        total = wanted or float(np.median(rows.sum(axis=1)))
        misses = np.abs(rows.sum(axis=1) - total)
        slack = float(np.quantile(misses, _KEEPING_SHARE, method="lower"))
        unrelated = np.sqrt(rows[misses <= slack].var(axis=0).sum())
        if len(parts) > 1 and slack < min(_STEADY * unrelated, _MOST_SLACK * total):
            # Rounded parts sum to 99.9 or 100.1, and what was meant is the roundest number nearby.
            roundings = (round(total, decimals) for decimals in range(-2, 10))
            meant = next((r for r in roundings if abs(r - total) <= slack + 1e-10 * total), total)
            # Two mixtures have a joint total too, and without one part the other mixture shows.
            rest = np.delete(parts, rows.var(axis=0).argmax())
            return (not wanted and _steadiest(x, rest)) or Total(parts, meant, slack)
    return None


def _equally_weighted(x: Floats) -> Iterator[Mask]:
    """Yield sets of columns with about the same weight in the steadiest weighted sum.

    That is non-negative least squares, reweighted so that a few slips do not count.
    """
    from scipy.optimize import nnls

    spread, trust = np.where(np.ptp(x, axis=0) > 0, x.std(axis=0), np.inf), np.ones(len(x))
    for _ in range(_REWEIGHTINGS):
        scores = (x - np.average(x, 0, trust)) / spread
        system = np.vstack([scores * np.sqrt(trust / trust.sum())[:, None], np.isfinite(spread)])
        shares = nnls(system, np.append(np.zeros(len(x)), 1), maxiter=50 * x.shape[1])[0]
        misses = np.abs(scores @ shares - np.median(scores @ shares))
        trust = 1 / (misses**2 + np.quantile(misses, 0.8) ** 2 + 1e-20)
    weights, taken = shares / spread, shares == 0
    for _ in range(_MOST_SETS):
        if not taken.all():
            ratios = weights / weights[(shares * ~taken).argmax()]
            yield (alike := (ratios < _SAME_WEIGHT) & (ratios > 1 / _SAME_WEIGHT))
            taken = taken | alike


def _polished(x: Floats, chosen: Mask, wanted: float | None) -> Mask:
    """Add or drop one part at a time, while that makes the sum steadier."""
    while chosen.sum() > 1:
        sums = (x @ chosen)[:, None] + np.c_[np.zeros(len(x)), x * np.where(chosen, -1, 1)]
        misses = np.abs(sums - (wanted or np.median(sums, axis=0)))
        best = np.sqrt(misses.round(9)).sum(axis=0).argmin()
        if not best:
            break
        chosen = chosen ^ (np.arange(len(chosen)) == best - 1)
    return chosen
