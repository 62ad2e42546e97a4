"""What the names of columns suggest about times. That may shape a figure, but no prediction."""

import re
from collections.abc import Sequence

import numpy as np

from consift.spec.table_keys import TimeUnit

MINUTES: dict[TimeUnit, float] = {"s": 1 / 60, "min": 1, "h": 60, "d": 1440, "week": 10_080}

_SPELLINGS = ("s|secs?|seconds?", "mins?|minutes?", "h|hrs?|hours?", "d|days?", "wks?|weeks?")
_UNIT = re.compile(rf"(?<![a-z])(?:{'|'.join(f'({unit})' for unit in _SPELLINGS)})(?![a-z])", re.I)
_LONGEST_SYMBOL = len("D100")
_NUMBER = re.compile(r"\d+(?:[.,]\d+)?")


def unit_in(text: str) -> TimeUnit | None:
    """Return the unit of time that a name such as "Time (min)" gives.

    >>> unit_in("time_in_hours"), unit_in("Time")
    ('h', None)
    """
    match = _UNIT.search(text)
    return list(MINUTES)[match.lastindex - 1] if match and match.lastindex else None


def times_in(names: Sequence[str]) -> tuple[list[float], TimeUnit | None] | None:
    """Return the times that the targets' names seem to give, with their unit, if it is written.

    >>> times_in(["30 min", "1 h", "2 h"])
    ([30.0, 60.0, 120.0], 'min')
    >>> times_in(["Y1", "Y2", "Y3"]), times_in(["D10", "D50", "D90"])
    (None, None)
    """
    numbers = [_NUMBER.findall(name) for name in names]
    if len(names) < 2 or not all(numbers) or len(set(map(len, numbers))) > 1:
        return None
    varying = [at for at, written in enumerate(zip(*numbers, strict=True)) if len(set(written)) > 1]
    stems = {re.sub(r"[\W_]", "", _UNIT.sub("", _NUMBER.sub(" ", name))) for name in names}
    if len(varying) != 1 or len(stems) > 1:
        return None
    times = np.array([float(written[varying[0]].replace(",", ".")) for written in numbers])
    units = list(map(_unit_of_target, names))
    first = units[0] if all(units) else None
    if first:
        times *= [MINUTES[unit or first] / MINUTES[first] for unit in units]
    is_numbering = times[0] <= 1 and (np.diff(times) == 1).all()
    are_percentiles = len(times) % 2 == 1 and (times + times[::-1] == 100).all()
    if (np.diff(times) <= 0).any() or (not first and (is_numbering or are_percentiles)):
        return None
    return times.tolist(), first


def _unit_of_target(name: str) -> TimeUnit | None:
    """A unit may stand before its number, as in "Day 7". But the D of D10 is no day."""
    after = unit_in(_NUMBER.split(name, maxsplit=1)[1])
    return after or (unit_in(name) if len(name) > _LONGEST_SYMBOL else None)
