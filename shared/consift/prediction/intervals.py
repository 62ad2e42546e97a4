"""How far a result's predictions may be off: for rows like its own, and for harder ones."""

import math
from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from consift.arrays import Floats, Ints, Mask
from consift.data.dataset import Dataset
from consift.data.splits import Split, folds, n_folds
from consift.data.subsets import Subset
from consift.metrics.base import mean_of_known
from consift.models.base import Candidate
from consift.models.transforming import logged_targets
from consift.prediction.distances import NeighbourDistance, some_rows
from consift.prediction.error_model import ErrorModel, conformal
from consift.prediction.final_model import final_choice, final_subset, fitted_model
from consift.results.record import LATER_ROWS, HeldOut, Record, cached_on_record
from consift.study.evaluation import evaluate
from consift.study.outputs import HeldOutPredictions
from consift.study.splitting import setup_for
from consift.study.tasks import Task

_FOLDS, _FOLDS_OF_A_STACK = 10, 5
"""For the errors without a selection. A stack has fewer folds, since each takes several fits."""
_ENOUGH_GROUPS = 500
"""With this many held out, a 90% interval's coverage has a standard error of 1.3 points."""
_MOST_HELD_OUT = 5000
"""More rows would make the first prediction slower, and its intervals no better."""
_FEWEST_STRETCHES = 15
"""A 90% conformal quantile needs nine, and with few more it is just the largest error."""
_OPTIMISM_LEVEL = 0.9
"""The intervals whose widths are compared, with and without a selection."""


class Errors(NamedTuple):
    """What to expect of some predictions' errors."""

    models: list[ErrorModel]
    scales: Floats
    """Shape (models, rows, targets), and 0 where a model does not apply to a row."""

    @property
    def scale(self) -> Floats:
        return np.asarray(np.fmax.reduce(self.scales))

    def half_widths(self, level: float) -> Floats:
        """Return the error that each prediction stays within with probability `level`."""
        quantiles = np.array([model.quantile(level) for model in self.models])
        return np.asarray(np.fmax.reduce(self.scales * quantiles[:, None]))

    def draws(self, rows: slice) -> Floats:
        """Return shape (targets, rows, draws), each row from its model with the largest errors."""
        scales, draws = self.scales[:, rows], np.array([model.draws.T for model in self.models])
        sizes = np.nansum(np.square(scales) * np.square(draws).mean(axis=2)[:, None], axis=2)
        widest = sizes.argmax(axis=0)
        drawn: Floats = draws.swapaxes(0, 1).take(widest, axis=1)
        drawn *= scales[widest, np.arange(len(widest))].T[..., None]
        return drawn


def errors_of(result: Record, x: Floats, values: Floats, harder: Mapping[str, Mask]) -> Errors:
    """`x` has the model's columns, and `harder` is what `harder_rows` returned."""
    distance = _distance(result).of(x)
    models = [_error_model(result, new) for new in (None, *harder)]
    values, unit = _on_error_scale(result, values)
    scales = [models[0].scale(values, distance) * _optimism(result)]
    for model, rows in zip(models[1:], harder.values(), strict=True):
        scales.append(model.scale(values, distance) * rows[:, None])
    return Errors(models, np.array(scales) * unit)


def harder_rows(
    result: Record, given: Subset, x: Floats, earlier: Mask | None = None
) -> dict[str, Mask]:
    """Return the rows that each clearly worse estimate is for, by its `new`.

    `x` has the columns of the features `given`. A row is a later one unless it is `earlier`, and
    has a new level of a grouping factor unless it gives a known one.
    """
    dataset, by_new = result.dataset, {}
    for harder in (result.document.get("estimate") or {}).get("harder", ()):
        new, rows = harder["new"], np.ones(len(x), bool)
        if not harder["clearly_worse"] or new not in result.harder:
            continue
        if harder["kind"] == "time":
            rows = rows if earlier is None else ~earlier
        elif harder["kind"] == "level" and given >> (label := _feature(dataset, new)) & 1:
            values = x[:, dataset.feature_of_column[dataset.columns_of(given)] == label]
            seen = dataset.x[:, dataset.features[label].columns[0]]
            rows = ~(
                np.isin(values[:, 0], seen) if values.shape[1] == 1 else (values == 1).any(axis=1)
            )
        by_new[new] = rows
    return by_new


@cached_on_record
def _distance(result: Record) -> NeighbourDistance:
    return NeighbourDistance(result.dataset, final_subset(result), fitted_model(result))


@cached_on_record
def _error_model(result: Record, new: str | None) -> ErrorModel:
    """Learn from the held-out rows of the harder estimate `new`, or of the usual one."""
    dataset, held_out = result.dataset, result.harder[new] if new else result.held_out
    in_time = new == LATER_ROWS or bool(dataset.timeline and dataset.timeline.stated)
    kept = some_rows(np.arange(len(held_out.rows)), _MOST_HELD_OUT)
    rows, folds = held_out.rows[kept], held_out.folds[kept]
    neighbours, groups = _distance(result).training_rows, dataset.groups
    unseen = _unseen_by_folds(dataset, held_out, neighbours, in_time)
    distance = _distance(result).of(
        dataset.x[np.ix_(rows, dataset.columns_of(final_subset(result)))],
        lambda part: unseen[folds[part]] | (groups[rows[part], None] == groups[neighbours]),
    )
    measured, predicted = dataset.y[rows], held_out.predicted[kept]
    if not final_subset(result):  # The folds may have had models that beat the mean.
        mean = mean_of_known(dataset.y.T)
        gain = np.nansum(np.square(measured - mean) - np.square(measured - predicted), axis=0)
        predicted = np.where(gain > 0, mean, predicted)
    errors, (predicted, unit) = measured - predicted, _on_error_scale(result, predicted)
    measured, clusters = predicted + errors / unit, groups[rows]
    if new not in {None, LATER_ROWS}:
        clusters = dataset.levels(_feature(dataset, new))[rows]
    elif in_time:
        clusters = _stretches(dataset, rows, measured - predicted)
    return ErrorModel(measured, predicted, distance, clusters)


