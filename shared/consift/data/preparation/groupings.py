"""Candidates: partitions of the rows that could be subjects, samples or lots."""

from collections import Counter
from collections.abc import Iterator

import numpy as np
import pandas as pd

from consift.arrays import Ints
from consift.data.preparation.partitions import Columns, components, equal_rows, first_rows

_PROBES, _NEIGHBOURS = 12, 50
_MOST_CANDIDATES = 8
_MANY_VALUES = 20
_MOST_COLUMNS, _MOST_REPLICATES = 16, 24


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
        matches = np.argsort(-weight, kind="stable")[:_NEIGHBOURS]
        agree = np.column_stack([values[matches] == values[probe] for values in repeating])
        sets = {mask.tobytes(): mask for mask in (*np.logical_and.accumulate(agree), *agree)}
        votes.update(tuple(np.flatnonzero(mask)) for mask in sets.values() if mask.any())
    for columns, _ in votes.most_common(_MOST_CANDIDATES):
        yield equal_rows((repeating[at] for at in columns), count)


def near_equal(features: Columns) -> Iterator[Ints]:
    """Yield partitions that join rows with nearly equal measurements, if there are such.

    Among independent rows, j log(r[j + 1] / r[j]) for the distance r[j] to the j-th neighbour is
    exponential, with one mean for all j (Levina and Bickel, 2004). Replicates make one a gap.
    """
    numeric = [values for values in features.values() if values.dtype.kind == "f"]
    spread = numeric[:: len(numeric) // (4 * _MOST_COLUMNS) + 1]
    measured = [v for v in spread if len(np.unique(v[:: len(v) // 1000 + 1])) > _MANY_VALUES]
    measured = measured[:: len(measured) // _MOST_COLUMNS + 1]
    if len(measured) < 2:
        return
    from scipy.spatial import KDTree, distance

    distinct = equal_rows(measured, len(measured[0]))
    table = pd.DataFrame(np.column_stack(measured)[first_rows(distinct)])
    x = table.rank(pct=True).fillna(0.5).to_numpy()
    most = min(_MOST_REPLICATES, len(x) // 2)
    to_probes = distance.cdist(x[:: len(x) // 50 + 1], x, "cityblock")
    r = np.sort(np.partition(to_probes, most + 1)[:, : most + 2])[:, 1:].clip(1e-9)
    gaps = np.diff(np.log(r)) * np.arange(1, most + 1)
    usual = np.median(gaps.mean(axis=0))
    # About j probes see the same j-th gap, so its mean is that much less certain.
    widest = np.argmax((gaps.mean(axis=0) - usual) / np.sqrt(np.arange(1, most + 1)))
    gaps = gaps[:, : 2 * widest + 3]
    if gaps[:, widest].mean() > 2 * usual:
        clear = gaps.max(axis=1) >= gaps.max(axis=1).mean()
        middles = np.sqrt(r[:, 1:] * r[:, :-1])[clear, gaps[clear].argmax(axis=1)]
        radii = np.quantile(middles, [0.6, 0.3, 0.1])
        r, neighbours = KDTree(x).query(x, most, p=1, distance_upper_bound=radii[0])
        for rows, places in (np.nonzero(r < radius) for radius in radii):
            yield pd.factorize(components(rows, neighbours[rows, places], len(x))[distinct])[0]
