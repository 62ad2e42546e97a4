"""Values for the columns that the model does not use, so that a design is a whole recipe."""

import numpy as np

from consift.design.space import Space
from consift.foundation.arrays import Floats
from consift.prediction.remoteness import nearest
from consift.regression.penalised import fit_ridge

_MOST_SETTINGS = 5
"""A column with no more values than this has settings, between which nothing was made."""
_MOST_CELLS = 200_000


def completed(space: Space, values: Floats) -> Floats:
    """Categories, settings and optional ingredients come from the most similar training row.

    Other numbers take what is usual beside the rest. The model's prediction is for their usual
    values, and one row's extremes would add an error if they have a small effect after all.
    """
    seen, settled = space.seen, space.settled
    donors = nearest(space.placed(values, settled), space.placed(seen, settled))[0]
    values = _allowed(space, np.where(settled, values, seen[donors]))
    many = (np.diff(np.sort(seen, axis=0), axis=0) > 0).sum(axis=0) >= _MOST_SETTINGS
    smooth = many & ~settled & ~space.listed & np.array([not own.trace for own in space.variables])
    if smooth.any():
        seen = seen[: max(_MOST_CELLS // len(smooth), 100)]
        x, y = space.placed(seen, ~smooth), seen[:, smooth]
        centre, level, spread = x.mean(axis=0), y.mean(axis=0), y.std(axis=0).clip(1e-300)
        ridge = fit_ridge(x - centre, (y - level) / spread, np.arange(len(x)))
        values[:, smooth] = level + spread * ridge.predict(space.placed(values, ~smooth) - centre)
    return _allowed(space, values)


def _allowed(space: Space, values: Floats) -> Floats:
    return np.where(space.settled, values, space.values_of(space.genes_of(values))[0])
