"""The outcomes that a study may ask for again, in bounded memory.

Forgetting one costs only time: it is evaluated again, with the same outcome.
"""

import hashlib
from collections import OrderedDict
from dataclasses import dataclass, field
from typing import Any

from cachetools import LRUCache

from consift.data.subsets import Subset
from consift.study.tasks import Outcome

Key = int | bytes

_MOST_ENTRIES = 1_000_000  # about 130 MB
_ENTRIES_PER_SETUP = 8
_MOST_LISTED_VALUES = 500_000  # about 16 MB
_LONGEST_PLAIN_KEY = 1 << 256


def key_of(subset: Subset) -> Key:
    """A wide subset is long, and Python gives all of a step's subsets one of only 61 hashes."""
    if subset < _LONGEST_PLAIN_KEY:
        return subset
    return hashlib.sha256(subset.to_bytes((subset.bit_length() + 7) // 8)).digest()[:16]


@dataclass(eq=False, slots=True)
class _OfSetup:
    by_budget: dict[int, dict[Key, Outcome | None]] = field(default_factory=dict)
    """None stands for an outcome that holds lists."""

    def __len__(self) -> int:
        return _ENTRIES_PER_SETUP + sum(map(len, self.by_budget.values()))


class OutcomeCache:
    """Scores are small and often wanted again. Lists, such as importances, are neither."""

    def __init__(self) -> None:
        self._setups: OrderedDict[str, _OfSetup] = OrderedDict()
        self._entries = 0
        self._lists: LRUCache[tuple[str, Key, int], Outcome] = LRUCache(
            _MOST_LISTED_VALUES, size_of
        )

    def get(self, setup: str, subset: Key, budget: int) -> Outcome | None:
        of_setup = self._setups.get(setup)
        if of_setup is None or subset not in (known := of_setup.by_budget.get(budget, {})):
            return None
        outcome = known[subset]
        return self._lists.get((setup, subset, budget)) if outcome is None else outcome

    def add(self, setup: str, found: dict[tuple[Key, int], Outcome]) -> int:
        """Return how many of the subsets are new."""
        of_setup = self._setups.pop(setup, None)
        self._entries -= len(of_setup or ())
        of_setup = self._setups[setup] = of_setup or _OfSetup()
        new = self.unseen(setup, {subset for subset, _ in found})
        for (subset, budget), outcome in found.items():
            size = size_of(outcome) if isinstance(outcome, dict) else 1
            if 1 < size <= _MOST_LISTED_VALUES:
                self._lists[setup, subset, budget] = outcome
            of_setup.by_budget.setdefault(budget, {})[subset] = outcome if size == 1 else None
        self._entries += len(of_setup)
        while self._entries > _MOST_ENTRIES:
            self._entries -= len(self._setups.popitem(last=False)[1])
        return new

    def unseen(self, setup: str, subsets: set[Key]) -> int:
        """Count the subsets that have been evaluated at no budget."""
        for known in self._setups[setup].by_budget.values() if setup in self._setups else ():
            subsets = {subset for subset in subsets if subset not in known}
        return len(subsets)


def size_of(value: Any) -> int:
    """One, and the number of values in lists."""
    if isinstance(value, dict):
        return 1 + sum(size_of(part) - 1 for part in value.values())
    if not isinstance(value, list):
        return 1
    return 1 + (
        sum(map(size_of, value)) if value and isinstance(value[0], list | dict) else len(value)
    )
