"""Prediction intervals, from the errors on held-out rows."""

import math

import numpy as np

from consift.data.dataset import Dataset
from consift.data.splits import Split
from consift.evaluation import evaluate
from consift.evaluation.tasks import Setup, Task
from consift.foundation.arrays import Floats, Ints
from consift.models.base import Candidate
from consift.models.spec import ModelSpec
from consift.results.record import Record
from consift.spec.resolved import Resolved

_FOLDS = 10
# With this many held out, a 90% interval's coverage has a standard error of 1.3 points.
_ENOUGH_GROUPS = 500


def half_widths(result: Record, spec: Resolved, model: ModelSpec, level: float) -> Floats:
    """Return, per target, the error that a new row stays within with probability `level`."""
    dataset, (rows, _, predicted) = result.dataset, result.held_out
    widths = _conformal(dataset, rows, predicted, level)
    if spec.kind == "compare" or result["estimate"]:
        return widths
    # These rows also chose the features, so their errors are too small. All features and no
    # features involve no choice, and the selection is trusted only as far as the better of them.
    key = ("unselected predictions", model.label)
    if key not in dataset.derived:
        dataset.derived[key] = _unselected(dataset, spec, model)
    floors = [_conformal(dataset, held, values, level) for held, values in dataset.derived[key]]
    return np.asarray(np.fmax(widths, np.fmin.reduce(floors)))


def _unselected(dataset: Dataset, spec: Resolved, model: ModelSpec) -> list[tuple[Ints, Floats]]:
    """Return held-out rows and their predictions from all features, and from none."""
    needed = math.ceil(_FOLDS * _ENOUGH_GROUPS / dataset.n_groups)
    split = Split("kfold", _FOLDS).only(0, min(needed, _FOLDS, dataset.n_groups))
    setup = Setup(split, model, str(spec.metric), spec.seed, output="predictions")
    rivals = (Candidate(dataset.everything, model.trees), Candidate(0, model.trees))
    return [
        (np.array(found["rows"]), np.array(found["predicted"]).T)
        for found in evaluate(dataset, Task(setup, rivals)).outcomes
        if isinstance(found, dict)
    ]


def _conformal(dataset: Dataset, rows: Ints, predicted: Floats, level: float) -> Floats:
    """Rows of a group err together, so the number of groups says how far to raise the quantile."""
    from scipy.special import stdtrit

    widths = np.full(dataset.y.shape[1], np.nan)
    for target, errors in enumerate(np.abs(predicted - dataset.y[rows]).T):
        known = ~np.isnan(errors)
        ranked, n_groups = np.sort(errors[known]), len(set(dataset.groups[rows[known]].tolist()))
        rank = math.ceil(round((n_groups + 1) * level, 9))
        if 0 < rank <= n_groups:
            widths[target] = ranked[-(-len(ranked) * rank // n_groups) - 1]
        elif n_groups:
            normal = stdtrit(n_groups, (1 + level) / 2) * np.sqrt(np.square(ranked).mean())
            widths[target] = max(normal, ranked[-1])
    return widths
