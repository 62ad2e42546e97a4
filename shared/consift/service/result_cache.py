"""Loaded results, each with the model that it has fitted since."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

from cachetools import LRUCache

Loaded = TypeVar("Loaded")


class ResultCache:
    def __init__(self) -> None:
        # A fitted forest keeps up to 200 MB of trees, whatever its table's size.
        self._results: LRUCache[str, Any] = LRUCache(2)

    def get(self, key: str, load: Callable[[], Loaded]) -> Loaded:
        if self._results.get(key) is None:
            self._results[key] = load()
        return cast(Loaded, self._results[key])
