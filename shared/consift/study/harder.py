"""Harder estimates: for later rows, and for new levels of a grouping factor."""

import math
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from consift.arrays import Floats, Mask
from consift.data.autocorrelation import lag_one
from consift.data.dataset import Dataset
from consift.data.grouping_factors import grouping_factors
from consift.data.splits import Split, n_folds
from consift.metrics.base import mean_of_known
from consift.results.record import LATER_ROWS, HeldOut
from consift.seeds import derive_seed
from consift.spec.resolved import Resolved
from consift.study.choice import Choice
from consift.study.estimate import Estimate, estimate_for
from consift.study.splitting import can_split_again, outer_split
from consift.study.steps import Steps, together

_STRETCHES_OF_TIME = 3
_FOLDS_OF_LEVELS = 5
_MOST_LABELS = 2
_FEWEST_GROUPS = 20
_CLEARLY_WORSE = 1.1  # times the usual error
_DRIFT_BEYOND_CHANCE = 4.0  # the errors' autocorrelation, in standard errors
_WANDERS_ABOVE = 0.8  # a target's autocorrelation
_SORTED_ABOVE = 0.95  # the share of a column's steps that go one way


class Harder(NamedTuple):
    described: list[dict[str, Any]]
    held_out: dict[str, HeldOut]
    """By `new`."""


EstimateOn = Callable[[Split], Steps[Estimate]]
"""It makes the job's whole choice again inside each fold of a split."""
Estimates = dict[str, tuple[Split, Estimate]]


def foreseen_estimates(
    dataset: Dataset, spec: Resolved, estimate_on: EstimateOn
) -> Steps[Estimates]:
    """Hold out the table's later dates, and its labels. These need not wait for any choice."""
    splits = {LATER_ROWS: _later_rows(spec)} if _may_be_harder(dataset) and dataset.timeline else {}
    return _estimates(dataset, splits | _new_levels(dataset, spec, of_labels=True), estimate_on)


def grouping_estimates(
    dataset: Dataset, spec: Resolved, estimate_on: EstimateOn, choice: Choice | None = None
) -> Steps[Estimates]:
    """Hold out the strongest grouping that is no feature.

    Its levels may differ only as their features do. So where the job's `choice` is given, that
    must first predict new levels clearly worse than new rows.
    """
    splits = _new_levels(dataset, spec, of_labels=False)
    if splits and choice:
        of_levels, of_rows = yield from together(
            estimate_for(dataset, spec, split, [choice] * n_folds(dataset, split))
            for split in (*splits.values(), outer_split(spec)._replace(size=_FOLDS_OF_LEVELS))
        )
        splits = splits if of_levels.error() > _CLEARLY_WORSE * of_rows.error() else {}
    return (yield from _estimates(dataset, splits, estimate_on))


def harder_estimates(
    dataset: Dataset,
    spec: Resolved,
    usual: Estimate,
    estimate_on: EstimateOn,
    estimates: Estimates | None = None,
) -> Steps[Harder]:
    """To the two kinds above, add that for later rows if the usual estimate's errors drift."""
    if estimates is None:
        kinds = foreseen_estimates, grouping_estimates
        first, second = yield from together(kind(dataset, spec, estimate_on) for kind in kinds)
        estimates = first | second
    may_drift = _may_be_harder(dataset) and not dataset.timeline and spec.order is not False
    if may_drift and _drifts(dataset, usual.held_out()):
        later = yield from _estimates(dataset, {LATER_ROWS: _later_rows(spec)}, estimate_on)
        estimates = later | estimates
    described = []
    for new, (split, estimate) in estimates.items():
        scores, is_label = estimate.to_json(), split.new in range(len(dataset.features))
        kind = "time" if split.new == "time" else "level" if is_label else "grouping"
        described.append(
            {"new": new, "kind": kind, "folds": n_folds(dataset, split)}
            | {"clearly_worse": bool(estimate.error() > _CLEARLY_WORSE * usual.error())}
            | {key: scores[key] for key in ("beats_mean", "selected", "no_features")}
        )
    return Harder(described, {new: each.held_out() for new, (_, each) in estimates.items()})


def _may_be_harder(dataset: Dataset) -> bool:
    return dataset.n_groups >= _FEWEST_GROUPS and not (dataset.timeline and dataset.timeline.stated)


def _new_levels(dataset: Dataset, spec: Resolved, of_labels: bool) -> dict[str, Split]:
    names = [*dataset.names(dataset.everything), *dataset.groupings]
    factors = (
        grouping_factors(dataset, np.arange(len(dataset.y))) if _may_be_harder(dataset) else []
    )
    wanted = [at for at, _ in factors if (at < len(dataset.features)) == of_labels]
    return {
        names[at]: Split("kfold", _FOLDS_OF_LEVELS, derive_seed(spec.seed, "harder"), new=at)
        for at in wanted[: _MOST_LABELS if of_labels else 1]
    }


def _later_rows(spec: Resolved) -> Split:
    return Split("kfold", _STRETCHES_OF_TIME, derive_seed(spec.seed, "harder"), new="time")


def _estimates(
    dataset: Dataset, splits: dict[str, Split], estimate_on: EstimateOn
) -> Steps[Estimates]:
    splits = {new: split for new, split in splits.items() if can_split_again(dataset, split)}
    estimates = yield from together(map(estimate_on, splits.values()))
    return dict(zip(splits, zip(splits.values(), estimates, strict=True), strict=True))


def _drifts(dataset: Dataset, held_out: HeldOut) -> bool:
    """Whether the errors, or the targets themselves, wander along the rows.

    A model that has seen a row's neighbours hides a slow drift from its errors. A table that is
    merely sorted, by a target or by a feature, does not drift.
    """
    _, first_rows = np.unique(dataset.groups[held_out.rows], return_index=True)
    first_rows.sort()
    rows = held_out.rows[first_rows]
    y, predicted = dataset.y[rows], held_out.predicted[first_rows]
    if _is_sorted(y).any():
        return False
    if (_autocorrelation(y - predicted) * math.sqrt(len(y)) > _DRIFT_BEYOND_CHANCE).any():
        return True
    return bool(
        (_autocorrelation(y) > _WANDERS_ABOVE).any() and not _is_sorted(dataset.x[rows]).any()
    )


def _autocorrelation(columns: Floats) -> Floats:
    """A blank counts as the mean."""
    return lag_one(np.nan_to_num(columns - mean_of_known(columns.T)).T)


def _is_sorted(columns: Floats) -> Mask:
    steps = np.diff(columns, axis=0)
    rises, falls = (steps > 0).sum(axis=0), (steps < 0).sum(axis=0)
    # A flag that only the first or last few rows have goes one way too, but orders nothing.
    varies = (columns == np.median(columns, axis=0)).mean(axis=0) < _SORTED_ABOVE
    return np.asarray(varies & (np.maximum(rises, falls) > _SORTED_ABOVE * (rises + falls)))
