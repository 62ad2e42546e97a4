"""Candidates: partitions of the rows that could be subjects, samples or lots."""

from collections import Counter
from collections.abc import Iterator

import numpy as np
import pandas as pd

from consift.arrays import Floats, Ints
from consift.data.preparation.partitions import Columns, components, equal_rows

_PROBES, _NEIGHBOURS = 12, 50
_MOST_CANDIDATES = 8
_MANY_VALUES = 20
"""A column with more is a measurement, and no factor of a design."""
_MOST_COLUMNS, _MOST_REPLICATES = 16, 24
_SEARCHED_ROWS = 5000


def constant_together(features: Columns) -> Iterator[Ints]:
    """Yield the partitions by the sets of columns in which rows agree with their closest matches.

    As in record linkage (Fellegi and Sunter, 1969), agreement on a rare value weighs more.
    """
    bits = [values.view(np.int64) for values in features.values()]
    count = len(bits[0])
    probes = np.arange(_PROBES) * count // _PROBES
    weights, repeating = np.zeros((_PROBES, count), np.float32), []
    for values in bits:
        agree = values == values[probes, None]
        if np.count_nonzero(agree) > _PROBES:
            weights -= agree * np.log(agree.mean(axis=1, keepdims=True), dtype=np.float32)
            repeating.append(values)
    votes = Counter[tuple[int, ...]]()
    for probe, weight in zip(probes, weights, strict=True) if repeating else ():
        close = np.flatnonzero(weight >= np.sort(weight)[-_NEIGHBOURS:][0])
        matches = close[np.argsort(-weight[close], kind="stable")[:_NEIGHBOURS]]
        compared = np.array([values[matches] for values in repeating]).T
        agree = compared == [values[probe] for values in repeating]
        sets = {mask.tobytes(): mask for mask in (*np.logical_and.accumulate(agree), *agree)}
        votes.update(tuple(np.flatnonzero(mask).tolist()) for mask in sets.values() if mask.any())
    for columns, _ in votes.most_common(_MOST_CANDIDATES):
        yield equal_rows((repeating[at] for at in columns), count)


def near_equal(features: Columns) -> Iterator[Ints]:
    """Yield partitions that join rows with nearly equal measurements, if there are such."""
    numeric = [values for values in features.values() if values.dtype.kind == "f"]
    spread = numeric[:: len(numeric) // (4 * _MOST_COLUMNS) + 1]
    measured = [v for v in spread if len(np.unique(v[:: len(v) // 1000 + 1])) > _MANY_VALUES]
    measured = measured[:: len(measured) // _MOST_COLUMNS + 1]
    if len(measured) < 2:
        return
    # Of a long table, a slice along one column is searched: replicates lie in it together.
    end = np.sort(measured[0])[:_SEARCHED_ROWS][-1]
    x = _quantiles(measured, np.flatnonzero(~(measured[0] > end))[: 2 * _SEARCHED_ROWS])
    if radii := _replicate_radii(np.unique(x, axis=0)):
        from scipy.spatial import KDTree

        x = _quantiles(measured, np.arange(len(measured[0])))
        r, neighbours = KDTree(x).query(x, _MOST_REPLICATES, p=1, distance_upper_bound=radii[0])
        for rows, places in (np.nonzero(r < radius) for radius in radii):
            yield pd.factorize(components(rows, neighbours[rows, places], len(x)))[0]


def _quantiles(columns: list[Floats | Ints], rows: Ints) -> Floats:
    """Return the values' places in their columns, from 0 to 1. A blank is at the median."""
    samples = (np.sort(values[:: len(values) // _SEARCHED_ROWS + 1]) for values in columns)
    places = [np.searchsorted(s, v[rows]) / len(s) for s, v in zip(samples, columns, strict=True)]
    return np.where(np.isnan([values[rows] for values in columns]), 0.5, places).T


def _replicate_radii(x: Floats) -> list[float]:
    """Return distances that lie between a row's replicates and other rows, the largest first.

    Among independent rows, j log(r[j + 1] / r[j]) for the distance r[j] to the j-th neighbour is
    exponential, with one mean for all j (Levina and Bickel, 2004). Replicates make one a gap.
    """
    if len(x) <= _MANY_VALUES:
        return []
    j = np.arange(1, min(_MOST_REPLICATES, len(x) // 2) + 1)
    r = np.sort([np.abs(x - row).sum(axis=1) for row in x[:: len(x) // 50 + 1]])[:, 1 : len(j) + 2]
    gaps = np.diff(np.log(r)) * j
    usual = np.median(gaps.mean(axis=0))
    # About j rows see the same j-th gap, so its mean is that much less certain.
    widest = np.argmax((gaps.mean(axis=0) - usual) / np.sqrt(j))
    if gaps[:, widest].mean() <= 2 * usual:
        return []
    gaps = gaps[:, : 2 * widest + 3]
    clear = gaps.max(axis=1) >= gaps.max(axis=1).mean()
    middles = np.sqrt(r[:, 1:] * r[:, :-1])[clear, gaps[clear].argmax(axis=1)]
    return list(np.quantile(middles, [0.6, 0.3, 0.1]))
