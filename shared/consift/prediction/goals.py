"""What rows are to achieve, how near a prediction comes, and its chance of getting there."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from consift.arrays import Floats, Mask
from consift.data.curves.panels import Panel, minutes_of, panels_of
from consift.data.curves.possible_values import interval_ends
from consift.data.curves.similarity import SIMILAR_MEAN_SQUARE, Similarity, are_similar, similarity
from consift.errors import InputError
from consift.metrics.dissolution import factors
from consift.prediction.intervals import Errors
from consift.prediction.options import codes_of, range_of, reference_profile
from consift.results.record import Record
from consift.validation import as_plain
from consift.wording import number

_LIKE_NORMAL = 1.7
"""A logistic curve of this slope is within 0.01 of the normal distribution."""
_LEAST_ERROR = 0.02
"""In SDs of the target. A model without errors would make the loss a cliff, with no way down."""
_SIGNS = {"min": 1, "max": -1}
_NOTHING_DISSOLVED = 2.0
"""In percent. An assay of a sample that is taken at the start reads up to this much."""
_ROWS_AT_ONCE = 64
"""With their draws, so many rows still fit the processor's cache."""


class Goals:
    """A reference, ranges, directions and classes, checked against a job's targets.

    `values` are predictions or measurements, with shape (rows, outputs).
    """

    def __init__(
        self, result: Record, goals: Any, reference: Any, panels: Sequence[Panel] = ()
    ) -> None:
        self._result, dataset = result, result.dataset
        self.panels, self.notes = panels or panels_of(dataset, result.resolved), list[str]()
        self._spread = np.nanstd(dataset.y, axis=0).clip(1e-150)
        self._low, self._high = np.outer([-np.inf, np.inf], np.ones(len(self._spread)))
        self.signs = np.zeros(len(self._spread))
        """For each output, 1 if it is to be least, -1 if it is to be most, and else 0."""
        self.by_target: dict[str, Any] = {}
        self._classes: dict[int, list[int]] = {}
        if not isinstance(goals, Mapping):
            raise InputError("Give `goals` by target, as in {'hardness': [80, 120]}.", "goals")
        for name, goal in as_plain(goals).items():
            self._add(str(name), goal)
        self._rule = None
        has_limits = np.isfinite([self._low, self._high]).any()
        if reference is None and not (has_limits or self.signs.any() or self._classes):
            raise InputError("Give a `reference` curve to match, `goals`, or both.", "goals")
        if reference is not None:
            self._rule = Reference(result, self.panels, reference)
            itself = self._rule.similarity(self._rule.profile[None])
            self._by_the_rule, known = itself.similar[0], ~np.isnan(self._rule.profile)
            self._points = known, itself.used[0] if itself.used[0].any() else known
            if not self._by_the_rule:
                self.notes.append(
                    "The reference has fewer than three points up to its first past 85%, so no "
                    "curve is similar by the regulators' rule. The goal is f2 over 50 on all its "
                    "points."
                )

    def require_limits(self) -> None:
        if self.signs.any():
            raise InputError(
                "goals: 'min' and 'max' have no chance of their own. Give a limit, as in "
                "[80, None].",
                "goals",
            )

    def loss(self, values: Floats, scale: Floats, usual: Floats) -> Floats:
        """Return about minus the log of the chance, but never lower for a less certain row.

        `scale` is each error's size, and `usual` its size among the training rows. A true chance
        would rise with the error wherever the goal is far, and draw the search away from the data.
        """
        if self._classes:
            return np.asarray(-np.log(self.chances(values, None).clip(1e-6)))
        usual = np.fmax(usual, _LEAST_ERROR * self._spread)
        # An error wider than a range is charged apart, or the loss would be flat across the range.
        pad = np.minimum(scale, (self._high - self._low) / 2)
        margins = [(values - pad - self._low) / usual, (self._high - values - pad) / usual]
        if self._rule:
            squares = np.square(values - self._rule.profile) + scale**2
            gap = np.sqrt(np.maximum(*(squares[:, at].mean(axis=1) for at in self._points)))
            unit = max(usual[self._points[0]].mean(), 1.0)
            margins.append((SIMILAR_MEAN_SQUARE**0.5 - gap[:, None]) / unit)
        shortfall = np.logaddexp(0, -_LIKE_NORMAL * np.hstack(margins)).sum(axis=1)
        shortfall += ((scale - pad) / usual).sum(axis=-1)
        pessimistic = values * self.signs + scale * np.abs(self.signs)
        return np.asarray(shortfall + (pessimistic / self._spread).sum(axis=1))

    def margins(self, values: Floats) -> Floats:
        """Return by how many SDs each row meets its tightest goal. Below 0 it misses that."""
        margins: Floats = np.full(len(values), np.inf)
        for at in np.flatnonzero(np.isfinite([self._low, self._high]).any(axis=0)):
            room = np.minimum(values[:, at] - self._low[at], self._high[at] - values[:, at])
            margins = np.minimum(margins, room / self._spread[at])
        if self._rule:
            margins = np.minimum(margins, self._similarity_margins(values))
        return margins

    def chances(self, values: Floats, errors: Errors | None) -> Floats:
        """Return each row's chance of meeting all goals at once, when it is measured."""
        if errors is None:
            return np.asarray(np.prod([values[:, at].sum(1) for at in self._classes.values()], 0))
        drawn = simulated(self.margins, self._result, self.panels, values, errors)
        return np.concatenate([(margins >= 0).mean(axis=1) for margins in drawn])

    def assurance(self, values: Floats, errors: Errors | None, chance: float) -> Floats:
        """Return the margin that is kept with this `chance`: 0 or more where `chances` reach it."""
        if errors is None:
            odds = 1 / self.chances(values, None).clip(1e-6, 1 - 1e-6) - 1
            return np.asarray(np.log((1 / chance - 1) / odds) / _LIKE_NORMAL)
        drawn = simulated(self.margins, self._result, self.panels, values, errors)
        return np.concatenate([np.quantile(m, 1 - chance, 1, method="lower") for m in drawn])

    def misses(self, values: Floats) -> Iterator[str]:
        """Say which goals one row's prediction, of shape (outputs,), does not meet."""
        dataset = self._result.dataset
        if self._rule and self._similarity_margins(values[None])[0] < 0:
            f2 = factors(self._rule.profile[:, None], values[:, None])[0][0]
            yield f"a curve that is not similar to the reference (f2 {f2:.0f} on all points)"
        for at in np.flatnonzero((values < self._low) | (values > self._high)).tolist():
            low = values[at] < self._low[at]
            wanted = f"at least {self._low[at]:g}" if low else f"at most {self._high[at]:g}"
            yield f"{dataset.targets[at]!r} {number(values[at])}, where {wanted} is wanted"
        for at, outputs in self._classes.items():
            block = dataset.class_blocks[at]
            if block.start + values[block].argmax() not in outputs:
                yield f"another class of {dataset.targets[at]!r}"

    def _similarity_margins(self, values: Floats) -> Floats:
        """The size is from the mean squared gap, and the sign from the regulators' rule."""
        assert self._rule
        at = self._points[1 if self._by_the_rule else 0]
        gaps = np.sqrt(np.square(values.T[at] - self._rule.profile[at, None]).mean(axis=0))
        room: Floats = (SIMILAR_MEAN_SQUARE**0.5 - gaps) / self._spread[at].mean().clip(1)
        if self._by_the_rule:
            room = np.where(self._rule.are_similar(values), 1, -1) * np.abs(room).clip(1e-9)
        return room

    def _add(self, name: str, goal: Any) -> None:
        dataset = self._result.dataset
        missing = "the job has no target"
        if any(column.source == name for column in dataset.columns):
            missing = (
                "for a column that you can set, use `bounds` or `fixed`. The job has no target"
            )
        [at] = codes_of(name, dataset.targets, missing, "goals")
        if dataset.targets[at] in self.by_target:
            raise InputError(f"goals: {dataset.targets[at]!r} has two goals. Keep one.", "goals")
        self.by_target[dataset.targets[at]] = goal
        if dataset.classes:
            codes = codes_of(goal, dataset.classes[at], f"{name!r} has no class", "goals")
            self._classes[at] = [dataset.class_blocks[at].start + code for code in codes]
        elif isinstance(goal, list):
            self._low[at], self._high[at] = range_of(goal, name, "goals")
            if self._low[at] == self._high[at]:
                raise InputError(
                    f"goals: no measurement hits one exact value. Give {name!r} a range.", "goals"
                )
        elif isinstance(goal, str) and goal in _SIGNS:
            self.signs[at] = _SIGNS[goal]
        else:
            raise InputError(
                f"goals: give {name!r} a range such as [80, 120], 'min' or 'max', not {goal!r}.",
                "goals",
            )


