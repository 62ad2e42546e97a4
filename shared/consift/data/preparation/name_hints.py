"""What a column's name suggests that it holds.

A name never decides by itself. It tips the balance where the values could be read either way: 1, 2,
3 may be doses or row numbers, and 45,000 a date or a molecular weight.
"""

import re
from functools import lru_cache

from consift.reading.limits import COLUMNS
from consift.reading.names import UNNAMED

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
_WORD = re.compile(r"[A-Z]?[a-z]+|[A-Z]+|[^\W\dA-Za-z_°º]+")


@lru_cache(maxsize=COLUMNS)
def words_in(name: str) -> tuple[str, ...]:
    """Split a name at capitals, digits and punctuation.

    >>> words_in("tabletID_2 (mg)")
    ('tablet', 'id', 'mg')
    """
    return tuple(map(str.lower, _WORD.findall(name)))


def is_id_name(name: str) -> bool:
    """Such as "tabletID" or "Subject no"."""
    words = [word for word in words_in(name) if word not in ("no", "nr", "number")]
    return bool(words) and words[-1] in _ID_WORDS


def is_numbering_name(name: str) -> bool:
    """Such as "Run no" or "Batch", but not "Batch size" or "NO2"."""
    words = words_in(name)
    all_count = bool(words) and _COUNTING_WORDS.issuperset(words)
    return all_count and len(name) > 1 and not re.search(r"\d", name)


def is_label_name(name: str) -> bool:
    return is_id_name(name) or is_numbering_name(name)


def is_date_name(name: str) -> bool:
    return not _DATE_WORDS.isdisjoint(words_in(name))


def mentions_replicates(name: str) -> bool:
    return not _REPLICATE_WORDS.isdisjoint(words_in(name))


def is_replicate_name(name: str) -> bool:
    """Such as "Rep no", but not "Vessel volume"."""
    return mentions_replicates(name) and set(words_in(name)) <= _REPLICATE_WORDS | _COUNTING_WORDS


def is_time_name(name: str) -> bool:
    """Such as "Time (h)" or "day", but not "Mixing time", nor "T", which is a temperature."""
    if name == "T" or re.search(r"\d", name):  # t1 and t2 are a wide table's
        return False
    words = set(words_in(name))
    units = set(filter(_TIME_UNIT.fullmatch, words))
    says_time = words & _TIME_WORDS or any(len(unit) > 2 for unit in units)
    return bool(says_time) and words <= units | _TIME_WORDS | _OF_SAMPLING
