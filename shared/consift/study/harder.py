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
from consift.study.estimate import Estimate
from consift.study.splitting import can_split_again
from consift.study.steps import Steps, together

_STRETCHES_OF_TIME = 3
_FOLDS_OF_LEVELS = 5
_MOST_FACTORS = 2
_FEWEST_GROUPS = 20
_CLEARLY_WORSE = 1.1  # times the usual error
_DRIFT_BEYOND_CHANCE = 4.0  # the errors' autocorrelation, in standard errors
_WANDERS_ABOVE = 0.8  # a target's autocorrelation
_SORTED_ABOVE = 0.95  # the share of a column's steps that go one way


class Harder(NamedTuple):
    described: list[dict[str, Any]]
    held_out: dict[str, HeldOut]
    """By `new`."""


def harder_estimates(
    dataset: Dataset,
    spec: Resolved,
    usual: Estimate,
    labels: list[int],
    estimate_on: Callable[[Split], Steps[Estimate]],
) -> Steps[Harder]:
    """`estimate_on` makes the job's whole choice again inside each fold of a split."""
    seed, names = derive_seed(spec.seed, "harder"), dataset.names(dataset.everything)
    splits: dict[str, tuple[str, Split]] = {}
    if dataset.n_groups >= _FEWEST_GROUPS and not (dataset.timeline and dataset.timeline.stated):
        if dataset.timeline or (spec.order is not False and _drifts(dataset, usual.held_out())):
            splits[LATER_ROWS] = "time", Split("kfold", _STRETCHES_OF_TIME, seed, new="time")
        factors = grouping_factors(dataset, np.arange(len(dataset.y))) if dataset.groupings else []
        others = [factor.feature for factor in factors if factor.feature >= len(names)]
        for at in [*labels, *others[:1]][:_MOST_FACTORS]:
            kind = "level" if at < len(names) else "grouping"
            split = Split("kfold", _FOLDS_OF_LEVELS, seed, new=at)
            splits.setdefault([*names, *dataset.groupings][at], (kind, split))
    described, held_out = [], {}
    splits = {new: pair for new, pair in splits.items() if can_split_again(dataset, pair[1])}
    estimates = yield from together(estimate_on(split) for _, split in splits.values())
    for (new, (kind, split)), estimate in zip(splits.items(), estimates, strict=True):
        scores, held_out[new] = estimate.to_json(), estimate.held_out()
        described.append(
            {"new": new, "kind": kind, "folds": n_folds(dataset, split)}
            | {"clearly_worse": bool(estimate.error() > _CLEARLY_WORSE * usual.error())}
            | {key: scores[key] for key in ("beats_mean", "selected", "no_features")}
        )
    return Harder(described, held_out)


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
