"""Turn a long table, with a row per curve and time, into one with a row per curve."""

from typing import NamedTuple

import numpy as np

from consift.arrays import Floats
from consift.data.dataset import Dropped
from consift.data.preparation.common_times import common_times
from consift.data.preparation.curve_rows import Curves, one_row_per_curve
from consift.data.preparation.interpolation import Samples
from consift.data.preparation.roles import feature_columns
from consift.data.preparation.useless_columns import reasons_to_drop
from consift.errors import InputError
from consift.reading.table import Field, Table
from consift.reading.text import alphabetical, cell_text
from consift.spec.table_keys import Curve, Roles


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


def widen(table: Table, spec: Roles, curve: Curve[str]) -> Wide:
    """Return a row per curve, with a target per time. Every row of `table` has its id."""
    curves = Curves(table, curve)
    columns = sorted(feature_columns(table, spec), key=alphabetical)
    varying = (n for n in columns if n not in spec.keep and not curves.is_constant(table[n]))
    reasons = reasons_to_drop(table, varying, spec)
    features = [name for name in columns if name not in reasons]
    wide = one_row_per_curve(table, curves, [*features, *spec.group_columns, *spec.block])
    aside = [*spec.ignore, *reasons]
    targets = []
    measured = [Samples(table, curves, target, curve, spec) for target in spec.targets]
    at = curve.at or (common_times(measured[0].points, measured[0].held) if measured else [])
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
