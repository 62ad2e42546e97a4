"""What a column's name suggests. It tips the balance where the values could be read either way."""

import re
from collections.abc import Callable
from functools import lru_cache

from consift.reading.limits import COLUMNS
from consift.reading.names import UNNAMED

_WORD = re.compile(r"[A-Z]?[a-z]+|[A-Z]+|[^\W\dA-Za-z_°º]+|\d+")
_SUBJECT = "id|subject|subj|usubjid|patient"
_NUMBER = r"(no |nr |number |\d+ )*"
_COUNTING = (
    "row|line|record|index|idx|no|nr|num|number|serial|s|sr|std|order|code|obs|case|item|run|exp"
    "|experiment|experimental|trial|sample|batch|lot|formulation"
)
_TIME = "t|time|timepoint|tad|zeit|temps|tiempo|时间|sec|hrs|(min|minute|hour|day|week|month)s?"
_OF_TIME = "s|h|hr|d|sampling|sample|point|in|nominal|actual|elapsed|dissolution"


@lru_cache(maxsize=COLUMNS)
def _words(name: str) -> str:
    """Turn "tabletID_2 (mg)" into "tablet id 2 mg "."""
    return "".join(f"{word.lower()} " for word in _WORD.findall(name))


def _names(pattern: str, but: str = "") -> Callable[[str], bool]:
    compiled = re.compile(pattern)
    return lambda name: name != but and compiled.fullmatch(_words(name)) is not None


is_subject_name = _names(f"(({_SUBJECT}) )+{_NUMBER}")  # "Patient no", not "Polymer ID"
is_id_name = _names(f"(.* )?({_SUBJECT}|{UNNAMED}|rownames|序号|编号) {_NUMBER}")
is_serial_name = _names(".* (no|nr) ")
is_numbering_name = _names(f"(?!s $)(({_COUNTING}) )+")  # "Run no", not "Batch size" or "NO2"
is_replicate_name = _names(f"(({_COUNTING}) )*(rep|repl|replicate|repeat|vessel) ({_COUNTING})? ?")
is_date_name = _names("(.* )?(date|datum|fecha|日期|timestamp|made|mfg|expiry) .*")
# "Time (h)" or "day", not "Mixing time". T is a temperature.
is_time_name = _names(f"(({_OF_TIME}) )*({_TIME}) (({_TIME}|{_OF_TIME}) )*", but="T")


def is_label_name(name: str) -> bool:
    return is_id_name(name) or is_numbering_name(name)
