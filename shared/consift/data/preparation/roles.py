"""Tie the columns that a spec mentions to a table's own names."""

import re
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, TypeVar

from consift.errors import InputError
from consift.reading.decoding import is_chinese
from consift.reading.names import Finder
from consift.reading.sources import Reading
from consift.reading.table import MendableError, Table
from consift.reading.text import loose, quoted
from consift.reading.transposing import names_in_rows
from consift.spec.given import Spec
from consift.spec.resolved import preset_metric
from consift.spec.table_keys import Curve, TableKeys, TableSpec

Value = TypeVar("Value")


def reading_for(spec: TableSpec[Any]) -> Reading:
    chinese = is_chinese(repr([getattr(spec, key) for key in TableKeys.model_fields]))
    return Reading(spec.sheet, tuple(spec.target_names), spec.encoding, spec.transpose, chinese)


def feature_columns(table: Table, spec: TableKeys) -> list[str]:
    """Return the columns that the spec leaves to be features."""
    taken = {*spec.targets, *spec.ignore, *spec.block, spec.curve and spec.curve.time}
    taken |= set(spec.order_columns) - set(spec.keep)
    if not spec.group_as_feature:
        taken |= {*spec.group_columns, *spec.id_columns} - set(spec.keep)
    return [name for name in table.fields if name not in taken]


def roles_in(spec: Spec, table: Table) -> TableKeys:
    """Return the spec's table keys with each column given as the table names it."""
    finder = table.finder
    if names_in_rows(table, spec.target_names):
        remedy = "take `transpose` out" if spec.transpose else "set `transpose` to true"
        raise MendableError(
            f"No column is called {quoted(spec.target_names)}, but a row is. If the samples are "
            f"in columns, {remedy}.",
            "targets",
            "Turn the table around.",
            {"transpose": not spec.transpose},
        )

    def columns(references: Iterable[str | int], key: str) -> list[str]:
        known = {loose(name): name for name in spec.bundles} if key in ("keep", "families") else {}
        named = (
            (isinstance(given, str) and known.get(loose(given))) or finder.name(given, key)
            for given in references
        )
        return list(dict.fromkeys(named))

    targets = columns(spec.targets, "targets")
    if len(targets) < len(spec.targets):
        raise InputError("`targets` gives one column twice. Give each once.", "targets")
    keys = {key: getattr(spec, key) for key in TableKeys.model_fields}
    for key in "ignore", "group", "block", "keep", "categorical":
        if isinstance(keys[key], list):
            keys[key] = columns(keys[key], key)
    for key in "bundles", "families":
        keys[key] = {name: columns(given, key) for name, given in keys[key].items()}
    for key in "where", "transform", "positive":
        if isinstance(keys[key], dict):
            keys[key] = _by_name(keys[key], finder, key)
    keys |= {
        "targets": targets,
        "cumulative": "auto" if spec.cumulative is None else spec.cumulative,
        "sheet": spec.sheet if spec.sheet is None else table.sheet or spec.sheet,
        "metric": preset_metric(spec),
        "order": columns(spec.order_columns, "order")[0] if spec.order_columns else spec.order,
    }
    if curve := spec.curve:
        keys["curve"] = Curve[str](
            id=columns(curve.id, "curve"),
            time=finder.name(curve.time, "curve"),
            at=curve.at and sorted(set(curve.at)),
            reduce=_by_name(curve.reduce, finder, "curve"),
            after_end=curve.after_end,
        )
    # Not validated again, since a preview may have no targets yet.
    resolved = TableKeys.model_construct(**keys)
    _check_roles(resolved)
    _check_bundles(resolved, table)
    return resolved


def _by_name(given: Mapping[str | int, Value], finder: Finder, key: str) -> dict[str, Value]:
    named = {}
    for reference, value in given.items():
        # JSON writes a position as text when it is a key.
        text = str(reference)
        as_position = re.fullmatch(r"-?\d{1,9}", text) and not finder.positions(text)
        name = finder.name(int(reference) if as_position else reference, key)
        if name in named:
            raise InputError(f"`{key}` gives the column {name!r} twice. Give it once.", key)
        named[name] = value
    return named


def _check_roles(spec: TableKeys) -> None:
    time = [spec.curve.time] if spec.curve else []
    of_curve = [*spec.id_columns, *time]
    reduced = list(spec.curve.reduce) if spec.curve else []
    clashes: list[tuple[str, Sequence[str], Sequence[str], str]] = [
        ("keep", spec.keep, spec.targets, "a target and a feature to keep"),
        ("keep", spec.keep, spec.ignore, "ignored and kept"),
        ("keep", spec.keep, time, "the curves' time and a feature to keep"),
        ("group", spec.group_columns, spec.targets, "a target and a group"),
        ("block", spec.block, spec.targets, "a target and a block"),
        ("block", spec.block, spec.keep, "a block and a feature to keep"),
        ("block", spec.block, time, "the curves' time and a block"),
        ("order", spec.order_columns, spec.targets, "a target and the order"),
        ("curve", of_curve, spec.targets, "a target and a curve's id or time"),
        ("curve", spec.id_columns, time, "the curves' id and their time"),
        ("curve", reduced, [*spec.targets, *of_curve], "reduced and part of a curve"),
    ]
    for key, some, others, roles in clashes:
        for name in some:
            if name in others:
                raise InputError(f"Column {name!r} cannot be both {roles}. Choose one.", key)


def _check_bundles(spec: TableKeys, table: Table) -> None:
    features = set(feature_columns(table, spec))
    owners: dict[str, str] = {}
    for bundle, columns in spec.bundles.items():
        if not columns or not bundle.strip():
            raise InputError(f"The bundle {bundle!r} needs a name and some columns.", "bundles")
        if bundle in table.fields and bundle not in columns:
            raise InputError(
                f"The bundle {bundle!r} has the name of a column outside it. Rename the bundle.",
                "bundles",
            )
        for name in columns:
            if name not in features:
                raise InputError(
                    f"Column {name!r} is in the bundle {bundle!r}, but it is not a feature: it is "
                    "a target, ignored, a group or part of a curve. Take it out of the bundle.",
                    "bundles",
                )
            if owners.setdefault(name, bundle) != bundle:
                raise InputError(
                    f"Column {name!r} is in the bundles {owners[name]!r} and {bundle!r}. "
                    "A column can be in one.",
                    "bundles",
                )
