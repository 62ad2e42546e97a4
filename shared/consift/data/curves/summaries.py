"""The figures that sum up a job's curves: those of release, or those of concentrations."""

import numpy as np

from consift.arrays import Floats
from consift.data.curves.kinetics import curve_summaries
from consift.data.curves.panels import Panel, full_release, zero_times
from consift.data.curves.release import release_summaries
from consift.data.dataset import Dataset
from consift.spec.resolved import Resolved


def summaries_of(
    dataset: Dataset, spec: Resolved, panel: Panel, values: Floats, doses: Floats | None = None
) -> dict[str, Floats]:
    """Sum up `values`, of shape (rows, outputs), on a panel that has times. Undefined is NaN.

    Release gets t50, t80 and MDT. Other curves, and any that has `doses`, get Cmax and the rest.
    """
    at, zeros = list(panel.targets), zero_times(dataset, spec)
    times = np.array([*zeros, *(panel.times or ())])
    curves = np.pad(values[:, at], ((0, 0), (len(zeros), 0)))
    curves[np.isnan(values[:, at]).all(axis=1)] = np.nan
    if doses is None and (full := full_release(dataset.y[:, at], spec)):
        return release_summaries(times, curves * 100 / full)
    return curve_summaries(times, curves, doses)
