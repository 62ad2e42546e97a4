"""Find rows that measure one subject again and again, such as the points of a curve.

Such a table has *between* columns, which describe the subject, and *within* columns, of which one
is a sampling time. A factorial design can be cut up in the same way along any factor, but there
the other columns are crossed, have few levels each, and identify nothing.

The targets play no part, so the splits do not depend on what is to be predicted.
"""

import math
from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from consift.foundation.arrays import Floats, Ints
from consift.preparation.name_hints import (
    is_id_name,
    is_label_name,
    is_replicate_name,
    is_time_name,
)
from consift.preparation.partitions import count_distinct, equal_rows, first_rows, lies_within
from consift.preparation.row_numbers import counts_from_one
from consift.preparation.schedules import Schedule, evenly_spaced, schedule_of

Columns = Mapping[str, Floats | Ints]
"""Numbers are floats, and categories are integer codes."""

FEWEST_SUBJECTS = 5
_MANY_LEVELS = 10
"""More than a factor of a design has."""
_FEW_WITHIN = 3
_MOST_WITHIN = 30
_SAMPLED_ROWS, _NEIGHBOURS, _MOST_CANDIDATES = 8, 12, 8
_ROWS_JUDGED = 5000
_SOME_EVIDENCE, _STRONG_EVIDENCE = 0.02, 1e-4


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
        return [name for name, count in self.levels.items() if count >= 0.75 * self.count]

    @cached_property
    def ids(self) -> list[str]:
        """The columns that do nothing but name or number the subjects."""
        could_be_a_factor = len(self.between) == 1 and self.count < _MANY_LEVELS + 2
        return [
            name
            for name in self.identifying
            if self.levels[name] == self.count
            and _labels(self.between[name], is_label_name(name))
            and (is_id_name(name) or not could_be_a_factor)
        ]

    @cached_property
    def is_contiguous(self) -> bool:
        return bool(np.count_nonzero(np.diff(self.codes)) < 1.2 * self.count)

    @cached_property
    def described(self) -> bool:
        """Whether one column tells the subjects apart, and others say more about them."""
        if not self.identifying:
            return False
        key = self.between[self.identifying[0]]
        others = sum(not _proportional(key, values) for values in self.between.values())
        return others >= (1 if self.count >= 8 else 2)

    @cached_property
    def times(self) -> dict[str, Schedule]:
        """The within columns that could be the sampling time."""
        names = self.within
        if len(names) > _MOST_WITHIN:
            names = list(filter(is_time_name, names))
        rows = np.flatnonzero(self.codes < _ROWS_JUDGED * self.count / len(self.codes) + 1)
        own = {name: self.columns[name][rows] for name in names}
        counters = {name for name in names if counts_from_one(own[name]) or is_replicate_name(name)}
        found = {}
        for name in names:
            # Each vessel or period runs through the times again.
            telling = [own[other] for other in names if other == name or other not in counters]
            once = first_rows(equal_rows([self.codes[rows], *telling], len(rows)))
            if schedule := schedule_of(own[name][once].astype(float), self.codes[rows][once]):
                found[name] = schedule
        return found

    @cached_property
    def repeat(self) -> bool:
        """Whether the values show these to be subjects that were measured repeatedly."""
        sizes = np.bincount(self.codes)
        if self.count < FEWEST_SUBJECTS or sizes[sizes > 1].sum() < 0.7 * len(self.codes):
            return False
        if any(map(is_time_name, self.between)) and not any(map(is_time_name, self.within)):
            return False
        return any(self._is_sampling(name, schedule) for name, schedule in self.times.items())

    def _is_sampling(self, name: str, time: Schedule) -> bool:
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
            return timed and (named or self._is_long_series(time))
        if not timed or self._changing > 2:
            return False
        # The subjects are the runs of a design.
        if named or not time.nominal:
            return named or (time.length >= 3 and min(spread, ordered) < _STRONG_EVIDENCE)
        if math.prod(self._factor_levels) <= 1.1 * self.count:
            return time.length > max(6, *self._factor_levels) and not time.evenly_spaced
        return time.length >= 4

    def _is_long_series(self, time: Schedule) -> bool:
        """One column by another is a two-factor design, unless it is too large and irregular."""
        key = self.between[self.identifying[0]]
        irregular = key.dtype.kind == "f" and not evenly_spaced(np.unique(key).astype(float))
        uneven = time.length >= 4 and not time.evenly_spaced
        large = self.count >= _MANY_LEVELS and self.count > time.length
        return large and (irregular or uneven or bool(self.ids and key.dtype.kind == "f"))

    @cached_property
    def _changing(self) -> int:
        """The within columns, less flags such as those of a dosing row."""
        if len(self.within) > _MOST_WITHIN:
            return len(self.within)
        heads = (self.columns[name][:_ROWS_JUDGED] for name in self.within)
        return sum(bool(np.mean(values == 0) < 0.6) for values in heads)

    @cached_property
    def _factor_levels(self) -> list[int]:
        """A factor's coded and actual values count once."""
        factors = {equal_rows([v], self.count).tobytes(): n for n, v in self.between.items()}
        return [self.levels[name] for name in factors.values()] or [self.count]


