"""Tell which columns cannot be features, and why."""

import re
from collections.abc import Iterable, Mapping
from functools import lru_cache

import numpy as np

from consift.foundation.arrays import Floats, Ints, Mask
from consift.preparation.partitions import count_distinct
from consift.reading.names import UNNAMED
from consift.reading.table import Field, Table
from consift.spec.table import Roles

# A name never decides by itself. It tips the balance where the values could be read either way.
_ID_WORDS = {UNNAMED, "id", "rownames", "subject", "subj", "usubjid", "patient", "序号", "编号"}
_COUNTING_WORDS = {
    *("row", "line", "record", "index", "idx", "no", "nr", "num", "number", "serial", "s", "sr"),
    *("order", "code", "obs", "case", "item", "run", "exp", "experiment", "trial", "sample"),
    *("batch", "lot", "formulation"),
}
_REPLICATE_WORDS = {"rep", "repl", "replicate", "repeat", "vessel"}
_DATE_WORDS = {"date", "datum", "fecha", "日期", "timestamp", "made", "mfg", "expiry"}
_TIME_WORDS = {"t", "time", "timepoint", "tad", "zeit", "temps", "tiempo", "时间"}
_TIME_UNIT = re.compile(r"s|sec|min(ute)?s?|h|hrs?|d|(hour|day|week|month)s?")
_OF_SAMPLING = {"sampling", "sample", "point", "in", "nominal", "actual", "elapsed", "dissolution"}
_MOST_LEVELS_OF_A_FACTOR, _MOST_FACTORS = 5, 50
_WORD = re.compile(r"[A-Z]?[a-z]+|[A-Z]+|[^\W\dA-Za-z_°º]+")


@np.errstate(invalid="ignore", over="ignore")
def reasons_to_drop(table: Table, names: Iterable[str], spec: Roles) -> dict[str, str]:
    """Return those of the columns that cannot be features unless they are kept, each with why."""
    targets = [table[name] for name in spec.targets]
    firsts = np.outer([1, spec.target_scale], [_first_number(target) for target in targets])
    reasons = {}
    for name in names:
        # One row rules out nearly all targets at once, and spectra can be hundreds of targets.
        differs = _differ(_first_number(table[name]), firsts).all(axis=0)
        alike = [targets[index] for index in np.flatnonzero(~differs)]
        if reason := _why_not_a_feature(table[name], alike, spec):
            reasons[name] = reason
    return reasons


def _first_number(field: Field) -> float:
    _, numbers, _, _ = field.content
    return np.nan if numbers is None or field.kind == "text" else float(numbers[0])


def _why_not_a_feature(field: Field, targets: Iterable[Field], spec: Roles) -> str | None:
    name = field.name
    declared = name in spec.categorical
    if field.kind == "empty":
        return "It is empty."
    for target in targets:
        if _repeats(field, target, spec.target_scale):
            return f"It repeats the target {target.name!r}."
    if field.kind == "date" and not declared:
        return "It holds dates or times of day. To use them, list it under `keep`."
    if field.kind == "mixed" and not declared:
        return None  # Refused later, with the cell at fault.
    numbers = field.content.numbers
    if declared or field.kind == "text" or numbers is None:
        return _why_not_a_category(field)
    if np.fmin.reduce(numbers) == np.fmax.reduce(numbers):
        if np.isnan(numbers).any():
            return "It is constant, apart from blanks. If a blank means none, write 0."
        return "It is constant: the same in every row."
    if holds_day_numbers(field):
        return "It holds dates as spreadsheet day numbers. To use them, list it under `keep`."
    if _is_row_number(name, numbers):
        return "It is a row number or id: a different whole number in every row."
    return None


def _why_not_a_category(field: Field) -> str | None:
    codes, names = field.labels
    filled = int((codes >= 0).sum())
    if len(names) == 1 and filled == len(codes):
        return "It is constant: the same in every row."
    if len(names) == filled:
        return "It is text that differs in every row, like an id or a note."
    return None


def _repeats(field: Field, target: Field, scale: float) -> bool:
    """Only equal values count. A multiple of the target may well be its cause."""
    own, theirs = field.content.numbers, target.content.numbers
    if field.kind == "text" and target.kind == "text":
        codes = {name: float(code) for code, name in enumerate(target.labels.names)}
        recoded = np.array([*(codes.get(name, -1) for name in field.labels.names), np.nan])
        return _equal_where_known(recoded[field.labels.codes], target.comparable)
    if own is None or theirs is None or field.content.fault or target.content.fault:
        return False
    return _equal_where_known(own, theirs) or (
        scale != 1 and _equal_where_known(own, theirs * scale)
    )


def _differ(own: Floats | float, theirs: Floats) -> Mask:
    """A blank differs from nothing."""
    differ: Mask = np.abs(own - theirs) > 1e-14 * np.abs(theirs)
    return differ


