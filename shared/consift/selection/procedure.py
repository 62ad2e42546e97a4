"""A procedure is a function from training rows to a choice of features and models.

A job runs it on all rows, and the estimate runs the same function inside each outer fold.
"""

import math
from abc import ABC, abstractmethod
from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress

import numpy as np

from consift.arrays import Floats
from consift.data.dataset import Dataset
from consift.data.splits import Split
from consift.data.subsets import Subset
from consift.metrics import METRICS
from consift.models.base import Candidate
from consift.searches import SEARCHES
from consift.searches.base import Run, UnscorableSplitError
from consift.selection.consensus import consensus, mean_of_shares
from consift.selection.screening.outcome import Screening
from consift.selection.sweep import Validation, validate
from consift.spec.method import Method
from consift.spec.resolved import ResolvedSelect
from consift.study.choice import Choice
from consift.study.steps import Steps
from consift.study.tasks import Setup


class Procedure(ABC):
    def __init__(self, dataset: Dataset, spec: ResolvedSelect, within: Split | None = None) -> None:
        self.dataset, self.spec, self.within = dataset, spec, within
        self.metric = METRICS[spec.metric]
        self.selectors: dict[str, list[Run]] = {name: [] for name in selector_names(spec.methods)}
        self.sweep_setups: list[Setup] = []
        """One per split, with the model that scores the thresholds."""
        self.screening: Screening | None = None
        self.choice = Choice(())
        """Both are known once it has chosen."""

    @abstractmethod
    def choose(self) -> Steps[Choice]: ...

    @abstractmethod
    def short_lists(self, sizes: Sequence[int]) -> Steps[list[Choice]]:
        """Return what it would choose with at most so many features besides `keep`."""

    def describe(self) -> Steps[None]:
        """Work out what a result shows of the procedure, and the choice did not need."""
        yield from ()

    @abstractmethod
    def fraction(self) -> float:
        """Roughly how much of `choose` is done."""

    @abstractmethod
    def expected_fits(self) -> float: ...

    @property
    def runs(self) -> list[Run]:
        return [run for runs in self.selectors.values() for run in runs]

    def scores_by_selector(self) -> dict[str, Floats]:
        scores = {}
        for name, runs in self.selectors.items():
            by_budget = defaultdict(list)
            for run in runs:
                by_budget[run.method.model.budget].append(run.votes)
            nothing = np.zeros(len(self.dataset.features))
            scores[name] = consensus(by_budget.values()) if runs else nothing
        return scores

    def scores(self) -> Floats:
        return mean_of_shares(list(self.scores_by_selector().values()))

    def validate(self, subsets: list[Subset]) -> Steps[list[Validation]]:
        budget = self.sweep_setups[0].model.budget
        return validate(self.sweep_setups, [Candidate(subset, budget) for subset in subsets])


def selector_names(methods: list[Method]) -> list[str]:
    """Name each method's selector. Methods that differ only in their tree count are one."""
    variants: dict[str, list[str]] = defaultdict(list)
    names = []
    for method in methods:
        name = f"{'floating ' if method.floating else ''}{method.search} / {method.model.label}"
        settings = method.model_dump_json(exclude={"model": {"trees"}})
        if settings not in variants[name]:
            variants[name].append(settings)
        variant = variants[name].index(settings)
        names.append(f"{name} ({variant + 1})" if variant else name)
    return names


def search(run: Run) -> Steps[None]:
    with suppress(UnscorableSplitError):
        yield from SEARCHES[run.method.search].steps(run)
        run.was_scored = True
    if math.isinf(run.loss) and run.failures and run.weights is None:
        raise run.failed(run.failures.most_common(1)[0][0])
    run.fraction = 1.0
