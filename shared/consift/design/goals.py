"""What a design is to achieve, how near a prediction comes, and its chance of getting there."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from consift.arrays import Floats, Mask
from consift.data.curves.panels import panels_of
from consift.data.curves.similarity import SIMILAR_MEAN_SQUARE
from consift.design.bounds import label_text, range_of
from consift.design.request import DesignRequest
from consift.errors import InputError, suggestion
from consift.metrics.dissolution import SIMILAR_ABOVE, factors
from consift.prediction.intervals import Errors
from consift.prediction.options import reference_profile
from consift.prediction.verdicts import Reference, chance_that
from consift.reading.labels import match_labels
from consift.results.record import Record
from consift.wording import number

_LIKE_NORMAL = 1.7
"""A logistic curve of this slope is within 0.01 of the normal distribution."""
_AS_GOOD = 0.1
"""For "min" and "max": so many SDs of the target from the best design is as good."""
_LEAST_ERROR = 0.02
"""In SDs of the target. A model without errors would make the loss a cliff, with no way down."""
_DIRECTIONS = {"min": 1, "max": -1}


class Goals:
    """A request's reference, ranges, directions and classes, checked against the job's targets.

    `values` are predictions or measurements, with shape (rows, outputs).
    """

    def __init__(self, result: Record, request: DesignRequest) -> None:
        self._result, dataset = result, result.dataset
        self.panels, self.notes = panels_of(dataset, result.resolved), list[str]()
        n_outputs = dataset.y.shape[1]
        self._low, self._high = np.full(n_outputs, -np.inf), np.full(n_outputs, np.inf)
        self._directions = np.zeros(n_outputs)
        self._classes: dict[str, list[int]] = {}
        self._spread = np.nanstd(dataset.y, axis=0).clip(1e-150)
        for name, goal in request.goals.items():
            self._add(name, goal)
        given = request.reference
        self.reference = None if given is None else reference_profile(given, result)
        has_range = np.isfinite([self._low, self._high]).any()
        if given is None and not (has_range or self._directions.any() or self._classes):
            raise InputError("Give a `reference` curve to match, `goals`, or both.", "goals")
        if self.reference is not None:
            self._rule = Reference(result, self.panels, self.reference)
            itself = self._rule.similarity(self.reference[None])
            self._by_the_rule, self._counted = bool(itself.similar[0]), itself.used[0]
            if not self._by_the_rule:
                self.notes.append(
                    "The reference has fewer than three points up to its first past 85%, so no "
                    "curve is similar by the regulators' rule. The goal is f2 over 50 on all its "
                    "points."
                )

    def loss(self, values: Floats, scale: Floats, usual: Floats) -> Floats:
        """Return about minus the log of the chance, but never lower for a less certain row.

        `scale` is each error's size, and `usual` its size among the training rows. A true chance
        would rise with the error wherever the goal is far, and draw the search away from the data.
        """
        if self._classes:
            return np.asarray(-np.log(self._chance_of_classes(values).clip(1e-6)))
        usual = np.fmax(usual, _LEAST_ERROR * self._spread)
        margins = [(values - scale - self._low) / usual, (self._high - values - scale) / usual]
        if self.reference is not None:
            squares = np.square(values - self.reference) + scale**2
            known = ~np.isnan(self.reference)
            counted = self._counted if self._counted.any() else known
            gap = np.sqrt(np.maximum(*(squares[:, own].mean(axis=1) for own in (known, counted))))
            margins.append(
                (SIMILAR_MEAN_SQUARE**0.5 - gap[:, None]) / max(usual[known].mean(), 1.0)
            )
        shortfall = np.logaddexp(0, -_LIKE_NORMAL * np.hstack(margins)).sum(axis=1)
        pessimistic = values * self._directions + scale * np.abs(self._directions)
        return np.asarray(shortfall + (pessimistic / self._spread).sum(axis=1))

    def settle_extremes(self, best: Floats, half_widths: Floats) -> None:
        """Turn "min" and "max" into limits: as far as the `best` design can promise.

        It has shape (opinions, outputs), and the least hopeful one counts.
        """
        worst = self._directions * (best * self._directions).max(axis=0)
        reach = worst + self._directions * np.fmax(half_widths, _AS_GOOD * self._spread)
        for at in np.flatnonzero(self._directions).tolist():
            is_min = self._directions[at] > 0
            (self._high if is_min else self._low)[at] = reach[at]
            self.notes.append(
                f"For the chance, {self._result.dataset.targets[at]!r} counts as "
                f"{'low' if is_min else 'high'} enough at {number(reach[at])}, which is what the "
                "best design can promise."
            )

    def chances(self, values: Floats, errors: Errors | None) -> Floats:
        if errors is None:
            return self._chance_of_classes(values)
        return chance_that(self._are_met, self._result, self.panels, values, errors)

    def misses(self, values: Floats) -> Iterator[str]:
        """Say which goals one row's prediction, of shape (outputs,), does not meet."""
        dataset = self._result.dataset
        if self.reference is not None and not self._are_similar(values[None])[0]:
            f2 = factors(self.reference[:, None], values[:, None])[0][0]
            yield f"a curve that is not similar to the reference (f2 {f2:.0f} on all points)"
        for at in np.flatnonzero((values < self._low) | (values > self._high)).tolist():
            low = values[at] < self._low[at]
            wanted = f"at least {self._low[at]:g}" if low else f"at most {self._high[at]:g}"
            yield f"{dataset.targets[at]!r} {number(values[at])}, where {wanted} is wanted"
        for name, outputs in self._classes.items():
            block = dataset.class_blocks[dataset.targets.index(name)]
            if block.start + values[block].argmax() not in outputs:
                yield f"another class of {name!r}"

    def _are_met(self, values: Floats) -> Mask:
        met: Mask = np.asarray(~((values < self._low) | (values > self._high)).any(axis=1))
        return met if self.reference is None else met & self._are_similar(values)

    def _are_similar(self, values: Floats) -> Mask:
        assert self.reference is not None
        if self._by_the_rule:
            return self._rule.are_similar(values)
        return factors(self.reference[:, None], values.T)[0] > SIMILAR_ABOVE

    def _chance_of_classes(self, values: Floats) -> Floats:
        each = [values[:, outputs].sum(axis=1) for outputs in self._classes.values()]
        return np.asarray(np.prod(each, axis=0))

    def _add(self, name: str, goal: Any) -> None:
        dataset = self._result.dataset
        [at] = match_labels([name], dataset.targets)
        if at < 0:
            advice = suggestion(name, dataset.targets)
            if any(column.source == name for column in dataset.columns):
                advice = "For a column that you can set, use `bounds` or `fixed`."
            raise InputError(f"goals: the job has no target {name!r}. {advice}", "goals")
        if dataset.classes:
            wanted = [label_text(own) for own in (goal if isinstance(goal, list) else [goal])]
            codes = match_labels(wanted, dataset.classes[at])
            if not codes or -1 in codes:
                wrong = wanted[codes.index(-1)] if codes else ""
                advice = suggestion(wrong, dataset.classes[at])
                raise InputError(f"goals: {name!r} has no class {wrong!r}. {advice}", "goals")
            start = dataset.class_blocks[at].start
            self._classes[dataset.targets[at]] = [start + code for code in set(codes)]
        elif isinstance(goal, list):
            self._low[at], self._high[at] = range_of(goal, name, "goals")
            if self._low[at] == self._high[at]:
                raise InputError(
                    f"goals: no measurement hits one exact value. Give {name!r} a range.", "goals"
                )
        elif goal in _DIRECTIONS:
            self._directions[at] = _DIRECTIONS[goal]
        else:
            raise InputError(
                f"goals: give {name!r} a range such as [80, 120], 'min' or 'max', not {goal!r}.",
                "goals",
            )