def _equal_where_known(own: Floats, theirs: Floats) -> bool:
    if _differ(own, theirs).any():
        return False
    known = np.isfinite(own) & np.isfinite(theirs)
    return bool(2 * known.sum() > np.isfinite(own).sum()) and len(np.unique(own[known])) > 1


def holds_day_numbers(field: Field) -> bool:
    """Values alone cannot tell day 45,000 from a molecular weight, so the name must agree."""
    if field.kind != "number":
        return False
    words, numbers = set(_words(field.name)), field.comparable
    return bool(words & _DATE_WORDS) and bool(
        np.nanmin(numbers) > 25_000 and np.nanmax(numbers) < 75_000
    )


def _is_row_number(name: str, numbers: Floats) -> bool:
    """Values alone cannot tell a row number from doses 1, 2, 3, so the name must agree."""
    words = _words(name)
    if is_id_name(name) or (len(words) > 1 and words[-1] in ("no", "nr")):
        return _are_distinct_integers(numbers)
    if name in ("#", "№", "i", "n"):
        return counts_rows(numbers)
    if not is_numbering_name(name):
        return False
    # A measurement stays one when the table is sorted by it, and does not start at 1.
    steps = np.diff(numbers)
    counts = (steps > 0).all() and (numbers[0] in (0, 1) or np.mean(steps == 1) > 0.9)
    return bool(counts or np.ptp(numbers) == len(numbers) - 1) and _are_distinct_integers(numbers)


def run_numbers(features: Mapping[str, Floats | Ints]) -> list[str]:
    """Return the columns that number the runs of a design, as its standard or run order does."""
    numbering, few_levels = [], {}
    for name, values in features.items():
        levels = np.unique(values)
        counts = values.dtype.kind == "f" and np.array_equal(levels, np.arange(len(levels)) + 1)
        if counts and len(levels) >= 4:
            numbering.append(name)
        if len(levels) <= _MOST_LEVELS_OF_A_FACTOR:
            few_levels[name] = values
        elif not counts:
            return []
    if len(few_levels) > _MOST_FACTORS:
        return []
    return [
        name
        for name in numbering
        if _numbers_runs(features[name], [own for n, own in few_levels.items() if n != name])
    ]


def _numbers_runs(numbers: Floats | Ints, factors: list[Floats | Ints]) -> bool:
    """Whether each number stands for one setting of the factors. No factor does."""
    count = int(numbers.max())
    fixed = [own for own in factors if count_distinct(numbers, own) == count]
    if len(fixed) < 2:
        return False
    if _MOST_LEVELS_OF_A_FACTOR < count < len(numbers):
        return 2 * count_distinct(*fixed) > count >= count_distinct(*factors) / 4
    # A block, a replicate or a point's type may go with the rest, but the factors are orthogonal.
    with np.errstate(all="ignore"):
        return bool(np.mean(np.abs(np.corrcoef(fixed)) < 0.01) >= 0.3)


def _are_distinct_integers(numbers: Floats) -> bool:
    return bool((np.floor(numbers) == numbers).all()) and len(np.unique(numbers)) == len(numbers)


def could_be_an_id(name: str, numbers: Floats) -> bool:
    """Whether a feature counts the rows, or has the name and the values of a batch number."""
    return counts_rows(numbers) or (is_numbering_name(name) and _are_distinct_integers(numbers))


def counts_rows(numbers: Floats | Ints) -> bool:
    return bool(numbers[0] in (0, 1) and (np.diff(numbers) == 1).all())


def is_replicate_name(name: str) -> bool:
    return not _REPLICATE_WORDS.isdisjoint(_words(name))


def numbers_replicates(name: str) -> bool:
    """Such as "Rep no", but not "Vessel volume"."""
    others = set(_words(name)) - _COUNTING_WORDS
    return bool(others) and others <= _REPLICATE_WORDS


def is_numbering_name(name: str) -> bool:
    """Such as "Run no" or "Batch", but not "Batch size" or "NO2"."""
    words = set(_words(name))
    return len(name) > 1 and bool(words) and words <= _COUNTING_WORDS and not re.search(r"\d", name)


def is_id_name(name: str) -> bool:
    words = [word for word in _words(name) if word not in ("no", "nr", "number")]
    return bool(words) and words[-1] in _ID_WORDS


def is_time_name(name: str) -> bool:
    """Such as "Time (h)" or "day", but not "Mixing time", nor "T", which is a temperature."""
    words = set(_words(name))
    units = set(filter(_TIME_UNIT.fullmatch, words))
    says_time = words & _TIME_WORDS or any(len(unit) > 2 for unit in units)
    is_other = name == "T" or bool(re.search(r"\d", name))  # t1 and t2 are a wide table's
    return bool(says_time) and words <= units | _TIME_WORDS | _OF_SAMPLING and not is_other


@lru_cache(maxsize=1 << 16)
def _words(name: str) -> tuple[str, ...]:
    return tuple(word.lower() for word in _WORD.findall(name))
