"""Durations, such as pandas' Timedelta, as plain numbers."""

from datetime import timedelta
from typing import Any

import numpy as np


def in_hours(times: Any) -> Any:
    """Return a duration or a sequence of them as hours, and anything else as it is.

    >>> in_hours([timedelta(minutes=30), 2])
    [0.5, 2]
    """
    if isinstance(times, timedelta):
        return times / timedelta(hours=1)
    if isinstance(times, np.timedelta64):
        return float(times / np.timedelta64(1, "h"))
    has_objects = getattr(getattr(times, "dtype", None), "kind", "") in ("m", "O")
    if isinstance(times, list | tuple) or (has_objects and np.ndim(times) == 1):
        return [in_hours(time) for time in times]
    return times
