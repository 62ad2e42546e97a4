"""Which targets form a curve, and so share their limits and one pair of axes."""

import re
from typing import NamedTuple

import numpy as np

from consift.data.dataset import Dataset
from consift.errors import InputError, suggestion
from consift.metrics.base import mean_of_known
from consift.spec.resolved import Resolved

# An assay's error takes percent dissolved this far past 0 and 100.
_ASSAY_ERROR = 10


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
    targets = dataset.targets
    if not dataset.classes and spec.curve:
        times = spec.curve.at
        return [
            Panel(name, range(at * len(times), (at + 1) * len(times)), times)
            for at, name in enumerate(spec.targets)
        ]
    # A wide table does not say that its targets are one curve. f2 implies it, and so do names
    # that differ only in a number, such as Q15 and Q30.
    numbered = len({re.sub(r"[\d.,]+", "0", name) for name in targets}) == 1
    if (numbered or spec.metric == "f2") and len(targets) > 1 and not dataset.classes:
        return [Panel("", range(len(targets)))]
    return [Panel(name, range(at, at + 1)) for at, name in enumerate(targets)]


def is_dissolution(dataset: Dataset, spec: Resolved, panel: Panel) -> bool:
    """Whether a panel is in percent dissolved: f2 says so, or its curves rise to about 100."""
    if spec.metric == "f2":
        return True
    measured = dataset.y[:, list(panel.targets)]
    lowest, highest = np.nanmin(measured, initial=np.inf), np.nanmax(measured, initial=-np.inf)
    in_range = lowest >= -_ASSAY_ERROR and highest <= 100 + _ASSAY_ERROR
    in_percent = spec.target_scale == 100 or highest >= 100 - _ASSAY_ERROR
    rising = not (mean_of_known(np.diff(measured).T) < 0).any()
    return bool(panel.is_curve and in_range and in_percent and rising)


def panel_for(dataset: Dataset, spec: Resolved, target: str | None) -> Panel:
    """Return the panel of that name, or else that one target; the first panel for None."""
    panels, targets = panels_of(dataset, spec), dataset.targets
    known = {name: Panel(name, range(at, at + 1)) for at, name in enumerate(targets)}
    known |= {panel.name: panel for panel in panels}
    if target is not None and target not in known:
        raise InputError(f"There is no target {target!r}. {suggestion(str(target), targets)}")
    return panels[0] if target is None else known[target]
