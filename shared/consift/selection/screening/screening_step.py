"""Asking which features beat chance on some rows."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from consift.arrays import coarse
from consift.data.dataset import Dataset
from consift.data.splits import Split, folds
from consift.data.subsets import Subset, subset_of
from consift.models.spec import ModelSpec
from consift.seeds import derive_seed
from consift.selection.screening.screen import screen
from consift.spec.resolved import Resolved
from consift.study.splitting import setup_for
from consift.study.steps import Steps, ask_about
from consift.study.tasks import Output, Task


class Screened(NamedTuple):
    confirmed: list[int]
    """The strongest first."""
    eligible: Subset
    labels: list[int]
    signal: bool
    p_values: list[float]


@dataclass
class ScreeningOutput(Output[dict[str, Any]]):
    twins: bool

    def compute(self, dataset: Dataset, task: Task) -> list[dict[str, Any]]:
        setup, draws_twins = task.setup, self.twins
        rows = next(folds(dataset, setup.split)).train
        found = screen(dataset, rows, derive_seed(setup.seed, "twins") if draws_twins else None)
        confirmed = np.flatnonzero(found.confirmed)
        outcome = {
            "confirmed": confirmed[
                np.argsort(-coarse(found.weights[confirmed]), stable=True)
            ].tolist(),
            "eligible": np.flatnonzero(found.eligible).tolist(),
            "labels": found.labels,
            "signal": found.signal,
            "p_values": found.p_values.tolist() if draws_twins else None,
        }
        return [outcome for _ in task.candidates]


def screened(spec: Resolved, within: Split | None, twins: bool = True) -> Steps[Screened]:
    setup = setup_for(spec, Split("whole", within=within), ModelSpec())
    found = yield from ask_about(setup, ScreeningOutput(twins), 0)
    return Screened(**found)._replace(eligible=subset_of(found["eligible"]))
