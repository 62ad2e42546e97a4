"""The chain of Li et al. (doi:10.1038/srep40652): each target also sees earlier ones.

This works on arrays, with any way to fit one target.
"""

from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from consift.arrays import Floats, Ints
from consift.errors import JobError
from consift.models.base import NOT_FINITE, Failure, Fitted
from consift.models.storing import storable
from consift.seeds import derive_seed

Sources = tuple[tuple[int, ...], ...]
"""For each target, the positions of the earlier targets that its model is given."""

FitTarget = Callable[[int, Ints, Floats], Fitted]
"""Takes a target, the rows that measured it, and the features and earlier targets of those."""


@lru_cache(maxsize=256)
def link_sources(link: str, lags: int, n_targets: int, seed: int) -> Sources:
    """Return the sources for one curve. A random link is drawn until it differs from `previous`.

    >>> link_sources("previous", 2, 4, seed=0)
    ((), (0,), (0, 1), (1, 2))
    """
    if link == "none":
        return ((),) * n_targets
    previous = tuple(tuple(range(max(target - lags, 0), target)) for target in range(n_targets))
    drawn, generator = previous, np.random.RandomState(derive_seed(seed, "link"))
    while link == "random" and n_targets > lags + 1 and drawn == previous:
        orders = (generator.permutation(target) for target in range(n_targets))
        drawn = tuple(tuple(sorted(order[:lags].tolist())) for order in orders)
    return drawn


@storable
@dataclass
class ChainStep:
    outputs: list[int]
    earlier: list[int]
    model: Fitted


@storable
@dataclass
class FittedChain(Fitted):
    n_outputs: int
    steps: list[ChainStep]

    def predict(self, x: Floats, measured: Floats | None = None) -> Floats:
        """`measured` has the shape of the answer, and NaN for the points that were not."""
        predicted = np.full((len(x), self.n_outputs), np.nan)
        seen = predicted.copy() if measured is None else measured.copy()
        for step in self.steps:
            values = step.model.predict(np.hstack([x, seen[:, step.earlier]]))
            predicted[:, step.outputs], given = values, seen[:, step.outputs]
            seen[:, step.outputs] = np.where(np.isnan(given), values, given)
        return predicted


class Chain:
    """A chain while `fit_chains` fits it."""

    def __init__(self, sources: Sources, y: Floats, measured: Floats) -> None:
        """`measured` has the held-out rows' targets that the chain may see, and NaN for others."""
        self.sources = sources
        self.fitted = FittedChain(y.shape[1], [])
        self.seen = np.vstack([y, measured])
        self.held_out = np.full(measured.shape, np.nan)
        self.failure: Failure | None = None


def fit_chains(
    chains: Sequence[Chain], fit_target: FitTarget, x: Floats, outputs_of: Sequence[list[int]]
) -> None:
    """Fit the chains, and predict their held-out rows, which are the last of `x`.

    Chains that would fit a target on the same inputs share that fit. Wherever an earlier target
    is blank or hidden, in training rows too, the chain's prediction of it stands in.
    """
    n_train = len(x) - len(chains[0].held_out)
    measured = ~np.isnan(chains[0].seen) & (np.arange(len(x)) < n_train)[:, None]
    for target, outputs in enumerate(outputs_of):
        train, wanted = (np.flatnonzero(measured[:, outputs[0]] == side) for side in (True, False))
        sharing: dict[tuple[tuple[int, ...], bytes], list[Chain]] = defaultdict(list)
        for chain in chains:
            if len(train) and not chain.failure:
                earlier = tuple(o for source in chain.sources[target] for o in outputs_of[source])
                sharing[earlier, chain.seen[train][:, earlier].tobytes()].append(chain)
        for (earlier, _), sharers in sharing.items():
            inputs = [np.hstack([x, chain.seen[:, earlier]]) for chain in sharers]
            try:
                model = fit_target(target, train, inputs[0][train])
                by_chain = _finite_predictions(
                    model, [each[wanted] for each in inputs], len(outputs)
                )
            except JobError as error:
                for chain in sharers:
                    chain.failure = Failure(str(error))
                continue
            for chain, values in zip(sharers, by_chain, strict=True):
                chain.fitted.steps.append(ChainStep(outputs, list(earlier), model))
                chain.held_out[:, outputs] = values[wanted >= n_train]
                given = chain.seen[wanted[:, None], outputs]
                chain.seen[wanted[:, None], outputs] = np.where(np.isnan(given), values, given)


def _finite_predictions(model: Fitted, inputs: list[Floats], n_outputs: int) -> Floats:
    """One call serves all chains, since a forest grows its trees for each call."""
    values = model.predict(np.vstack(inputs)) if len(inputs[0]) else np.empty(0)
    if not np.isfinite(values).all():
        raise JobError(NOT_FINITE.cause)
    return values.reshape(len(inputs), len(inputs[0]), n_outputs)
