"""The figures that sum up a job's curves: those of release, or those of concentrations."""

import numpy as np

from consift.arrays import Floats, finite_or_none
from consift.data.curves.kinetics import curve_summaries
from consift.data.curves.panels import Panel, full_release, zero_times
from consift.data.curves.release import release_summaries
from consift.data.dataset import Dataset
from consift.spec.resolved import Resolved

Summary = dict[str, float | None]
_REASONS = {
    "Cmax": "It has no sample from the dose on.",
    "Lambda_z": "It lacks three points after the peak that fall.",
    "AUCINF_obs": "Its first sample is the highest, so the peak may have been missed.",
    "t50": "It does not reach 50% by its last time.",
    "t80": "It does not reach 80% by its last time.",
}


def summaries_of(
    dataset: Dataset, spec: Resolved, panel: Panel, values: Floats, doses: Floats | None = None
) -> dict[str, Floats]:
    """Sum up `values`, of shape (rows, outputs), on a panel that has times. Undefined is NaN.

    Release gets t50, t80 and MDT. Other curves, and any that has `doses`, get Cmax and the rest.
    """
    full = full_release(dataset.y[:, list(panel.targets)], spec)
    return _summaries(*_from_start(dataset, spec, panel, values), full, doses)


def measured_summaries(dataset: Dataset, spec: Resolved, panel: Panel) -> list[Summary]:
    """Sum up each row's curve from all its samples, also those between or past the job's times."""
    if len(dataset.samples):
        points = dataset.samples[dataset.samples[:, 0] == spec.targets.index(panel.name), 1:]
        curves = np.split(points, np.searchsorted(points[:, 0], range(1, len(dataset.y))))
        samples = [(curve[:, 1], curve[None, :, 2]) for curve in curves]
    else:
        samples = [_from_start(dataset, spec, panel, y[None]) for y in dataset.y]
    full = full_release(dataset.y[:, list(panel.targets)], spec)
    return [by_row(_summaries(times, curve, full, None))[0] for times, curve in samples]


def by_row(summaries: dict[str, Floats]) -> list[Summary]:
    rows = zip(*summaries.values(), strict=True)
    return [dict(zip(summaries, map(finite_or_none, row), strict=True)) for row in rows]


def why_blank(summary: Summary) -> str | None:
    """Return the reason for the first figure that a curve does not define."""
    return next((why for name, why in _REASONS.items() if summary.get(name, 0) is None), None)


def _from_start(
    dataset: Dataset, spec: Resolved, panel: Panel, values: Floats
) -> tuple[Floats, Floats]:
    """Return a panel's times and curves, with the first points that are 0 in every row."""
    values, zeros = values[:, list(panel.targets)], zero_times(dataset, spec)
    curves = np.pad(values, ((0, 0), (len(zeros), 0)))
    curves[np.isnan(values).all(axis=1)] = np.nan
    return np.array([*zeros, *(panel.times or ())]), curves


def _summaries(
    times: Floats, curves: Floats, full: float | None, doses: Floats | None
) -> dict[str, Floats]:
    if full and doses is None:
        return release_summaries(times, curves * 100 / full)
    return curve_summaries(times, curves, doses)
