"""Find when each row came about: from `order`, or else from the table's own dates."""

from contextlib import suppress

import numpy as np
import pandas as pd

from consift.arrays import Floats, Mask
from consift.data.dataset import Timeline
from consift.data.preparation.curve_rows import Curves
from consift.data.preparation.useless_columns import holds_day_numbers
from consift.errors import InputError
from consift.reading.dates import DURATION, UnclearDateError, days, month_number
from consift.reading.table import Field, Table
from consift.reading.text import alphabetical, quoted
from consift.spec.table_keys import Roles

_OR_BY_ROWS = "or sort the rows from earliest to latest and set `order` to true."
_MOST_UNDATED = 0.2
"""A column of dates with more blanks than this says too little about the table."""


def find_timeline(table: Table, used: Table, spec: Roles) -> Timeline | None:
    """`used` has the job's rows. If these are curves, `table` has their points."""
    if isinstance(spec.order, bool):
        return Timeline(None, tuple(range(len(used))), True) if spec.order else None

    source = table if spec.curve else used

    def of_rows(moments: Floats) -> Floats:
        if not spec.curve:
            return moments
        curves = Curves(table, spec.curve)
        earliest = dict(zip(curves.names, _earliest(moments, curves), strict=True))
        return np.array([earliest[name] for name in used.rows])

    if spec.order is not None:
        moments = of_rows(_stated_moments(source, spec.order))
        _check(moments, used, spec.order, "Curve" if spec.curve else "Row")
        return Timeline(spec.order, _ranks(moments), True, float(moments.max()))

    dated = {}
    names = {name for name, field in source.fields.items() if _holds_dates(field)}
    for name in sorted(names - set(spec.targets), key=alphabetical):
        with suppress(UnclearDateError):
            moments = of_rows(_moments(source[name]))
            known = moments[~np.isnan(moments)]
            if len(known) >= (1 - _MOST_UNDATED) * len(used) and np.ptp(known) > 0:
                dated[name] = moments
    # Of a date of birth and a date of the visit, the rows tend to follow the latter.
    best = max(dated, key=lambda name: abs(np.nansum(np.sign(np.diff(dated[name])))), default=None)
    if best is None:
        return None
    return Timeline(best, _ranks(dated[best]), False, float(np.nanmax(dated[best])))


def earlier_rows(table: Table, timeline: Timeline | None, curves: Curves | None) -> Mask | None:
    """Return the new rows, or curves, that are dated before the job's last. None if unknown."""
    if not timeline or timeline.latest is None or timeline.column not in table.fields:
        return None
    field = table[timeline.column]
    if field.kind not in ("number", "date"):
        return None
    try:
        moments = _moments(field, for_order=False)
    except UnclearDateError:
        return None
    return (_earliest(moments, curves) if curves else moments) < timeline.latest


def _earliest(moments: Floats, curves: Curves) -> Floats:
    return np.asarray(pd.Series(moments).groupby(curves.codes).min(), float)


def _holds_dates(field: Field) -> bool:
    if field.kind == "date":
        return not DURATION.fullmatch(field.labels.names[0])
    return holds_day_numbers(field)


def _moments(field: Field, for_order: bool = True) -> Floats:
    """Return a column's numbers, or its dates as days."""
    if field.kind == "number":
        return field.comparable
    codes, texts = field.labels
    return days(texts, codes, for_order)


def _stated_moments(table: Table, name: str) -> Floats:
    """Read the column that `order` names: numbers, dates, or the months of one year."""
    field = table[name]
    kind, numbers, fault, _ = field.content
    if kind == "mixed" or (kind != "date" and numbers is not None and not fault):
        return table.numbers(name)
    codes, texts = field.labels
    if all(months := [month_number(text) for text in texts]):
        moments = np.array([*months, np.nan], float)[codes]
        if (np.diff(moments) < 0).any():
            raise InputError(
                f"Column {name!r} has months without years, so their order is not certain. "
                f"Add the years, {_OR_BY_ROWS}",
                "order",
            )
        return moments
    try:
        return _moments(field)
    except UnclearDateError as unclear:
        row = table.rows[int(np.argmax(codes == texts.index(unclear.text)))]
        raise InputError(
            f"Column {name!r}, row {row}: {unclear}. `order` needs numbers, or dates such as "
            f"2024-01-31. Write them so, {_OR_BY_ROWS}",
            "order",
        ) from None


def _check(moments: Floats, used: Table, name: str, noun: str) -> None:
    if (blank := np.isnan(moments)).any():
        raise InputError(
            f"{noun} {quoted(used.rows[blank].tolist())} is blank in {name!r}, so it has no place "
            f"in the `order`. Fill it in, {_OR_BY_ROWS}",
            "order",
        )
    if not np.ptp(moments):
        raise InputError(
            f"Column {name!r} is the same in every row, so it gives no `order`. Choose another, "
            + _OR_BY_ROWS,
            "order",
        )


def _ranks(moments: Floats) -> tuple[int, ...]:
    """A row without a date counts among the earliest, which are never scored as later rows."""
    filled = np.where(np.isnan(moments), np.nanmin(moments), moments)
    return tuple(np.unique(filled, return_inverse=True)[1].tolist())
