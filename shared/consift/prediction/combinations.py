"""Which categories and ingredients go together in the training rows, and which never do.

A column's *state* is its category, or whether its amount is above 0. Pairs of columns are tested
for independence by the G-test.
"""

from itertools import chain
from typing import NamedTuple

import numpy as np

from consift.arrays import Floats, Ints, Mask
from consift.data.dataset import Dataset
from consift.prediction.distances import some_rows
from consift.prediction.sources import by_source, categories_of, decoded

_MOST_ROWS, _MOST_COLUMNS, _MOST_STATES = 3000, 200, 20
_LEVEL, _MOST_SLIPS = 0.01, 0.05
_RARE = 0.25
"""A pair of states is ruled out if it has at most this share of its expected count."""
_LEAST_EXPLAINED = 0.5
"""A rule explains this share of one column's entropy, by Theil's uncertainty coefficient."""
_FEWEST_EXPECTED_TWICE = 3
"""So many rows should name one ingredient in both columns, for their absence to be a rule."""


class Dependence(NamedTuple):
    """Two columns of the table whose states are not independent."""

    columns: Ints
    """Positions in the dataset's `x`. The first `split` are the first column's."""
    split: int
    excluded: Mask
    """The pairs of states that are ruled out, if any."""

    def is_broken(self, x: Floats) -> Mask:
        first, second = map(_states, np.hsplit(x, [self.split]))
        return np.asarray(self.excluded[first, second] & (first >= 0) & (second >= 0))


def dependences(dataset: Dataset) -> list[Dependence]:
    return dataset.cached(Dependence, lambda: _dependences(dataset))


def _dependences(dataset: Dataset) -> list[Dependence]:
    rows = some_rows(np.arange(len(dataset.x)), _MOST_ROWS)
    x = dataset.x[rows]
    has_states = (np.fmin.reduce(x) == 0) & ((x == 0).sum(axis=0) > 1)
    sources = by_source(dataset, np.arange(x.shape[1])).values()
    tested = [c for c in sources if has_states[c].all() and len(c) <= _MOST_STATES][:_MOST_COLUMNS]
    if len(tested) < 2:
        return []
    from scipy.special import chdtrc, xlogy

    patterns = zip(dataset.groups[rows].tolist(), map(bytes, x > 0), strict=True)
    x = x[list({pattern: at for at, pattern in enumerate(patterns)}.values())]  # once in a group
    labels = [categories_of(dataset, c) if len(c) > 1 else (None, None) for c in tested]
    sizes, names = np.array([*map(len, labels)]), np.array([*chain(*labels)], object)
    owner = np.repeat(np.eye(len(tested)), sizes, axis=0)  # with shape (states, columns)
    codes = [_states(x[:, columns])[:, None] for columns in tested]
    states = np.hstack([code == np.arange(n) for code, n in zip(codes, sizes, strict=True)]) * 1.0
    counts = states.T @ states
    margins = counts @ owner @ owner.T
    expected = margins * margins.T / (owner @ owner.T @ margins).clip(1)
    g = 2 * owner.T @ xlogy(counts, counts / expected.clip(1e-300)) @ owner
    p = chdtrc(np.outer(sizes - 1, sizes - 1), g.clip(0))
    is_same, is_rare = (names[:, None] == names) & names.astype(bool), counts <= _RARE * expected
    has_twice = owner.T @ (expected * is_same * is_rare) @ owner >= _FEWEST_EXPECTED_TWICE

    entropy = np.minimum.outer(g.diagonal(), g.diagonal())
    is_rule = (p < _LEVEL / len(tested) ** 2) & (g > _LEAST_EXPLAINED * entropy)
    dependent = []
    for a, b in np.argwhere(np.triu((p < _LEVEL) | has_twice, 1)):
        cells = np.ix_(owner[:, a] > 0, owner[:, b] > 0)
        excluded = is_rare[cells] & (is_rule[a, b] | (is_same[cells] & has_twice[a, b]))
        excluded &= counts[cells][excluded].sum() <= _MOST_SLIPS * len(x)
        dependent.append(Dependence(np.array(tested[a] + tested[b]), len(tested[a]), excluded))
    return dependent


def _states(x: Floats) -> Ints:
    """A blank has the state -1."""
    values = np.sign(np.abs(x[:, 0])) if x.shape[1] == 1 else decoded(x)
    return np.nan_to_num(values, nan=-1).astype(int)
