"""Any model after `transforms`: it takes rows, and gives predictions, in the user's units."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from consift.arrays import Floats, Ints, Mask, normalised_rows
from consift.data.dataset import Dataset
from consift.data.subsets import Subset, subset_of
from consift.models.base import Candidate, Fitted, Importances, Predictions, Problem, Wrapper
from consift.models.block_effects import block_means, block_shifts
from consift.models.spec import Transform
from consift.models.storing import storable

_REACH = 2.0
"""On a log scale, values go at most this factor beyond the training rows'."""
_MOST_CACHED_BYTES = 1 << 24


@storable
@dataclass
class Logarithm:
    columns: Ints
    shift: Floats
    """0, or for a column with zeros its least other value."""
    floor: Floats

    def apply(self, x: Floats) -> Floats:
        return np.asarray(np.log(np.maximum(x, self.floor) + self.shift))


@storable
@dataclass
class StandardNormalVariate:
    columns: Ints

    def apply(self, x: Floats) -> Floats:
        return np.where(
            np.isnan(x), np.nan, normalised_rows(_interpolated(x)) * np.sqrt(x.shape[1] - 1)
        )


@storable
@dataclass
class SavitzkyGolayFilter:
    columns: Ints
    derivative: int
    window: int

    def apply(self, x: Floats) -> Floats:
        from scipy.signal import savgol_filter

        x, window = _interpolated(x), min(self.window, x.shape[1])
        filtered = savgol_filter(np.nan_to_num(x), window, min(2, window - 1), self.derivative)
        return np.where(np.isnan(x), np.nan, filtered)


Step = Logarithm | StandardNormalVariate | SavitzkyGolayFilter


@storable
@dataclass
class LogTargets:
    is_logged: Mask
    lowest: Floats
    highest: Floats
    """Bounds of the predicted logarithms, since an extrapolated one can be far too large."""

    def undo(self, predicted: Floats) -> Floats:
        """Outputs are the last axis."""
        return np.where(
            self.is_logged, np.exp(predicted.clip(self.lowest, self.highest)), predicted
        )


@storable
@dataclass
class FittedAfterTransforms(Fitted):
    """It takes the columns of `needed_features`."""

    steps: list[Step]
    used: Mask
    fitted: Fitted
    targets: LogTargets

    def predict(self, x: Floats) -> Floats:
        return self.targets.undo(self.fitted.predict(_applied(self.steps, x)[:, self.used]))


class Transforming(Wrapper):
    def fit(self, problem: Problem, candidate: Candidate, once: bool = False) -> Fitted:
        dataset, transforms = problem.dataset, problem.model.transforms
        needed = needed_features(dataset, transforms, candidate.subset)
        part = dataset.part(problem.train, needed)
        return FittedAfterTransforms(
            steps=_steps(part, transforms, np.arange(len(part.y))),
            used=np.isin(dataset.columns_of(needed), dataset.columns_of(candidate.subset)),
            fitted=self._model.fit(_posed(problem), candidate, once),
            targets=_log_targets(dataset, transforms, problem.train),
        )

    def predict(self, problem: Problem, candidates: Sequence[Candidate]) -> Predictions:
        """A held-out row gets its block's shift. A fitted model predicts for the average block."""
        (dataset, train, held_out, model), posed = problem[:4], _posed(problem)
        # A response surface estimates the shifts with its terms. Its residuals then hold them.
        scored = train if dataset.blocks and model.name == "response_surface" else train[:0]
        posed = posed._replace(held_out=np.append(scored, held_out))
        values, failures = self._model.predict(posed, candidates)
        fitted, values = np.split(values, [len(scored)], axis=-1)
        if dataset.blocks:
            unshifted = transformed(dataset, without_blocks(model.transforms), train)
            shifts = (
                block_means(dataset, train, unshifted.y[train].T - fitted)
                if len(scored)
                else block_shifts(unshifted, train).T
            )
            values = values + shifts[..., held_out]
        targets = _log_targets(dataset, model.transforms, train)
        return Predictions(targets.undo(values.swapaxes(1, 2)).swapaxes(1, 2), failures)

    def importances(self, problem: Problem, candidate: Candidate) -> Importances:
        return self._model.importances(_posed(problem), candidate)