def _on_error_scale(result: Record, predicted: Floats) -> tuple[Floats, Floats]:
    """Return predictions as their errors are modelled, and the unit of each error.

    A target that was fitted as its logarithm errs in proportion to its size.
    """
    transforms = final_choice(result).members[0].model.transforms
    is_logged = logged_targets(result.dataset, transforms)
    unit = np.where(is_logged, predicted.clip(1e-300), 1.0)
    return np.where(is_logged, np.log(unit), predicted), unit


def _feature(dataset: Dataset, name: str | None) -> int:
    return [*dataset.names(dataset.everything), *dataset.groupings].index(str(name))


def _times(dataset: Dataset) -> Ints:
    return np.array(dataset.timeline.ranks if dataset.timeline else range(len(dataset.y)))


def _stretches(dataset: Dataset, rows: Ints, errors: Floats) -> Ints:
    """Cut time into stretches that err about independently, and return each row's.

    Their number is the effective sample size of an AR(1) series, so a drift makes them long.
    """
    groups = dataset.groups[rows]
    order = np.lexsort((groups, _times(dataset)[rows]))
    scaled = np.nan_to_num(errors[order] / np.nanstd(dataset.y, axis=0).clip(1e-150))
    lag_one = max((scaled[1:] * scaled[:-1]).sum() / max(np.square(scaled).sum(), 1e-300), 0)
    independent = max(len(rows) * (1 - lag_one) / (1 + lag_one), _FEWEST_STRETCHES)
    count = min(round(independent), len(np.unique(groups)))
    return np.asarray(np.argsort(order) * count // len(rows))


def _unseen_by_folds(dataset: Dataset, held_out: HeldOut, rows: Ints, in_time: bool) -> Mask:
    """Return which of `rows` each fold's model did not learn from, with shape (folds, rows)."""
    folds = np.arange(held_out.folds.max() + 1)
    if in_time:
        times = _times(dataset)
        starts = np.full(len(folds), times.max())
        np.minimum.at(starts, held_out.folds, times[held_out.rows])
        return np.asarray(times[rows] >= starts[:, None])
    fold_of_row = np.full(len(dataset.y), -1)
    fold_of_row[held_out.rows] = held_out.folds
    return np.asarray(fold_of_row[rows] == folds[:, None])


@cached_on_record
def _optimism(result: Record) -> Floats:
    """Return, per target, by what factor the held-out errors may be too small.

    Without an estimate, those rows also chose the features. All features and no features involve
    no choice, and the selection is trusted only as far as the better of them. Features that
    the user chose are trusted only as far as the job's own.
    """
    estimate = result.document.get("estimate") or {}
    if honest := estimate.get("honest"):
        of_the_job, of_these = (
            np.array([*s["rmse"].values()], float) for s in (honest, estimate["selected"])
        )
        return np.asarray(np.fmax(1, of_the_job / of_these.clip(1e-150)))
    if result.spec["kind"] == "compare" or (estimate and not estimate.get("optimistic")):
        return np.ones(1)
    dataset, (rows, _, predicted) = result.dataset, result.held_out
    of_selection, *floors = (
        conformal(dataset.y[held] - values, dataset.groups[held], _OPTIMISM_LEVEL)
        for held, values in [(rows, predicted), *_unselected(result)]
    )
    return np.asarray(np.fmax(1, np.fmin.reduce(floors) / of_selection.clip(1e-150)))


def _unselected(result: Record) -> Iterator[tuple[Ints, Floats]]:
    """Yield held-out rows and their predictions from all features, and from none."""
    dataset, members = result.dataset, final_choice(result).members
    split = Split("kfold", _FOLDS if len(members) == 1 else _FOLDS_OF_A_STACK)
    made, needed = n_folds(dataset, split), split.size * _ENOUGH_GROUPS / dataset.n_groups
    split = split.only(max(0, made - math.ceil(needed)), made)  # in time, the latest
    rows = np.concatenate([fold.held_out for fold in folds(dataset, split)])
    for subset in (dataset.everything, 0):
        weights, predicted = [], []
        for model, _, weight in final_choice(result).on(dataset, subset).members:
            setup = replace(setup_for(result.resolved, split, model), output=HeldOutPredictions())
            [outcome] = evaluate(dataset, Task(setup, (Candidate(subset, model.budget),))).outcomes
            if isinstance(outcome, dict):
                weights.append(weight)
                predicted.append(outcome["predicted"])
        if weights:
            yield rows, np.average(np.array(predicted, float), 0, weights).T
