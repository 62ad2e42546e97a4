"""Whether the levels of a grouping are sampling units: subjects, or samples measured repeatedly.

The targets play no part, so the folds do not depend on what is to be predicted.
"""

from collections.abc import Container, Iterable
from functools import cached_property

import numpy as np
import pandas as pd

from consift.arrays import Ints
from consift.data.preparation import name_hints as hints
from consift.data.preparation.partitions import Columns, count_distinct, first_rows
from consift.data.preparation.row_numbers import is_index_column

CLUSTER = "cluster of similar rows"
_MOST_COLUMNS = 30
_SPARSE, _IDENTIFYING = 1.4, 5.0
"""Values of `lift`, which is 1 in a full factorial and about 2 in a fraction or a composite."""


class Grouping:
    """A partition of the rows. It has a `name` unless the features that it keeps constant do."""

    def __init__(self, codes: Ints, features: Columns, name: str = "") -> None:
        self.codes, self.features, self.name = codes, features, name
        self.sizes, first = np.bincount(codes), first_rows(codes)
        self.count, first_of_row = len(first), first[codes]
        self.between = {
            name: values[first]
            for name, values in features.items()
            if np.array_equal(bits := values.view(np.int64), bits[first_of_row])
        }
        self.within = [name for name in features if name not in self.between]
        self.ids = self.keys(filter(hints.is_label_name, self.between))

    def keys(self, names: Iterable[str]) -> list[str]:
        """Return those features that have a different value for each level."""
        return [n for n in names if n in self.between and pd.Index(self.between[n]).is_unique]

    def lift(self, without: Container[str] = ()) -> float:
        """How much more often two rows agree in all `between` than if these were independent."""
        columns = (v for n, v in self.between.items() if n not in without)
        # Columns with the same ranks, such as a factor's coded and actual levels, count once.
        ranks = (np.unique(values, return_inverse=True)[1] for values in columns)
        distinct = {min(r.tobytes(), (r.max() - r).tobytes()): r for r in ranks}.values()
        sizes = [self.sizes, *(np.bincount(r, self.sizes) for r in distinct)]
        joint, *each = np.log([n @ (n - 1) / (n.sum() * (n.sum() - 1)) for n in sizes])
        return float(np.exp(min(joint - sum(each), 700)))

    def _f_ratio(self, name: str) -> float:
        """One-way analysis of variance, on ranks."""
        ranks = pd.Series(self.features[name]).rank(pct=True).fillna(0.5).to_numpy()
        means = (np.bincount(self.codes, ranks) / self.sizes)[self.codes]
        within = np.square(ranks - means).sum() / (len(ranks) - self.count)
        return float(len(ranks) * means.var() / (self.count - 1) / max(within, 1e-300))

    @cached_property
    def _changing(self) -> list[str]:
        return [name for name in self.within if not is_index_column(name, self.features[name])]

    @cached_property
    def scheduled(self) -> list[str]:
        """The columns that vary less between levels than chance would have it, and named times."""
        from scipy.special import fdtri

        least = fdtri(self.count - 1, len(self.codes) - self.count, 0.002 / len(self.within))
        numeric = [name for name in self.within if self.features[name].dtype.kind == "f"]
        few = len(numeric) <= _MOST_COLUMNS
        return [n for n in numeric if hints.is_time_name(n) or (few and self._f_ratio(n) < least)]

    @cached_property
    def series(self) -> dict[str, float]:
        """Those that tell a level's rows apart, vessels aside, with their values per level."""
        counters = [self.features[name] for name in self.within if name not in self._changing]
        return {
            name: count_distinct(self.codes, self.features[name]) / self.count
            for name in self.scheduled
            if 2 * count_distinct(self.codes, self.features[name], *counters) > len(self.codes)
        }

    def _differ_by_noise(self) -> bool:
        """Whether the levels are small, and most features have a high intraclass correlation."""
        if not self._changing or self.count**2 < len(self.codes):
            return False
        names = self._changing[:: len(self._changing) // _MOST_COLUMNS + 1]
        # Noise shows in most columns, whereas a series of recipes differs in a few at a time.
        distinct = np.mean([count_distinct(self.codes, self.features[name]) for name in names])
        if distinct - self.count <= (len(self.codes) - self.count) / 10:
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
        return is_described and (len(self._changing) <= 1 or bool(self.series))

    @cached_property
    def is_sampled(self) -> bool:
        """Whether a series has two of the signs that tell sampling times from a design's factor."""
        if [values.dtype.kind for values in self.between.values()] == ["i"] and not self.ids:
            return False  # Nothing could be learned of a lone category whose levels are held out.
        if len(self._changing) != 1 or not (length := self.series.get(name := self._changing[0])):
            return False
        steps, named = np.diff(np.unique(self.features[name])), hints.is_time_name(name)
        signs = [named, length > 2 and not np.allclose(steps, steps[0], rtol=0.02)]
        if length >= 3.5:
            signs += [6 < length < self.count, named and len(self.between) > 1]
            signs += [self.lift() > _SPARSE, self.lift() >= _IDENTIFYING]
        return sum(signs) >= 2


def sampling_units(groupings: list[Grouping]) -> list[Grouping]:
    """Return the groupings that are sampling units, with the one to hold out first.

    That is the coarsest of the best described: a subject, and not one of its periods.
    """
    units = [g for g in groupings if g.is_individual] or [g for g in groupings if g.is_sampled]
    ids_and_times = {name for g in units for name in (*g.ids, *g.scheduled)}
    lifts = {g: g.lift(without=ids_and_times) for g in units}

    def rank(g: Grouping) -> tuple[bool, bool, bool, int]:
        is_timed = any(map(hints.is_time_name, g.within))
        is_inexact = g.name == CLUSTER and not g.between
        return not is_timed, is_inexact, 2 * lifts[g] < max(lifts.values()), g.count

    return sorted(units, key=rank)
