"""The correlation of a series with itself one step later."""

import numpy as np

from consift.arrays import Floats


def lag_one(series: Floats) -> Floats:
    """Return the lag-1 autocorrelation along the last axis, of series that are centred."""
    products = (series[..., 1:] * series[..., :-1]).sum(axis=-1)
    return np.asarray(products / np.square(series).sum(axis=-1).clip(1e-300))
