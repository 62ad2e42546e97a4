"""What the searches find on some training rows: for each, nested subsets from small to large."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import chain

import numpy as np

from consift.arrays import coarse
from consift.data.dataset import Dataset
from consift.data.splits import Split, n_folds
from consift.data.subsets import Subset, members, ranked, subset_of
from consift.errors import JobError
from consift.searches.base import Run
from consift.seeds import derive_seed
from consift.selection.procedure import search
from consift.selection.screening.screening_step import Screened, screened
from consift.spec.method import Method
from consift.spec.resolved import ResolvedSelect
from consift.study.splitting import setup_for
from consift.study.steps import Steps, together

_VALIDATION_SHARE = 0.3
_OFFERED_TO_FORWARD = 12
"""From the top of each other search's ranking."""


@dataclass(eq=False)
class Ladders:
    """Every rung holds the confirmed features, and rung `n` has up to `n` others.

    The searches see the training rows of `within` and no others, so its held-out rows can judge.
    """

    dataset: Dataset
    spec: ResolvedSelect
    within: Split | None
    runs: list[Run] = field(default_factory=list)
    """One per method."""
    _rankings: dict[Run, list[int]] = field(default_factory=dict)
    _base: Subset = 0

    def climb(self, found: Screened, own_rows: bool) -> Steps[None]:
        """`found` is of these `own_rows`, or else of the wider rows that they are a part of.

        A small design with a few runs missing may confirm nothing, and could then judge no model.
        It takes what the wider rows confirm.
        """
        keep, confirmed = self.dataset.keep, found.confirmed
        if not own_rows:
            found = yield from screened(self.spec, self.within, twins=False)
        sure = [feature for feature in found.confirmed or confirmed if feature not in members(keep)]
        self._base = keep | subset_of(sure[: most_features(self.spec)])
        among = self._base | (found.eligible if found.signal or not own_rows else 0)
        self.runs = [self._run(method, among) for method in self.spec.methods]
        first = [run for run in self.runs if run.method.start == "empty"]
        later = [run for run in self.runs if run.method.start == "consensus"]
        yield from together(map(self._rank, first))
        tops = (self._rankings[run][:_OFFERED_TO_FORWARD] for run in first)
        offered = self._base | subset_of(chain.from_iterable(tops))
        for run in later:
            run.among = offered
        yield from together(map(self._rank, later))

    def agree_with(self, others: Sequence["Ladders"]) -> None:
        """Rank by the consensus of these runs and the others', which is steadier than one run."""
        for at, run in enumerate(self.runs):
            if run.method.search == "elimination" and self._rankings[run]:
                votes = np.sum([own.runs[at].votes for own in (self, *others)], axis=0)
                self._rankings[run] = ranked(run.free, coarse(votes))

    def rung(self, method: int, size: int) -> Subset:
        room = most_features(self.spec) - (self._base & ~self.dataset.keep).bit_count()
        return self._base | subset_of(self._rankings[self.runs[method]][: min(size, room)])

    def _run(self, method: Method, among: Subset) -> Run:
        seed = derive_seed(self.spec.seed, "ladder", self.within and repr(self.within))
        ranks = method.search in RANKING_SEARCHES
        split = Split("whole" if ranks else "holdout", _VALIDATION_SHARE, seed, within=self.within)
        setup = setup_for(self.spec, split, method.model)
        return Run(self.dataset, method, setup, self.spec.racing, self._base, among)

    def _rank(self, run: Run) -> Steps[None]:
        """A search that fails adds nothing, and the others go on without it."""
        self._rankings[run] = []
        if not (run.free and n_folds(self.dataset, run.setup.split)):
            return
        try:
            yield from search(run)
        except JobError as error:
            run.failures[str(error)] += 1
            return
        pool = run.free if run.method.search == "elimination" else members(run.selected & ~run.keep)
        self._rankings[run] = ranked(pool, coarse(np.asarray(run.votes)))


RANKING_SEARCHES = ("elimination", "importance")
"""These need no validation rows of their own."""


def most_features(spec: ResolvedSelect) -> int:
    """The most that a selection may have besides `keep`."""
    return max(method.max_features or 2**62 for method in spec.methods)


def rung_sizes(method: Method, n_features: int) -> list[int]:
    """Elimination ranks all features, so it can be cut anywhere. Other searches choose a set."""

    def doubling() -> Iterator[int]:
        size = 1
        while size < n_features:
            yield size
            size *= 2

    return [0, *(doubling() if method.search == "elimination" else ()), n_features]
