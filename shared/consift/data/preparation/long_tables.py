"""Turn a long table, with a row per curve and time, into one with a row per curve."""

from typing import NamedTuple

import numpy as np

from consift.arrays import Floats, Mask
from consift.data.curves.release import Points
from consift.data.dataset import Dropped
from consift.data.preparation.curve_rows import Curves, one_row_per_curve
from consift.data.preparation.interpolation import Samples
from consift.data.preparation.roles import feature_columns
from consift.data.preparation.useless_columns import reasons_to_drop
from consift.errors import InputError
from consift.reading.table import Field, Table
from consift.reading.text import alphabetical, cell_text
from consift.spec.table_keys import Curve, TableKeys

_COVERAGES = (0.8, 0.5)
"""The share of curves that must cover a time. The second applies if the first leaves too few."""
_MOST_SHARED, _MOST_MADE_UP = 24, 12
"""How many times are chosen from the sampling times, or else as round numbers."""
_ENOUGH = 3
"""The times that f2 needs."""
_NEAR = 1.2
"""Actual times scatter by about this factor around the planned one."""


class Wide(NamedTuple):
    table: Table
    """One row per curve. Its rows are called by their ids."""
    targets: list[str]
    """For each target of the spec in turn, a column per time."""
    dropped: list[Dropped]
    curve: Curve[str]
    """With its times, also if they were left out."""
    samples: Floats
    """As in `Dataset`, for the rows of `table`."""


def widen(table: Table, spec: TableKeys, curve: Curve[str]) -> Wide:
    """Return a row per curve, with a target per time. Every row of `table` has its id."""
    curves = Curves(table, curve)
    columns = sorted(feature_columns(table, spec), key=alphabetical)
    varying = (n for n in columns if n not in spec.keep and len(curves.departures(table[n])))
    reasons = reasons_to_drop(table, varying, spec)
    features = [name for name in columns if name not in reasons]
    wide = one_row_per_curve(table, curves, [*features, *spec.group_columns, *spec.block])
    aside = [*spec.ignore, *reasons]
    targets = []
    measured = [Samples(table, curves, target, curve, spec) for target in spec.targets]
    at = curve.at or (_common_times(measured[0].points, measured[0].held) if measured else [])
    if at and not curve.at:
        wide = wide.warn(
            f"The curves are predicted at the times {', '.join(map(cell_text, at))}, which most "
            "of them cover. Choose others with `curve.at`."
        )
    for samples in measured:
        values, used = samples.at(at)
        names = [f"{samples.target} at {cell_text(time)}" for time in at]
        if taken := wide.fields.keys() & names:
            raise InputError(
                f"Rename the column {min(taken)!r}: `curve` makes one so named.", "curve"
            )
        _check_covered(values, at, samples.times)
        wide = wide.with_fields(map(Field, names, values.T))
        wide = wide.warn(*samples.averaged(used, sorted(aside, key=alphabetical)))
        wide = wide.warn(*samples.early_ends(at[-1], curve))
        targets += names
    dropped = [Dropped(*pair) for pair in reasons.items()]
    points = [np.c_[np.full(len(s.times), at), *s.points] for at, s in enumerate(measured)]
    curve = curve.model_copy(update={"at": at or None})
    return Wide(wide, targets, dropped, curve, np.vstack([np.empty((0, 4)), *points]))


def _check_covered(values: Floats, at: list[float], times: Floats) -> None:
    for time, column in zip(at, values.T, strict=True):
        # Past the last sample of all, a few finished curves cannot stand for the rest.
        if np.isnan(column).all() or (time > times.max() and np.isnan(column).mean() > 0.5):
            raise InputError(
                f"No curve covers the time {time:g} in `curve.at`: the times run from "
                f"{times.min():g} to {times.max():g}, and nothing is extrapolated. Choose times "
                'within the curves, or set `curve.after_end` to "hold".',
                "curve",
            )


def _common_times(points: Points, held: Mask) -> list[float]:
    """Return times that most curves cover. `held` marks the curves that go on past their end.

    These are the sampling times that half of the curves share or, if there are too few such,
    round numbers that are spread as the sampling times are.
    """
    ends = points.ends
    starts = np.sort(points.times[np.append(0, ends[:-1] + 1)])
    stops = np.sort(np.where(held, np.inf, points.times[ends]))

    def coverage(times: Floats) -> Floats:
        return (np.searchsorted(starts, times, "right") - np.searchsorted(stops, times)) / len(ends)

    # There is nothing to predict before the dose, nor at it unless the curves have a baseline.
    at_dose = points.values[points.times == 0]
    has_baseline = 2 * np.count_nonzero(at_dose) > len(at_dose)
    sampled = points.times[(points.times > 0) | ((points.times == 0) & has_baseline)]
    distinct, counts = np.unique(sampled, return_counts=True)
    chosen = np.empty(0)
    for share in _COVERAGES:
        chosen = distinct[(2 * counts >= len(ends)) & (coverage(distinct) >= share)]
        first = starts[int(np.ceil(share * len(ends))) - 1]
        last = stops[int((1 - share) * len(ends))]
        near = sampled[(sampled >= first / _NEAR) & (sampled <= last * _NEAR)]
        wanted = min(round(len(near) / len(ends)), _MOST_MADE_UP) if first <= last else 0
        if wanted and (2 * len(chosen) <= wanted or len(chosen) < _ENOUGH <= wanted):
            spread = np.quantile(near, (np.arange(wanted) + 0.5) / wanted)
            chosen = np.unique([_round_within(time, first, last) for time in spread])
        if len(chosen) >= min(_ENOUGH, len(distinct)):
            break
    if not len(chosen):
        raise InputError("Half of the curves share no time. Choose some in `curve.at`.", "curve")
    picks = np.linspace(0, len(chosen) - 1, min(len(chosen), _MOST_SHARED)).round().astype(int)
    return [float(time) for time in chosen[picks]]


def _round_within(time: float, first: float, last: float) -> float:
    """Return the nearest time from `first` to `last`, to two digits if there is such."""
    time = min(max(time, first), last)
    step = 10.0 ** (np.floor(np.log10(time or 1)) - 1)
    nearby = (float(f"{time + shift:.2g}") for shift in (0, step, -step))
    return next((rounded for rounded in nearby if first <= rounded <= last), time)
