"""The second and third stages, on one set of training rows: screen and rank."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from consift.arrays import Floats, quantised
from consift.data.dataset import Dataset
from consift.data.splits import Split, n_folds
from consift.data.subsets import Subset, has, members, ranked, subset_of
from consift.errors import JobError
from consift.inspection.surfaces import is_small_experiment
from consift.searches.base import Run
from consift.seeds import derive_seed
from consift.selection.procedure import search
from consift.selection.screening.outcome import Screening
from consift.selection.screening.screen import screened
from consift.selection.transforms import Transforms
from consift.spec.resolved import ResolvedSelect
from consift.study.splitting import setup_for
from consift.study.steps import Steps, together

_OFFERED_TO_FORWARD = 16
"""From the top of the other searches' ranking."""


class Ranking(NamedTuple):
    transforms: Transforms
    screening: Screening
    runs: list[Run]
    """One for each of the spec's methods."""
    keep: Subset
    confirmed: list[int]
    others: list[int]
    """The eligible features that are not confirmed, best first."""

    def top(self, size: int) -> Subset:
        """Return `keep`, and so many further features."""
        return self.keep | subset_of([*self.confirmed, *self.others][:size])

    def beyond_confirmed(self, further: int, limit: int) -> Subset:
        return self.top(min(len(self.confirmed) + further, limit))


def ranking_of(
    dataset: Dataset,
    spec: ResolvedSelect,
    within: Split | None,
    transforms: Transforms,
    permutes: bool = True,
    on_screened: Callable[[Screening], None] = lambda _: None,
) -> Steps[Ranking]:
    """It sees the training rows of `within`, or all rows, and no others.

    The confirmed features come first. The searches rank the rest, by the sum of their votes.
    """
    tested = transforms.shared + ([] if is_small_experiment(dataset) else transforms.skewed)
    screening = yield from screened(dataset, spec, within, tested, dataset.keep, permutes)
    on_screened(screening)
    confirmed = [feature for feature in screening["confirmed"] if not has(dataset.keep, feature)]
    base = dataset.keep | subset_of(confirmed)
    among = base | subset_of(screening["eligible"])
    runs, share = [], spec.resampling.validation_share
    seed = derive_seed(spec.seed, "ranking", within and repr(within))
    for method in spec.methods:
        # Elimination and importance rank by a fit. Other searches need rows to score on.
        by_fit = method.search in ("elimination", "importance")
        split = Split("whole" if by_fit else "holdout", share, seed, within=within)
        setup = setup_for(spec, split, transforms.before(method.model))
        runs.append(Run(dataset, method, setup, spec.racing, base, among))
    others = members(among & ~base)
    for start in ("empty", "consensus") if len(others) > 1 else ():
        starting = [run for run in runs if run.method.start == start]
        for run in starting if start == "consensus" else ():
            run.among = base | subset_of(others[:_OFFERED_TO_FORWARD])
        yield from together(map(_search_or_abstain, starting))
        others = ranked(sorted(others), quantised(np.sum([_votes(run) for run in runs], axis=0)))
    return Ranking(transforms, screening, runs, dataset.keep, confirmed, others)


def _search_or_abstain(run: Run) -> Steps[None]:
    """A search that fails adds nothing, and the others go on without it."""
    try:
        if n_folds(run.dataset, run.setup.split):
            yield from search(run)
    except JobError as error:
        run.failures[str(error)] += 1


def _votes(run: Run) -> Floats:
    """One over the root of each feature's rank in a run, and 0 where it has no vote."""
    votes, cast = np.zeros(len(run.dataset.features)), quantised(run.votes)
    order = ranked([feature for feature in run.free if cast[feature]], cast)
    votes[order] = 1 / np.sqrt(np.arange(1, len(order) + 1))
    return votes
