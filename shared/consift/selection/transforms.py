"""The transform stage: logarithms and spectral preprocessing, chosen on training rows.

Ridge regression decides, since it costs one decomposition.
"""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from consift.arrays import Floats, Ints, normalised_rows
from consift.data.dataset import Dataset
from consift.data.splits import Split, folds
from consift.errors import InputError
from consift.inspection.similar_features import spectra
from consift.metrics.base import mean_of_known
from consift.models.scaling import Inputs
from consift.models.solvers.ridge import evidence, fit_ridge
from consift.models.spec import ModelSpec, Transform
from consift.models.transforming import transformed
from consift.spec.resolved import Resolved
from consift.spec.table_keys import SavitzkyGolay, SpectralStep
from consift.study.splitting import sample_of, setup_for
from consift.study.steps import Steps, ask_about
from consift.study.tasks import Output, Task

_SKEWED_ABOVE = 0.75
_CLEAR_GAIN = 0.6
"""Every model gets a logarithm that leaves at most this share of the error."""
_WINDOWS = 7, 11, 21
_SAMPLED_ROWS = 1000


class Transforms(NamedTuple):
    shared: list[Transform]
    """For every model."""
    skewed: list[Transform]
    """Logarithms that do ridge regression no good, but may even out the distances between rows."""

    def before(self, model: ModelSpec, with_skewed: bool = True) -> ModelSpec:
        with_skewed &= model.name == "gaussian_process"
        return model.after(self.shared + self.skewed * with_skewed)


def chosen_transforms(
    dataset: Dataset, spec: Resolved, within: Split | None, raw_channels: bool = False
) -> Steps[Transforms]:
    """Return what the spec states, and what the training rows of `within` suggest besides."""
    stated = stated_transforms(dataset, spec, raw_channels)
    choice = ChooseTransforms(
        logs=spec.transform is not False,
        decided=_stated_columns(dataset, spec, "log") + _stated_columns(dataset, spec, "none"),
        preprocess=spec.preprocess == "auto" and not raw_channels,
    )
    sample = sample_of(spec, _SAMPLED_ROWS, within)
    chosen = yield from ask_about(setup_for(spec, sample, ModelSpec(transforms=stated)), choice, 0)
    return Transforms(*([Transform(**each) for each in chosen[key]] for key in Transforms._fields))


def stated_transforms(
    dataset: Dataset, spec: Resolved, raw_channels: bool = False
) -> list[Transform]:
    stated = _log(_stated_columns(dataset, spec, "log"))
    if dataset.blocks:
        if dataset.classes:
            raise InputError(
                "A block shifts numbers, and the targets are classes. Leave `block` out, so that "
                "the column is a feature, or make it the `group`.",
                "block",
            )
        stated.append(Transform(name="block", columns=[]))
    if raw_channels or not isinstance(spec.preprocess, list):
        return stated
    if not (channels := _channels(dataset)):
        raise InputError(
            "No columns form a spectrum: 16 or more, named by their place on an axis, with "
            "neighbours that are alike. Rename them, or leave `preprocess` out.",
            "preprocess",
        )
    return stated + [step for each in channels for step in _on_spectrum(each, spec.preprocess)]


@dataclass
class ChooseTransforms(Output[dict[str, list[dict[str, Any]]]]):
    """It gives the fields of `Transforms`, and begins with those of the task's model."""

    logs: bool
    decided: list[str]
    """Columns and targets that the spec has decided on."""
    preprocess: bool

    def compute(self, dataset: Dataset, task: Task) -> list[dict[str, list[dict[str, Any]]]]:
        rows = next(folds(dataset, task.setup.split)).train
        part = dataset.part(rows, dataset.everything)
        shared = task.setup.model.transforms
        skewed = []
        channels = _channels(dataset)
        for spectrum in channels if self.preprocess else ():
            options = [shared + _on_spectrum(spectrum, steps) for steps in _preprocessings()]
            shared = options[np.round([_evidence(part, each) for each in options], 3).argmax()]
        if self.logs:
            free = {c.source for c in part.columns if c.category is None}
            free = free.difference(self.decided, *channels)
            is_skewed = zip(part.columns, _are_skewed(part.x), strict=True)
            skewed = _log([c.source for c, flag in is_skewed if flag and c.source in free])
            shared, skewed = self._with_logs(part, shared, skewed)
        chosen = Transforms(shared, skewed)._asdict()
        return [{key: [each.model_dump() for each in chosen[key]] for key in chosen}]

    def _with_logs(
        self, part: Dataset, shared: list[Transform], skewed: list[Transform]
    ) -> Transforms:
        """As Box and Cox (1964) do, count the errors of a logarithm times the geometric mean."""

        def errors_with(of_targets: list[Transform]) -> Floats:
            """Shape (without and with the `skewed` columns' logarithms, outputs)."""
            options = [shared, shared + skewed][: 1 + bool(skewed)]
            return np.array([_ridge_errors(part, option + of_targets) for option in options])

        targets = np.array(part.targets)
        is_free = np.isin(targets, self.decided, invert=True) & (not part.classes)
        is_free &= np.fmin.reduce(part.y)[: len(targets)] > 0
        if not (skewed or is_free.any()):
            return Transforms(shared, [])
        errors = errors_with([])
        if is_free.any():
            logs, logged = np.log(part.y.clip(1e-300)), errors_with(_log(targets[is_free].tolist()))
            unit = np.exp(mean_of_known(logs.T)) * _spreads(logs) / _spreads(part.y).clip(1e-300)
            is_logged = is_free & (unit * logged.min(axis=0) < _CLEAR_GAIN * errors.min(axis=0))
            errors = np.where(is_logged, logged, errors)
            shared = shared + _log(targets[is_logged].tolist())
        helps_all = errors[-1].mean() < _CLEAR_GAIN * errors[0].mean()
        return Transforms(shared + skewed, []) if helps_all else Transforms(shared, skewed)


