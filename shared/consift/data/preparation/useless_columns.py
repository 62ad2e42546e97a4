"""Tell which columns cannot be features, and why."""

from collections.abc import Iterable

import numpy as np

from consift.arrays import Floats, Ints, Mask
from consift.data.preparation import column_hints as hints
from consift.reading.table import Field, Table
from consift.spec.table_keys import TableKeys

_DAY_NUMBERS = 25_000, 75_000
"""The years 1968 to 2105, as a spreadsheet counts days."""
_ROUNDING = 1e-14
"""A spreadsheet saves 15 digits."""
_OCCASIONAL_GAPS = 0.1
"""Below this share of the rows, blanks in a constant column are values that nobody wrote down."""
_CONSTANT = "It is constant: the same in every row."


@np.errstate(invalid="ignore", over="ignore")
def reasons_to_drop(table: Table, names: Iterable[str], spec: TableKeys) -> dict[str, str]:
    """Return those of the columns that cannot be features unless they are kept, each with why."""
    fields, targets = [table[name] for name in names], [table[name] for name in spec.targets]
    firsts, reasons = np.array([_first_number(field) for field in fields]), {}
    for target in reversed(targets):
        # One row rules out nearly all columns at once, and spectra can be hundreds of targets.
        wanted = _first_number(target) * np.array([[1], [spec.target_scale]])
        for at in np.flatnonzero(~_differ(firsts, wanted).all(axis=0)):
            if _repeats(fields[at], target, spec.target_scale):
                reasons[fields[at].name] = f"It repeats the target {target.name!r}."
    return {
        field.name: reason
        for field in fields
        if (reason := reasons.get(field.name) or _why_not_a_feature(field, spec))
    }


def is_consecutive(numbers: Floats | Ints) -> bool:
    return float(numbers[0]) in (0, 1) and bool((np.diff(numbers) == 1).all())


def marks_presence(field: Field) -> bool:
    """Whether a column has one number in some rows and none in the others, as a coating has."""
    if field.kind not in ("number", "boolean") or not _is_constant(numbers := field.comparable):
        return False
    filled = np.count_nonzero(~np.isnan(numbers))
    often_blank = len(numbers) - filled >= max(_OCCASIONAL_GAPS * len(numbers), 2)
    return bool(often_blank and filled > 1 and np.nanmax(numbers) != 0 and not field.fault)


def holds_day_numbers(field: Field) -> bool:
    """Values alone cannot tell day 45,000 from a molecular weight, so the name must agree."""
    if field.kind != "number" or not hints.is_date_name(field.name):
        return False
    first, last = _DAY_NUMBERS
    return bool(first < np.nanmin(field.comparable) and np.nanmax(field.comparable) < last)


def _why_not_a_feature(field: Field, spec: TableKeys) -> str | None:
    if field.kind == "empty":
        return "It is empty."
    if field.kind == "text" or field.name in spec.categorical:
        codes, names = field.labels
        if len(names) == 1 and (codes >= 0).all():
            return _CONSTANT
        is_unique = len(names) == (codes >= 0).sum()
        return "It is text that differs in every row, like an id or a note." if is_unique else None
    if field.kind == "date":
        return "It holds dates or times of day. To use them, list it under `keep`."
    if field.kind == "mixed":
        return None  # Refused later, with the cell at fault.
    if holds_day_numbers(field):
        return "It holds dates as spreadsheet day numbers. To use them, list it under `keep`."
    if _is_constant(field.comparable) and not marks_presence(field):
        return "It is constant, apart from blanks." if field.blank.any() else _CONSTANT
    if _is_row_number(field.name, field.comparable):
        return "It is a row number or id: a different whole number in every row."
    return None


def _is_row_number(name: str, numbers: Floats) -> bool:
    """Values alone cannot tell a row number from doses 1, 2, 3, so the name must agree."""
    if not (hints.is_id_name(name) or hints.is_label_name(name)):
        return name in ("#", "№", "i", "n") and is_consecutive(numbers)
    # Some rows may have been deleted. A measurement that is sorted does not start at 1.
    counts_up = (np.diff(numbers) > 0).all() and numbers[0] in (0, 1)
    is_dense = np.ptp(numbers) < 1.1 * len(numbers)
    is_whole = (np.floor(numbers) == numbers).all() and len(np.unique(numbers)) == len(numbers)
    return bool(is_whole and (hints.is_id_name(name) or counts_up or is_dense))


def _is_constant(numbers: Floats) -> bool:
    """Blanks aside. The first and the last row settle it for most columns."""
    ends_differ = abs(float(numbers[0]) - float(numbers[-1])) > 0
    return not ends_differ and bool(np.fmin.reduce(numbers) == np.fmax.reduce(numbers))


def _first_number(field: Field) -> float:
    numbers = field.content.numbers
    return np.nan if numbers is None or field.kind == "text" else float(numbers[0])


def _repeats(field: Field, target: Field, scale: float) -> bool:
    """Only equal values count. A multiple of the target may well be its cause."""
    values, wanted = field.content.numbers, target.content.numbers
    if field.kind == "text" and target.kind == "text":
        codes = {name: float(code) for code, name in enumerate(target.labels.names)}
        recoded = np.array([*(codes.get(name, -1) for name in field.labels.names), np.nan])
        return _equal_where_known(recoded[field.labels.codes], target.comparable)
    if values is None or wanted is None or field.content.fault or target.content.fault:
        return False
    return any(_equal_where_known(values, wanted * factor) for factor in {1, scale})


def _differ(values: Floats, wanted: Floats) -> Mask:
    """A blank differs from nothing."""
    differ: Mask = np.abs(values - wanted) > _ROUNDING * np.abs(wanted)
    return differ


def _equal_where_known(values: Floats, wanted: Floats) -> bool:
    """They must share most of the rows that `values` has, and more than one value."""
    if _differ(values, wanted).any():
        return False
    known = np.isfinite(values) & np.isfinite(wanted)
    return bool(2 * known.sum() > np.isfinite(values).sum()) and len(np.unique(values[known])) > 1
