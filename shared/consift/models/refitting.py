"""A model that fits an estimator afresh for each candidate and target."""

import math
from abc import abstractmethod
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from consift.arrays import Floats, Ints
from consift.data.blanks import medians
from consift.data.dataset import Column, Dataset
from consift.mapped import Mapped
from consift.models.base import Candidate, Fitted, Importances, Model, Predictions, Problem
from consift.models.quiet import cause_of, failing_as_job, quiet
from consift.models.scaling import Inputs, Preprocessor, Scaling
from consift.models.settings import Settings
from consift.models.spec import ModelSpec
from consift.models.storing import storable
from consift.models.target_groups import target_groups

_ROWS_TO_PERMUTE = 256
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
    columns: Sequence[Column] = ()
    """What each column of `x` is."""
    blocks: Sequence[Ints] = ()
    """For each of the job's `block` columns, each row's level."""


class _TrainingSet(NamedTuple):
    """What one estimator of a candidate learns from."""

    inputs: Inputs
    columns: Ints
    outputs: list[int]
    rows: Ints


@storable
@dataclass
class FittedTargets:
    """One estimator, with what turns its answers into some of a dataset's outputs."""

    outputs: list[int]
    estimator: Any
    """None predicts `centre`."""
    centre: Floats
    spread: Floats
    classes: Ints | None = None
    """For a classifier: the outputs that its training rows had."""

    def predict(self, x: Floats) -> Floats:
        if self.estimator is None:
            return np.tile(self.centre, (len(x), 1))
        if self.classes is None:
            values = np.asarray(self.estimator.predict(x), float).reshape(len(x), len(self.outputs))
            return np.asarray(values * self.spread + self.centre)
        chances = np.zeros((len(x), len(self.outputs)))
        if hasattr(self.estimator, "predict_proba"):
            chances[:, self.classes] = self.estimator.predict_proba(x)
        else:
            chances[np.arange(len(x)), self.classes[self.estimator.predict(x)]] = 1.0
        return chances


