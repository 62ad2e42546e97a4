"""A model that fits an estimator afresh for each candidate and target."""

from abc import abstractmethod
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from consift.arrays import Floats, Ints
from consift.data.blanks import medians
from consift.data.dataset import Dataset
from consift.models.base import Candidate, Fitted, Importances, Model, Predictions, Problem
from consift.models.quiet import cause_of, failing_as_job, quiet
from consift.models.scaling import Inputs, Scaling
from consift.models.settings import Settings
from consift.models.spec import ModelSpec
from consift.models.target_groups import target_groups

_ROWS_TO_SHUFFLE = 256
"""Permutation importance predicts this many training rows once for every column."""


class Training(NamedTuple):
    """What one estimator is fitted on. It holds no blanks."""

    x: Floats
    y: Any
    """Numbers of shape (rows, targets), or class numbers of shape (rows,)."""
    params: dict[str, Any]
    seed: int
    groups: Ints
    """Rows of one group must stay together if the estimator tunes itself."""


class Line(NamedTuple):
    """A fitted linear model, with scikit-learn's names."""

    coef_: Floats
    """Shape (targets, columns)."""
    intercept_: Floats | float = 0.0

    def predict(self, x: Floats) -> Floats:
        return x @ self.coef_.T + self.intercept_


class _Targets(NamedTuple):
    outputs: list[int]
    y: Floats
    scaling: Scaling
    rows: Ints


class _Estimator(NamedTuple):
    predict: Callable[[Floats], Floats]
    """From rows of `Inputs` to shape (rows, outputs)."""
    slopes: Callable[[], Floats | None]
    """Each output's change per SD of each column, if the estimator knows it."""


@dataclass
class _FittedLearner(Fitted):
    table: Floats
    """The candidate's columns, for the training medians that a blank may ask for later."""
    n_outputs: int
    parts: list[tuple[Inputs, _Targets, _Estimator]]
    scaled: bool

    def predict(self, x: Floats) -> Floats:
        found, has_blanks = np.full((len(x), self.n_outputs), np.nan), np.isnan(x).any()
        with quiet(), failing_as_job():
            for at, (inputs, targets, estimator) in enumerate(self.parts):
                filled = np.where(np.isnan(x), self._medians[at], x) if has_blanks else x
                found[:, targets.outputs] = estimator.predict(inputs.transform(filled, self.scaled))
        return found

    @cached_property
    def _medians(self) -> list[Floats]:
        return [medians(self.table[targets.rows]) for _, targets, _ in self.parts]


