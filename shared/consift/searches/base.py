"""What a search is, and the run that it works in."""

import math
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import numpy as np

from consift.arrays import Floats, to_six_digits
from consift.data.dataset import Dataset
from consift.data.subsets import Subset, as_masks, members, neighbours, size_besides
from consift.errors import JobError
from consift.metrics import METRICS
from consift.models.base import Failure
from consift.models.lookup import model_for
from consift.spec.method import Method
from consift.study.outputs import FeatureImportances
from consift.study.steps import Steps, ask_about, at_budget, scores
from consift.study.tasks import UNSCORABLE, Setup

_FINALISTS = 10
"""So many candidates survive every round of a race."""
_LEAST_BUDGET = 5
"""Fewer trees rank candidates too poorly for a round."""
_ROUNDING = 1e-9


class UnscorableSplitError(Exception):
    """Ends a run whose split cannot tell candidates apart. The other runs go on without it."""


@dataclass(eq=False)
class Run:
    """One search on one split. The search asks it for losses, and leaves its findings here."""

    dataset: Dataset
    method: Method
    setup: Setup
    racing: bool
    keep: Subset
    among: Subset
    """Every candidate has all of `keep`, and nothing outside `among`."""
    start: Subset = 0
    """The features that a forward search begins with, besides `keep`."""

    selected: Subset = 0
    loss: float = math.inf
    """Of `selected`, on the rows that chose it. Less is better, whatever the metric."""
    weights: Floats | None = None
    """A vote for each feature, if not simply 1 for each selected one."""
    history: list[dict[str, Any]] = field(default_factory=list)
    best_by_size: dict[int, tuple[float, Subset]] = field(default_factory=dict)
    """The least loss among all that it scored with a whole budget, and its subset."""
    fraction: float = 0.0
    was_scored: bool = False
    failures: Counter[str] = field(default_factory=Counter)

    @classmethod
    def of(cls, dataset: Dataset, method: Method, setup: Setup, racing: bool) -> "Run":
        return cls(dataset, method, setup, racing, dataset.keep, dataset.everything)

    @property
    def votes(self) -> Floats:
        if self.weights is not None:
            return self.weights
        mask: Floats = as_masks([self.selected], len(self.dataset.features))[0].astype(float)
        return mask

    @property
    def free(self) -> list[int]:
        """The features that may enter and leave."""
        return members(self.among & ~self.keep)

    @property
    def limit(self) -> int:
        """The most free features in a selection."""
        n_free = size_besides(self.among, self.keep)
        return self.method.limit(n_free)

    def score(self, loss: float) -> float | None:
        """Return a loss as the metric reports it."""
        return METRICS[self.setup.metric].loss(loss) if math.isfinite(loss) else None

    def note(self, subset: Subset, loss: float, **details: Any) -> None:
        """Add a step to the history that users see."""
        self.history.append({"size": subset.bit_count(), "score": self.score(loss), **details})

    def losses(
        self, subsets: Sequence[Subset], budget: int | None = None, base: Subset | None = None
    ) -> Steps[list[float]]:
        """Return each subset's loss, which is infinite if it could not be fitted."""
        setup, model = self.setup, model_for(self.setup.model)
        if setup.split.kind == "whole":  # a run that only ranks has no rows to score on
            raise UnscorableSplitError
        if base is not None and model.steps_from_base:
            setup = replace(setup, base=members(base))
        outcomes = yield from scores(setup, at_budget(subsets, budget or setup.model.budget))
        if UNSCORABLE in outcomes:
            raise UnscorableSplitError
        self.failures.update(outcome.cause for outcome in outcomes if isinstance(outcome, Failure))
        sign = METRICS[setup.metric].loss(1.0)
        losses = [
            sign * outcome if isinstance(outcome, float) else math.inf for outcome in outcomes
        ]
        losses = to_six_digits(np.array(losses)).tolist() if model.rounds_scores else losses
        if budget is None:
            for subset, loss in zip(subsets, losses, strict=True):
                if loss < self.best_by_size.get(subset.bit_count(), (math.inf, 0))[0]:
                    self.best_by_size[subset.bit_count()] = loss, subset
        return losses

    def best_step(self, base: Subset, features: Sequence[int]) -> Steps[tuple[int, float]]:
        """Return which of `features` is best to add to `base` or take from it, and the loss then.

        A race drops hopeless contenders on a part of the budget, but only whole fits decide.
        """
        contenders = list(features)
        rounds = model_for(self.setup.model).racing_rounds if self.racing else ()
        for budget_share, survivor_share in rounds:
            budget = round(self.method.model.budget * budget_share)
            survivors = max(_FINALISTS, math.ceil(len(features) * survivor_share))
            if budget >= _LEAST_BUDGET and survivors < len(contenders) * (1 - budget_share):
                losses = yield from self.losses(neighbours(base, contenders), budget, base)
                ranked = sorted(zip(losses, contenders, strict=True))
                contenders = sorted(feature for _, feature in ranked[:survivors])
        losses = yield from self.losses(neighbours(base, contenders), base=base)
        loss, feature = min(zip(losses, contenders, strict=True))
        return feature, loss

    def importances(self, subset: Subset) -> Steps[tuple[Floats, Floats]]:
        """Return each feature's uses and gains, from the training rows alone."""
        try:
            by_feature = yield from ask_about(self.setup, FeatureImportances(), subset)
        except JobError as error:
            raise self.failed(str(error)) from None
        uses, gains = both = np.zeros((2, len(self.dataset.features)))
        both[:, members(subset)] = by_feature["uses"], by_feature["gains"]
        return uses, gains

    def failed(self, cause: str) -> JobError:
        return JobError(
            f"The {self.method.search} search could not fit {self.method.model.label}: {cause}"
        )


def improves(loss: float, over: float, naive_loss: float) -> bool:
    """Whether `loss` is lower by more than rounding error, which grows with the mean's loss."""
    unit = abs(naive_loss) if math.isfinite(naive_loss) else 0.0
    return loss < over - _ROUNDING * max(unit, abs(loss))


class Effort(NamedTuple):
    """A guess, for progress and for refusing absurd jobs."""

    candidates: float
    columns: float
    """How many columns a candidate does not share with the rest of its batch."""


class Search(NamedTuple):
    steps: Callable[[Run], Steps[None]]
    effort: Callable[[Method, int], Effort]
    """From the method and the number of free features. It raises an InputError if absurd."""