class Reference:
    """A profile to judge a job's curves by, under the regulators' rule. Time zero does not count.

    `curves` have shape (rows, outputs). Of several curves in a row, such as one for each medium,
    the least similar decides.
    """

    def __init__(self, result: Record, panels: Sequence[Panel], reference: Any) -> None:
        self.profile = profile = reference_profile(reference, result)
        self._cutoff = result.resolved.f2_cutoff
        if all(panel.times for panel in panels):
            at_start = np.concatenate([panel.times or () for panel in panels]) <= 0
        else:  # A first point at which nothing has dissolved in any row can only be the start.
            panels = [Panel("", range(len(profile)))]
            unstarted = np.nanmax(np.abs(result.dataset.y[:, 0])) <= _NOTHING_DISSOLVED
            at_start = (np.arange(len(profile)) == 0) & unstarted & (profile == 0)
        self._counted = np.where(at_start, np.nan, profile)
        self._panels = [
            (slice(panel.targets.start, panel.targets.stop), minutes_of(result.resolved, panel))
            for panel in panels
        ]

    def similarity(self, curves: Floats) -> Similarity:
        each = [
            similarity(self._counted[at], curves[:, at], minutes, self._cutoff)
            for at, minutes in self._panels
        ]
        worst = np.lexsort(([np.nan_to_num(s.f2) for s in each], [s.similar for s in each]), 0)[:1]
        f2, f1, similar, basis = (
            np.take_along_axis(np.array([getattr(s, name) for s in each]), worst, 0)[0]
            for name in ("f2", "f1", "similar", "basis")
        )
        return Similarity(self.profile, f2, f1, similar, np.hstack([s.used for s in each]), basis)

    def are_similar(self, curves: Floats) -> Mask:
        each = [
            are_similar(self._counted[at], curves[:, at], minutes, self._cutoff)
            for at, minutes in self._panels
        ]
        return np.asarray(np.all(each, axis=0))


def simulated(
    judge: Callable[[Floats], Any],
    result: Record,
    panels: Sequence[Panel],
    values: Floats,
    errors: Errors,
) -> Iterator[Floats]:
    """Judge simulated measurements, each the predicted `values` plus drawn errors.

    The verdicts come a few rows at a time, with shape (rows, draws).
    """
    low, high = interval_ends(result.dataset, result.resolved, panels, values, np.array(np.inf))
    for start in range(0, len(values), _ROWS_AT_ONCE):
        rows = slice(start, start + _ROWS_AT_ONCE)
        drawn = errors.draws(rows)
        drawn += values[rows].T[..., None]
        np.maximum(drawn, low[rows].T[..., None], out=drawn)
        np.minimum(drawn, high[rows].T[..., None], out=drawn)
        yield judge(drawn.reshape(len(drawn), -1).T).reshape(drawn.shape[1:])


def as_percent(chance: float) -> str:
    """Write a chance, but never as 0% or 100%: a few hundred draws cannot show either."""
    return "under 1%" if chance <= 0.005 else "over 99%" if chance >= 0.995 else f"{chance:.0%}"
