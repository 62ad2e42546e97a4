"""Features that are alike: those that could stand in for a selected one, and spectra."""

import re
from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from consift.arrays import Floats, mid_ranks, normalised_rows
from consift.data.dataset import Dataset
from consift.data.splits import Split, visible_rows
from consift.data.subsets import Subset, members
from consift.results.parts import Spectrum, StandIn
from consift.seeds import derive_seed

_SAMPLED_ROWS, _MOST_CELLS = (200, 2000), 500_000
"""The least and most rows of a sample, and between those its cells."""
_LEAST_SIMILARITY = 0.8
_LEVEL = 0.01
"""How often a feature gets a stand-in by chance, among all the columns."""
_MOST_STAND_INS = 5

_NUMBER = re.compile(r"\d+(?:[.,]\d+)?")
_FEWEST_CHANNELS = 16
_LEAST_NEIGHBOUR_CORRELATION, _SMOOTHER_BY = 0.7, 3.0
"""Neighbouring channels correlate this much, and are so many times closer than distant ones."""


def stand_ins(
    dataset: Dataset, subset: Subset, labels: Sequence[int], seed: int
) -> dict[str, list[StandIn]]:
    """Return for each feature of `subset` the others that tell most of what it does.

    Similarity is Spearman's correlation without its sign, or for several columns the root of the
    share that is explained. Grouping factors, `labels`, stand in for nothing.
    """
    from scipy.special import betaincinv

    if not subset:
        return {}
    most = int(np.clip(_MOST_CELLS // len(dataset.columns), *_SAMPLED_ROWS))
    rows = visible_rows(dataset, Split("sample", most, derive_seed(seed, "sample")))
    chosen, ranks = members(subset), normalised_rows(mid_ranks(dataset.x[rows].T))
    sizes = np.array([len(feature.columns) for feature in dataset.features])
    starts, dimensions = sizes.cumsum() - sizes, np.ones(len(sizes))
    for feature in np.flatnonzero(sizes > 1).tolist():
        block = ranks[starts[feature] : starts[feature] + sizes[feature]]
        _, lengths, directions = np.linalg.svd(block, full_matrices=False)
        directions = directions[lengths > 1e-6]
        block[:], dimensions[feature] = 0.0, max(len(directions), 1)
        block[: len(directions)] = directions
    spare = (min(dataset.n_groups, ranks.shape[1]) - 1 - dimensions).clip(1e-3)
    distinct, kind = np.unique(np.column_stack([dimensions, spare]), axis=0, return_inverse=True)
    least = betaincinv(*(distinct.T / 2), 1 - _LEVEL / len(sizes))[kind.ravel()]
    least = np.maximum(least, _LEAST_SIMILARITY**2)
    least[[*chosen, *labels]] = np.inf
    by_feature: dict[str, list[StandIn]] = {}
    for feature in chosen:
        name, columns, copies = dataset.features[feature]
        explained = np.square(ranks[list(columns)] @ ranks.T).sum(axis=0) / dimensions[feature]
        explained = np.add.reduceat(explained, starts).round(6)
        alike = np.flatnonzero(explained > least)
        alike = alike[np.argsort(-explained[alike], kind="stable")][:_MOST_STAND_INS].tolist()
        pairs = [(copy, 1.0) for copy in copies]
        pairs += [(dataset.features[f].name, round(float(explained[f]) ** 0.5, 3)) for f in alike]
        by_feature[name] = [{"name": n, "similarity": s} for n, s in pairs[:_MOST_STAND_INS]]
    return by_feature


def spectra(dataset: Dataset) -> list[Spectrum]:
    """Return the runs of features whose values change smoothly along a number in their names."""
    return dataset.cached("spectra", lambda: _find_spectra(dataset))


def _find_spectra(dataset: Dataset) -> list[Spectrum]:
    by_pattern = defaultdict(list)
    for name, columns, _ in dataset.features:
        if len(columns) == 1 and (numbers := _NUMBER.findall(name)):
            places = [float(number.replace(",", ".")) for number in numbers]
            by_pattern[_NUMBER.sub("0", name)].append((name, columns[0], places))
    found: list[Spectrum] = []
    for channels in by_pattern.values():
        if len(channels) < _FEWEST_CHANNELS:
            continue
        names, positions, written = zip(*channels, strict=True)
        axis = np.array(max(zip(*written, strict=True), key=lambda numbers: len(set(numbers))))
        order = np.argsort(axis, kind="stable")
        sample = dataset.x[:: len(dataset.x) // _SAMPLED_ROWS[0] + 1, np.array(positions)[order]]
        if np.diff(axis[order]).all() and _is_smooth(sample.T):
            listed = [names[at] for at in order.tolist()]
            name = f"{listed[0]} to {listed[-1]}"
            found.append({"name": name, "features": listed, "axis": axis[order].tolist()})
    return found


def _is_smooth(channels: Floats) -> bool:
    """Neighbours are alike, and clearly more so than distant channels, as mere copies are not.

    Scatter correlates all channels, but their values still differ more with their distance.
    """
    unit, far = normalised_rows(channels), len(channels) // 3
    near, distant = (np.median((unit[gap:] * unit[:-gap]).sum(axis=1)) for gap in (1, far))
    step, leap = (np.nansum(np.square(channels[gap:] - channels[:-gap])) for gap in (1, far))
    is_ordered = 1 - distant > _SMOOTHER_BY * (1 - near) or leap > _SMOOTHER_BY**2 * step
    return bool(near > _LEAST_NEIGHBOUR_CORRELATION and is_ordered)
