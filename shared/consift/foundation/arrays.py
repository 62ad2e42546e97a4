"""Names for the array types used throughout, and their numbers as JSON can hold them."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Ints = NDArray[np.int64]
Mask = NDArray[np.bool_]


def finite_or_none(value: float) -> float | None:
    return float(value) if math.isfinite(value) else None


def with_nulls(values: Floats) -> Any:
    """Return nested lists, with None for NaN. `np.array(lists, float)` undoes it."""
    return np.where(np.isnan(values), None, values).tolist()  # type: ignore[call-overload]
