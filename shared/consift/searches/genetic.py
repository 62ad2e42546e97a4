"""A binary genetic algorithm on DEAP's operators, with one bit per free feature."""

import math
import random
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import compress

import numpy as np
from deap import tools

from consift.data.subsets import Subset, from_mask
from consift.searches.base import Effort, Run, Search
from consift.seeds import derive_seed
from consift.spec.method import Method
from consift.study.steps import Steps

_PATIENCE = 10
"""The search ends after so many generations without a lower loss."""
_TOURNAMENT = 3
_CROSSOVER = 0.8
_ELITE_SHARE = 0.04

_global_random = threading.Lock()


class _Individual(bytearray):
    """One byte per free feature, 0 or 1."""

    fitness: tuple[float, int]
    """More is better: first a low loss, then few features."""


def genetic(run: Run) -> Steps[None]:
    free, method = run.free, run.method
    if not free:
        run.selected = run.keep
        (run.loss,) = yield from run.losses([run.selected])
        return
    # Not seeded by the tree count, so runs that differ only in that share their first forests.
    stream = random.Random(derive_seed(run.setup.seed, method.model.label, run.setup.split.seed))
    population = [
        _repaired(bytearray([stream.random() < 0.5 for _ in free]), run.limit, stream)
        for _ in range(method.population)
    ]
    mask, positions, stale = np.zeros(len(run.dataset.features), bool), np.array(free), 0

    def subset(individual: _Individual) -> Subset:
        mask[positions] = np.frombuffer(individual, bool)
        return run.keep | from_mask(mask)

    for generation in range(1, method.generations + 1):
        subsets = list(map(subset, population))
        losses = yield from run.losses(subsets)
        for individual, loss in zip(population, losses, strict=True):
            individual.fitness = (-loss, -individual.count(1))
        best = max(range(len(population)), key=lambda at: population[at].fitness)
        stale = 0 if losses[best] < run.loss else stale + 1
        run.selected, run.loss = subsets[best], losses[best]
        fitted = [loss for loss in losses if math.isfinite(loss)]
        mean = run.score(math.fsum(fitted) / len(fitted)) if fitted else None
        run.note(run.selected, run.loss, generation=generation, mean=mean)
        run.fraction = generation / method.generations
        if stale >= _PATIENCE or generation == method.generations:
            break
        population = _offspring(population, run.limit, stream)


def _offspring(parents: list[_Individual], limit: int, stream: random.Random) -> list[_Individual]:
    elite: list[_Individual] = tools.selBest(parents, math.ceil(len(parents) * _ELITE_SHARE))
    with _drawing_from(stream):
        chosen = tools.selTournament(parents, len(parents) - len(elite), _TOURNAMENT)
        children = [bytearray(parent) for parent in chosen]
        for first, second in zip(children[::2], children[1::2], strict=False):
            if random.random() < _CROSSOVER:
                tools.cxUniform(first, second, 0.5)
        for child in children:
            tools.mutFlipBit(child, 1 / max(len(child), 2))
    return elite + [_repaired(child, limit, stream) for child in children]


def _repaired(bits: bytearray, limit: int, stream: random.Random) -> _Individual:
    """Switch random bits until between 1 and `limit` are on."""
    on = list(compress(range(len(bits)), bits))
    for at in stream.sample(on, max(len(on) - limit, 0)):
        bits[at] = False
    if not on:
        bits[stream.randrange(len(bits))] = True
    return _Individual(bits)


@contextmanager
def _drawing_from(stream: random.Random) -> Iterator[None]:
    """DEAP draws from the global generator. Lend it the run's state, then put the caller's back."""
    with _global_random:
        callers = random.getstate()
        random.setstate(stream.getstate())
        try:
            yield
        finally:
            stream.setstate(random.getstate())
            random.setstate(callers)


def _effort(method: Method, n_free: int) -> Effort:
    return Effort(
        method.population * method.generations, min(method.max_features or n_free, n_free / 2)
    )


GENETIC = Search(genetic, _effort)
