"""Features that are alike: those that could stand in for a selected one, and spectra."""

import re
from collections import defaultdict
from collections.abc import Sequence

import numpy as np
import pandas as pd

from consift.arrays import Floats
from consift.data.dataset import Dataset
from consift.data.subsets import Subset, members
from consift.inspection.axes import spread_rows
from consift.results.parts import Spectrum, StandIn

_MOST_CELLS, _FEWEST_ROWS, _MOST_ROWS = 500_000, 200, 2000
"""The size of the sample of rows."""
_LEAST_SIMILARITY = 0.8
_LEVEL = 0.01
"""How often a feature gets a stand-in by chance, among all the columns."""
_MOST_STAND_INS = 5

_NUMBER = re.compile(r"\d+(?:[.,]\d+)?")
_FEWEST_CHANNELS = 16
_LEAST_NEIGHBOUR_CORRELATION, _SMOOTHER_BY = 0.7, 3.0
"""Neighbouring channels correlate this much, and are so many times closer than distant ones."""


def stand_ins(dataset: Dataset, subset: Subset, labels: Sequence[int]) -> dict[str, list[StandIn]]:
    """Return for each feature of `subset` the others that tell most of what it does.

    Similarity is Spearman's correlation without its sign, or for several columns the root of the
    share that is explained. A label tells everything about its rows, and stands in for nothing.
    """
    from scipy.special import betaincinv

    if not subset:
        return {}
    chosen, ranks = members(subset), _unit_rows(_ranks(_sample(dataset)))
    sizes = np.array([len(feature.columns) for feature in dataset.features])
    starts, dimensions = sizes.cumsum() - sizes, np.ones(len(sizes))
    for feature in np.flatnonzero(sizes > 1).tolist():
        own = ranks[starts[feature] : starts[feature] + sizes[feature]]
        _, lengths, directions = np.linalg.svd(own, full_matrices=False)
        directions = directions[lengths > 1e-6]
        own[:], dimensions[feature] = 0.0, max(len(directions), 1)
        own[: len(directions)] = directions
    spare = (min(dataset.n_groups, ranks.shape[1]) - 1 - dimensions).clip(1e-3)
    distinct, kind = np.unique(np.column_stack([dimensions, spare]), axis=0, return_inverse=True)
    least = betaincinv(*(distinct.T / 2), 1 - _LEVEL / len(sizes))[kind.ravel()]
    least = np.maximum(least, _LEAST_SIMILARITY**2)
    least[[*chosen, *labels]] = np.inf
    found: dict[str, list[StandIn]] = {}
    for feature in chosen:
        name, columns, copies = dataset.features[feature]
        explained = np.square(ranks[list(columns)] @ ranks.T).sum(axis=0) / dimensions[feature]
        explained = np.add.reduceat(explained, starts).round(6)
        alike = np.flatnonzero(explained > least)
        alike = alike[np.argsort(-explained[alike], kind="stable")][:_MOST_STAND_INS].tolist()
        pairs = [(copy, 1.0) for copy in copies]
        pairs += [(dataset.features[f].name, round(float(explained[f]) ** 0.5, 3)) for f in alike]
        found[name] = [{"name": n, "similarity": own} for n, own in pairs[:_MOST_STAND_INS]]
    return found


def spectra(dataset: Dataset) -> list[Spectrum]:
    """Return the runs of features whose values change smoothly along a number in their names."""
    by_pattern = defaultdict(list)
    for name, columns, _ in dataset.features:
        if len(columns) == 1 and (numbers := _NUMBER.findall(name)):
            places = [float(number.replace(",", ".")) for number in numbers]
            by_pattern[_NUMBER.sub("0", name)].append((name, columns[0], places))
    found: list[Spectrum] = []
    for channels in by_pattern.values():
        if len(channels) < _FEWEST_CHANNELS:
            continue
        names, own, written = zip(*channels, strict=True)
        axis = np.array(max(zip(*written, strict=True), key=lambda own: len(set(own))))
        order = np.argsort(axis, kind="stable")
        if np.diff(axis[order]).all() and _is_smooth(_sample(dataset)[np.array(own)[order]]):
            listed = [names[at] for at in order.tolist()]
            name = f"{listed[0]} to {listed[-1]}"
            found.append({"name": name, "features": listed, "axis": axis[order].tolist()})
    return found


def _is_smooth(channels: Floats) -> bool:
    """Neighbours are alike, and clearly more so than distant channels, as mere copies are not."""
    unit, far = _unit_rows(channels), len(channels) // 3
    near, distant = (np.median((unit[gap:] * unit[:-gap]).sum(axis=1)) for gap in (1, far))
    return bool(near > _LEAST_NEIGHBOUR_CORRELATION and 1 - distant > _SMOOTHER_BY * (1 - near))


def _sample(dataset: Dataset) -> Floats:
    most = int(np.clip(_MOST_CELLS // len(dataset.columns), _FEWEST_ROWS, _MOST_ROWS))
    return dataset.x_by_column.take(spread_rows(len(dataset.y), most), axis=1)


def _ranks(columns: Floats) -> Floats:
    return np.asarray(pd.DataFrame(columns).rank(axis=1).to_numpy())


def _unit_rows(columns: Floats) -> Floats:
    """Centre each, and scale it to length 1. A blank counts as the mean."""
    counts = (~np.isnan(columns)).sum(axis=1, keepdims=True).clip(1)
    centred = np.nan_to_num(columns - np.nansum(columns, axis=1, keepdims=True) / counts)
    return np.asarray(centred / np.linalg.norm(centred, axis=1, keepdims=True).clip(1e-300))
