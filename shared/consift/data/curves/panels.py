"""Which targets form a curve, and so share their limits and one pair of axes."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from consift.arrays import Floats
from consift.data.curves.release import Points
from consift.data.curves.times import MINUTES, times_in
from consift.data.dataset import Dataset
from consift.errors import InputError, suggestion
from consift.spec.resolved import Resolved
from consift.spec.table_keys import TableKeys


class Panel(NamedTuple):
    """The points of one curve, or a single target that has units of its own."""

    name: str
    targets: range
    """Positions in the dataset's targets."""
    times: list[float] | None = None

    @property
    def is_curve(self) -> bool:
        return len(self.targets) > 1


def panels_of(dataset: Dataset, spec: Resolved) -> list[Panel]:
    """Divide the targets into curves and single ones.

    A curve that only the targets' names suggest has no times, and `is_stated` is false for it.
    """
    targets = dataset.targets
    times = modelled_times(targets, spec)
    if spec.curve and times:
        return [
            Panel(name, range(at * len(times), (at + 1) * len(times)), times)
            for at, name in enumerate(spec.targets)
        ]
    if times:
        return [Panel("", range(len(targets)), times)]
    could_be = spec.times is None and len(targets) > 1 and not dataset.classes
    if could_be and (spec.metric == "f2" or spec.cumulative is True or times_in(targets)):
        return [Panel("", range(len(targets)))]
    return [Panel(name, range(at, at + 1)) for at, name in enumerate(targets)]


def zero_targets(dataset: Dataset, spec: Resolved) -> list[str]:
    """Return the first targets of a wide table that are 0 throughout, and so need no model."""
    return [] if spec.curve else spec.targets[: -len(dataset.targets)]


def zero_times(dataset: Dataset, spec: Resolved) -> list[float]:
    """Return the stated times before a panel's own, at which every curve is 0."""
    return _stated_times(spec)[: -len(modelled_times(dataset.targets, spec))]


def modelled_times(targets: Sequence[str], spec: TableKeys) -> list[float]:
    """Return the stated times of a dataset's `targets`: all but the first ones that are 0."""
    curves = len(spec.targets) if spec.curve else 1
    return _stated_times(spec)[-(len(targets) // curves) :]


def _stated_times(spec: TableKeys) -> list[float]:
    return (spec.curve.at if spec.curve else spec.times) or []


def is_stated(spec: TableKeys, panel: Panel) -> bool:
    """Whether the job says that the panel is a curve. f2 implies it."""
    says_so = spec.metric == "f2" or spec.cumulative is True
    return bool(panel.times) or (panel.is_curve and says_so)


def is_cumulative(measured: Floats | Points, spec: TableKeys) -> bool:
    """Whether curves, as points or with the shape (rows, times), never truly fall."""
    return spec.cumulative if isinstance(spec.cumulative, bool) else _points(measured).rise()


def full_release(measured: Floats | Points, spec: TableKeys) -> float | None:
    """Return what stands for the whole dose, 100 or 1, if these are curves of release."""
    if spec.metric == "f2":
        return 100.0
    points = _points(measured)
    return points.full_release(spec.target_scale == 100) if is_cumulative(points, spec) else None


def _points(measured: Floats | Points) -> Points:
    return measured if isinstance(measured, Points) else Points.of(measured)


def is_dissolution(dataset: Dataset, spec: Resolved, panel: Panel) -> bool:
    """Whether a panel is in percent dissolved: f2 says so, or its curves rise toward 100."""
    return full_release(dataset.y[:, list(panel.targets)], spec) == 100


def minutes_of(spec: Resolved, panel: Panel) -> Floats | None:
    """Return a panel's times in minutes, if their unit is known."""
    if not (panel.times and spec.time_unit):
        return None
    return np.array([time * MINUTES[spec.time_unit] for time in panel.times])


def panel_for(dataset: Dataset, spec: Resolved, target: str | None) -> Panel:
    """Return the panel of that name, or else that one target; the first panel for None."""
    panels, targets = panels_of(dataset, spec), dataset.targets
    known = {name: Panel(name, range(at, at + 1)) for at, name in enumerate(targets)}
    known |= {panel.name: panel for panel in panels}
    if target is not None and target not in known:
        raise InputError(f"There is no target {target!r}. {suggestion(str(target), targets)}")
    return panels[0] if target is None else known[target]
