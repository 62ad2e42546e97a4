"""Response surfaces of a dataset's targets, for the stages that look inside them."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from consift.arrays import Ints, normalised_rows
from consift.data.blank_flags import flagged
from consift.data.dataset import Dataset
from consift.data.subsets import Subset
from consift.models.refitting import Training
from consift.models.response_surface import MOST_COLUMNS, FittedSurface
from consift.models.scaling import Inputs

_MOST_SETTINGS, _MOST_LEVELS, _COLLINEAR = 32, 7, 0.7


class TargetSurface(NamedTuple):
    output: int
    rows: Ints
    """Those that measured it."""
    training: Training
    fitted: FittedSurface
    features: list[int]
    """Of each factor."""


def is_small_experiment(dataset: Dataset) -> bool:
    """Whether it has too few distinct rows for stepwise tests, or for validation to choose models.

    Its factors must look set, and not observed: most have few levels, or else none is collinear
    with another. This looks at no target.
    """
    return dataset.cached("small", lambda: _is_small_experiment(dataset))


def _is_small_experiment(dataset: Dataset) -> bool:
    if dataset.classes or (dataset.timeline and dataset.timeline.stated):
        return False
    if len(dataset.columns) > MOST_COLUMNS or n_settings(dataset) > _MOST_SETTINGS:
        return False
    n_levels = [dataset.levels(feature).max() + 1 for feature in range(len(dataset.features))]
    columns, feature = normalised_rows(dataset.x_by_column), dataset.feature_of_column
    correlations = np.abs(columns @ columns.T)[feature[:, None] != feature]
    return bool(np.median(n_levels) <= _MOST_LEVELS or (correlations < _COLLINEAR).all())


def n_settings(dataset: Dataset) -> int:
    """Count the distinct rows of features."""
    return len(np.unique(np.nan_to_num(dataset.x, nan=np.inf), axis=0))


def surfaces(
    dataset: Dataset, rows: Ints, subset: Subset, seed: int, params: dict[str, Any]
) -> Iterator[TargetSurface]:
    """Fit each target that varies in `rows`."""
    dataset = flagged(dataset).dataset
    columns = dataset.columns_of(subset)
    for output, y in enumerate(dataset.y.T):
        measured = rows[~np.isnan(y[rows])]
        if len(np.unique(y[measured])) < 2:
            continue
        inputs = Inputs.of(dataset, columns, measured, measured[:0], scaled=False)
        if inputs.spread.any():
            training = Training(
                x=inputs.train,
                y=y[measured, None],
                params=params,
                seed=seed,
                groups=dataset.groups[measured],
                columns=[dataset.columns[at] for at in columns],
                blocks=[codes[measured] for codes in dataset.block_codes],
            )
            fitted = FittedSurface(training)
            features = dataset.feature_of_column[columns[[f.columns[0] for f in fitted.factors]]]
            yield TargetSurface(output, measured, training, fitted, features.tolist())
