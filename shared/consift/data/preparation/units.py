"""A column's unit, in which new rows and bounds must be given too."""

import re
import unicodedata

import numpy as np

from consift.errors import InputError
from consift.reading.cells import Fault
from consift.reading.notation import UNIT
from consift.reading.table import Table
from consift.reading.text import plain

_UNIT_OF_NAME = re.compile(r"[(\[] ?([^()\[\]]+?) ?[)\]]$|[_,/] ?([^\W_]{2,}|%)$")


def check_unit(table: Table, name: str, trained: str | None) -> None:
    """`trained` is the unit that the job's cells had. Without one, the name may give it."""
    if not (written := table[name].unit):
        return
    if (
        (unit := trained or unit_in_name(name))
        and UNIT.fullmatch(written)
        and spelled(written) != spelled(unit)
    ):
        row = int(np.argmax(np.nan_to_num(table[name].comparable) != 0))
        problem = f"is in {written}, but the job has the column in {unit}. Convert it"
        raise InputError(table.describe(name, Fault(np.array([row]), problem)), "table")


def unit_in_name(name: str) -> str:
    match = _UNIT_OF_NAME.search(name)
    return unit if match and UNIT.fullmatch(unit := match[1] or match[2]) else ""


def spelled(unit: str) -> str:
    """Return one spelling for all that mean the same, as "ug/ml" and "mcg/mL" do."""
    unit = re.sub(r"wt|mol(?= ?%)|vol|\(?[wv]/[wv]\)?|[ ^°º]", "", plain(unit).replace("℃", "C"))
    unit = re.sub(r"\b(?:mc|u)(?=g|l|L|m)", "\u03bc", unit)
    unit = re.sub(r"\b(h|min|d|s)(?:(?:ou)?rs?|(?:ute)?s?|ays?|ec)\b", r"\1", unit)
    return unicodedata.normalize("NFKC", re.sub(r"l\b", "L", unit))
