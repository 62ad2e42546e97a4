"""Whether a column is an id, a counter or a time, by its name and its values."""

import re
from collections.abc import Callable, Iterator
from functools import lru_cache

import numpy as np
import pandas as pd

from consift.arrays import Floats, Ints
from consift.data.preparation.partitions import Columns, count_distinct
from consift.reading.limits import COLUMNS

_WORD = re.compile(r"[A-Z]?[a-z]+|[A-Z]+|[^\W\dA-Za-z_°º]+|\d+")
_SUBJECT = "id|subject|subj|usubjid|patient"
_NUMBER = r"(no |nr |number |\d+ )*"
_COUNTING = (
    "row|line|record|index|idx|no|nr|num|number|serial|s|sr|std|order|code|obs|case|item|run|exp"
    "|experiment|experimental|trial|sample|batch|lot|formulation"
)
_ID = f"(.* )?({_SUBJECT}|unnamed|rownames|序号|编号) {_NUMBER}"
_NUMBERING = f"(?!s $)(({_COUNTING}) )+"  # "Run no", not "Batch size" or "NO2"
_TIME = "t|time|timepoint|tad|zeit|temps|tiempo|时间|sec|hrs|(min|minute|hour|day|week|month)s?"
_OF_TIME = "s|h|hr|d|sampling|sample|point|in|nominal|actual|elapsed|dissolution"
_MOST_LEVELS, _MOST_FACTORS, _FEWEST_RUNS = 5, 50, 4


@lru_cache(maxsize=COLUMNS)
def _words(name: str) -> str:
    """Turn "tabletID_2 (mg)" into "tablet id 2 mg ". T is a temperature, and t a time."""
    return "".join(f"{word.lower()} " for word in _WORD.findall(name) if name != "T")


def _names(pattern: str) -> Callable[[str], bool]:
    return lambda name: re.fullmatch(pattern, _words(name)) is not None


is_subject_name = _names(f"(({_SUBJECT}) )+{_NUMBER}")  # "Patient no", not "Polymer ID"
is_id_name = _names(f"{_ID}|.* (no|nr) ")
is_label_name = _names(f"{_ID}|{_NUMBERING}")
is_replicate_name = _names(f"(({_COUNTING}) )*(rep|repl|replicate|repeat|vessel) ({_COUNTING})? ?")
is_date_name = _names("(.* )?(date|datum|fecha|日期|timestamp|made|mfg|expiry) .*")
is_time_name = _names(f"(({_OF_TIME}) )*({_TIME}) (({_TIME}|{_OF_TIME}) )*")  # not "Mixing time"


def is_one_to_k(values: Floats | Ints) -> bool:
    from_one = values.dtype.kind == "f" and values.min() == 1
    return bool(from_one and (np.diff(np.unique(values)) == 1).all())


def is_index_column(name: str, values: Floats | Ints) -> bool:
    """Whether a column numbers vessels, periods or samples, by its values or its name."""
    return is_one_to_k(values) or is_replicate_name(name) or is_label_name(name)


def run_numbers(features: Columns) -> Iterator[str]:
    """Yield the columns that number the runs of a design, as its standard or run order does."""
    counters = [n for n, v in features.items() if is_one_to_k(v) and v.max() >= _FEWEST_RUNS]
    factors = {n: v for n, v in features.items() if counters and count_distinct(v) <= _MOST_LEVELS}
    is_design = (len(features) - len(counters)) / 2 < len(factors) <= _MOST_FACTORS
    for name in counters if is_design else ():
        numbers, others = features[name], [v for n, v in factors.items() if n != name]
        fixed = [values for values in others if count_distinct(numbers, values) == numbers.max()]
        if len(fixed) > 1 and 2 * numbers.max() >= count_distinct(*others):
            # Two orthogonal factors show a plan. So does a number per setting, as in a mixture.
            is_setting = _MOST_LEVELS < count_distinct(*fixed) == numbers.max() < len(numbers)
            if is_setting or (pd.DataFrame(fixed).T.corr().abs() < 1e-9).any(axis=None):
                yield name
