"""Any model with a link between its targets."""

from collections.abc import Sequence

import numpy as np

from consift.arrays import Floats, Ints
from consift.data.dataset import Column, Dataset, Feature
from consift.errors import JobError
from consift.models.base import Candidate, Fitted, Importances, Model, Predictions, Problem, Wrapper
from consift.models.linear import Linear, is_least_squares
from consift.models.links import Chain, Sources, fit_chains, link_sources
from consift.models.spec import ModelSpec
from consift.models.target_groups import outputs_of_targets


class Chained(Wrapper):
    """A regressor chain: one model per target, which also sees predictions of earlier targets."""

    def fit(self, problem: Problem, candidate: Candidate, once: bool = False) -> Fitted:
        kind = problem.model.link, False
        [chain] = fitted_chains(self._model, problem, candidate, [kind], once)
        if chain.failure:
            raise JobError(chain.failure.cause)
        return chain.fitted

    def predict(self, problem: Problem, candidates: Sequence[Candidate]) -> Predictions:
        if self._link_cancels(problem):
            return self._model.predict(problem, candidates)
        values = np.zeros((len(candidates), problem.dataset.y.shape[1], len(problem.held_out)))
        failures = {}
        for at, candidate in enumerate(candidates):
            [chain] = fitted_chains(self._model, problem, candidate, [(problem.model.link, False)])
            values[at] = chain.held_out.T
            if chain.failure:
                failures[at] = chain.failure.cause
        return Predictions(values, failures)

    def importances(self, problem: Problem, candidate: Candidate) -> Importances:
        """Those without the link: an earlier target would hide the features that act through it."""
        return self._model.importances(problem._replace(model=_unlinked(problem.model)), candidate)

    def _link_cancels(self, problem: Problem) -> bool:
        """Least squares on a predicted earlier target equals least squares without it."""
        if not (isinstance(self._model, Linear) and is_least_squares(problem)):
            return False
        return not np.isnan(problem.dataset.y[problem.train]).any()


def sources_for(dataset: Dataset, link: str, lags: int, seed: int) -> Sources:
    """Return the earlier targets that each target sees. A chain starts again with each curve."""
    length = dataset.curve_length or len(dataset.targets)
    return tuple(
        tuple(start + source for source in sources)
        for start in range(0, len(dataset.targets), length)
        for sources in link_sources(link, lags, length, seed)
    )


def fitted_chains(
    learner: Model,
    problem: Problem,
    candidate: Candidate,
    kinds: Sequence[tuple[str, bool]],
    once: bool = True,
) -> list[Chain]:
    """Fit a chain of each kind, and predict the held-out rows with it.

    A kind is a link, and whether held-out rows see their measured earlier targets.
    """
    dataset, model, outputs_of = problem.dataset, problem.model, outputs_of_targets(problem.dataset)
    table = dataset.part(np.concatenate([problem.train, problem.held_out]), candidate.subset)
    y, measured = np.split(table.y, [len(problem.train)])

    def fit_target(target: int, rows: Ints, inputs: Floats) -> Fitted:
        """Pose the target as a problem of its own, so that any model can be linked."""
        lags = range(inputs.shape[1] - len(table.columns))
        alone = Dataset(
            x=inputs,
            y=y[rows][:, outputs_of[target]],
            groups=table.groups[rows],
            columns=table.columns + tuple(Column("earlier target", str(lag)) for lag in lags),
            features=(Feature("inputs", tuple(range(inputs.shape[1]))),),
            targets=table.targets[target : target + 1],
            rows=("",) * len(rows),
            classes=table.classes[target : target + 1],
            blocks={name: tuple(np.array(b)[rows].tolist()) for name, b in table.blocks.items()},
        )
        posed = problem._replace(dataset=alone, model=_unlinked(model), base=None)
        posed = posed._replace(train=np.arange(len(rows)), held_out=rows[:0])
        return learner.fit(posed, Candidate(1, candidate.budget), once)

    chains = [
        Chain(
            sources_for(dataset, link, model.lags, problem.job_seed),
            y,
            measured if sees else np.full_like(measured, np.nan),
        )
        for link, sees in kinds
    ]
    fit_chains(chains, fit_target, table.x, outputs_of)
    return chains


def _unlinked(model: ModelSpec) -> ModelSpec:
    return model if model.link == "none" else model.model_copy(update={"link": "none"})
