"""Turn a long table, with a row per curve and time, into one with a row per curve."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pandas as pd

from consift.curves.panels import full_release, is_cumulative
from consift.curves.release import Points
from consift.curves.times import unit_in
from consift.data.dataset import Dropped
from consift.errors import InputError
from consift.foundation.arrays import Floats, Ints, Mask
from consift.preparation.common_times import common_times
from consift.preparation.groups import filled_down
from consift.preparation.name_hints import mentions_replicates
from consift.preparation.partitions import equal_rows, first_rows
from consift.preparation.roles import feature_columns
from consift.preparation.useless_columns import reasons_to_drop
from consift.reading.dates import DURATION, days
from consift.reading.table import Field, Table
from consift.reading.text import alphabetical, cell_text, counted, quoted
from consift.spec.table import Curve, Roles, TimeUnit


class Wide(NamedTuple):
    table: Table
    """One row per curve. Its rows are called by their ids."""
    targets: list[str]
    """For each target of the spec in turn, a column per time."""
    dropped: list[Dropped]
    curve: Curve[str]
    """With its times, also if they were left out."""


class Curves:
    """The curve of each row of a long table."""

    def __init__(self, table: Table, curve: Curve[str]) -> None:
        ids = [table[name].labels for name in curve.id]
        self.codes = equal_rows([labels.codes for labels in ids], len(table))
        self.first = first_rows(self.codes)
        self.names = [", ".join(labels.of_row(row) for labels in ids) for row in self.first]
        self._steady: dict[Field, bool] = {}

    def is_steady(self, field: Field) -> bool:
        """Whether each curve repeats one cell, which is quick to see without reading the cells."""
        if field not in self._steady:
            cells, firsts = field.cells, field.cells.take(self.first[self.codes])
            self._steady[field] = (
                np.array_equal(cells, firsts, equal_nan=True)
                if isinstance(cells, np.ndarray)
                else cells.equals(firsts)
            )
        return self._steady[field]

    def first_known(self, field: Field, order: Ints | None = None) -> Ints:
        """Return for each curve its first row, in `order`, where the field is not blank."""
        if order is None and self.is_steady(field):
            return self.first
        rows = np.arange(len(self.codes)) if order is None else order
        rows = rows[~field.blank[rows]]
        curves, places = np.unique(self.codes[rows], return_index=True)
        chosen = self.first.copy()
        chosen[curves] = rows[places]
        return chosen

    def departures(self, field: Field) -> Ints:
        """Return the rows whose value is not the first of their curve."""
        if self.is_steady(field):
            return np.empty(0, np.int64)
        codes = field.labels.codes
        return np.flatnonzero((codes >= 0) & (codes != codes[self.first_known(field)][self.codes]))


def widen(table: Table, spec: Roles, curve: Curve[str]) -> Wide:
    """`table` has been through `settle`."""
    curves = Curves(table, curve)
    columns = sorted(feature_columns(table, spec), key=alphabetical)
    varying = (n for n in columns if n not in spec.keep and len(curves.departures(table[n])))
    reasons = reasons_to_drop(table, varying, spec)
    features = [name for name in columns if name not in reasons]
    wide = one_row_per_curve(table, curves, [*features, *spec.group_columns])
    aside = [*spec.ignore, *reasons]
    targets = []
    measured = [_Points(table, curves, target, curve, spec) for target in spec.targets]
    at = curve.at or (common_times(measured[0].points, measured[0].held) if measured else [])
    if at and not curve.at:
        wide = wide.warn(
            f"The curves are predicted at the times {', '.join(map(cell_text, at))}, which most "
            "of them cover. Choose others with `curve.at`."
        )
    for points in measured:
        values, used = points.at(at)
        names = [f"{points.target} at {cell_text(time)}" for time in at]
        if taken := wide.fields.keys() & names:
            raise InputError(
                f"Rename the column {min(taken)!r}: `curve` makes one so named.", "curve"
            )
        _check_covered(values, at, points.times)
        wide = wide.with_fields(map(Field, names, values.T))
        wide = wide.warn(*points.averaged(used, sorted(aside, key=alphabetical)))
        wide = wide.warn(*points.early_ends(at[-1], curve))
        targets += names
    dropped = [Dropped(*pair) for pair in reasons.items()]
    return Wide(wide, targets, dropped, curve.model_copy(update={"at": at or None}))


def values_at(table: Table, target: str, spec: Roles, curve: Curve[str], at: list[float]) -> Floats:
    """Return one target with the shape (curves, times), as `widen` would."""
    return _Points(table, Curves(table, curve), target, curve, spec).at(at)[0]


def with_time_in_numbers(table: Table, time: str) -> tuple[Table, TimeUnit | None]:
    """Turn durations into hours. Also return the unit of the times, if the table gives it."""
    field = table[time]
    if field.kind == "date" and all(map(DURATION.fullmatch, field.labels.names)):
        hours = np.round(24 * days(field.labels.names, field.labels.codes), 10)
        return table.with_fields([Field(time, hours)]), "h"
    return table, unit_in(field.content.unit) or unit_in(time)


def settle(table: Table, curve: Curve[str], conditions: Iterable[str]) -> Table:
    """Give every row its curve's id and the values that `reduce` asks for."""
    ids = curve.id
    continued = np.all([table[name].blank for name in ids], axis=0)
    table = filled_down(table, ids)
    if (lost := np.all([table[name].blank for name in ids], axis=0)).any():
        raise InputError(
            f"Row {quoted(table.rows[lost].tolist())} has no curve id in {quoted(ids)}. Write "
            "the id in every row, or only in the first row of each curve.",
            "curve",
        )
    curves = Curves(table, curve)
    merged = [name for name in conditions if continued.any() and table[name].blank[continued].all()]
    ways = dict.fromkeys(merged, "first") | {str(n): way for n, way in curve.reduce.items()}
    return table.with_fields(
        _reduced(table, curves, name, way, str(curve.time))
        for name, way in sorted(ways.items())
        if name in table.fields
    )


