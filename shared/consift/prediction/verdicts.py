"""Whether predicted curves are similar to a reference, and the chance that measured ones are."""

from collections.abc import Callable, Iterator, Sequence

import numpy as np

from consift.curves.panels import Panel, minutes_of
from consift.curves.possible_values import interval_ends
from consift.curves.similarity import Similarity, similarity
from consift.foundation.arrays import Floats, Mask
from consift.prediction.intervals import Errors
from consift.results.record import Record

_NOTHING_DISSOLVED = 2.0
_ROWS_AT_ONCE = 64


def chance_that(
    holds: Callable[[Floats], Mask],
    result: Record,
    panels: Sequence[Panel],
    values: Floats,
    errors: Errors,
) -> Floats:
    """Return each row's chance that `holds` is true of its targets once they are measured."""
    low, high = interval_ends(result.dataset, result.resolved, panels, values, np.array(np.inf))

    def shares() -> Iterator[Floats]:
        for start in range(0, len(values), _ROWS_AT_ONCE):
            rows = slice(start, start + _ROWS_AT_ONCE)
            drawn = (values[rows, None] + errors.draws(rows)).clip(
                low[rows, None], high[rows, None]
            )
            yield holds(drawn.reshape(-1, values.shape[1])).reshape(len(drawn), -1).mean(axis=1)

    return np.concatenate(list(shares()))


def similar_to(
    result: Record, panels: Sequence[Panel], reference: Floats
) -> Callable[[Floats], Mask]:
    return lambda curves: verdicts(result, panels, reference, curves).similar


def verdicts(
    result: Record, panels: Sequence[Panel], reference: Floats, curves: Floats
) -> Similarity:
    """Judge `curves` of shape (rows, outputs) by the regulators' rule, less time zero."""
    if not all(panel.times for panel in panels):
        panels = [Panel("", range(len(reference)))]
    each = [_verdicts(result, p, reference[list(p.targets)], curves[:, p.targets]) for p in panels]
    if len(each) == 1:
        return each[0]._replace(reference=reference)
    # With several curves, such as one for each medium, the least similar one decides.
    worst = np.argmin([np.nan_to_num(s.f2) + 200 * s.similar for s in each], axis=0)
    f2, f1, similar, basis = (
        np.take_along_axis(np.array([getattr(s, name) for s in each]), worst[None], 0)[0]
        for name in ("f2", "f1", "similar", "basis")
    )
    return Similarity(reference, f2, f1, similar, np.hstack([s.used for s in each]), basis)


def _verdicts(result: Record, panel: Panel, reference: Floats, curves: Floats) -> Similarity:
    spec = result.resolved
    if panel.times:
        at_start = np.array(panel.times) <= 0
    else:  # A first point at which nothing has dissolved in any row can only be the start.
        unstarted = np.nanmax(np.abs(result.dataset.y[:, 0])) <= _NOTHING_DISSOLVED
        at_start = (np.arange(len(reference)) == 0) & unstarted & (reference == 0)
    counted = np.where(at_start, np.nan, reference)
    return similarity(counted, curves, minutes_of(spec, panel), spec.f2_cutoff)
