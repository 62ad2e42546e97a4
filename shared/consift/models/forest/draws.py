"""Counter-based random numbers (Salmon et al. 2011): each draw is a hash of where it is used.

A node's key follows from the seed, the tree's number and the path to the node, and a column's
draws from that key and its name. So a column splits a node the same way in every subset.
"""

from typing import Any, cast

import numpy as np
from numpy.typing import NDArray

from consift.models.forest.lanes import Vector, as_float, inlined

_GOLDEN = np.uint64(0x9E3779B97F4A7C15)
_LOW_HALF = np.uint64(0xFFFFFFFF)


@inlined
def subkey(key: np.uint64, branch: np.uint64) -> np.uint64:
    """The key of a numbered branch, by SplitMix64 (Steele, Lea and Flood 2014)."""
    mixed = key + (branch + np.uint64(1)) * _GOLDEN
    mixed = (mixed ^ (mixed >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    mixed = (mixed ^ (mixed >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return mixed ^ (mixed >> np.uint64(31))


def subkeys(keys: Any, branches: Any) -> Any:
    """The same for arrays, outside compiled code."""
    return cast(Any, subkey).py_func(keys, branches.astype(np.uint64))


@inlined
def draw_bootstrap(key: np.uint64, counts: NDArray[np.float32]) -> None:
    """Count how often each row comes up in as many draws as there are rows."""
    n_rows = np.uint64(len(counts))
    for row in range(n_rows):
        counts[row] = 0
    for draw in range(n_rows):
        drawn = ((subkey(key, np.uint64(draw)) & _LOW_HALF) * n_rows) >> np.uint64(32)
        counts[drawn] += np.float32(1)


@inlined
def column_draws(key: np.uint64, salts: Vector) -> Vector:
    """32 random bits per lane."""
    return next_draws((salts ^ key) * 0x2C1B3C6D)


@inlined
def next_draws(draws: Vector) -> Vector:
    return (draws ^ (draws >> 15)) * 0x297A2D39


@inlined
def unit_interval(draws: Vector) -> Vector:
    return as_float(draws >> 8) * 2.0**-24
