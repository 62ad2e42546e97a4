"""Turn columns into features: drop the useless, merge copies, and bundle."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from consift.arrays import Floats, Ints
from consift.data.dataset import Dropped, Feature
from consift.data.preparation.encoding import BLANK, Encoded, with_equal_bits
from consift.data.preparation.recoding import check_cells
from consift.data.preparation.useless_columns import is_consecutive, marks_presence, reasons_to_drop
from consift.data.subsets import Subset, subset_of
from consift.errors import InputError
from consift.reading.notation import written_number
from consift.reading.table import Table
from consift.reading.text import counted, quoted
from consift.spec.table_keys import TableKeys

_HASHED_ROWS = 1000
"""Columns that agree in so many rows, spread over the table, are then compared in full."""
_NUMBER = re.compile(r"((?:(?<![^\s_=(])-)?[0-9]+(?:[.,][0-9]+)?)")


class Features(NamedTuple):
    features: tuple[Feature, ...]
    encoded: list[Encoded]
    """The table's columns that they are made of, in their order."""
    keep: Subset
    families: dict[str, tuple[int, ...]]
    dropped: list[Dropped]
    warnings: list[str]
    not_kept: dict[str, Floats | Ints]
    """The columns in which replicates agree: those outside `keep`, or all if there are none."""


def natural_key(name: str) -> tuple[list[str | float], str]:
    """Sort names by the alphabet, and the numbers in them by value.

    >>> sorted(["1000 nm", "900.5 nm", "900.25 nm", "x-2", "x-1", "-5"], key=natural_key)
    ['-5', '900.25 nm', '900.5 nm', '1000 nm', 'x-1', 'x-2']
    """
    parts = _NUMBER.split(name.casefold())
    return [float(p.replace(",", ".")) if at % 2 else p for at, p in enumerate(parts)], name


def find_features(table: Table, names: Sequence[str], spec: TableKeys) -> Features:
    """Make features of the columns `names`, in their natural order."""
    kept = {*spec.keep, *(name for bundle in spec.keep for name in spec.bundles.get(bundle, ()))}
    names = sorted(names, key=natural_key)
    reasons = reasons_to_drop(table, (name for name in names if name not in kept), spec)
    numeric = {name for name in names if table[name].kind in ("mixed", "number")}
    numeric -= {*reasons, *spec.categorical}
    otherwise = "list such a column under `categorical` or `ignore`"
    check_cells(table, (name for name in table.fields if name in numeric), spec, otherwise)
    columns = [_encode(table, n, n in spec.categorical) for n in names if n not in reasons]
    members, same_as, copies = _merged(columns, spec.bundles, kept)

    features, encoded, index_of, end = [], list[Encoded](), dict[str, int](), 0
    for index, name in enumerate(sorted(members, key=natural_key)):
        start, index_of[name] = end, index
        for column in members[name]:
            encoded.append(column)
            index_of[column.name], end = index, end + column.width
        features.append(Feature(name, tuple(range(start, end)), same_as.get(name, ())))
    index_of |= {copy: index_of[name] for name, others in same_as.items() for copy in others}

    keep = {index_of[name] for name in kept if name in index_of}
    not_kept = [column for column in encoded if index_of[column.name] not in keep] or encoded
    return Features(
        features=tuple(features),
        encoded=encoded,
        keep=subset_of(keep),
        families={
            family: tuple(sorted({index_of[name] for name in listed if name in index_of}))
            for family, listed in spec.families.items()
        },
        dropped=[Dropped(*pair) for pair in (reasons | copies).items()],
        warnings=list(_warnings(table, encoded, kept | set(spec.categorical))),
        not_kept={column.name: column.values for column in not_kept},
    )


def _encode(table: Table, name: str, categorical: bool) -> Encoded:
    field = table[name]
    if (categorical or field.kind == "text" or marks_presence(field)) and field.labels.names:
        return Encoded(name, *field.labels)
    if field.kind == "empty":
        raise InputError(f"Column {name!r} is empty. Take it out of `keep`.", "keep")
    return Encoded(name, with_equal_bits(table.numbers_or_days(name)))


def _merged(
    columns: Sequence[Encoded], bundles: dict[str, list[str]], kept: set[str]
) -> tuple[dict[str, list[Encoded]], dict[str, tuple[str, ...]], dict[str, str]]:
    """Return each feature's columns, its copies, and why copies of bundled columns are dropped."""
    bundle_of = {name: bundle for bundle, names in bundles.items() for name in names}
    members, same_as, dropped = defaultdict(list), {}, dict[str, str]()
    for column in columns:
        if column.name in bundle_of:
            members[bundle_of[column.name]].append(column)
    for equal in _sets_of_copies(columns):
        free = [name for name in equal if name not in bundle_of]
        if len(free) < len(equal) and kept.isdisjoint(free):
            original = next(name for name in equal if name in bundle_of)
            reason = f"It is a copy of {original!r}, in the bundle {bundle_of[original]!r}."
            dropped |= dict.fromkeys(free, reason)
            continue
        first = free[0] if kept.isdisjoint(free) else next(name for name in free if name in kept)
        members[first] = [equal[first]]
        if len(free) > 1:
            same_as[first] = tuple(name for name in free if name != first)
    return members, same_as, dropped


def _sets_of_copies(columns: Sequence[Encoded]) -> Iterator[dict[str, Encoded]]:
    """Yield by name the columns that are equal. Most sets have one."""
    alike = defaultdict(list)
    for column in columns:
        sample = column.values[:: len(column.values) // _HASHED_ROWS + 1]
        alike[hash(sample.tobytes()), column.categories].append(column)
    for similar in alike.values():
        by_content: dict[bytes, dict[str, Encoded]] = defaultdict(dict)
        for column in similar:
            by_content[column.values.tobytes() if len(similar) > 1 else b""][column.name] = column
        yield from by_content.values()


def _warnings(table: Table, columns: Sequence[Encoded], intended: set[str]) -> Iterator[str]:
    """`intended` are the columns that the spec has vouched for."""
    blanks, ticks = {}, []
    for name, values, categories in columns:
        if count := np.count_nonzero(values == BLANK if len(categories) > 1 else np.isnan(values)):
            blanks[name] = int(count)
        if name in intended:
            continue
        if not categories:
            if is_consecutive(values):
                yield f"Column {name!r} counts up with the rows. If it is an id, `ignore` it."
        elif table[name].kind != "text":
            ticks.append(name)
        elif numbers := [label for label in categories if label != "0" and written_number(label)]:
            yield (
                f"Column {name!r} was read as categories, though it has numbers such as "
                f"{numbers[0]!r}. List it under `categorical` if that is right."
            )
    if ticks:
        yield f"With one value and blanks, {quoted(ticks)} was read as present or absent."
    if blanks:
        yield (
            f"Features have {counted(sum(blanks.values()), 'blank cell')}, in {quoted(blanks)}. "
            "Each is filled from the training rows of its split."
        )
