"""Decide which rows stay together in every split, and which groupings the job is to test.

The targets play no part, so the folds do not depend on what is to be predicted.
"""

from collections.abc import Container, Iterable
from functools import cached_property
from math import prod

import numpy as np
import pandas as pd
import scipy

from consift.arrays import Ints
from consift.data.preparation import column_hints as hints
from consift.data.preparation import partitions
from consift.data.preparation.partitions import Columns, count_distinct, equal_rows, joined
from consift.reading.limits import MIN_ROWS
from consift.reading.table import Table
from consift.reading.text import counted, quoted
from consift.spec.table_keys import TableKeys

_MANY_GROUPS, _MOST_COLUMNS, _MOST_UNDECIDED = 10, 30, 3
_SPARSE, _IDENTIFYING = 1.4, 5.0
"""Values of `lift`, which is 1 in a full factorial and about 2 in a fraction or a composite."""


class Grouping:
    """A partition of the rows. It has a `name` unless the features that it keeps constant do."""

    def __init__(self, codes: Ints, features: Columns, name: str = "") -> None:
        self.codes, self.features, self.name = codes, features, name
        self.sizes, first = np.bincount(codes), partitions.first_rows(codes)
        self.count, self.within_df = len(first), len(codes) - len(first)
        constant = (n for n, v in features.items() if v[first][codes].tobytes() == v.tobytes())
        self.between = {name: features[name][first] for name in constant}
        self.within = [name for name in features if name not in self.between]
        self.changing = [n for n in self.within if not hints.is_index_column(n, features[n])]
        self.ids = self.keys(filter(hints.is_label_name, self.between))

    def keys(self, names: Iterable[str]) -> list[str]:
        """Return those features that have a different value for each level."""
        return [n for n in names if n in self.between and pd.Index(self.between[n]).is_unique]

    def lift(self, without: Container[str] = ()) -> float:
        """How much more often two rows agree in all `between` than if these were independent."""
        # Columns with the same ranks, such as a factor's coded and actual levels, count once.
        columns = (values for name, values in self.between.items() if name not in without)
        ranks = (np.unique(values, return_inverse=True)[1] for values in columns)
        distinct = {min(r.tobytes(), (r.max() - r).tobytes()): r for r in ranks}.values()
        sizes = [self.sizes, *(np.bincount(r, self.sizes) for r in distinct)]
        joint, *each = np.log([n @ (n - 1) / (n.sum() * (n.sum() - 1)) for n in sizes])
        return float(np.exp(min(joint - sum(each), 700)))

    def _f_ratio(self, name: str) -> float:
        """One-way analysis of variance, on ranks."""
        ranks = pd.Series(self.features[name]).rank(pct=True).fillna(0.5).to_numpy()
        means = (np.bincount(self.codes, ranks) / self.sizes)[self.codes]
        within = np.square(ranks - means).sum() / self.within_df
        return float(len(ranks) * means.var() / (self.count - 1) / max(within, 1e-300))

    @cached_property
    def scheduled(self) -> list[str]:
        """The columns that vary less between levels than chance would have it, and named times."""
        least = scipy.special.fdtri(self.count - 1, self.within_df, 0.002 / len(self.within))
        numeric = [name for name in self.within if self.features[name].dtype.kind == "f"]
        few = len(numeric) <= _MOST_COLUMNS
        return [n for n in numeric if hints.is_time_name(n) or (few and self._f_ratio(n) < least)]

    @cached_property
    def series(self) -> dict[str, float]:
        """Those that tell a level's rows apart, vessels aside, with their values per level."""
        counters = [self.features[name] for name in set(self.within) - set(self.changing)]
        return {
            name: count_distinct(self.codes, self.features[name]) / self.count
            for name in self.scheduled
            if 2 * count_distinct(self.codes, self.features[name], *counters) > len(self.codes)
        }

    def _differ_by_noise(self) -> bool:
        """Whether the levels are small, and most features have a high intraclass correlation."""
        if not self.changing or self.count**2 < len(self.codes):
            return False
        names = self.changing[:: len(self.changing) // _MOST_COLUMNS + 1]
        # Noise shows in most columns, whereas a series of recipes differs in a few at a time.
        distinct = np.mean([count_distinct(self.codes, self.features[name]) for name in names])
        if distinct - self.count <= self.within_df / 10:
            return False
        f = np.quantile([self._f_ratio(name) for name in names], 0.25)
        is_ignored_id = self.name not in self.features and hints.is_label_name(self.name)
        return bool((f - 1) / (f + self.sizes.mean() - 1) > (0.3 if is_ignored_id else 0.7))

    @cached_property
    def is_individual(self) -> bool:
        """Whether a level is one subject or sample: by its name, its values or its covariates."""
        is_named = any(map(hints.is_subject_name, [self.name, *self.ids]))
        if is_named or (self.name and self._differ_by_noise()):
            return True
        has_key = any(2 * len(pd.unique(v)) > self.count for v in self.between.values())
        is_described = has_key and self.lift() >= _IDENTIFYING
        return is_described and (len(self.changing) <= 1 or bool(self.series))

    def is_sampled(self) -> bool:
        """Whether a series has two of the signs that tell sampling times from a design's factor."""
        if [values.dtype.kind for values in self.between.values()] == ["i"] and not self.ids:
            return False  # Nothing could be learned of a lone category whose levels are held out.
        if len(self.changing) != 1 or not (length := self.series.get(name := self.changing[0])):
            return False
        steps, named = np.diff(np.unique(self.features[name])), hints.is_time_name(name)
        signs = [named, length > 2 and not np.allclose(steps, steps[0], rtol=0.02)]
        if length >= 3.5:
            signs += [6 < length < self.count, named and len(self.between) > 1]
            signs += [self.lift() > _SPARSE, self.lift() >= _IDENTIFYING]
        return sum(signs) >= 2


def candidate_groupings(table: Table, spec: TableKeys, features: Columns) -> list[Grouping]:
    """Return the partitions by columns that are constant together, by distance, and by a column."""
    if spec.group is False or spec.curve or not features:
        return []
    named = [("", codes) for codes in partitions.constant_together(features)]
    named += [("cluster of similar rows", codes) for codes in partitions.near_equal(features)]
    labels = [n for n, v in features.items() if v.dtype.kind == "i" or hints.is_label_name(n)]
    ignored = (table[name] for name in sorted(spec.ignore))
    ids = [f for f in ignored if f.kind == "text" or hints.is_index_column(f.name, f.comparable)]
    named += [(n, equal_rows([features[n]], len(table))) for n in labels[:_MOST_COLUMNS]]
    named += [(f.name, _stated_groups(table, [f.name])) for f in ids[:_MOST_COLUMNS]]
    groupings = (
        Grouping(codes, features, name)
        for name, codes in {codes.tobytes(): (name, codes) for name, codes in named}.values()
        if MIN_ROWS * np.bincount(codes).max() <= len(table)  # Each level is a small part,
        if len(table) - codes.max() > max(4, len(table) / 10)  # and enough rows have a sibling.
    )
    # The levels of a column under `categorical` are a factor's, on the user's word.
    factors = {name for name in spec.categorical if not hints.is_label_name(name)}
    return [g for g in groupings if g.within and not g.keys(factors)]


def sampling_units(groupings: list[Grouping]) -> list[Grouping]:
    """Return those that are sampling units. First is the coarsest of the best described."""
    units = [g for g in groupings if g.is_individual] or [g for g in groupings if g.is_sampled()]
    lifts = {g: g.lift(without={n for u in units for n in (*u.ids, *u.scheduled)}) for g in units}
    timed = [g for g in units if any(map(hints.is_time_name, g.within))]
    best = [g for g in units if 2 * lifts[g] >= max(lifts.values())]
    return sorted(units, key=lambda g: (g not in timed, not g.between, g not in best, g.count))


def find_groups(
    table: Table, spec: TableKeys, features: Columns, units: list[Grouping]
) -> tuple[Ints, list[str]]:
    """Join the rows of one `group`, those of one sampling unit, and those with equal `features`."""
    groups, warnings = _stated_groups(table, spec.group_columns), []
    if spec.group is False:
        return groups, []
    if spec.group and (blanks := np.all([table[n].blank for n in spec.group_columns], 0).sum()):
        warnings.append(f"The `group` is blank in {counted(blanks, 'row')}; each stands alone.")
    if units and MIN_ROWS <= (together := joined(units[0].codes, groups)).max() + 1 <= groups.max():
        groups = together
        warnings.append(
            f"The rows are repeated measures of {units[0].count:,} subjects or samples, each held "
            f"out whole. They change in {quoted(units[0].within)}. For curves, set `curve`. "
            "If the rows are independent, set `group` to false."
        )
    equal = joined(groups, equal_rows(features.values(), len(table)))
    if replicates := list(filter(hints.is_replicate_name, features)):
        rest = equal_rows((v for n, v in features.items() if n not in replicates), len(table))
        if 3 <= (together := joined(groups, rest)).max() + 1 <= equal.max():
            equal = together
            warnings.append(f"Rows that differ only in {quoted(replicates)} are held out together.")
    if spec.curve or (settings := equal.max() + 1) > groups.max():
        return equal, warnings
    # Patients who share a dose have equal rows too, and may leave too few groups to learn from.
    is_short = settings < _MANY_GROUPS and groups.max() + 1 < len(table)
    if is_short and (stated := Grouping(groups, features)).within and stated.series:
        return groups, warnings
    # In a one-way layout or a tiny full factorial, no setting can be held out.
    is_tiny = settings < MIN_ROWS or [v.dtype.kind for v in features.values()] == ["i"]
    if is_tiny and not spec.keep and 1 < settings == prod(map(count_distinct, features.values())):
        equal = groups
        warnings.append(
            "Rows with equal features count as independent runs, as in an analysis of variance. "
            "If some were measured on one batch, name the batch in `group`."
        )
    return equal, warnings


def undecided(groupings: list[Grouping], groups: Ints) -> dict[str, tuple[int, ...]]:
    """Return those to test on the targets. A feature is tested as such."""
    named = [
        (g.name or " and ".join(g.between), tuple(g.codes.tolist()))
        for g in groupings
        if _MANY_GROUPS <= g.count <= groups.max() / 2 and g.name not in g.features
        if g.name
        or (len(g.between) <= 3 and len(g.within) == 1 and max(g.series.values(), default=0) >= 4)
    ]
    return dict(named[:_MOST_UNDECIDED])


def _stated_groups(table: Table, names: list[str]) -> Ints:
    """A row that is blank in all these columns stands alone."""
    codes = [table[name].labels.codes for name in names]
    alone = np.all([np.ones(len(table)), *(column < 0 for column in codes)], axis=0)
    return equal_rows([*codes, np.cumsum(alone) * alone], len(table))
