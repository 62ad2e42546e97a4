"""The whole test of some training rows: which features are confirmed, and which may yet help."""

from typing import NamedTuple

import numpy as np

from consift.arrays import Floats, Ints, Mask, coarse
from consift.data.blank_flags import flagged
from consift.data.dataset import Dataset
from consift.data.subsets import members
from consift.selection.screening.clustering import Clustering
from consift.selection.screening.grouping_factors import labels_in
from consift.selection.screening.sample import Sample
from consift.selection.screening.stepwise import Stepwise

_STRICT, _LENIENT = 0.02, 0.06
_ELIGIBLE_BY_CHANCE = 0.2, 40
"""How many features chance may make eligible: among few, and among thousands."""
_RELATED_ABOVE = 0.25
_RELATED_LEVEL = 0.001
_MOST_RELATIVES = 1000


class Screening(NamedTuple):
    """Each array has one value per feature."""

    p_values: Floats
    """How often a twin gets as much weight, beside the other confirmed features."""
    weights: Floats
    confirmed: Mask
    eligible: Mask
    """The rest look like noise: they go neither with the targets nor with any other feature."""
    labels: list[int]
    signal: bool
    """Whether the features predict at all, singly or together."""


def screen(dataset: Dataset, rows: Ints, seed: int | None) -> Screening:
    """Without a `seed` no twins are drawn, and the chi-square distribution stands in for them."""
    n_features = len(dataset.features)
    labels = [label.feature for label in labels_in(dataset, rows)]
    units = dataset.levels(labels[0]) if labels else dataset.groups
    sample = Sample.of(flagged(dataset).dataset, rows, units, without=labels)
    is_label = np.isin(np.arange(n_features), labels)
    if not (len(sample.x) and len(sample.y)):
        ones = np.ones(n_features)
        return Screening(ones, 0 * ones, ones < 1, is_label, labels, signal=bool(labels))
    clustering = Clustering(sample)
    found = Stepwise(sample, clustering, n_features, members(dataset.keep), seed).findings()
    eligible = found.confirmed | is_label | (found.least_p_values < _level(found.confirmed))
    eligible[_related(sample, clustering, found.least_p_values)] = True
    signal = found.signal or bool(labels)
    return Screening(found.p_values, found.weights, found.confirmed, eligible, labels, signal)


def _level(confirmed: Mask) -> float:
    """Where few features are left, one let in by chance costs less than a real one kept out."""
    few, many = (count / max(1, int((~confirmed).sum())) for count in _ELIGIBLE_BY_CHANCE)
    return min(max(few, _STRICT), _LENIENT, many)


def _related(sample: Sample, clustering: Clustering, p_values: Floats) -> Ints:
    """Return the features that go closely with another one.

    Descriptors of one molecule, or the channels of a spectrum, help together where none does alone.
    """
    from scipy.special import chdtri

    means = clustering.group_sums(sample.ranks) / clustering.sizes
    means -= means.mean(axis=1, keepdims=True)
    means /= np.linalg.norm(means, axis=1, keepdims=True).clip(1e-6)
    likeliest = np.argsort(coarse(np.log(p_values.clip(1e-300)))[sample.feature], kind="stable")
    others, closest = likeliest[:_MOST_RELATIVES], np.zeros(len(means))
    for part in np.array_split(others, len(others) * len(means) // 2_000_000 + 1):
        apart = sample.feature[:, None] != sample.feature[part]
        closest = np.maximum(closest, (np.square(means @ means[part].T) * apart).max(axis=1))
    by_chance = -np.expm1(-chdtri(1, _RELATED_LEVEL / len(others)) / max(means.shape[1] - 3, 1e-9))
    # A little above, since a designed table has correlations of exactly one half.
    return sample.feature[closest > max(_RELATED_ABOVE + 1e-6, by_chance)]
