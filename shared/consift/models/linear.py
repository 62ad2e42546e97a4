"""The `linear` learner, which serves a whole forward or backward step from one factorisation."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from consift.arrays import Floats, Ints, Mask
from consift.models.base import Predictions, Problem
from consift.models.layout import TargetGroup, columns_of, target_groups
from consift.models.least_squares import Changes, Factorisation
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
        values, sure = np.full(shape, np.nan), np.ones(len(candidates), bool)
        subsets = [candidate.subset for candidate in candidates]
        with np.errstate(all="ignore"):
            for group in target_groups(problem, joint=True):
                values[:, group.outputs], sure_of_group = _predict(problem, group, subsets)
                sure &= sure_of_group
        unsure = np.flatnonzero(~sure).tolist()
        if not unsure:
            return Predictions(values, {})
        values[unsure], failures = super().predict(problem, [candidates[at] for at in unsure])
        return Predictions(values, {unsure[at]: cause for at, cause in failures.items()})


def is_least_squares(problem: Problem) -> bool:
    return not problem.dataset.classes and not problem.model.params.get("positive")


def _predict(problem: Problem, group: TargetGroup, subsets: list[Subset]) -> tuple[Floats, Mask]:
    values = np.zeros((len(subsets), len(group.outputs), len(problem.held_out)))
    sure = np.zeros(len(subsets), bool)
    changed = _changed_columns(problem, subsets)
    try:
        if changed:
            assert problem.base is not None
            columns = columns_of(problem.dataset, problem.base)
            base = _factorise(problem, group, columns)
            for wanted, changes, places in _changes(problem, group, base, columns, changed):
                product = changes.weights[places, :, None] * changes.rows[places, None, :]
                values[wanted], sure[wanted] = base.predicted + product, changes.sure[places]
    except np.linalg.LinAlgError:
        sure[:] = False
    for at in set(range(len(subsets))).difference(changed):
        try:
            own = _factorise(problem, group, columns_of(problem.dataset, subsets[at]))
        except np.linalg.LinAlgError:
            continue
        values[at], sure[at] = own.predicted, own.sure
    return values, sure


def _changed_columns(problem: Problem, subsets: list[Subset]) -> dict[int, int]:
    """Return the column by which each subset differs from the base, where it is just one."""
    if problem.base is None:
        return {}
    changed = {}
    for at, subset in enumerate(subsets):
        difference = subset ^ problem.base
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


def _factorise(problem: Problem, group: TargetGroup, columns: Ints) -> Factorisation:
    x, y = problem.dataset.x, problem.dataset.y[group.train][:, group.outputs]
    train, new = (x[rows[:, None], columns] for rows in (group.train, problem.held_out))
    train, new = _standardised(train, new)
    return Factorisation(train, y, new)


def _standardised(train: Floats, new: Floats) -> tuple[Floats, Floats]:
    scaling = Scaling.learn(train)
    return scaling.apply(train), scaling.apply(new)


LINEAR = Linear()
