"""Names for the array types used throughout, and their numbers as JSON can hold them."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Ints = NDArray[np.int64]
Mask = NDArray[np.bool_]


def finite_or_none(value: float) -> float | None:
    return float(value) if math.isfinite(value) else None


def sample_sd(values: Sequence[float]) -> float | None:
    return float(np.std(values, ddof=1)) if len(values) > 1 else None


def with_nulls(values: Floats) -> Any:
    """Return nested lists, with None for NaN. `np.array(lists, float)` undoes it."""
    return np.where(np.isnan(values), None, values).tolist()  # type: ignore[call-overload]


def mid_ranks(values: Floats) -> Floats:
    """Rank along the last axis. Ties share the mean of their ranks, and a blank stays blank."""
    import pandas as pd  # scipy.stats has this too, but takes longer to load

    return np.asarray(pd.DataFrame(values).rank(axis=1).to_numpy())


def normalised_rows(values: Floats) -> Floats:
    """Centre each row and scale it to length 1, or to 0 if it is constant. A blank becomes 0."""
    counts = (~np.isnan(values)).sum(axis=1, keepdims=True).clip(1)
    shifted = np.subtract(values, np.fmin.reduce(values, axis=1, keepdims=True), order="C")
    centred = np.nan_to_num(shifted - np.nansum(shifted, axis=1, keepdims=True) / counts)
    centred /= np.abs(centred).max(axis=1, keepdims=True).clip(1e-300)  # so no square overflows
    return np.asarray(centred / np.linalg.norm(centred, axis=1, keepdims=True).clip(1e-300))


def quantised(values: Floats) -> Floats:
    """Round to 20 bits of the largest value.

    The last bits of linear algebra differ between CPUs, and must not decide between equals.
    """
    largest = np.abs(values[np.isfinite(values)]).max(initial=0.0)
    # Not a power of two, whose steps round numbers such as 0.5 and 1 would lie halfway between.
    step = math.ldexp(math.pi / 4, math.frexp(largest * math.e)[1] - 21) or 1.0
    return np.asarray(np.rint(values / step) * step)


def to_six_digits(values: Floats) -> Floats:
    """Like `quantised`, but each value by itself, so that its batch does not matter."""
    mantissas, exponents = np.frexp(values * math.e)
    return np.asarray(np.ldexp(np.rint(mantissas * 2**21), exponents - 21) / math.e)
