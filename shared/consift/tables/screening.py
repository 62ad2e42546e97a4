"""Tell which columns cannot be features, and why."""

import re
from collections.abc import Sequence

import numpy as np

from consift.arrays import Floats
from consift.spec import Spec
from consift.tables.names import UNNAMED
from consift.tables.roles import names_in
from consift.tables.table import Field, Table

_COUNTING_WORDS = {
    *(UNNAMED, "row", "rows", "rowname", "rownames", "rownum", "rowid", "line", "record", "entry"),
    *("id", "index", "idx", "i", "n", "no", "nr", "num", "number", "serial", "sn", "s", "sr", "sl"),
    *("order", "std", "seq", "counter", "key", "code", "obs", "observation", "case", "item"),
    *("run", "exp", "experiment", "experimental", "trial", "test", "assay", "sample", "batch"),
    *("lot", "formulation", "subject", "patient", "序号", "编号"),
}
_WORD = re.compile(r"[A-Z]?[a-z]+|[A-Z]+|[^\W\dA-Za-z_°º]+")


def why_not_a_feature(table: Table, name: str, spec: Spec) -> str | None:
    """Return the reason to drop a column that the spec does not keep."""
    field = table[name]
    declared = name in spec.categorical
    if field.kind == "empty" and not (declared and field.labels.names):
        return "It is empty."
    for target in names_in(spec.targets):
        if _repeats(field, table[target], spec.target_scale):
            return f"It repeats the target {target!r}."
    if field.kind == "date" and not declared:
        return "It holds dates or times of day. Turn them into numbers, or use `categorical`."
    if field.kind == "mixed" and not declared:
        return None  # Refused later, with the cell at fault.
    numbers = field.content.numbers
    if declared or field.kind == "text" or numbers is None:
        return _why_not_a_category(field)
    if np.fmin.reduce(numbers) == np.fmax.reduce(numbers):
        if np.isnan(numbers).any():
            return "It is constant, apart from blanks. If a blank means none, write 0."
        return "It is constant: the same in every row."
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
        ours, others = field.labels, target.labels
        return ours.names == others.names and _equal_where_known(
            *(np.where(codes < 0, np.nan, codes) for codes in (ours.codes, others.codes))
        )
    if own is None or theirs is None or field.content.fault or target.content.fault:
        return False
    return _equal_where_known(own, theirs) or (
        scale != 1 and _equal_where_known(own, theirs * scale)
    )


def _equal_where_known(own: Floats, theirs: Floats) -> bool:
    with np.errstate(invalid="ignore", over="ignore"):
        for rows in (slice(8), slice(None)):
            if (np.abs(own[rows] - theirs[rows]) > 1e-14 * np.abs(theirs[rows])).any():
                return False
    known = np.isfinite(own) & np.isfinite(theirs)
    return bool(2 * known.sum() > np.isfinite(own).sum()) and len(np.unique(own[known])) > 1


def _is_row_number(name: str, numbers: Floats) -> bool:
    """Values alone cannot tell a row number from doses 1, 2, 3, so the name must agree."""
    words = [word.lower() for word in _WORD.findall(name)]
    named_so = _COUNTING_WORDS.issuperset(words) if words else name in ("#", "№")
    if not (named_so or words[-1:] == ["id"]) or (np.floor(numbers) != numbers).any():
        return False
    if len(np.unique(numbers)) < len(numbers):
        return False
    # A single letter may be a variable too, so it has to count the rows exactly.
    return len(name) > 1 or counts_rows(numbers)


def counts_rows(numbers: Floats) -> bool:
    return bool(numbers[0] in (0, 1) and (np.diff(numbers) == 1).all())


def is_replicate_name(name: str) -> bool:
    words: Sequence[str] = _WORD.findall(name)
    return any(re.fullmatch("rep|repl|replicates?|repeat|vessel", w.lower()) for w in words)