@storable
@dataclass
class FittedLearner(Fitted):
    n_outputs: int
    parts: list[tuple[Preprocessor, FittedTargets]]

    def predict(self, x: Floats) -> Floats:
        predicted = np.full((len(x), self.n_outputs), np.nan)
        with quiet(), failing_as_job():
            for preprocessor, fitted in self.parts:
                predicted[:, fitted.outputs] = fitted.predict(preprocessor.apply(x))
        return predicted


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
        dataset, parts = problem.dataset, []
        with quiet(), failing_as_job():
            for training in self._training_sets(problem, dataset.columns_of(candidate.subset)):
                fitted = self._fit_targets(problem, training)
                # An estimator may hold more than its predictions need.
                fitted.estimator = getattr(fitted.estimator, "predictor", fitted.estimator)
                fill = medians(dataset.x[np.ix_(training.rows, training.columns)])
                parts.append((training.inputs.preprocessor(fill, self.scaled), fitted))
        return FittedLearner(dataset.y.shape[1], parts)

    def predict(self, problem: Problem, candidates: Sequence[Candidate]) -> Predictions:
        dataset = problem.dataset
        values = np.full((len(candidates), dataset.y.shape[1], len(problem.held_out)), np.nan)
        failures: dict[int, str] = {}
        masks = dataset.column_masks([candidate.subset for candidate in candidates])
        columns = np.flatnonzero(masks.any(axis=0))
        with quiet():
            for shared in self._training_sets(problem, columns):
                for at, mask in enumerate(masks[:, columns]):
                    if at in failures:
                        continue
                    inputs = shared.inputs.only(mask)
                    training = shared._replace(inputs=inputs, columns=columns[mask])
                    try:
                        fitted = self._fit_targets(problem, training)
                        values[at, fitted.outputs] = fitted.predict(inputs.new).T
                    except Exception as error:
                        failures[at] = cause_of(error)
        return Predictions(values, failures)

    def importances(self, problem: Problem, candidate: Candidate) -> Importances:
        """A column's gain is the variance that it causes in the predictions for training rows."""
        dataset = problem.dataset
        gains = np.zeros(len(dataset.columns))
        with quiet(), failing_as_job():
            for training in self._training_sets(problem, dataset.columns_of(candidate.subset)):
                variances = self._variances(problem, training)
                if problem.standardise and not dataset.classes:
                    spread = dataset.y[training.rows][:, training.outputs].std(axis=0)
                    variances /= np.where(spread > 0, spread**2, np.inf)[:, None]
                gains[training.columns] += variances.sum(axis=0)
        gains[~np.isfinite(gains)] = 0.0
        return Importances(np.sqrt(gains), gains)

    def _training_sets(self, problem: Problem, columns: Ints) -> Iterator[_TrainingSet]:
        dataset = problem.dataset
        for group in target_groups(problem):
            inputs = Inputs.of(
                dataset, columns, group.train, problem.held_out, self.scaled, self.clips_outliers
            )
            for outputs in [group.outputs] if self.joint and not dataset.classes else group.targets:
                yield _TrainingSet(inputs, columns, outputs, group.train)

    def _fit_targets(self, problem: Problem, training: _TrainingSet) -> FittedTargets:
        """Where the inputs or targets are constant, it predicts the mean."""
        dataset, (inputs, columns, outputs, rows) = problem.dataset, training
        y = dataset.y[rows][:, outputs]
        scaling = Scaling.learn(y)
        if not (inputs.spread.any() and scaling.spread.any()):
            return FittedTargets(outputs, None, *scaling)
        given = Training(
            x=inputs.train,
            y=y,
            params=dict(problem.model.params),
            seed=problem.seed,
            groups=dataset.groups[rows],
            columns=Mapped(dataset.columns.__getitem__, columns.tolist()),
            blocks=[codes[rows] for codes in dataset.block_codes],
        )
        if dataset.classes:
            present, labels = np.unique(y.argmax(axis=1), return_inverse=True)
            classifier = self.fit_classifier(given._replace(y=labels))
            return FittedTargets(outputs, classifier, *scaling, present)
        if self.scaled:
            regressor = self.fit_regressor(given._replace(y=scaling.apply(y)))
            return FittedTargets(outputs, regressor, *scaling)
        return FittedTargets(outputs, self.fit_regressor(given), np.zeros(1), np.ones(1))

    def _variances(self, problem: Problem, training: _TrainingSet) -> Floats:
        """Return shape (outputs, columns): squared slopes, or else permutation importances."""
        fitted, inputs = self._fit_targets(problem, training), training.inputs
        slopes = getattr(fitted.estimator, "slopes_", None)
        if slopes is not None and fitted.classes is not None:
            return np.asarray(np.square(slopes))
        slopes = getattr(fitted.estimator, "coef_", None) if slopes is None else slopes
        shape = len(fitted.outputs), len(inputs.spread)
        if fitted.classes is None and slopes is not None and np.size(slopes) == math.prod(shape):
            units = fitted.spread[:, None] if self.scaled else inputs.spread
            return np.asarray(np.square(np.reshape(slopes, shape) * units))
        order = np.random.RandomState(problem.seed).permutation(len(inputs.train))
        return _permutation_importances(fitted, inputs.train[order[:_ROWS_TO_PERMUTE]])


def _permutation_importances(fitted: FittedTargets, x: Floats) -> Floats:
    """Half the mean squared change when a column is permuted: for a line, its squared slope.

    The rows are in random order, so moving a column down by one permutes it.
    """
    usual = fitted.predict(x.copy())
    variances = np.empty((usual.shape[1], x.shape[1]))
    for column in range(x.shape[1]):
        permuted = x.copy()
        permuted[:, column] = np.roll(x[:, column], 1)
        variances[:, column] = np.square(fitted.predict(permuted) - usual).mean(axis=0) / 2
    return variances
