"""The `linear` learner, which serves a whole forward or backward step from one factorisation."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from consift.arrays import Floats, Ints, Mask
from consift.data.subsets import Subset
from consift.models.base import Candidate, Predictions, Problem
from consift.models.predictors import Line, Softmax
from consift.models.refitting import Learner, Training
from consift.models.scaling import Inputs
from consift.models.settings import LinearSettings, LogisticSettings
from consift.models.solvers.least_squares import Changes, Factorisation, coefficients
from consift.models.target_groups import TargetGroup, target_groups

# Columns are tried in fixed blocks, wanted or not, because the last bit of a matrix product
# depends on its shape. A candidate's values are thus the same in any batch.
_BLOCK = 64


class Linear(Learner):
    joint = True
    steps_from_base = True
    settings = LinearSettings
    class_settings = LogisticSettings

    def fit_regressor(self, training: Training) -> Any:
        if not training.params.get("positive"):
            return Line(coefficients(training.x, training.y))
        from sklearn.linear_model import LinearRegression

        fitted = LinearRegression(positive=True).fit(training.x, training.y)
        return Line(fitted.coef_, fitted.intercept_)

    def fit_classifier(self, training: Training) -> Any:
        from sklearn.linear_model import LogisticRegression

        fitted = LogisticRegression(**training.params).fit(training.x, training.y)
        return Softmax(Line(fitted.coef_, fitted.intercept_))

    def predict(self, problem: Problem, candidates: Sequence[Candidate]) -> Predictions:
        if problem.base is None or not is_least_squares(problem):
            return super().predict(problem, candidates)
        with np.errstate(all="ignore"):
            values, sure = _step(problem, problem.base, [c.subset for c in candidates])
        if not (rest := np.flatnonzero(~sure).tolist()):
            return Predictions(values, {})
        values[rest], failures = super().predict(problem, [candidates[at] for at in rest])
        return Predictions(values, {rest[at]: cause for at, cause in failures.items()})


def is_least_squares(problem: Problem) -> bool:
    return not problem.dataset.classes and not problem.model.params.get("positive")


def _step(problem: Problem, base: Subset, subsets: list[Subset]) -> tuple[Floats, Mask]:
    """Return predictions from updates of the base's fit, and which subsets those have served."""
    dataset = problem.dataset
    values = np.full((len(subsets), dataset.y.shape[1], len(problem.held_out)), np.nan)
    changed, used = _changed_columns(problem, base, subsets), dataset.columns_of(base)
    sure = np.isin(np.arange(len(subsets)), list(changed))
    for group in target_groups(problem) if changed else []:
        x, new, *_ = Inputs.of(dataset, used, group.train, problem.held_out, scaled=True)
        try:
            fit = Factorisation(x, dataset.y[group.train][:, group.outputs], new)
        except np.linalg.LinAlgError:
            return values, np.zeros_like(sure)
        for wanted, changes, places in _changes(problem, group, fit, used, changed):
            product = changes.weights[places, :, None] * changes.rows[places, None, :]
            values[np.ix_(wanted, group.outputs)] = fit.predicted + product
            sure[wanted] &= changes.sure[places]
    return values, sure


def _changed_columns(problem: Problem, base: Subset, subsets: list[Subset]) -> dict[int, int]:
    """Return the column by which each subset differs from the base, where it is just one."""
    changed = {}
    for at, subset in enumerate(subsets):
        difference = subset ^ base
        if difference.bit_count() == 1:
            columns = problem.dataset.features[difference.bit_length() - 1].columns
            if len(columns) == 1:
                changed[at] = columns[0]
    return changed


def _changes(
    problem: Problem, group: TargetGroup, base: Factorisation, used: Ints, changed: dict[int, int]
) -> Iterator[tuple[list[int], Changes, list[int]]]:
    """Yield positions in the batch, some changes, and the place of each among those."""
    place_of = {column: place for place, column in enumerate(used.tolist())}
    removed, blocks = [], defaultdict(list)
    for at, column in changed.items():
        if column in place_of:
            removed.append(at)
        else:
            blocks[column // _BLOCK].append(at)
    if removed:
        yield removed, base.removing(), [place_of[changed[at]] for at in removed]
    for block, added in blocks.items():
        columns = np.arange(len(problem.dataset.columns))[block * _BLOCK : (block + 1) * _BLOCK]
        x, new, *_ = Inputs.of(problem.dataset, columns, group.train, problem.held_out, scaled=True)
        yield added, base.adding(x, new), [changed[at] % _BLOCK for at in added]


LINEAR = Linear()
