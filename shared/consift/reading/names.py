"""Give columns distinct names, and look them up by name or position."""

import re
from collections import Counter, defaultdict
from collections.abc import Sequence

from consift.errors import InputError, suggestion
from consift.reading.text import counted, loose, quoted, tidy

UNNAMED = "unnamed"

_REPEAT_MARK = re.compile(r" #\d+$")


def column_names(header: Sequence[Sequence[str]]) -> list[str]:
    """Return distinct names for header rows given from top to bottom.

    A column takes its lowest filled cell. Repeated names take the heading above them, if that
    tells them apart, and otherwise a number.
    """
    names = [next(filter(None, reversed(cells)), "") for cells in zip(*header, strict=True)]
    for row in reversed(header[:-1]):
        headings = _forward_filled(row)
        repeats = defaultdict(set)
        for name, heading in zip(names, headings, strict=True):
            repeats[name].add(heading)
        names = [
            f"{heading} {name}".strip() if len(repeats[name]) > 1 and heading != name else name
            for name, heading in zip(names, headings, strict=True)
        ]
    return _numbered([name or UNNAMED for name in names])


def _forward_filled(row: Sequence[str]) -> list[str]:
    """A merged heading is stored in its first cell only."""
    heading = ""
    return [heading := cell or heading for cell in row]


def _numbered(names: list[str]) -> list[str]:
    """Turn Q, Q into Q #1, Q #2, skipping a number that another column has."""
    counts, last = Counter(names), Counter[str]()
    distinct = []
    for name in names:
        if counts[name] > 1:
            last[name] += 1
            while f"{name} #{last[name]}" in counts:
                last[name] += 1
            name = f"{name} #{last[name]}"
        distinct.append(name)
    return distinct


class Finder:
    """Looks up a name exactly, and failing that regardless of case, spaces and underscores."""

    def __init__(self, names: Sequence[str]) -> None:
        self._names = names
        self._exact = {name: position for position, name in enumerate(names)}
        self._loose: dict[str, list[int]] = defaultdict(list)

    def positions(self, name: str) -> list[int]:
        """Return every column that `name` could mean."""
        if (position := self._exact.get(tidy(name))) is not None:
            return [position]
        if not self._loose:
            for position, known in enumerate(self._names):
                for key in {loose(known), loose(_REPEAT_MARK.sub("", known))}:
                    self._loose[key].append(position)
        return self._loose.get(loose(name), [])

    def name(self, reference: str | int, key: str) -> str:
        """Return the one column that a name or position in the spec's `key` means."""
        count = len(self._names)
        if isinstance(reference, int):
            if -count <= reference < count:
                return self._names[reference]
            message = (
                f"`{key}` gives position {reference}, but the table has "
                f"{counted(count, 'column')}, counted from 0."
            )
            if str(reference) in self._exact:
                message += f' For the column of that name, write "{reference}" as text.'
            raise InputError(message, key)
        positions = self.positions(reference)
        if len(positions) == 1:
            return self._names[positions[0]]
        if not positions:
            raise InputError(
                f"The table has no column {quoted([reference])}, given in `{key}`. "
                + suggestion(reference[:200], self._names),
                key,
            )
        raise InputError(
            f"{reference!r} in `{key}` could be the column at position {quoted(positions, 20)}. "
            f"Give a position, or one of the names {quoted(self._names[p] for p in positions)}.",
            key,
        )
