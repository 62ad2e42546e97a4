"""The targets of a wide table as one curve: its times, its start from zero and its end."""

import numpy as np

from consift.data.curves.panels import full_release, is_cumulative
from consift.data.curves.release import Points
from consift.data.curves.times import times_in
from consift.errors import InputError
from consift.reading.table import Field, Table
from consift.reading.text import counted
from consift.spec.table_keys import TableKeys


def with_times(spec: TableKeys) -> TableKeys:
    """Check `times`, and take their unit from the targets' names if these agree with them."""
    if not spec.times:
        return spec
    if spec.curve or spec.task == "classification":
        whose = "A long table's are in `curve.at`" if spec.curve else "These hold classes"
        raise InputError(f"`times` is for a wide table's numeric targets. {whose}.", "times")
    if len(spec.times) != len(spec.targets):
        raise InputError(
            f"`times` has {counted(len(spec.times), 'value')}, but there are "
            f"{counted(len(spec.targets), 'target')}. Give the time of each.",
            "times",
        )
    written, unit = times_in(spec.targets) or (None, None)
    agree = written is not None and np.allclose(written, spec.times)
    return spec.model_copy(update={"time_unit": spec.time_unit or (unit if agree else None)})


def without_zero_start(table: Table, names: list[str], spec: TableKeys) -> list[str]:
    """Drop the leading targets that are 0 in every row, such as the release at time 0."""
    if spec.task != "regression" or spec.times is False:
        return names

    def is_zero(name: str) -> bool:
        return table[name].kind == "number" and not np.nan_to_num(table[name].comparable).any()

    by_curve = np.array(names, object).reshape(len(spec.targets) if spec.curve else 1, -1)
    while by_curve.shape[1] > 1 and all(map(is_zero, by_curve[:, 0])):
        by_curve = by_curve[:, 1:]
    return list(by_curve.flat)


def with_finished_curves(table: Table, names: list[str], spec: TableKeys) -> Table:
    """Carry a finished release on through its later blanks. Each row decides for itself."""
    is_curve = spec.times or (spec.times is None and spec.metric == "f2")
    if not is_curve or spec.cumulative is False:
        return table
    y = np.column_stack([table.numbers(name) for name in names])
    scaled = y * spec.target_scale
    full = full_release(scaled, spec)
    if not np.isnan(y[:, -1]).any() or not full or not is_cumulative(scaled, spec):
        return table
    points = Points.of(scaled, np.array(spec.times[-len(names) :]) if spec.times else None)
    finished = np.zeros(len(y), bool)
    finished[points.curves[points.ends]] = points.finished(full)
    last = len(names) - 1 - np.isnan(y)[:, ::-1].argmin(axis=1)
    later = finished[:, None] & (np.arange(len(names)) > last[:, None])
    if not later.any():
        return table
    filled = np.where(later, y[np.arange(len(y)), last][:, None], y)
    return table.with_fields(map(Field, names, filled.T)).warn(
        f"In {counted(int(later.any(axis=1).sum()), 'row')}, release is over before the last time, "
        "and the last value was carried on. Set `cumulative` to false to leave the blanks."
    )
