"""The output that tests every feature against chance, on the training rows of a split."""

import numpy as np

from consift.arrays import coarse
from consift.data.dataset import Dataset
from consift.data.splits import folds
from consift.seeds import derive_seed
from consift.selection.screening.screen import screen
from consift.study.tasks import Outcome, Task


def screening(dataset: Dataset, task: Task) -> list[Outcome]:
    """The fields of `Screening`, with masks as lists of features.

    With `Setup.options["twins"]` twins are drawn, and there are `p_values`.
    """
    setup, draws_twins = task.setup, task.setup.options["twins"]
    rows = next(folds(dataset, setup.split)).train
    found = screen(dataset, rows, derive_seed(setup.seed, "twins") if draws_twins else None)
    confirmed = np.flatnonzero(found.confirmed)
    outcome = {
        "confirmed": confirmed[np.argsort(-coarse(found.weights[confirmed]), stable=True)].tolist(),
        "eligible": np.flatnonzero(found.eligible).tolist(),
        "labels": found.labels,
        "signal": found.signal,
        "p_values": found.p_values.tolist() if draws_twins else None,
    }
    return [outcome for _ in task.candidates]