def _spreads(values: Floats) -> Floats:
    return np.asarray(np.sqrt(mean_of_known(np.square(values - mean_of_known(values.T)).T)))


def _preprocessings() -> list[list[SpectralStep]]:
    filters: list[list[SpectralStep]] = [
        [SavitzkyGolay(derivative=order, window=window)] for order in (1, 2) for window in _WINDOWS
    ]
    return [[], ["snv"], *filters, *(["snv", *steps] for steps in filters)]


def _on_spectrum(channels: list[str], steps: list[SpectralStep]) -> list[Transform]:
    return [
        Transform(name="savitzky_golay", columns=channels, **step.model_dump())
        if isinstance(step, SavitzkyGolay)
        else Transform(name="snv", columns=channels)
        for step in steps
    ]


def _channels(dataset: Dataset) -> list[list[str]]:
    return [spectrum["features"] for spectrum in spectra(dataset)]


def _log(columns: list[str]) -> list[Transform]:
    return [Transform(name="log", columns=columns)] if columns else []


def _stated_columns(dataset: Dataset, spec: Resolved, how: str) -> list[str]:
    """A long table's target stands for that target at each of its times."""
    stated = spec.transform if isinstance(spec.transform, dict) else {}
    in_spec = [
        name for name in spec.targets for _ in range(dataset.curve_length)
    ] or dataset.targets
    given_as = dict(zip(dataset.targets, in_spec, strict=False))
    given_as |= {column.source: column.source for column in dataset.columns}
    return [name for name, given in given_as.items() if stated.get(given) == how]


def _are_skewed(x: Floats) -> list[bool]:
    """Of amounts with over three values: whether a logarithm lessens a long upper tail."""
    least = np.where(x > 0, x, np.finfo(float).max).min(axis=0)
    logs = np.log(x.clip(0) + np.where((x <= 0).any(axis=0), least, 0))
    before, after = (
        np.sqrt(len(x)) * (z * z * z).sum(axis=1) for z in map(normalised_rows, (x.T, logs.T))
    )
    n_values = (np.diff(np.sort(x, axis=0), axis=0) > 0).sum(axis=0) + 1
    is_amount = (n_values > 3) & ~(x < 0).any(axis=0)
    return list(is_amount & (before > _SKEWED_ABOVE) & (np.abs(after) < before))


def _standardised(part: Dataset, transforms: list[Transform]) -> tuple[Floats, Floats]:
    rows: Ints = np.arange(len(part.y))
    seen = transformed(part, transforms, rows)
    x = Inputs.of(seen, np.arange(len(seen.columns)), rows, rows[:0], scaled=True, clip=True).train
    return x, normalised_rows(seen.y.T).T


def _ridge_errors(part: Dataset, transforms: list[Transform]) -> Floats:
    """Return the cross-validated RMSE of each output, over its standard deviation."""
    x, y = _standardised(part, transforms)
    if not (x.any() and y.any()):
        return np.ones(y.shape[1])
    return np.asarray(np.linalg.norm(fit_ridge(x, y, part.groups).held_out - y, axis=0))


def _evidence(part: Dataset, transforms: list[Transform]) -> float:
    """Return the evidence of ridge plus that of adaptive ridge, which foresees a selection.

    The latter weighs columns by the first fit's slopes, so alone it would flatter noisy ones.
    """
    x, y = _standardised(part, transforms)
    if not (x.any() and y.any()):
        return 0.0
    weights = np.linalg.norm(fit_ridge(x, y, part.groups).slopes_, axis=0)
    # Repeated scans are no independent evidence.
    samples, sample_of_row = np.unique(np.c_[part.groups, y], axis=0, return_inverse=True)
    x = pd.DataFrame(x).groupby(sample_of_row.ravel()).mean().to_numpy()
    x, targets = x - x.mean(axis=0), normalised_rows(samples[:, 1:].T)
    return float(sum(evidence(each, targets).sum() for each in (x, x * weights) if each.any()))
