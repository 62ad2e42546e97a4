"""Turn the target columns into numbers or class indicators, and choose task and metric."""

from collections.abc import Iterator, Sequence

import numpy as np

from consift.arrays import Mask
from consift.data.preparation.encoding import Encoded, with_equal_bits
from consift.errors import InputError
from consift.metrics import METRICS
from consift.metrics.dissolution import FRACTIONS_UP_TO
from consift.reading import limits
from consift.reading.labels import match_labels
from consift.reading.notation import BLANKS
from consift.reading.table import Field, Table
from consift.reading.text import cell_text, counted, quoted
from consift.spec.table_keys import Cell, TableKeys

_PERCENT_UP_TO = 200
_TOP_PERCENTILE = 95
"""The size of the targets is judged here, so that one mistyped value does not decide."""


def with_task(spec: TableKeys, table: Table) -> TableKeys:
    """Return the spec with its task and metric filled in and checked."""
    task = spec.task or ("regression" if spec.curve else _task_of(table, spec))
    classes = task == "classification"
    metric = spec.metric or ("log_loss" if classes else "arrmse")
    if METRICS[metric].for_classes != classes:
        fitting = [name for name in METRICS if METRICS[name].for_classes == classes]
        other = "regression" if classes else "classification"
        raise InputError(
            f"The metric {metric!r} is for {other}, but the task is {task}: the targets "
            f"{quoted(spec.targets)} are read as {'classes' if classes else 'numbers'}. "
            f"Use one of {quoted(fitting, 10)}, or set `task`.",
            "metric",
        )
    if classes and (spec.curve or spec.target_scale != 1):
        key = "curve" if spec.curve else "target_scale"
        raise InputError(f"`{key}` needs numeric targets, but the task is classification.", key)
    return spec.model_copy(update={"task": task, "metric": metric})


def _task_of(table: Table, spec: TableKeys) -> str:
    names = spec.targets
    classes = [name for name in names if name in spec.categorical or _has_classes(table[name])]
    numeric = [name for name in names if name not in classes and table[name].kind != "empty"]
    binary = numeric and all(_is_binary(table[name]) for name in numeric)
    if classes and numeric and not binary:
        raise InputError(
            f"The target {classes[0]!r} holds classes and {numeric[0]!r} holds numbers. Run a job "
            'for each, or set `task` to "classification" if the numbers are classes too.',
            "targets",
        )
    metric_of_amounts = spec.metric and not METRICS[spec.metric].for_classes
    as_amounts = spec.times or spec.target_scale != 1 or metric_of_amounts
    return "classification" if classes or (binary and not as_amounts) else "regression"


def _is_binary(field: Field) -> bool:
    return field.kind == "number" and set(np.unique(field.comparable[~field.blank])) == {0, 1}


def _has_classes(field: Field) -> bool:
    """Codes such as 01 and 02 are text, but as a target they are numbers."""
    _, numbers, fault, _ = field.content
    is_text = field.kind == "text" and (field.declared or numbers is None or fault)
    return bool(is_text) or field.kind == "boolean"


def rows_with_a_target(table: Table, names: Sequence[str], spec: TableKeys) -> tuple[Table, Mask]:
    """Return the rows in which some target is not blank, and which those are."""
    if spec.task == "classification":
        for name in names:
            table = table if name in spec.categorical else _without_blank_marks(table, name)
        blank = np.array([table[name].blank for name in names])
    else:
        otherwise = 'set `task` to "classification"'
        blank = np.isnan([table.numbers(name, otherwise) for name in names])
    for name, rows in zip(names, blank, strict=True):
        if rows.all():
            raise InputError(f"The target {name!r} is empty. Choose another column.", "targets")
    useless: Mask = np.logical_and.reduce(blank)
    if useless.any():
        noun = "curve" if spec.curve else "row"
        table = table.warn(
            f"Left out {counted(int(useless.sum()), noun)} with every target blank: "
            f"{noun} {quoted(table.rows[useless].tolist(), 20)}."
        )
    return table.only(~useless), ~useless


def _without_blank_marks(table: Table, name: str) -> Table:
    """In a text file or a sheet, NA is how R and Excel write a blank. A DataFrame has real ones."""
    field = table[name]
    if not (field.notation.separator or table.sheets):
        return table
    codes, names = field.labels
    if not (marks := {n: code for code, n in enumerate(names) if n.lower() in BLANKS - {"-"}}):
        return table
    cleared = field.blanked(np.isin(codes, list(marks.values())))
    return table.with_fields([cleared]).warn(
        f"In the target {name!r}, {quoted(marks)} was read as blank. "
        "If it is a class, list the column under `categorical`."
    )


