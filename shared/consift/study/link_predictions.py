"""The output that `compare` asks for: one model's predictions under several links at once."""

from contextlib import nullcontext
from dataclasses import dataclass
from typing import Any, TypedDict

import numpy as np

from consift.arrays import Floats, with_nulls
from consift.data.dataset import Dataset
from consift.data.splits import folds
from consift.models.base import Candidate, Failure
from consift.models.chain import fitted_chains
from consift.models.lookup import learner_for
from consift.models.quiet import quiet
from consift.study.pooling import problem_for, training_mean
from consift.study.tasks import Output, Setup, Task


class ByLink(TypedDict):
    """Arrays have shape (outputs, rows), with None for a target that a fold never learned."""

    rows: list[list[int]]
    """Held out by each fold."""
    naive: list[list[float | None]]
    """The training means."""
    chains: list[list[list[float | None]] | str]
    """Each chain's predictions, or the cause of its failure."""
    converged: bool


@dataclass
class LinkPredictions(Output[ByLink]):
    chains: list[tuple[str, bool]]
    """Each is a link, and whether the earlier targets are measured."""

    def compute(self, dataset: Dataset, task: Task) -> list[ByLink]:
        return [self._predict(dataset, task.setup, candidate) for candidate in task.candidates]

    def _predict(self, dataset: Dataset, setup: Setup, candidate: Candidate) -> ByLink:
        learner = learner_for(setup.model)
        rows, naive, by_fold = [], [], []
        with nullcontext(set[str]()) if learner.releases_gil else quiet() as warned:
            for fold in folds(dataset, setup.split):
                problem = problem_for(dataset, setup, fold)
                chains = fitted_chains(learner, problem, candidate, self.chains)
                by_fold.append([chain.failure or chain.held_out.T for chain in chains])
                rows.append(fold.held_out.tolist())
                naive.append(training_mean(dataset, fold))
        return ByLink(
            rows=rows,
            naive=_joined(naive),
            chains=[_joined(list(of_chain)) for of_chain in zip(*by_fold, strict=True)],
            converged="ConvergenceWarning" not in warned,
        )


def _joined(of_folds: list[Floats] | list[Floats | Failure]) -> Any:
    for predicted in of_folds:
        if isinstance(predicted, Failure):
            return predicted.cause
    return with_nulls(np.concatenate(of_folds, axis=1))
