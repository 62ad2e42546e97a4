"""The output that `compare` asks for: one model's predictions under several links at once."""

from contextlib import nullcontext
from typing import Any

import numpy as np

from consift.arrays import Floats, with_nulls
from consift.data.dataset import Dataset
from consift.data.splits import folds
from consift.models.base import Candidate, Failure
from consift.models.chain import fitted_chains
from consift.models.lookup import learner_for
from consift.models.quiet import quiet
from consift.study.pooling import problem_for, training_mean
from consift.study.tasks import Outcome, Setup, Task


def predictions_by_link(dataset: Dataset, task: Task) -> list[Outcome]:
    """`Setup.options["chains"]` lists pairs of a link and whether earlier targets are measured.

    An outcome has the held-out `rows` of each fold, the training means as `naive`, and under
    `chains` each pair's predictions, or the cause of its failure. Arrays have shape
    (outputs, rows), with None for a target that the fold's training rows never measured.
    """
    return [_predict_folds(dataset, task.setup, candidate) for candidate in task.candidates]


def _predict_folds(dataset: Dataset, setup: Setup, candidate: Candidate) -> dict[str, Any]:
    learner = learner_for(setup.model)
    rows, naive, found = [], [], []
    with nullcontext(set[str]()) if learner.releases_gil else quiet() as warned:
        for fold in folds(dataset, setup.split):
            problem = problem_for(dataset, setup, fold)
            chains = fitted_chains(learner, problem, candidate, setup.options["chains"])
            found.append([chain.failure or chain.held_out.T for chain in chains])
            rows.append(fold.held_out.tolist())
            naive.append(training_mean(dataset, fold))
    return {
        "rows": rows,
        "naive": _joined(naive),
        "chains": [_joined(list(of_chain)) for of_chain in zip(*found, strict=True)],
        "converged": "ConvergenceWarning" not in warned,
    }


def _joined(of_folds: list[Floats] | list[Floats | Failure]) -> Any:
    for found in of_folds:
        if isinstance(found, Failure):
            return found.cause
    return with_nulls(np.concatenate(of_folds, axis=1))