def encode_targets(table: Table, names: Sequence[str], spec: TableKeys) -> list[Encoded]:
    for name in names:
        if np.nanmin(values := table[name].comparable) == np.nanmax(values):
            remedy = "Leave that time out of `curve.at`." if spec.curve else "Leave it out."
            raise InputError(
                f"The target {name!r} is constant, so there is nothing to predict. {remedy}",
                "targets",
            )
    if spec.task == "classification":
        return [_classes(table[name]) for name in names]
    return [_scaled(table, name, spec.target_scale) for name in names]


def _scaled(table: Table, name: str, scale: float) -> Encoded:
    with np.errstate(over="ignore"):
        values = with_equal_bits(table.numbers(name) * scale)
    if (np.abs(values) > limits.MAGNITUDE).any():
        raise InputError(
            f"`target_scale` takes the targets past {limits.MAGNITUDE:g}.", "target_scale"
        )
    return Encoded(name, values)


def _classes(field: Field) -> Encoded:
    codes, classes = field.labels
    counts = np.bincount(codes[codes >= 0])
    if len(classes) > limits.CLASSES or 2 * (counts == 1).sum() > counts.sum():
        raise InputError(
            f"The target {field.name!r} has {len(classes):,} different values in "
            f"{counts.sum():,} rows, such as {quoted(classes[:1])}. Classes must repeat, and the "
            f"limit is {limits.CLASSES}. If these are measurements, write them as plain numbers "
            'and use the `task` "regression".',
            "targets",
        )
    return Encoded(field.name, codes, classes)


def with_positive(
    spec: TableKeys, targets: Sequence[Encoded]
) -> tuple[TableKeys, tuple[int | None, ...]]:
    """Return the spec with `positive` filled in, and that class's position in each class target."""
    binary = {target.name: target for target in targets if len(target.categories) == 2}
    given = spec.positive
    if not isinstance(given, dict):
        given = {} if given is None else dict.fromkeys(binary or spec.targets, given)
    if wrong := [name for name in given if name not in binary]:
        raise InputError(
            f"`positive` is for a target with two classes, and {wrong[0]!r} is none. Leave it out.",
            "positive",
        )
    positions = {name: _positive(target, given.get(name)) for name, target in binary.items()}
    labels = {name: binary[name].categories[at] for name, at in positions.items()}
    positive = next(iter(labels.values())) if len(labels) == 1 else labels or None
    return (
        spec.model_copy(update={"positive": positive}),
        tuple(positions.get(target.name) for target in targets if target.categories),
    )


def _positive(target: Encoded, given: Cell | None) -> int:
    """Of two classes of one size, the later is taken: 1, True, yes."""
    name, codes, classes = target
    if given is None:
        return int(np.count_nonzero(codes == 1) <= np.count_nonzero(codes == 0))
    if (position := match_labels([cell_text(given)], classes)[0]) < 0:
        raise InputError(
            f"The target {name!r} has no class {quoted([given])}. Give `positive` as one of "
            f"{quoted(classes)}.",
            "positive",
        )
    return position


def target_warnings(table: Table, targets: Sequence[Encoded], spec: TableKeys) -> Iterator[str]:
    """Also refuses targets that are no percent, if the metric is f2."""
    blanks = {name: blank for name, _, _ in targets if (blank := table[name].blank).any()}
    if blanks:
        rows = counted(int(np.any(list(blanks.values()), axis=0).sum()), "row")
        yield f"The target {quoted(blanks)} is blank in {rows}, whose other targets still count."
    for name, codes, classes in targets:
        counts = np.bincount(codes[codes >= 0].astype(int)) if classes else ()
        if rare := [label for label, count in zip(classes, counts, strict=True) if count == 1]:
            yield (
                f"In the target {name!r}, the class {quoted(rare)} has one row, so it cannot be "
                "both learned and scored."
            )
    values = [target.values for target in targets]
    if spec.metric == "mape" and (zeros := int(np.equal(values, 0).sum())):
        yield f"`mape` leaves out {counted(zeros, 'target value')} of zero."
    if spec.metric == "f2" and targets:
        high = float(np.nanpercentile(values, _TOP_PERCENTILE))
        if high <= FRACTIONS_UP_TO:
            raise InputError(
                f"f2 needs targets in percent, but these look like fractions: {_TOP_PERCENTILE}% "
                f"are {high:.3g} or less. Set `target_scale` to {100 * spec.target_scale:g}.",
                "target_scale",
            )
        if high > _PERCENT_UP_TO:
            yield f"f2 needs targets in percent, but these reach {high:.4g}. Check `target_scale`."
