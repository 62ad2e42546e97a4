"""Partitions of the rows, each given as a code per row, numbered in order of first appearance."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping

import numpy as np
import pandas as pd
import scipy

from consift.arrays import Floats, Ints

Columns = Mapping[str, Floats | Ints]
"""Numbers are floats, and categories are integer codes."""

_MANY_VALUES = 20
"""A column with more is a measurement, and no factor of a design."""
_PROBES, _MATCHES, _MOST_CANDIDATES = 12, 50, 8
_MOST_COLUMNS, _MOST_REPLICATES, _SEARCHED_ROWS = 16, 24, 5000


def equal_rows(columns: Iterable[Floats | Ints], count: int) -> Ints:
    """Number the distinct rows. Blanks are equal to each other."""
    codes = first = np.zeros(count, np.int64)
    for values in columns:
        if np.array_equal(bits := values.view(np.int64), bits[first]):
            continue
        levels, distinct = pd.factorize(bits)
        codes = pd.factorize(codes * len(distinct) + levels)[0]
        if codes.max() == count - 1:
            break
        first = first_rows(codes)[codes]
    return codes


def count_distinct(*columns: Floats | Ints) -> int:
    return int(equal_rows(columns, len(columns[0])).max()) + 1


def first_rows(codes: Ints) -> Ints:
    """Return where each code first appears."""
    return np.flatnonzero(np.diff(np.maximum.accumulate(codes), prepend=-1))


def joined(codes: Ints, others: Ints) -> Ints:
    """Return the finest partition that splits no part of either."""
    for finer, coarser in (others, codes), (codes, others):
        if np.array_equal(coarser, coarser[first_rows(finer)][finer]):
            return coarser
    return _components(codes, others + len(codes), 2 * len(codes))[codes]


def _components(starts: Ints, ends: Ints, count: int) -> Ints:
    edges = scipy.sparse.coo_array((np.ones(len(starts)), (starts, ends)), shape=(count, count))
    labels: Ints = scipy.sparse.csgraph.connected_components(edges, directed=False)[1]
    return pd.factorize(labels)[0]


def constant_together(features: Columns) -> Iterator[Ints]:
    """Yield the partitions by the sets of columns in which rows agree with their closest matches.

    As in record linkage (Fellegi and Sunter, 1969), agreement on a rare value weighs more.
    """
    bits = np.array([values.view(np.int64) for values in features.values()])
    count, votes = bits.shape[1], Counter[bytes]()
    for probe in np.arange(_PROBES) * count // _PROBES:
        agree = bits == bits[:, [probe]]
        weights = np.einsum("c,cr->r", -np.log(agree.mean(axis=1), dtype=np.float32), agree)
        close = np.flatnonzero(weights >= np.sort(weights)[-_MATCHES:][0])
        matches = agree[:, close[np.argsort(-weights[close], kind="stable")[:_MATCHES]]].T
        sets = (*np.logical_and.accumulate(matches), *matches)
        votes.update({mask.tobytes(): 1 for mask in sets if mask.any()})
    for mask, _ in votes.most_common(_MOST_CANDIDATES):
        yield equal_rows(bits[np.frombuffer(mask, bool)], count)


def near_equal(features: Columns) -> Iterator[Ints]:
    """Yield partitions that join rows with nearly equal measurements, if there are such."""
    numeric = [values for values in features.values() if values.dtype.kind == "f"]
    spread = numeric[:: len(numeric) // (4 * _MOST_COLUMNS) + 1]
    measured = [v for v in spread if len(np.unique(v[:: len(v) // 1000 + 1])) > _MANY_VALUES]
    if len(measured) < 2:
        return
    measured = measured[:: len(measured) // _MOST_COLUMNS + 1]
    # Of a long table, a slice along one column is searched: replicates lie in it together.
    searched = np.unique(_quantiles(measured, measured[0].argsort()[:_SEARCHED_ROWS]), axis=0)
    if len(searched) > _MANY_VALUES and (radii := _replicate_radii(searched)):
        tree = scipy.spatial.KDTree(_quantiles(measured, slice(None)))
        r, neighbours = tree.query(tree.data, _MOST_REPLICATES, p=1, distance_upper_bound=radii[0])
        for radius in radii:
            yield _components(np.nonzero(r < radius)[0], neighbours[r < radius], tree.n)


def _quantiles(columns: list[Floats | Ints], rows: Ints | slice) -> Floats:
    samples = (np.sort(values[:: len(values) // _SEARCHED_ROWS + 1]) for values in columns)
    places = [np.searchsorted(s, v[rows]) / len(s) for s, v in zip(samples, columns, strict=True)]
    return np.where(np.isnan([values[rows] for values in columns]), 0.5, places).T


def _replicate_radii(x: Floats) -> list[float]:
    """Return distances that lie between a row's replicates and other rows, the largest first.

    Among independent rows, j log(r[j + 1] / r[j]) for the distance r[j] to the j-th neighbour is
    exponential, with one mean for all j (Levina and Bickel, 2004). Replicates make one a gap.
    """
    j = np.arange(1, min(_MOST_REPLICATES, len(x) // 2) + 1)
    r = np.sort([np.abs(x - row).sum(axis=1) for row in x[:: len(x) // 50 + 1]])[:, 1 : len(j) + 2]
    gaps = np.diff(np.log(r)) * j
    usual = np.median(gaps.mean(axis=0))
    # About j rows see the same j-th gap, so its mean is that much less certain.
    widest = np.argmax((gaps.mean(axis=0) - usual) / np.sqrt(j))
    near = gaps[:, : 2 * widest + 3]
    clear = near.max(axis=1) >= near.max(axis=1).mean()
    middles = np.sqrt(r[:, 1:] * r[:, :-1])[clear, near[clear].argmax(axis=1)]
    return list(np.quantile(middles, [0.6, 0.3, 0.1])) if gaps[:, widest].mean() > 2 * usual else []