class Learner(Model):
    """Handles blanks, scaling, class indicators and failures. A subclass fits the estimator."""

    scaled = True
    """Whether the estimator needs standardised inputs and targets."""
    joint = False
    """Whether one estimator may take several numeric targets."""
    clips_outliers = False
    """Whether values far outside the rest of their column are clipped."""
    relative_cost = 1.0
    settings: type[Settings] = Settings
    class_settings: type[Settings] | None = None
    """The settings for class targets, where they differ."""

    @abstractmethod
    def fit_regressor(self, training: Training) -> Any:
        """Return a fitted object that has `predict`."""

    @abstractmethod
    def fit_classifier(self, training: Training) -> Any:
        """Return a fitted object that has `predict_proba`, or failing that `predict`."""

    def check(self, model: ModelSpec, dataset: Dataset) -> None:
        # A limit on BLAS threads reaches only the libraries that are loaded when it is set.
        import scipy.linalg  # noqa: F401

        if dataset.classes and self.class_settings:
            self.class_settings.check(f"{model.name} for class targets", model.params)
        else:
            self.settings.check(model.name, model.params)

    def fit(self, problem: Problem, candidate: Candidate, once: bool = False) -> Fitted:
        dataset, columns = problem.dataset, problem.dataset.columns_of(candidate.subset)
        with quiet(), failing_as_job():
            parts = [
                (inputs, targets, self._fit_any(problem, inputs, targets))
                for inputs, targets in self._training_sets(problem, columns)
            ]
        return _FittedLearner(
            dataset.x_by_column[columns].T, dataset.y.shape[1], parts, self.scaled
        )

    def predict(self, problem: Problem, candidates: Sequence[Candidate]) -> Predictions:
        dataset = problem.dataset
        values = np.full((len(candidates), dataset.y.shape[1], len(problem.held_out)), np.nan)
        failures: dict[int, str] = {}
        masks = dataset.column_masks([candidate.subset for candidate in candidates])
        columns = np.flatnonzero(masks.any(axis=0))
        with quiet():
            for all_inputs, targets in self._training_sets(problem, columns):
                for at, mask in enumerate(masks[:, columns]):
                    if at in failures:
                        continue
                    inputs = all_inputs.only(mask)
                    try:
                        fitted = self._fit_any(problem, inputs, targets)
                        values[at, targets.outputs] = fitted.predict(inputs.new).T
                    except Exception as error:
                        failures[at] = cause_of(error)
        return Predictions(values, failures)

    def importances(self, problem: Problem, candidate: Candidate) -> Importances:
        """A column's gain is the variance that it causes in the predictions for training rows."""
        columns = problem.dataset.columns_of(candidate.subset)
        gains = np.zeros(len(problem.dataset.columns))
        with quiet(), failing_as_job():
            for inputs, targets in self._training_sets(problem, columns):
                fitted = self._fit_any(problem, inputs, targets)
                gains[columns] += _gains(problem, inputs, targets, fitted)
        gains[~np.isfinite(gains)] = 0.0
        return Importances(np.sqrt(gains), gains)

    def _training_sets(self, problem: Problem, columns: Ints) -> Iterator[tuple[Inputs, _Targets]]:
        """Yield what each estimator of a candidate learns from."""
        dataset = problem.dataset
        for group in target_groups(problem):
            inputs = Inputs.of(
                dataset, columns, group.train, problem.held_out, self.scaled, self.clips_outliers
            )
            measured = dataset.y[group.train]
            for outputs in [group.outputs] if self.joint and not dataset.classes else group.targets:
                y = measured[:, outputs]
                yield inputs, _Targets(outputs, y, Scaling.learn(y), group.train)

    def _fit_any(self, problem: Problem, inputs: Inputs, targets: _Targets) -> _Estimator:
        """Fit numbers or classes. Where the inputs or targets are constant, predict the mean."""
        if not (inputs.spread.any() and targets.scaling.spread.any()):
            return _Estimator(
                lambda rows: np.tile(targets.scaling.centre, (len(rows), 1)), lambda: None
            )
        fit = self._fit_classes if problem.dataset.classes else self._fit_numbers
        return fit(problem, inputs, targets)

    def _fit_numbers(self, problem: Problem, inputs: Inputs, targets: _Targets) -> _Estimator:
        y, scaling = targets.y, targets.scaling
        wanted = scaling.apply(y) if self.scaled else y
        estimator = self.fit_regressor(_training(problem, inputs, targets, wanted))

        def predict(rows: Floats) -> Floats:
            values = np.asarray(estimator.predict(rows), float).reshape(len(rows), y.shape[1])
            return scaling.undo(values) if self.scaled else values

        def slopes() -> Floats | None:
            weights = getattr(estimator, "slopes_", getattr(estimator, "coef_", None))
            if weights is None or np.size(weights) != y.shape[1] * len(inputs.spread):
                return None
            units = scaling.spread[:, None] if self.scaled else inputs.spread
            return np.asarray(np.reshape(weights, (y.shape[1], -1)) * units)

        return _Estimator(predict, slopes)

    def _fit_classes(self, problem: Problem, inputs: Inputs, targets: _Targets) -> _Estimator:
        present, labels = np.unique(targets.y.argmax(axis=1), return_inverse=True)
        estimator = self.fit_classifier(_training(problem, inputs, targets, labels))

        def predict(rows: Floats) -> Floats:
            chances = np.zeros((len(rows), len(targets.outputs)))
            if hasattr(estimator, "predict_proba"):
                chances[:, present] = estimator.predict_proba(rows)
            else:
                chances[np.arange(len(rows)), present[estimator.predict(rows)]] = 1.0
            return chances

        return _Estimator(predict, lambda: getattr(estimator, "slopes_", None))


def _training(problem: Problem, inputs: Inputs, targets: _Targets, y: Any) -> Training:
    groups = problem.dataset.groups[targets.rows]
    return Training(inputs.train, y, dict(problem.model.params), problem.seed, groups)


def _gains(problem: Problem, inputs: Inputs, targets: _Targets, fitted: _Estimator) -> Floats:
    if (slopes := fitted.slopes()) is None:
        order = np.random.RandomState(problem.seed).permutation(len(inputs.train))
        variances = _shuffled_variances(fitted, inputs.train[order[:_ROWS_TO_SHUFFLE]])
    else:
        variances = np.square(slopes)
    if problem.standardise and not problem.dataset.classes:
        spread = targets.scaling.spread
        variances /= np.where(spread > 0, spread**2, np.inf)[:, None]
    gains: Floats = variances.sum(axis=0)
    return gains


def _shuffled_variances(fitted: _Estimator, x: Floats) -> Floats:
    """Half the mean squared change when a column is shuffled: for a line, its squared slope.

    The rows are in random order, so moving a column down by one shuffles it.
    """
    usual = fitted.predict(x.copy())
    variances = np.empty((usual.shape[1], x.shape[1]))
    for column in range(x.shape[1]):
        shuffled = x.copy()
        shuffled[:, column] = np.roll(x[:, column], 1)
        variances[:, column] = np.square(fitted.predict(shuffled) - usual).mean(axis=0) / 2
    return variances
