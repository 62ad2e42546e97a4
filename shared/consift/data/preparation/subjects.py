"""Judge whether rows measure one subject again and again, as the points of a curve do.

Such a table has *between* columns, which describe the subject, and *within* columns, of which one
is a sampling time. A factorial design can be cut up in the same way along any factor, but there
the other columns are crossed, have few levels each, and identify nothing.

The targets play no part, so the splits do not depend on what is to be predicted.
"""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from consift.arrays import Floats, Ints
from consift.data.preparation.name_hints import (
    is_id_name,
    is_label_name,
    is_replicate_name,
    is_time_name,
)
from consift.data.preparation.partitions import count_distinct, equal_rows, first_rows
from consift.data.preparation.row_numbers import counts_from_one
from consift.data.preparation.schedules import Schedule, evenly_spaced, schedule_of

Columns = Mapping[str, Floats | Ints]
"""Numbers are floats, and categories are integer codes."""

FEWEST_SUBJECTS = 5
ROWS_JUDGED = 5000
"""The first so many rows stand for a longer table."""
REPEATED_ROWS = 0.7
"""The share of rows whose subject must have another."""
STRAY_RUNS = 1.2
"""Subjects lie in blocks of rows if they make up to this many runs each."""
_MANY_LEVELS = 10
"""More than a factor of a design has."""
_FEW_WITHIN, _MOST_WITHIN = 3, 30
"""A long table has few columns that change. Among very many, only a name can point to a time."""
_IDENTIFYING = 0.75
"""The distinct values per subject of a column that tells them apart. Two may weigh the same."""
_ENOUGH_SUBJECTS = 8
"""With fewer, it takes two further columns to show that they are described."""
_DISPERSION = 0.3
"""The variance of a count over its mean. It is 1 or more for rows that share a value by chance."""
_FLAG_ZEROS = 0.6
"""The share of zeros that makes a column a flag."""
_FULL_FACTORIAL = 1.1
"""The factors' combinations per subject in a full factorial, of which a few runs may be missing."""
_SERIES, _LEVELS_OF_A_FACTOR = 4, 6
"""The fewest times that make a series, and the most levels that a full factorial usually has."""
_CONSECUTIVE_IN_ORDER, _CONSECUTIVE_SORTED = 0.6, 0.75
"""The share of steps that are 1 among numbers that count the subjects."""
_SOME_EVIDENCE, _STRONG_EVIDENCE = 0.02, 1e-4
"""Chances, once the number of columns that were tried is allowed for."""


