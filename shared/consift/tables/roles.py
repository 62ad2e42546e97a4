"""Tie the columns that a spec mentions to a table's own names."""

from collections.abc import Iterable, Mapping, Sequence
from typing import TypeVar

from consift.errors import InputError
from consift.spec import Curve, Spec
from consift.tables.names import Finder
from consift.tables.table import Table
from consift.tables.text import loose

Value = TypeVar("Value")


def names_in(references: Iterable[str | int]) -> list[str]:
    """Return the references that are names. In a resolved spec, all are."""
    return [reference for reference in references if isinstance(reference, str)]


def group_columns(spec: Spec) -> list[str]:
    return names_in(spec.group) if isinstance(spec.group, list) else []


def id_columns(spec: Spec) -> list[str]:
    return names_in(spec.curve.id) if spec.curve else []


def feature_columns(table: Table, spec: Spec) -> list[str]:
    """Return the columns that a resolved spec leaves to be features."""
    taken = {*spec.targets, *spec.ignore, spec.curve and spec.curve.time}
    if not spec.group_as_feature:
        taken |= {*group_columns(spec), *id_columns(spec)} - set(spec.keep)
    return [name for name in table.fields if name not in taken]


def resolve(spec: Spec, table: Table) -> Spec:
    """Return the spec with each column given as the table names it."""
    finder = table.finder

    def columns(references: Iterable[str | int], key: str, bundles: bool = False) -> list[str]:
        known = {loose(name): name for name in spec.bundles} if bundles else {}
        found = (
            (isinstance(given, str) and known.get(loose(given))) or finder.name(given, key)
            for given in references
        )
        return list(dict.fromkeys(found))

    targets = columns(spec.targets, "targets")
    if len(targets) < len(spec.targets):
        raise InputError("`targets` gives one column twice. Give each once.", "targets")
    resolved = spec.model_copy(
        update={
            "targets": targets,
            "ignore": columns(spec.ignore, "ignore"),
            "where": _by_name(spec.where, finder, "where"),
            "group": columns(spec.group, "group") if isinstance(spec.group, list) else spec.group,
            "keep": columns(spec.keep, "keep", bundles=True),
            "categorical": columns(spec.categorical, "categorical"),
            "bundles": {name: columns(given, "bundles") for name, given in spec.bundles.items()},
            "families": {
                name: columns(given, "families", bundles=True)
                for name, given in spec.families.items()
            },
            "curve": spec.curve and _resolve_curve(spec.curve, finder),
        }
    )
    _check_roles(resolved)
    _check_bundles(resolved, table)
    return resolved


def _resolve_curve(curve: Curve, finder: Finder) -> Curve:
    return curve.model_copy(
        update={
            "id": list(dict.fromkeys(finder.name(given, "curve") for given in curve.id)),
            "time": finder.name(curve.time, "curve"),
            "at": sorted(set(curve.at)),
            "reduce": _by_name(curve.reduce, finder, "curve"),
        }
    )


def _by_name(given: Mapping[str | int, Value], finder: Finder, key: str) -> dict[str, Value]:
    found = {}
    for reference, value in given.items():
        # JSON writes a position as text when it is a key.
        is_position = isinstance(reference, str) and reference.removeprefix("-").isdecimal()
        as_position = is_position and not finder.positions(str(reference))
        name = finder.name(int(reference) if as_position else reference, key)
        if name in found:
            raise InputError(f"`{key}` gives the column {name!r} twice. Give it once.", key)
        found[name] = value
    return found


def _check_roles(spec: Spec) -> None:
    time = [spec.curve.time] if spec.curve else []
    reduced = list(spec.curve.reduce) if spec.curve else []
    clashes: list[tuple[str, Sequence[str | int], Sequence[str | int], str]] = [
        ("keep", spec.keep, spec.targets, "a target and a feature to keep"),
        ("keep", spec.keep, spec.ignore, "ignored and kept"),
        ("keep", spec.keep, time, "the curves' time and a feature to keep"),
        ("group", group_columns(spec), spec.targets, "a target and a group"),
        ("curve", [*id_columns(spec), *time], spec.targets, "a target and a curve's id or time"),
        ("curve", id_columns(spec), time, "the curves' id and their time"),
        (
            "curve",
            reduced,
            [*spec.targets, *id_columns(spec), *time],
            "reduced and part of a curve",
        ),
    ]
    for key, some, others, roles in clashes:
        for name in some:
            if name in others:
                raise InputError(f"Column {name!r} cannot be both {roles}. Choose one.", key)


def _check_bundles(spec: Spec, table: Table) -> None:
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
        for name in names_in(columns):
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
