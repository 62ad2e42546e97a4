"""A lazy sequence: `map` with a length and indexing."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any, TypeVar

Item = TypeVar("Item")


class Mapped(Sequence[Item]):
    """Like `list(map(function, sources))`, but it holds only the sources."""

    def __init__(self, function: Callable[[Any], Item], sources: Sequence[Any]) -> None:
        self._function, self._sources = function, sources

    def __len__(self) -> int:
        return len(self._sources)

    def __iter__(self) -> Iterator[Item]:
        return map(self._function, self._sources)

    def __getitem__(self, at: int | slice) -> Any:
        if isinstance(at, slice):
            return Mapped(self._function, self._sources[at])
        return self._function(self._sources[at])
