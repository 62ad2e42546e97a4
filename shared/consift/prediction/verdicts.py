"""Whether predicted curves are similar to a reference, and the chance that measured ones are."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np

from consift.arrays import Floats, Mask
from consift.data.curves.panels import Panel, minutes_of
from consift.data.curves.possible_values import interval_ends
from consift.data.curves.similarity import Similarity, are_similar, similarity
from consift.prediction.intervals import Errors
from consift.results.record import Record

_NOTHING_DISSOLVED = 2.0
"""In percent. An assay of a sample that is taken at the start reads up to this much."""
_ROWS_AT_ONCE = 64
"""With their draws, so many rows still fit the processor's cache."""


class Reference:
    """A profile to judge a job's curves by, under the regulators' rule. Time zero does not count.

    `curves` have shape (rows, outputs). Of several curves in a row, such as one for each medium,
    the least similar decides.
    """

    def __init__(self, result: Record, panels: Sequence[Panel], profile: Floats) -> None:
        self.profile, self._cutoff = profile, result.resolved.f2_cutoff
        if all(panel.times for panel in panels):
            at_start = np.concatenate([panel.times or () for panel in panels]) <= 0
        else:  # A first point at which nothing has dissolved in any row can only be the start.
            panels = [Panel("", range(len(profile)))]
            unstarted = np.nanmax(np.abs(result.dataset.y[:, 0])) <= _NOTHING_DISSOLVED
            at_start = (np.arange(len(profile)) == 0) & unstarted & (profile == 0)
        self._counted = np.where(at_start, np.nan, profile)
        self._panels = [
            (slice(panel.targets.start, panel.targets.stop), minutes_of(result.resolved, panel))
            for panel in panels
        ]

    def similarity(self, curves: Floats) -> Similarity:
        each = [
            similarity(self._counted[at], curves[:, at], minutes, self._cutoff)
            for at, minutes in self._panels
        ]
        worst = np.lexsort(([np.nan_to_num(s.f2) for s in each], [s.similar for s in each]), 0)[:1]
        f2, f1, similar, basis = (
            np.take_along_axis(np.array([getattr(s, name) for s in each]), worst, 0)[0]
            for name in ("f2", "f1", "similar", "basis")
        )
        return Similarity(self.profile, f2, f1, similar, np.hstack([s.used for s in each]), basis)

    def are_similar(self, curves: Floats) -> Mask:
        each = [
            are_similar(self._counted[at], curves[:, at], minutes, self._cutoff)
            for at, minutes in self._panels
        ]
        return np.asarray(np.all(each, axis=0))


def simulated(
    judge: Callable[[Floats], Any],
    result: Record,
    panels: Sequence[Panel],
    values: Floats,
    errors: Errors,
) -> Iterator[Floats]:
    """Judge simulated measurements, each the predicted `values` plus drawn errors.

    The verdicts come a few rows at a time, with shape (rows, draws).
    """
    low, high = interval_ends(result.dataset, result.resolved, panels, values, np.array(np.inf))
    for start in range(0, len(values), _ROWS_AT_ONCE):
        rows = slice(start, start + _ROWS_AT_ONCE)
        drawn = errors.draws(rows)
        drawn += values[rows].T[..., None]
        np.maximum(drawn, low[rows].T[..., None], out=drawn)
        np.minimum(drawn, high[rows].T[..., None], out=drawn)
        yield judge(drawn.reshape(len(drawn), -1).T).reshape(drawn.shape[1:])
