"""A model that fits a scikit-learn estimator afresh for each candidate and target."""

from abc import abstractmethod
from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from consift.arrays import Floats, Ints
from consift.dataset import Dataset
from consift.errors import JobError
from consift.models.base import Importances, Model, Predictions, Problem
from consift.models.layout import TargetGroup, columns_of, target_groups
from consift.models.quiet import cause_of, quiet
from consift.models.scaling import Scaling, fill_blanks
from consift.models.settings import Settings
from consift.spec import ModelSpec
from consift.tasks import Candidate

_ROWS_TO_SHUFFLE = 256


class Training(NamedTuple):
    """What one estimator is fitted on. It holds no blanks."""

    x: Floats
    y: Any
    """Numbers of shape (rows, targets), or class numbers of shape (rows,)."""
    params: dict[str, Any]
    seed: int


class _Fitted(NamedTuple):
    predict: Callable[[Floats], Floats]
    """From raw rows to shape (rows, outputs)."""
    slopes: Floats | None = None
    """For a linear model: each output's change per SD of each column."""


class Learner(Model):
    """Handles blanks, scaling, class indicators and failures. A subclass fits the estimator."""

    scaled = True
    """Whether the estimator needs standardised inputs and targets."""
    joint = False
    """Whether one estimator may take several numeric targets."""
    relative_cost = 1.0
    """Roughly how long a fit takes, against least squares."""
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

    def predict(self, problem: Problem, candidates: Sequence[Candidate]) -> Predictions:
        dataset = problem.dataset
        values = np.full((len(candidates), dataset.y.shape[1], len(problem.held_out)), np.nan)
        failures = {}
        with quiet():
            for at, candidate in enumerate(candidates):
                columns = columns_of(dataset, candidate.subset)
                new = dataset.x[problem.held_out[:, None], columns]
                try:
                    for group, fitted in self._fits(problem, columns):
                        values[at, group.outputs] = fitted.predict(new).T
                except Exception as error:
                    failures[at] = cause_of(error)
        return Predictions(values, failures)

    def importances(self, problem: Problem, candidate: Candidate) -> Importances:
        """A column's gain is the variance that it causes in the predictions for training rows."""
        dataset = problem.dataset
        columns = columns_of(dataset, candidate.subset)
        gains = np.zeros(dataset.x.shape[1])
        with quiet():
            try:
                for group, fitted in self._fits(problem, columns):
                    gains[columns] += _gains(problem, group, columns, fitted)
            except Exception as error:
                raise JobError(cause_of(error)) from error
        gains[~np.isfinite(gains)] = 0.0
        return Importances(np.sqrt(gains), gains)

    def _fits(self, problem: Problem, columns: Ints) -> Iterator[tuple[TargetGroup, _Fitted]]:
        dataset = problem.dataset
        fit = self._fit_classes if dataset.classes else self._fit_numbers
        for group in target_groups(problem, self.joint and not dataset.classes):
            x, y = (
                dataset.x[group.train[:, None], columns],
                dataset.y[group.train][:, group.outputs],
            )
            inputs = Scaling.learn(x)
            if inputs.spread.any() and (y != y[0]).any():
                yield group, fit(problem, inputs, y)
            else:
                yield group, _constant(y.mean(axis=0))

    def _prepared(self, inputs: Scaling, rows: Floats) -> Floats:
        return inputs.apply(rows) if self.scaled else fill_blanks(rows, inputs.train).copy()

    def _training(self, problem: Problem, inputs: Scaling, y: Any) -> Training:
        x = self._prepared(inputs, inputs.train)
        return Training(x, y, dict(problem.model.params), problem.seed)

    def _fit_numbers(self, problem: Problem, inputs: Scaling, y: Floats) -> _Fitted:
        targets = Scaling.learn(y)
        wanted = targets.apply(y) if self.scaled else y
        estimator = self.fit_regressor(self._training(problem, inputs, wanted))

        def predict(rows: Floats) -> Floats:
            found = estimator.predict(self._prepared(inputs, rows))
            values = np.asarray(found, float).reshape(len(rows), y.shape[1])
            return targets.undo(values) if self.scaled else values

        weights = getattr(estimator, "coef_", None)
        if weights is None or np.size(weights) != y.shape[1] * len(inputs.spread):
            return _Fitted(predict)
        units = targets.spread[:, None] if self.scaled else inputs.spread
        return _Fitted(predict, np.reshape(weights, (y.shape[1], -1)) * units)

    def _fit_classes(self, problem: Problem, inputs: Scaling, y: Floats) -> _Fitted:
        present, labels = np.unique(y.argmax(axis=1), return_inverse=True)
        estimator = self.fit_classifier(self._training(problem, inputs, labels))

        def predict(rows: Floats) -> Floats:
            x = self._prepared(inputs, rows)
            chances = np.zeros((len(rows), y.shape[1]))
            if hasattr(estimator, "predict_proba"):
                chances[:, present] = estimator.predict_proba(x)
            else:
                chances[np.arange(len(rows)), present[estimator.predict(x)]] = 1.0
            return chances

        return _Fitted(predict)


def _constant(values: Floats) -> _Fitted:
    return _Fitted(lambda rows: np.tile(values, (len(rows), 1)))


def _gains(problem: Problem, group: TargetGroup, columns: Ints, fitted: _Fitted) -> Floats:
    dataset = problem.dataset
    if fitted.slopes is None:
        rows = np.random.RandomState(problem.seed).permutation(group.train)[:_ROWS_TO_SHUFFLE]
        variances = _shuffled_variances(fitted, dataset.x[rows[:, None], columns])
    else:
        variances = np.square(fitted.slopes)
    if problem.standardise:
        spread = dataset.y[group.train][:, group.outputs].var(axis=0)
        variances /= np.where(spread > 0, spread, np.inf)[:, None]
    gains: Floats = variances.sum(axis=0)
    return gains


def _shuffled_variances(fitted: _Fitted, x: Floats) -> Floats:
    """Half the mean squared change when a column is shuffled: for a line, its squared slope.

    The rows are in random order, so moving a column down by one shuffles it.
    """
    usual = fitted.predict(x)
    variances = np.empty((usual.shape[1], x.shape[1]))
    for column in range(x.shape[1]):
        shuffled = x.copy()
        shuffled[:, column] = np.roll(x[:, column], 1)
        variances[:, column] = np.square(fitted.predict(shuffled) - usual).mean(axis=0) / 2
    return variances