def find_subjects(features: Columns, ignored: Columns) -> Subjects | None:
    """Return the subjects, if the rows are repeated measures. Their id may be `ignored`."""
    candidates = {codes.tobytes(): (codes, id_) for codes, id_ in _candidates(features, ignored)}
    options = [Subjects(codes, {**id_, **features}) for codes, id_ in candidates.values()]
    found = [subjects for subjects in options if subjects.repeat]
    if not found:
        return None
    # The times of a long table divide its rows as evenly as its subjects do.
    best = max(
        found,
        key=lambda s: (
            any(map(is_time_name, s.times)),
            len(s.identifying),
            s.is_contiguous,
            s.count,
        ),
    )
    # A subject may have several series, one for each period or vessel.
    for other in sorted(options, key=lambda subjects: -subjects.count):
        if FEWEST_SUBJECTS <= other.count <= 0.6 * best.count:
            named = any(map(is_id_name, other.ids))
            if lies_within(best.codes, other.codes) and (named or other.repeat):
                best = other
    return best


def _candidates(features: Columns, ignored: Columns) -> Iterator[tuple[Ints, Columns]]:
    """Yield the partitions that are worth a look, each with the ignored column that it is from."""
    count = len(next(iter(features.values())))
    for names in _agreeing_columns(features):
        yield equal_rows((features[name] for name in names), count), {}
    columns = {**features, **ignored}
    changes = {
        name: 0 if is_id_name(name) else np.count_nonzero(head[1:] != head[:-1]) / len(head)
        for name, values in columns.items()
        if len(head := values[:_ROWS_JUDGED])
    }
    in_runs = (name for name in columns if changes[name] <= 0.6 or columns[name].dtype.kind == "i")
    tried = 0
    for name in sorted(in_runs, key=lambda name: not is_id_name(name)):
        codes = equal_rows([columns[name]], count)
        runs = changes[name] * count <= 1.2 * codes.max() or columns[name].dtype.kind == "i"
        if runs and FEWEST_SUBJECTS <= codes.max() + 1 <= 0.7 * count:
            yield codes, {name: ignored[name]} if name in ignored else {}
            if (tried := tried + 1) == _MOST_CANDIDATES:
                return


def _agreeing_columns(features: Columns) -> list[list[str]]:
    """Return the sets of columns in which sampled rows most often agree with the likest others."""
    names, bits = list(features), [values.view(np.int64) for values in features.values()]
    count = len(bits[0])
    sampled = np.random.default_rng(0).choice(count, min(count, _SAMPLED_ROWS), replace=False)
    agreements = np.zeros((len(sampled), count), np.int32)
    for values in bits:
        agreements += values == values[sampled, None]
    agreements[agreements == len(bits)] = 0
    nearest = np.argsort(-agreements, axis=1, kind="stable")[:, :_NEIGHBOURS]
    if not agreements.any():
        return []
    agree = np.stack([values[nearest] == values[sampled, None] for values in bits], axis=-1)
    votes = Counter[bytes]()
    for own in agree:
        masks = np.concatenate([np.logical_and.accumulate(own), own])
        votes.update(list(dict.fromkeys(m.tobytes() for m in masks if m.any() and not m.all())))
    return [
        [names[column] for column in np.flatnonzero(np.frombuffer(mask, bool))]
        for mask, _ in votes.most_common(_MOST_CANDIDATES)
    ]


def _labels(values: Floats | Ints, named_so: bool) -> bool:
    """Text, or whole numbers that count the subjects, perhaps with gaps."""
    if values.dtype.kind == "i":
        return True
    dense = np.mean(np.diff(values) == 1) > 0.6 or np.mean(np.diff(np.sort(values)) == 1) > 0.75
    return bool((values % 1 == 0).all() and (named_so or dense))


def _proportional(some: Floats | Ints, others: Floats | Ints) -> bool:
    with np.errstate(all="ignore"):
        return some is others or bool(abs(np.corrcoef(some, others)[0, 1]) > 1 - 1e-9)