def _reduced(table: Table, curves: Curves, name: str, way: str, time: str) -> Field:
    if way == "first":
        times = table[time].content.numbers if time in table.fields else None
        order = None if times is None else np.argsort(times, kind="stable")
        return table[name].take(curves.first_known(table[name], order)[curves.codes])
    values = pd.Series(table.numbers(name, 'reduce it by "first"'))
    # In sorted order, a mean is the same to the bit however the rows are arranged.
    by_curve = values.sort_values().groupby(pd.Series(curves.codes))
    reduced = by_curve.max() if way == "max" else by_curve.mean()
    return Field(name, reduced.to_numpy(float)[curves.codes])


def one_row_per_curve(table: Table, curves: Curves, names: Iterable[str]) -> Table:
    fields = {}
    for name in names:
        field, first = table[name], curves.first_known(table[name])
        if len(rows := curves.departures(field)):
            code = curves.codes[rows[0]]
            raise InputError(
                f"Column {name!r} changes within the curve {curves.names[code]!r}: it is "
                f"{field.text(first[code])!r} in row {table.rows[first[code]]} and "
                f"{field.text(rows[0])!r} in row {table.rows[rows[0]]}. Choose rows with `where`, "
                "settle it with `curve.reduce` (first, max or mean), add it to `curve.id`, or "
                "`ignore` it.",
                "curve",
            )
        fields[name] = replace(field.take(first), origin=table.rows[first])
    return replace(table, fields=fields, rows=pd.Index(curves.names))


def _check_covered(values: Floats, at: list[float], times: Floats) -> None:
    for time, column in zip(at, values.T, strict=True):
        # Past the last sample of all, a few finished curves cannot stand for the rest.
        if np.isnan(column).all() or (time > times.max() and np.isnan(column).mean() > 0.5):
            raise InputError(
                f"No curve covers the time {time:g} in `curve.at`: the times run from "
                f"{times.min():g} to {times.max():g}, and nothing is extrapolated. Choose times "
                'within the curves, or set `curve.after_end` to "hold".',
                "curve",
            )


