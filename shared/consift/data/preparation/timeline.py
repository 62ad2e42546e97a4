"""Find when each row came about: from `order`, or else from the table's own dates."""

from contextlib import suppress

import numpy as np
import pandas as pd

from consift.arrays import Floats, Mask
from consift.data.dataset import Timeline
from consift.data.preparation.curve_rows import Curves
from consift.data.preparation.useless_columns import holds_day_numbers
from consift.errors import InputError
from consift.reading.dates import DURATION, month_number
from consift.reading.table import Field, Table
from consift.reading.text import alphabetical, quoted
from consift.spec.table_keys import TableKeys

_OR_BY_ROWS = "or sort the rows from earliest to latest and set `order` to true."
_MOST_UNDATED = 0.2
"""A column of dates with more blanks than this says too little about the table."""


def find_timeline(table: Table, used: Table, spec: TableKeys) -> Timeline | None:
    """`used` has the job's rows. If these are curves, `table` has their points."""
    if isinstance(spec.order, bool):
        return Timeline(None, tuple(range(len(used))), True) if spec.order else None
    source = table if spec.curve else used

    def of_rows(times: Floats) -> Floats:
        if not spec.curve:
            return times
        curves, kept = Curves(table, spec.curve), set(used.rows)
        return _earliest(times, curves)[[name in kept for name in curves.names]]

    if spec.order is not None:
        times = of_rows(_stated_times(source, spec.order))
        _check(times, used, spec.order, "Curve" if spec.curve else "Row")
        return _timeline(spec.order, times, stated=True)

    dated = {}
    names = {name for name, field in source.fields.items() if _holds_dates(field)}
    for name in sorted(names - set(spec.targets), key=alphabetical):
        with suppress(InputError):
            times = of_rows(source.numbers_or_days(name, for_order=True))
            known = times[~np.isnan(times)]
            if len(known) >= (1 - _MOST_UNDATED) * len(used) and np.ptp(known) > 0:
                dated[name] = times
    # Of a date of birth and a date of the visit, the rows tend to follow the latter.
    best = max(dated, key=lambda name: abs(np.nansum(np.sign(np.diff(dated[name])))), default=None)
    return None if best is None else _timeline(best, dated[best], stated=False)


def earlier_rows(table: Table, timeline: Timeline | None, curves: Curves | None) -> Mask | None:
    """Return the new rows, or curves, that are dated before the job's last. None if unknown."""
    if timeline and timeline.latest is not None and (name := timeline.column) in table.fields:
        with suppress(InputError):
            if table[name].kind in ("number", "date"):
                return _earliest(table.numbers_or_days(name), curves) < timeline.latest
    return None


def _earliest(times: Floats, curves: Curves | None) -> Floats:
    return np.asarray(pd.Series(times).groupby(curves.codes).min()) if curves else times


def _holds_dates(field: Field) -> bool:
    if field.kind == "date":
        return not DURATION.fullmatch(field.labels.names[0])
    return holds_day_numbers(field)


def _stated_times(table: Table, name: str) -> Floats:
    """Read the column that `order` names: numbers, dates, or the months of one year."""
    field = table[name]
    if field.kind == "text" and all(months := list(map(month_number, field.labels.names))):
        times = np.array([*months, np.nan], float)[field.labels.codes]
        if (np.diff(times) < 0).any():
            raise InputError(
                f"Column {name!r} has months without years, so their order is not certain. "
                f"Add the years, {_OR_BY_ROWS}",
                "order",
            )
        return times
    try:
        return table.numbers_or_days(name, for_order=True)
    except InputError as unclear:
        raise InputError(f"{str(unclear)[:-1]}, {_OR_BY_ROWS}", "order") from None


def _check(times: Floats, used: Table, name: str, noun: str) -> None:
    if (blank := np.isnan(times)).any():
        raise InputError(
            f"{noun} {quoted(used.rows[blank].tolist())} is blank in {name!r}, so it has no place "
            f"in the `order`. Fill it in, {_OR_BY_ROWS}",
            "order",
        )
    if not np.ptp(times):
        raise InputError(
            f"Column {name!r} is the same in every row, so it gives no `order`. Choose another, "
            + _OR_BY_ROWS,
            "order",
        )


def _timeline(name: str, times: Floats, stated: bool) -> Timeline:
    """A row without a date counts among the earliest, which are never scored as later rows."""
    ranks = np.unique(np.fmax(times, np.nanmin(times)), return_inverse=True)[1]
    return Timeline(name, tuple(ranks.tolist()), stated, float(np.nanmax(times)))
