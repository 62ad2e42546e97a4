"""The `linear` learner, which serves a whole forward or backward step from one factorisation."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from consift.arrays import Floats, Ints, Mask
from consift.models.base import Predictions, Problem
from consift.models.layout import TargetGroup, columns_of, target_groups
from consift.models.least_squares import Changes, Factorisation, fit_and_predict
from consift.models.quiet import cause_of
from consift.models.refitting import Learner, Training
from consift.models.scaling import Scaling
from consift.models.settings import LinearSettings, LogisticSettings
from consift.subsets import Subset
from consift.tasks import Candidate

# Columns are tried in fixed blocks, wanted or not, because the last bit of a matrix product
# depends on its shape. A candidate's values are thus the same in any batch.
_BLOCK = 64


class Linear(Learner):
    joint = True
    steps_from_base = True
    settings = LinearSettings
    class_settings = LogisticSettings

    def fit_regressor(self, training: Training) -> Any:
        from sklearn.linear_model import LinearRegression

        return LinearRegression(**training.params).fit(training.x, training.y)

    def fit_classifier(self, training: Training) -> Any:
        from sklearn.linear_model import LogisticRegression

        return LogisticRegression(**training.params).fit(training.x, training.y)

    def predict(self, problem: Problem, candidates: Sequence[Candidate]) -> Predictions:
        if not is_least_squares(problem):
            return super().predict(problem, candidates)
        shape = len(candidates), problem.dataset.y.shape[1], len(problem.held_out)
        values, failures = np.full(shape, np.nan), {}
        subsets = [candidate.subset for candidate in candidates]
        with np.errstate(all="ignore"):
            for group in target_groups(problem, joint=True):
                found, sure = _step(problem, group, subsets)
                for at in np.flatnonzero(~sure).tolist():
                    try:
                        found[at] = fit_and_predict(*_arrays(problem, group, subsets[at]))
                    except np.linalg.LinAlgError as error:
                        failures[at] = cause_of(error)
                values[:, group.outputs] = found
        return Predictions(values, failures)


def is_least_squares(problem: Problem) -> bool:
    return not problem.dataset.classes and not problem.model.params.get("positive")


def _step(problem: Problem, group: TargetGroup, subsets: list[Subset]) -> tuple[Floats, Mask]:
    """Return predictions from updates of the base's fit, and which subsets those have served."""
    values = np.zeros((len(subsets), len(group.outputs), len(problem.held_out)))
    sure = np.zeros(len(subsets), bool)
    if problem.base is None or not (changed := _changed_columns(problem, problem.base, subsets)):
        return values, sure
    try:
        base = Factorisation(*_arrays(problem, group, problem.base))
    except np.linalg.LinAlgError:
        return values, sure
    used = columns_of(problem.dataset, problem.base)
    for wanted, changes, places in _changes(problem, group, base, used, changed):
        product = changes.weights[places, :, None] * changes.rows[places, None, :]
        values[wanted], sure[wanted] = base.predicted + product, changes.sure[places]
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
        x = problem.dataset.x[:, block * _BLOCK : (block + 1) * _BLOCK]
        changes = base.adding(*_standardised(x[group.train], x[problem.held_out]))
        yield added, changes, [changed[at] % _BLOCK for at in added]


def _arrays(problem: Problem, group: TargetGroup, subset: Subset) -> tuple[Floats, Floats, Floats]:
    """Return the standardised training rows, their targets and the standardised held-out rows."""
    dataset = problem.dataset
    x = dataset.x.take(columns_of(dataset, subset), axis=1)
    train, new = _standardised(x[group.train], x[problem.held_out])
    return train, dataset.y[group.train][:, group.outputs], new


def _standardised(train: Floats, new: Floats) -> tuple[Floats, Floats]:
    scaling = Scaling.learn(train)
    return scaling.apply(train), scaling.apply(new)


LINEAR = Linear()
