"""Who goes first: whoever has used the least time lately, and of equals the newest.

This is fair-share scheduling with decayed usage (Kay and Lauder 1988). It shares the slots among
jobs and queries, the coordinator's spare places among small jobs, and the API's helpers.
"""

from collections.abc import Hashable, Iterable
from typing import TypeVar

Name = TypeVar("Name", bound=Hashable)

_HALF_LIFE_SECONDS = 10.0
_NEGLIGIBLE_SECONDS = 0.001


class FairShare:
    def __init__(self) -> None:
        self._used: dict[Hashable, float] = {}

    def used(self, name: Hashable) -> float:
        return self._used.get(name, 0.0)

    def charge(self, name: Hashable, seconds: float) -> None:
        self._used[name] = max(0.0, self.used(name) + seconds)

    def decay(self, seconds: float) -> None:
        factor = 0.5 ** (seconds / _HALF_LIFE_SECONDS)
        self._used = {n: u * factor for n, u in self._used.items() if u > _NEGLIGIBLE_SECONDS}

    def in_turn(self, oldest_first: Iterable[Name], quantum: float = 0.001) -> list[Name]:
        """Usage counts in whole multiples of `quantum`, where a change of turn is costly."""
        newest_first = list(oldest_first)[::-1]
        return sorted(newest_first, key=lambda name: self.used(name) // quantum)