class _Points:
    """One target's measurements, sorted by curve and time. A point is one curve at one time."""

    def __init__(
        self, table: Table, curves: Curves, target: str, curve: Curve[str], spec: Roles
    ) -> None:
        time = curve.time
        values = table.numbers(target, "leave their rows out with `where`")
        rows = np.flatnonzero(~np.isnan(values))
        if not len(rows):
            raise InputError(f"The target {target!r} is empty.", "targets")
        times = replace(table, fields={time: table[time]}).take(rows).numbers(time)
        if np.isnan(times).any():
            raise InputError(
                f"Row {quoted(table.rows[rows[np.isnan(times)]].tolist())} has a value of "
                f"{target!r} but no time in {time!r}. Fill in the time, or remove the row.",
                "curve",
            )
        order = np.lexsort((values[rows], times, curves.codes[rows]))
        self.table, self.curves, self.target, self.rows = table, curves, target, rows[order]
        codes, times = curves.codes[self.rows], times[order]
        is_new = np.append(True, (np.diff(codes) != 0) | (np.diff(times) != 0))
        self.point_of_row = np.cumsum(is_new) - 1
        self.starts = np.flatnonzero(is_new)
        self.sizes = np.bincount(self.point_of_row)
        self.codes, self.times = codes[is_new], times[is_new]
        self.means = np.add.reduceat(values[self.rows], self.starts) / self.sizes
        self.points = Points(self.codes, self.times, self.means * spec.target_scale)
        # For each curve that has points: whether it goes on at its last value.
        self.held = np.full(len(self.points.ends), curve.after_end == "hold")
        if curve.after_end == "finished" and is_cumulative(self.points, spec):
            full = full_release(self.points, spec)
            self.held = self.points.finished(full) if full else self.held

    def at(self, times: list[float]) -> tuple[Floats, Mask]:
        """Return values of shape (curves, times), and which points they rest on."""
        wanted, codes = np.array(times, float), np.unique(self.codes)[:, None]
        first = np.searchsorted(self.codes, codes)
        last = np.searchsorted(self.codes, codes, "right") - 1
        rounding = 1e-12 * np.abs(wanted)
        inside = wanted >= self.times[first] - rounding
        inside &= (wanted <= self.times[last] + rounding) | self.held[:, None]
        # Complex numbers sort by their real part first, so one search serves all curves.
        later = np.searchsorted(self.codes + 1j * self.times, codes + 1j * wanted, "right")
        before = np.maximum(later - 1, first)
        elapsed = wanted - self.times[before]
        after = np.where(elapsed > 0, np.minimum(later, last), before)
        span = np.where(after > before, self.times[after] - self.times[before], np.inf)
        between = (self.means[after] - self.means[before]) / span * elapsed + self.means[before]
        values = np.full((len(self.curves.names), len(wanted)), np.nan)
        values[codes[:, 0]] = np.where(inside, between, np.nan)
        used = np.zeros(len(self.times), bool)
        used[before[inside]] = used[after[inside]] = True
        return values, used

    def early_ends(self, last: float, curve: Curve[str]) -> Iterator[str]:
        early = self.times[self.points.ends] < last - 1e-12 * abs(last)
        if curve.after_end == "finished" and (count := int((early & self.held).sum())):
            yield (
                f"In {counted(count, 'curve')}, release is over before the time {last:g}, and the "
                'last value was carried on. Set `curve.after_end` to "blank" to leave it blank.'
            )
        if count := int((early & ~self.held).sum()):
            yield (
                f"In {counted(count, 'curve')}, {self.target!r} ends before the time {last:g} and "
                'is blank there. If they have levelled off, set `curve.after_end` to "hold" to '
                "carry the last value on."
            )

    def averaged(self, used: Mask, aside: list[str]) -> list[str]:
        """Report repeats. Refuse those that an ignored column shows to be different things."""
        repeated = used & (self.sizes > 1)
        if not repeated.any():
            return []
        differing = []
        for name in aside:
            codes, labels = self.table[name].labels
            own = codes[self.rows]
            differs = (own != own[self.starts][self.point_of_row]) & repeated[self.point_of_row]
            if name == self.target or not differs.any():
                continue
            # A column that sorts rows into kinds has few values, unlike a row number or a note.
            has_kinds = len(labels) <= 20 and 2 * len(labels) <= (codes >= 0).sum()
            if has_kinds and not mentions_replicates(name):
                raise self._mixed(name, int(np.argmax(differs)))
            differing.append(name)
        although = f", although they differ in {quoted(differing)}" if differing else ""
        return [
            f"Repeated values of {self.target!r} were averaged at "
            f"{counted(int(repeated.sum()), 'point')}{although}."
        ]

    def _mixed(self, name: str, place: int) -> InputError:
        point = self.point_of_row[place]
        rows = np.sort(self.rows[[self.starts[point], place]])
        return InputError(
            f"Rows {self.table.rows[rows[0]]} and {self.table.rows[rows[1]]} both give "
            f"{self.target!r} for the curve {self.curves.names[self.codes[point]]!r} at time "
            f"{self.times[point]:g}, but differ in the ignored column {name!r} "
            f"({quoted(self.table[name].text(row) for row in rows)}). Choose one kind with "
            "`where`, or add the column to `curve.id`. To average them, name it in `curve.reduce`.",
            "curve",
        )
