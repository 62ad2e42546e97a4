"""The whole way from rows to a selection: runs, consensus and threshold.

A job does this once on all rows, and once more inside each outer fold.
"""

import math
from collections import defaultdict
from contextlib import suppress
from typing import NamedTuple

from consift.data.dataset import Dataset
from consift.data.splits import Split
from consift.data.subsets import Subset, ranked, subset_of
from consift.evaluation.steps import Steps, together
from consift.evaluation.tasks import Setup
from consift.foundation.arrays import Floats
from consift.metrics import METRICS
from consift.models.base import Candidate
from consift.models.spec import ModelSpec
from consift.searches import SEARCHES
from consift.searches.base import Run, UnscorableSplitError
from consift.searches.method import Method
from consift.spec.resolved import Resolved, ResolvedSelect
from consift.study.consensus import consensus, mean_of_shares
from consift.study.head_start import head_start
from consift.study.splitting import inner_splits
from consift.study.sweep import (
    THRESHOLDS,
    Validation,
    smallest_within,
    subsets_by_threshold,
    validate,
)

# Features added to a head start were chosen on the rows that score them, so they must gain more.
_ADDITION_TOLERANCE = 0.005
_HANDICAP_PER_ADDITION = 0.001


class Choice(NamedTuple):
    subset: Subset
    threshold: float | None
    """None if no threshold beat the features in `keep`."""


def setup_for(spec: Resolved, split: Split, model: ModelSpec) -> Setup:
    return Setup(split, model, spec.metric, spec.seed, spec.f2_cutoff)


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


class Procedure:
    def __init__(self, dataset: Dataset, spec: ResolvedSelect, within: Split | None = None) -> None:
        self.dataset, self.spec = dataset, spec
        splits = inner_splits(spec, within)
        self.final_setups = [setup_for(spec, split, spec.final_model) for split in splits]
        self.selectors: dict[str, list[Run]] = defaultdict(list)
        for name, method in zip(selector_names(spec.methods), spec.methods, strict=True):
            setups = (setup_for(spec, split, method.model) for split in splits)
            self.selectors[name] += [Run(dataset, method, setup, spec.racing) for setup in setups]
        self.metric = METRICS[self.final_setups[0].metric]
        self.finished = False

    @property
    def runs(self) -> list[Run]:
        return [run for runs in self.selectors.values() for run in runs]

    def scores_by_selector(self) -> dict[str, Floats]:
        scores = {}
        for name, runs in self.selectors.items():
            by_trees = defaultdict(list)
            for run in runs:
                by_trees[run.method.model.trees].append(run.votes)
            scores[name] = consensus(by_trees.values())
        return scores

    def scores(self) -> Floats:
        return mean_of_shares(list(self.scores_by_selector().values()))

    def choose(self) -> Steps[Choice]:
        keep = start = self.dataset.keep
        first = [run for run in self.runs if run.method.start == "empty"]
        later = [run for run in self.runs if run.method.start == "consensus"]
        yield from together(map(_search, first))
        if later:
            limit = min(run.limit for run in later)
            start = yield from head_start(first, self.scores(), self.final_setups, limit)
            for run in later:
                run.start = start
            yield from together(map(_search, later))

        choices = self._choices(start)
        # With few groups, 70% of them may lose to the mean where all would not. The default recipe
        # leaves that verdict to the estimate, if there is one.
        if keep or not (later and self.spec.outer_folds):
            choices.append(Choice(keep, None))
        sweep = yield from self.validate([choice.subset for choice in choices])
        self.finished = True
        if not later:
            return choices[smallest_within(sweep, self.metric)]
        handicaps = [_HANDICAP_PER_ADDITION * (c.subset & ~start).bit_count() for c in choices]
        return choices[smallest_within(sweep, self.metric, _ADDITION_TOLERANCE, handicaps)]

    def _choices(self, start: Subset) -> list[Choice]:
        """The thresholds that hold the head start, and no more features than any run may have."""
        keep, scores, limit = self.dataset.keep, self.scores(), max(run.limit for run in self.runs)
        by_threshold = zip(subsets_by_threshold(scores, keep), THRESHOLDS, strict=True)
        choices = [
            Choice(subset, threshold)
            for subset, threshold in by_threshold
            if subset & start == start and (subset & ~keep).bit_count() <= limit
        ]
        if choices:
            return choices
        top = ranked(self.runs[0].free, scores)[:limit]  # a tie at the top is cut by name
        return [Choice(subset_of(top) | keep, 1.0)]

    def validate(self, subsets: list[Subset]) -> Steps[list[Validation]]:
        trees = self.spec.final_model.trees
        return validate(self.final_setups, [Candidate(subset, trees) for subset in subsets])


def _search(run: Run) -> Steps[None]:
    with suppress(UnscorableSplitError):
        yield from SEARCHES[run.method.search].steps(run)
    if math.isinf(run.loss) and run.failures and run.weights is None:
        raise run.failed(run.failures.most_common(1)[0][0])
    run.fraction = 1.0
