"""Tables of names whose code is imported on first use."""

import pkgutil
from collections.abc import Iterator, Mapping
from functools import cached_property
from importlib.metadata import entry_points
from typing import TypeVar

from consift.errors import suggestion

Entry = TypeVar("Entry")

SHADOWED = "installed:"
"""Goes before an installed package's name for something, if ours has that name too."""


class Registry(Mapping[str, Entry]):
    """Maps a name to the object at a "module:attribute" path.

    Installed packages add names through the entry point group `plugins`.
    """

    def __init__(self, noun: str, paths: dict[str, str], plugins: str | None = None) -> None:
        self._noun = noun
        self._built_in = paths
        self._plugins = plugins

    @cached_property
    def _paths(self) -> dict[str, str]:
        added = entry_points(group=self._plugins) if self._plugins else ()
        return self._built_in | {
            f"{SHADOWED}{point.name}" if point.name in self._built_in else point.name: point.value
            for point in added
        }

    def __getitem__(self, name: str) -> Entry:
        entry: Entry = pkgutil.resolve_name(self._built_in.get(name) or self._paths[name])
        return entry

    def __contains__(self, name: object) -> bool:
        return name in self._built_in or name in self._paths

    def __iter__(self) -> Iterator[str]:
        return iter(self._paths)

    def __len__(self) -> int:
        return len(self._paths)

    def check(self, name: str) -> str:
        """Return `name`, or raise a ValueError that suggests a registered one."""
        if name not in self:
            raise ValueError(f"There is no {self._noun} {name!r}. {suggestion(name, self)}")
        return name
