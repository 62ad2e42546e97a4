"""Values for the columns that the model does not use, so that a design is a whole recipe."""

import numpy as np

from consift.arrays import Floats, Mask
from consift.design.space import Space
from consift.models.solvers.ridge import fit_ridge
from consift.prediction.remoteness import nearest

_MOST_SETTINGS = 5
"""A column with no more values than this has settings, between which nothing was made."""
_MOST_CELLS, _FEWEST_ROWS = 200_000, 100
"""The size of the sample for the regression."""
_SKEWED = 1.0
"""Beyond this skewness, a column's mean is no usual value."""


def completed(space: Space, values: Floats, count: int) -> Floats:
    """Return up to `count` whole recipes.

    Categories, settings and optional ingredients come from the most similar training row. Other
    numbers take what is usual beside the rest: the model's prediction is for their usual values,
    and one row's extremes would add an error if they have a small effect after all. If `values`
    are too few, the first is also completed from further training rows.
    """
    seen, settled = space.seen, space.settled
    own, training = space.standardised(values, settled), space.standardised(seen, settled)
    rows = _allowed(space, np.where(settled, values, seen[nearest(own, training)[0]]))
    many = (np.diff(np.sort(seen, axis=0), axis=0) > 0).sum(axis=0) >= _MOST_SETTINGS
    smooth = many & ~settled & ~space.listed & np.array([not v.trace for v in space.variables])
    if smooth.any():
        rows[:, smooth] = _usual(space, rows, smooth)
    rows = _allowed(space, rows)
    if len(rows) < count:
        donors = np.argsort(np.square(training - own[0]).sum(axis=1), kind="stable")
        rows = np.vstack([rows, _allowed(space, np.where(settled, values[0], seen[donors]))])
    return rows[np.sort(np.unique(rows, axis=0, return_index=True)[1])[:count]]


def _usual(space: Space, rows: Floats, wanted: Mask) -> Floats:
    """Regress the `wanted` variables on the others; those with a long tail by their ranks."""
    seen = space.seen[: max(_MOST_CELLS // len(wanted), _FEWEST_ROWS)]
    x, y = space.standardised(seen, ~wanted), seen[:, wanted]
    ordered, gaps = np.sort(y, axis=0), y - y.mean(axis=0)
    skewed = np.flatnonzero(np.abs((gaps**3).mean(axis=0)) > _SKEWED * y.std(axis=0) ** 3)
    for at in skewed:
        y[:, at] = sum(np.searchsorted(ordered[:, at], y[:, at], s) for s in ("left", "right")) / 2
    centre, level, spread = x.mean(axis=0), y.mean(axis=0), y.std(axis=0).clip(1e-300)
    ridge = fit_ridge(x - centre, (y - level) / spread, np.arange(len(x)))
    usual: Floats = level + spread * ridge.predict(space.standardised(rows, ~wanted) - centre)
    usual[:, skewed] = ordered[usual[:, skewed].clip(0, len(y) - 1).astype(int), skewed]
    return usual


def _allowed(space: Space, values: Floats) -> Floats:
    """Move the values that are not yet settled to the nearest that the request allows."""
    return np.where(space.settled, values, space.values_of(space.genes_of(values))[0])