def transformed(dataset: Dataset, transforms: list[Transform], train: Ints) -> Dataset:
    """Return all rows after the transforms, whose few parameters come from the rows `train`."""
    if not transforms:
        return dataset
    steps = _steps(dataset, transforms, train)
    learned = [np.append(s.shift, s.floor) for s in steps if isinstance(s, Logarithm)]
    if (is_logged := logged_targets(dataset, transforms)).any():
        learned.append(floor := _least_positive(dataset.y[train]) / _REACH)
    has_blocks = transforms != without_blocks(transforms)
    key = repr(transforms), np.hstack([0, *learned]).tobytes(), has_blocks and train.tobytes()
    recent = dataset.derived.setdefault(Transforming, {})
    if (known := recent.get(key)) is None:
        y = dataset.y
        if is_logged.any():  # The logarithm may have been chosen on rows without a stray 0.
            y = np.where(is_logged, np.log(np.maximum(y, floor)), y)
        known = replace(dataset, x=_applied(steps, dataset.x), y=y)
        if has_blocks:
            known = replace(known, y=y - block_shifts(known, train))
        if len(recent) * max(dataset.x.nbytes, 1 << 20) > _MOST_CACHED_BYTES:
            recent.clear()
        recent[key] = known
    assert isinstance(known, Dataset)
    return known


def needed_features(dataset: Dataset, transforms: list[Transform], subset: Subset) -> Subset:
    """Return `subset`, with all channels of each preprocessed spectrum that it has a part of."""
    for transform in transforms:
        if transform.is_spectral:
            channels = subset_of(dataset.feature_of_column[_positions(dataset, transform)])
            subset |= channels if channels & subset else 0
    return subset


def without_blocks(transforms: list[Transform]) -> list[Transform]:
    return [transform for transform in transforms if transform.name != "block"]


def logged_names(dataset: Dataset, transforms: list[Transform]) -> dict[str, str]:
    """Return what an equation calls each logged column, when all rows are training rows."""
    return {
        name: f"log({name} + {shift:g})" if shift else f"log({name})"
        for step in _steps(dataset, transforms, np.arange(len(dataset.y)))
        if isinstance(step, Logarithm)
        for at, shift in zip(step.columns, step.shift, strict=True)
        for name in [dataset.columns[at].source]
    }


def logged_targets(dataset: Dataset, transforms: list[Transform]) -> Mask:
    """By output."""
    names = {name for each in transforms if each.name == "log" for name in each.columns}
    if dataset.classes:
        return np.zeros(dataset.y.shape[1], bool)
    return np.array([target in names for target in dataset.targets])


def _posed(problem: Problem) -> Problem:
    dataset = transformed(problem.dataset, problem.model.transforms, problem.train)
    return problem._replace(dataset=dataset, model=problem.model.after([]))


def _positions(dataset: Dataset, transform: Transform) -> Ints:
    place = {c.source: at for at, c in enumerate(dataset.columns) if c.category is None}
    return np.array([place[name] for name in transform.columns if name in place], int)


def _steps(dataset: Dataset, transforms: list[Transform], train: Ints) -> list[Step]:
    steps: list[Step] = []
    for transform in transforms:
        if not len(columns := _positions(dataset, transform)):
            continue
        if transform.name == "log":
            x = dataset.x[np.ix_(train, columns)]
            least, has_zeros = _least_positive(x), (x <= 0).any(axis=0)
            steps.append(Logarithm(columns, least * has_zeros, least / _REACH * ~has_zeros))
        elif transform.name == "snv":
            steps.append(StandardNormalVariate(columns))
        else:
            steps.append(SavitzkyGolayFilter(columns, transform.derivative, transform.window))
    return steps


def _least_positive(values: Floats) -> Floats:
    least: Floats = np.where(values > 0, values, np.inf).min(axis=0)
    return np.nan_to_num(least, posinf=1)


def _applied(steps: list[Step], x: Floats) -> Floats:
    x = x.copy()
    for step in steps:
        x[:, step.columns] = step.apply(x[:, step.columns])
    return x


def _log_targets(dataset: Dataset, transforms: list[Transform], train: Ints) -> LogTargets:
    y = dataset.y[train]
    logs, reach = np.log(np.maximum(y, _least_positive(y))), np.log(_REACH)
    lowest, highest = np.fmin.reduce(logs) - reach, np.fmax.reduce(logs) + reach
    return LogTargets(logged_targets(dataset, transforms), lowest, highest)


def _interpolated(spectra: Floats) -> Floats:
    """Fill each spectrum's blanks from its neighbouring channels."""
    spectra, blank = spectra.copy(), np.isnan(spectra)
    for row in np.flatnonzero(blank.any(axis=1) & ~blank.all(axis=1)):
        known = np.flatnonzero(~blank[row])
        spectra[row] = np.interp(np.arange(spectra.shape[1]), known, spectra[row, known])
    return spectra
