"""Turn columns into features: drop the useless, merge copies, bundle, and encode categories."""

from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from consift.data.dataset import Column, Dropped, Feature
from consift.data.subsets import Subset, subset_of
from consift.errors import InputError
from consift.foundation.arrays import Floats, Ints
from consift.preparation.mending import check_cells
from consift.preparation.screening import counts_rows, reasons_to_drop
from consift.reading.dates import UnclearDateError, days
from consift.reading.labels import match_labels
from consift.reading.limits import Budget
from consift.reading.notation import BLANKS, written_number
from consift.reading.table import Field, Table
from consift.reading.text import alphabetical, counted, quoted
from consift.spec.table import Roles

UNSEEN = -2
_COLUMNS_AT_ONCE = 64


class Encoded(NamedTuple):
    """One column of the table: its numbers, or each row's index in `categories` (-1 if blank)."""

    name: str
    values: Floats | Ints
    categories: tuple[str, ...] = ()

    @property
    def columns(self) -> list[Column]:
        return [Column(self.name, category) for category in self.categories or [None]]

    def block(self) -> Floats:
        """Return its columns of `x`, with shape (columns, rows)."""
        if not self.categories:
            return np.asarray(self.values, float)[None]
        block: Floats = (self.values == np.arange(len(self.categories))[:, None]).astype(float)
        # A lone category is a tick mark, and a blank is its opposite.
        if len(self.categories) > 1:
            block[:, self.values == -1] = np.nan
        return block


class Features(NamedTuple):
    x: Floats
    columns: tuple[Column, ...]
    features: tuple[Feature, ...]
    keep: Subset
    families: dict[str, tuple[int, ...]]
    dropped: list[Dropped]
    warnings: list[str]
    values: dict[str, Floats | Ints]
    """By the name of the table's column."""
    identity: dict[str, Floats | Ints]
    """The columns in which replicates agree."""


def encode_features(table: Table, names: Sequence[str], spec: Roles, budget: Budget) -> Features:
    bundle_of = {name: bundle for bundle, own in spec.bundles.items() for name in own}
    kept = set(spec.keep)
    kept |= {name for bundle in kept & spec.bundles.keys() for name in spec.bundles[bundle]}
    names = sorted(names, key=alphabetical)
    reasons = reasons_to_drop(table, (name for name in names if name not in kept), spec)
    dropped = [Dropped(*pair) for pair in reasons.items()]
    numeric = {n for n in names if table[n].kind in ("mixed", "number")} - reasons.keys()
    numeric -= set(spec.categorical)
    otherwise = "list such a column under `categorical` or `ignore`"
    check_cells(table, (name for name in table.fields if name in numeric), spec, otherwise)
    encoded = [_encode(table, n, n in spec.categorical) for n in names if n not in reasons]

    members: dict[str, list[Encoded]] = defaultdict(list)
    same_as: dict[str, tuple[str, ...]] = {}
    for copies in _sets_of_copies(encoded):
        bundled = [column for column in copies if column.name in bundle_of]
        free = [column for column in copies if column.name not in bundle_of]
        for column in bundled:
            members[bundle_of[column.name]].append(column)
        if bundled and not any(column.name in kept for column in free):
            original = bundled[0].name
            reason = f"It is a copy of {original!r}, in the bundle {bundle_of[original]!r}."
            dropped += [Dropped(column.name, reason) for column in free]
        elif free:
            first = next((column for column in free if column.name in kept), free[0])
            members[first.name] = [first]
            same_as[first.name] = tuple(column.name for column in free if column is not first)

    ordered = {
        name: sorted(members[name], key=lambda column: alphabetical(column.name))
        for name in sorted(members, key=alphabetical)
    }
    features, columns, index_of = [], list[Column](), dict[str, int]()
    for index, (name, own) in enumerate(ordered.items()):
        start = len(columns)
        columns += [column for member in own for column in member.columns]
        features.append(Feature(name, tuple(range(start, len(columns))), same_as.get(name, ())))
        index_of |= dict.fromkeys([name, *features[-1].same_as, *(m.name for m in own)], index)

    used = [column for own in ordered.values() for column in own]
    keep = {index_of[name] for name in kept if name in index_of}
    varied = [column for column in used if index_of[column.name] not in keep] or used
    return Features(
        x=stack(used, len(table), budget),
        columns=tuple(columns),
        features=tuple(features),
        keep=subset_of(keep),
        families={
            family: tuple(sorted({index_of[name] for name in own if name in index_of}))
            for family, own in spec.families.items()
        },
        dropped=dropped,
        warnings=_warnings(used, kept | set(spec.categorical)),
        values={column.name: column.values for column in used},
        identity={column.name: column.values for column in varied},
    )


