"""A target of a long table, at the times that the job predicts."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from consift.arrays import Floats, Mask
from consift.data.curves.panels import full_release, is_cumulative
from consift.data.curves.release import Points
from consift.data.preparation.column_hints import is_replicate_name
from consift.data.preparation.curve_rows import Curves
from consift.errors import InputError
from consift.reading.table import Table
from consift.reading.text import counted, quoted
from consift.spec.table_keys import Curve, TableKeys

_ROUNDING = 1e-12
"""A time that is this much outside a curve, relatively, is its first or its last."""
_MOST_KINDS = 20


class Samples:
    """One target's measurements, sorted by curve and time.

    A point is one curve at one time, and has the mean of the rows that measure it. `codes`, `times`
    and `means` have an entry per point, and `rows` and `point_of_row` one per measurement.
    """

    def __init__(
        self, table: Table, curves: Curves, target: str, curve: Curve[str], spec: TableKeys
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
        """Interpolate linearly. Return shape (curves, times), and which points that rests on."""
        wanted, codes = np.array(times, float), np.unique(self.codes)[:, None]
        first = np.searchsorted(self.codes, codes)
        last = np.searchsorted(self.codes, codes, "right") - 1
        rounding = _ROUNDING * np.abs(wanted)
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
        """Yield warnings about the curves that end before the time `last`."""
        early = self.times[self.points.ends] < last - _ROUNDING * abs(last)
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
            kinds = codes[self.rows]
            differs = (kinds != kinds[self.starts][self.point_of_row]) & repeated[self.point_of_row]
            if name == self.target or not differs.any():
                continue
            # A column that sorts rows into kinds has few values, unlike a row number or a note.
            has_kinds = len(labels) <= _MOST_KINDS and 2 * len(labels) <= (codes >= 0).sum()
            if has_kinds and not is_replicate_name(name):
                place = int(np.argmax(differs))
                point = self.point_of_row[place]
                rows = np.sort(self.rows[[self.starts[point], place]])
                raise InputError(
                    f"Rows {' and '.join(map(str, self.table.rows[rows]))} both give "
                    f"{self.target!r} for the curve {self.curves.names[self.codes[point]]!r} at "
                    f"time {self.times[point]:g}, but differ in the ignored column {name!r} "
                    f"({quoted(map(self.table[name].text, rows))}). Choose one kind with `where`, "
                    "or add the column to `curve.id`. To average them, name it in `curve.reduce`.",
                    "curve",
                )
            differing.append(name)
        although = f", although they differ in {quoted(differing)}" if differing else ""
        return [
            f"Repeated values of {self.target!r} were averaged at "
            f"{counted(int(repeated.sum()), 'point')}{although}."
        ]
