"""Loaded results, each with the model that it has fitted since."""

import threading
from collections.abc import Callable
from typing import TypeVar, cast

from cachetools import LRUCache

from consift.results.record import Record

Loaded = TypeVar("Loaded", bound=Record | None)

# A fitted forest keeps up to 200 MB of trees, whatever its table's size.
_MOST_RESULTS = 2


class ResultCache:
    def __init__(self) -> None:
        self._results: LRUCache[str, Record] = LRUCache(_MOST_RESULTS)
        self._lock = threading.Lock()

    def get(self, key: str, load: Callable[[], Loaded]) -> Loaded:
        with self._lock:
            if key not in self._results and (loaded := load()) is not None:
                self._results[key] = loaded
            return cast(Loaded, self._results.get(key))
