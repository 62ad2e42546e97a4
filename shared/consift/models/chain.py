"""The chain of Li et al. (doi:10.1038/srep40652): each target also sees earlier ones."""

from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from consift.arrays import Floats, Ints
from consift.dataset import Column, Dataset, Feature
from consift.models.base import Importances, Model, Predictions, Problem
from consift.models.layout import columns_of, outputs_of_targets
from consift.models.linear import Linear, is_least_squares
from consift.models.sources import Sources, link_sources
from consift.spec import ModelSpec
from consift.tasks import NOT_FINITE, Candidate, Failure


class Chain(NamedTuple):
    sources: Sources
    measured: bool = False
    """Whether a held-out row's earlier targets are its measured ones, or predicted."""


class Chained(Model):
    """Any model with a link. It predicts whole curves from the features alone."""

    def __init__(self, learner: Model) -> None:
        self.learner = learner
        self.releases_gil = learner.releases_gil
        self.has_trees = learner.has_trees
        self.heats = learner.heats
        self.steps_from_base = isinstance(learner, Linear)

    def check(self, model: ModelSpec, dataset: Dataset) -> None:
        self.learner.check(_unlinked(model), dataset)

    def predict(self, problem: Problem, candidates: Sequence[Candidate]) -> Predictions:
        dataset, model = problem.dataset, problem.model
        if self._link_cancels(problem):
            return self.learner.predict(problem, candidates)
        chain = Chain(sources_for(dataset, model.link, model.lags, problem.job_seed))
        values = np.zeros((len(candidates), dataset.y.shape[1], len(problem.held_out)))
        failures = {}
        for at, candidate in enumerate(candidates):
            [found] = predict_chains(self.learner, problem, candidate, [chain])
            if isinstance(found, Failure):
                failures[at] = found.cause
            else:
                values[at] = found
        return Predictions(values, failures)

    def importances(self, problem: Problem, candidate: Candidate) -> Importances:
        """Those without the link: an earlier target would hide the features that act through it."""
        return self.learner.importances(problem._replace(model=_unlinked(problem.model)), candidate)

    def _link_cancels(self, problem: Problem) -> bool:
        """Least squares on a predicted earlier target equals least squares without it."""
        if not (isinstance(self.learner, Linear) and is_least_squares(problem)):
            return False
        return not np.isnan(problem.dataset.y[problem.train]).any()


def sources_for(dataset: Dataset, link: str, lags: int, seed: int) -> Sources:
    """Each curve, such as each compound's, is a chain of its own."""
    length = dataset.curve_length or len(dataset.targets)
    return tuple(
        tuple(start + source for source in sources)
        for start in range(0, len(dataset.targets), length)
        for sources in link_sources(link, lags, length, seed)
    )


def predict_chains(
    learner: Model, problem: Problem, candidate: Candidate, chains: Sequence[Chain]
) -> list[Floats | Failure]:
    """Return each chain's predictions, with shape (outputs, held-out rows).

    Chains that would fit a target on the same inputs share that fit. Wherever an earlier target
    is blank or hidden, in training rows too, the chain's prediction of it stands in.
    """
    dataset, n_train = problem.dataset, len(problem.train)
    rows = np.concatenate([problem.train, problem.held_out])
    fitter = _TargetFitter(learner, problem, candidate, rows)
    outputs_of = outputs_of_targets(dataset)
    seen = np.repeat(dataset.y[None, rows], len(chains), axis=0)
    seen[[not chain.measured for chain in chains], n_train:] = np.nan
    predicted = np.full((len(chains), dataset.y.shape[1], len(problem.held_out)), np.nan)
    failures: dict[int, Failure] = {}

    for target, outputs in enumerate(outputs_of):
        known = ~np.isnan(dataset.y[rows, outputs[0]])
        known[n_train:] = False
        if not known.any():
            continue
        train, wanted = np.flatnonzero(known), np.flatnonzero(~known)
        sharing: dict[tuple[tuple[int, ...], bytes], list[int]] = defaultdict(list)
        for at, chain in enumerate(chains):
            if at not in failures:
                earlier = tuple(o for source in chain.sources[target] for o in outputs_of[source])
                sharing[earlier, seen[at][train][:, earlier].tobytes()].append(at)
        for (earlier, _), sharers in sharing.items():
            found = fitter.predict(target, train, wanted, seen[sharers][:, :, earlier])
            if isinstance(found, Failure):
                failures |= dict.fromkeys(sharers, found)
                continue
            for at, values in zip(sharers, found, strict=True):
                predicted[at, outputs] = values[len(wanted) - len(problem.held_out) :].T
                given = seen[at, wanted[:, None], outputs]
                seen[at, wanted[:, None], outputs] = np.where(np.isnan(given), values, given)
    return [failures.get(at) or values for at, values in enumerate(predicted)]


class _TargetFitter:
    """Poses one target of a chain as a problem of its own, so that any model can be linked."""

    def __init__(self, learner: Model, problem: Problem, candidate: Candidate, rows: Ints) -> None:
        columns = columns_of(problem.dataset, candidate.subset)
        self._learner = learner
        self._problem = problem._replace(model=_unlinked(problem.model), base=None)
        self._candidate = Candidate(1, candidate.trees)
        self._columns = tuple(problem.dataset.columns[column] for column in columns.tolist())
        self._by_column, self._rows = problem.dataset.x_by_column[columns], rows
        self._y = problem.dataset.y[rows]
        self._outputs_of = outputs_of_targets(problem.dataset)

    def predict(self, target: int, train: Ints, wanted: Ints, earlier: Floats) -> Floats | Failure:
        """From `earlier` of shape (chains, rows, lags) to shape (chains, wanted rows, outputs)."""
        whole, n_chains = self._problem.dataset, len(earlier)
        stacked = np.concatenate([train, np.tile(wanted, n_chains)])
        given = np.vstack([earlier[0, train], *earlier[:, wanted]])
        x = np.vstack([self._by_column.take(self._rows[stacked], axis=1), given.T]).T
        y = self._y[stacked][:, self._outputs_of[target]]
        y[len(train) :] = np.nan
        lags = tuple(Column("earlier target", str(lag)) for lag in range(earlier.shape[2]))
        positions = np.arange(len(x))
        dataset = Dataset(
            x=x,
            y=y,
            groups=positions,
            columns=self._columns + lags,
            features=(Feature("inputs", tuple(range(x.shape[1]))),),
            targets=whole.targets[target : target + 1],
            rows=("",) * len(x),
            classes=whole.classes[target : target + 1],
        )
        problem = self._problem._replace(
            dataset=dataset, train=positions[: len(train)], held_out=positions[len(train) :]
        )
        values, failures = self._learner.predict(problem, [self._candidate])
        if failures:
            return Failure(failures[0])
        if not np.isfinite(values).all():
            return NOT_FINITE
        return np.reshape(values[0].T, (n_chains, len(wanted), -1))


def _unlinked(model: ModelSpec) -> ModelSpec:
    return model if model.link == "none" else model.model_copy(update={"link": "none"})