@dataclass(frozen=True, eq=False)
class Subjects:
    """One way to divide the rows among subjects."""

    codes: Ints
    columns: Columns

    @cached_property
    def count(self) -> int:
        return int(self.codes.max()) + 1

    @cached_property
    def between(self) -> dict[str, Floats | Ints]:
        """The columns that are constant within each subject, with a value per subject."""
        first = first_rows(self.codes)
        own_first = first[self.codes]
        row = int(np.argmax(own_first != np.arange(len(own_first))))  # It rules most columns out.
        bits = {name: values.view(np.int64) for name, values in self.columns.items()}
        return {
            name: self.columns[name][first]
            for name, own in bits.items()
            if own[row] == own[own_first[row]] and np.array_equal(own, own[own_first])
        }

    @cached_property
    def within(self) -> list[str]:
        return [name for name in self.columns if name not in self.between]

    @cached_property
    def levels(self) -> dict[str, int]:
        return {name: count_distinct(values) for name, values in self.between.items()}

    @cached_property
    def identifying(self) -> list[str]:
        """The between columns that tell most subjects apart."""
        return [name for name, count in self.levels.items() if count >= _IDENTIFYING * self.count]

    @cached_property
    def ids(self) -> list[str]:
        """The columns that do nothing but name or number the subjects."""
        could_be_a_factor = len(self.between) == 1 and self.count < _MANY_LEVELS + 2
        return [
            name
            for name in self.identifying
            if self.levels[name] == self.count
            and _are_labels(self.between[name], is_label_name(name))
            and (is_id_name(name) or not could_be_a_factor)
        ]

    @cached_property
    def is_contiguous(self) -> bool:
        return bool(np.count_nonzero(np.diff(self.codes)) < STRAY_RUNS * self.count)

    @cached_property
    def described(self) -> bool:
        """Whether one column tells the subjects apart, and others say more about them."""
        if not self.identifying:
            return False
        key = self.between[self.identifying[0]]
        others = sum(not _proportional(key, values) for values in self.between.values())
        return others >= (1 if self.count >= _ENOUGH_SUBJECTS else 2)

    @cached_property
    def times(self) -> dict[str, Schedule]:
        """The within columns that could be the sampling time."""
        names = self.within
        if len(names) > _MOST_WITHIN:
            names = list(filter(is_time_name, names))
        rows = np.flatnonzero(self.codes < ROWS_JUDGED * self.count / len(self.codes) + 1)
        own = {name: self.columns[name][rows] for name in names}
        counters = {name for name in names if counts_from_one(own[name]) or is_replicate_name(name)}
        found = {}
        for name in names:
            # Each vessel or period runs through the times again.
            telling = [own[other] for other in names if other == name or other not in counters]
            once = first_rows(equal_rows([self.codes[rows], *telling], len(rows)))
            values, subjects = own[name][once].astype(float), self.codes[rows][once]
            if schedule := schedule_of(values, subjects, repeats_removed=len(once) < len(rows)):
                found[name] = schedule
        return found

    @cached_property
    def are_repeated(self) -> bool:
        """Whether the values show these to be subjects that were measured repeatedly."""
        sizes = np.bincount(self.codes)
        if self.count < FEWEST_SUBJECTS or sizes[sizes > 1].sum() < REPEATED_ROWS * len(self.codes):
            return False
        if any(map(is_time_name, self.between)) and not any(map(is_time_name, self.within)):
            return False
        is_marked = self.ids or self.described or any(map(is_time_name, self.within))
        if not (is_marked or self._equally_long or self._changing <= _FEW_WITHIN):
            return False  # one rounded measurement among many
        return any(self._is_sampling(name, schedule) for name, schedule in self.times.items())

    def _is_sampling(self, name: str, time: Schedule) -> bool:
        """Whether `name` is a sampling time. The less marks the subjects, the more it takes."""
        named, tries = is_time_name(name), len(self.within)
        spread, ordered = time.chance_so_spread * tries, time.chance_so_ordered * tries
        timed = time.nominal or min(spread, ordered) < _SOME_EVIDENCE
        if any(map(is_id_name, self.ids)) and (timed or named):
            return True
        if self.described and self._changing <= _FEW_WITHIN and (timed or named or tries == 1):
            return True
        if self.described or (self.ids and not time.nominal):
            # Order alone is too little: any table may be sorted by a category and a number.
            return spread < _STRONG_EVIDENCE or (named and timed)
        if self.identifying:
            is_planned = self._equally_long or spread < _STRONG_EVIDENCE
            return timed and (named or (is_planned and self._is_long_series(time)))
        if not timed or self._changing > 2:
            return False
        # The subjects are the runs of a design.
        if named or not time.nominal:
            chance = min(spread, ordered) if self._equally_long else spread
            return named or (time.length >= 3 and chance < _STRONG_EVIDENCE)
        if math.prod(self._factor_levels) <= _FULL_FACTORIAL * self.count:
            return (
                time.length > max(_LEVELS_OF_A_FACTOR, *self._factor_levels)
                and not time.evenly_spaced
            )
        return time.length >= _SERIES

    def _is_long_series(self, time: Schedule) -> bool:
        """One column by another is a two-factor design, unless it is too large and irregular."""
        key = self.between[self.identifying[0]]
        irregular = key.dtype.kind == "f" and not evenly_spaced(np.unique(key).astype(float))
        uneven = time.length >= _SERIES and not time.evenly_spaced
        large = self.count >= _MANY_LEVELS and self.count > time.length
        return large and (irregular or uneven or bool(self.ids and key.dtype.kind == "f"))

    @cached_property
    def _equally_long(self) -> bool:
        """Whether the subjects' numbers of rows vary clearly less than chance would make them."""
        further_rows = np.bincount(self.codes) - 1
        return bool(further_rows.var() < _DISPERSION * further_rows.mean())

    @cached_property
    def _changing(self) -> int:
        """The within columns, less flags such as those of a dosing row."""
        if len(self.within) > _MOST_WITHIN:
            return len(self.within)
        heads = (self.columns[name][:ROWS_JUDGED] for name in self.within)
        return sum(bool(np.mean(values == 0) < _FLAG_ZEROS) for values in heads)

    @cached_property
    def _factor_levels(self) -> list[int]:
        """A factor's coded and actual values count once."""
        factors = {equal_rows([v], self.count).tobytes(): n for n, v in self.between.items()}
        return [self.levels[name] for name in factors.values()] or [self.count]


def _are_labels(values: Floats | Ints, named_so: bool) -> bool:
    """Text, or whole numbers that count the subjects, perhaps with gaps."""
    if values.dtype.kind == "i":
        return True
    in_order = np.mean(np.diff(values) == 1) > _CONSECUTIVE_IN_ORDER
    once_sorted = np.mean(np.diff(np.sort(values)) == 1) > _CONSECUTIVE_SORTED
    return bool((values % 1 == 0).all() and (named_so or in_order or once_sorted))


def _proportional(some: Floats | Ints, others: Floats | Ints) -> bool:
    with np.errstate(all="ignore"):
        return some is others or bool(abs(np.corrcoef(some, others)[0, 1]) > 1 - 1e-9)