def _encode(table: Table, name: str, categorical: bool) -> Encoded:
    field = table[name]
    if (categorical or field.kind == "text") and field.labels.names:
        return Encoded(name, field.labels.codes, field.labels.names)
    if field.kind == "empty":
        raise InputError(f"Column {name!r} is empty. Take it out of `keep`.", "keep")
    return encode_numbers(table, name)


def category_codes(field: Field, categories: Sequence[str]) -> Ints:
    """Return each cell's index among a job's categories: -1 if blank, and `UNSEEN` if new."""
    codes, labels = field.as_typed
    known = [
        code if code >= 0 or label.lower() in BLANKS else UNSEEN
        for label, code in zip(labels, match_labels(labels, categories), strict=True)
    ]
    return np.array([*known, -1])[codes]


def encode_numbers(table: Table, name: str) -> Encoded:
    """Equal numbers get equal bits. A date becomes the days since 1970."""
    numbers = _days(table, name) if table[name].kind == "date" else table.numbers(name)
    numbers = numbers + 0.0
    numbers[np.isnan(numbers)] = np.nan
    return Encoded(name, numbers)


def _days(table: Table, name: str) -> Floats:
    codes, texts = table[name].labels
    try:
        return days(texts, codes)
    except UnclearDateError as unclear:
        raise InputError(
            f"In column {name!r}, {unclear}. To be a feature, it needs dates such as 2024-01-31, "
            "whose order is certain, or numbers.",
            "table",
        ) from None


def _sets_of_copies(columns: Sequence[Encoded]) -> list[list[Encoded]]:
    by_hash: dict[tuple[int, tuple[str, ...]], list[list[Encoded]]] = defaultdict(list)
    for column in columns:
        content = column.values.tobytes()
        similar = by_hash[hash(content), column.categories]
        copies = next((own for own in similar if own[0].values.tobytes() == content), None)
        if copies is None:
            similar.append([column])
        else:
            copies.append(column)
    return [copies for similar in by_hash.values() for copies in similar]


def stack(columns: Sequence[Encoded], rows: int, budget: Budget) -> Floats:
    widths = {column.name: len(column.categories) or 1 for column in columns}
    budget.check(rows, widths)
    x, end = np.empty((rows, sum(widths.values()))), 0
    for start in range(0, len(columns), _COLUMNS_AT_ONCE):
        block = np.concatenate([c.block() for c in columns[start : start + _COLUMNS_AT_ONCE]])
        x[:, end : end + len(block)] = block.T
        end += len(block)
    return x


def _warnings(columns: Sequence[Encoded], intended: set[str]) -> list[str]:
    warnings, blanks = [], {}
    for name, values, categories in columns:
        blank = values == -1 if len(categories) > 1 else np.isnan(values)
        if blank.any():
            blanks[name] = int(blank.sum())
        if name in intended:
            continue
        if not categories and counts_rows(values):
            warnings.append(
                f"Column {name!r} counts up with the rows. If it is an id, `ignore` it."
            )
        numbers = [label for label in categories if label != "0" and written_number(label)]
        if numbers:
            warnings.append(
                f"Column {name!r} was read as categories, though it has numbers such as "
                f"{numbers[0]!r}. List it under `categorical` if that is right."
            )
    if blanks:
        warnings.append(
            f"Features have {counted(sum(blanks.values()), 'blank cell')}, in {quoted(blanks)}. "
            "Each is filled from the training rows of its split."
        )
    return warnings
