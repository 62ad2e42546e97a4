"""The models, searches and metrics that a spec can name."""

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
    """Installed packages add names through the entry point group `plugins`.

    Theirs are "module:attribute" paths, which are imported on first use.
    """

    def __init__(
        self, noun: str, built_in: Mapping[str, Entry | str], plugins: str | None = None
    ) -> None:
        self._noun, self._built_in, self._plugins = noun, dict(built_in), plugins

    @cached_property
    def _entries(self) -> dict[str, Entry | str]:
        added = entry_points(group=self._plugins) if self._plugins else ()
        return self._built_in | {
            f"{SHADOWED}{point.name}" if point.name in self._built_in else point.name: point.value
            for point in added
        }

    def __getitem__(self, name: str) -> Entry:
        entry = self._built_in.get(name) or self._entries[name]
        return pkgutil.resolve_name(entry) if isinstance(entry, str) else entry

    def __contains__(self, name: object) -> bool:
        return name in self._built_in or name in self._entries

    def __iter__(self) -> Iterator[str]:
        return iter(self._entries)

    def __len__(self) -> int:
        return len(self._entries)

    def check(self, name: str) -> str:
        """Return `name`, or raise a ValueError that suggests a registered one."""
        if name not in self:
            raise ValueError(f"There is no {self._noun} {name!r}. {suggestion(name, self)}")
        return name
