"""The outcomes that a study may ask for again, in bounded memory.

Forgetting one costs only time: it is evaluated again, with the same outcome.
"""

import hashlib
from typing import Any

from cachetools import LRUCache

from consift.data.subsets import Subset
from consift.study.tasks import Outcome

Key = int | bytes
ByBudget = dict[int, dict[Key, Outcome | None]]
"""None stands for an outcome that holds lists."""

_MOST_ENTRIES = 1_000_000  # about 130 MB
_ENTRIES_PER_SETUP = 8
_MOST_LISTED_VALUES = 500_000  # about 16 MB
_LONGEST_PLAIN_KEY = 1 << 256


def key_of(subset: Subset) -> Key:
    """A wide subset is long, and Python gives all of a step's subsets one of only 61 hashes."""
    if subset < _LONGEST_PLAIN_KEY:
        return subset
    return hashlib.sha256(subset.to_bytes((subset.bit_length() + 7) // 8)).digest()[:16]


class OutcomeCache:
    """Scores are small and often wanted again. Lists, such as importances, are neither."""

    def __init__(self) -> None:
        self._setups: LRUCache[str, ByBudget] = LRUCache(_MOST_ENTRIES, _n_entries)
        self._lists = LRUCache[tuple[str, Key, int], Outcome](_MOST_LISTED_VALUES, size_of)

    def get(self, setup: str, subset: Key, budget: int) -> Outcome | None:
        outcome = self._setups.get(setup, {}).get(budget, {}).get(subset)
        return self._lists.get((setup, subset, budget)) if outcome is None else outcome

    def add(self, setup: str, outcomes: dict[tuple[Key, int], Outcome]) -> int:
        """Return how many of the subsets are new."""
        new = self.unseen(setup, {subset for subset, _ in outcomes})
        by_budget = self._setups.pop(setup, {})
        for (subset, budget), outcome in outcomes.items():
            size = size_of(outcome) if isinstance(outcome, dict) else 1
            if 1 < size <= _MOST_LISTED_VALUES:
                self._lists[setup, subset, budget] = outcome
            by_budget.setdefault(budget, {})[subset] = outcome if size == 1 else None
        if _n_entries(by_budget) <= _MOST_ENTRIES:
            self._setups[setup] = by_budget
        return new

    def unseen(self, setup: str, subsets: set[Key]) -> int:
        """Count the subsets that have been evaluated at no budget."""
        for known in self._setups.get(setup, {}).values():
            subsets = subsets.difference(known)
        return len(subsets)


def _n_entries(by_budget: ByBudget) -> int:
    return _ENTRIES_PER_SETUP + sum(map(len, by_budget.values()))


def size_of(value: Any) -> int:
    """One, and the number of values in lists."""
    if isinstance(value, dict):
        return 1 + sum(size_of(part) - 1 for part in value.values())
    if not isinstance(value, list):
        return 1
    is_nested = value and isinstance(value[0], list | dict)
    return 1 + (sum(map(size_of, value)) if is_nested else len(value))
