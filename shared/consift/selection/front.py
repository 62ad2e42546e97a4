"""The Pareto front of error against the number of features.

The searches' scores come from different splits and models, so they only nominate subsets. One
model then scores the nominees on the same splits.
"""

import math
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np

from consift.arrays import coarse
from consift.data.splits import Split
from consift.data.subsets import Subset, has, members, ranked, size_besides, subset_of
from consift.errors import JobError
from consift.models.base import Candidate
from consift.models.spec import ModelSpec
from consift.searches import SEARCHES
from consift.searches.base import Run
from consift.selection.procedure import Procedure, search
from consift.selection.sweep import Validation, subsets_by_threshold, validate
from consift.spec.method import Method
from consift.study.choice import Choice
from consift.study.splitting import setup_for
from consift.study.steps import Steps
from consift.study.tasks import Setup

_NOMINEES_OF_RUNS = 3
"""Of each size: the subsets that most runs found best."""
_SMALL = 6
"""Sizes up to this are nominated first, as a user is likeliest to want them."""
# Subsets to score besides the sweep's: a twentieth of the candidates of one split's runs. A cheap
# job may spend a third, within these bounds.
_SHARE_OF_THE_SEARCH, _SHARE_OF_A_CHEAP_SEARCH = 0.05, 1 / 3
_FURTHER_SUBSETS_OF_A_CHEAP_SEARCH = 2, 10
_MOST_SPLITS_OF_A_BLEND = 5
_MOST_STEPS, _FOLDS_OF_STEPS = 19, 3
"""Of the forward search in `_stepwise`. 19 is one of the sizes of `_sizes_below`."""
_TREES_TO_NOMINATE, _TREES_OF_A_BLEND = 20, 40
_GAIN_GIVEN_UP, _AS_GOOD = 0.05, 0.01
"""The knee gives up this share of the best point's gain over the mean, or this of its error."""
_ROUNDING = 1e-9


def front_of(procedure: Procedure, choice: Choice) -> Steps[list[dict[str, Any]]]:
    if not choice.subset:
        return []
    scored = _of_a_blend if procedure.spec.blends else _of_thresholds
    try:
        setups, found = yield from scored(procedure, choice)
        (nothing,) = yield from validate(setups, [Candidate(0, 1)])
    except JobError:  # the metric has no value on the splits that the front uses
        return []
    naive, least, points = nothing.error(procedure.metric), math.inf, []
    for validation in _best_by_size(procedure, found):
        if (error := validation.error(procedure.metric)) < least - _ROUNDING * naive:
            least = error
            points.append(validation)
    good = least + max(_GAIN_GIVEN_UP * (naive - least), _AS_GOOD * least)
    knee = next((point for point in points if point.error(procedure.metric) <= good), None)
    # Within a point, first the features that smaller points have.
    features, merits = procedure.dataset.features, coarse(procedure.scores())
    for point in points:
        merits[members(point.candidate.subset)] += 1
    return [
        {
            "features": [features[f].name for f in ranked(members(point.candidate.subset), merits)],
            "score": point.to_json()["score"],
            "knee": point is knee,
            "model": setups[0].model.name,
        }
        for point in points
    ]


def _of_thresholds(
    procedure: Procedure, choice: Choice
) -> Steps[tuple[list[Setup], list[Validation]]]:
    """The final model has scored every threshold already. Only a few further subsets are added."""
    keep = procedure.dataset.keep
    scores = [procedure.scores(), *procedure.scores_by_selector().values()]
    swept = {choice.subset, *(own for by in scores for own in subsets_by_threshold(by, keep))}
    most, n_free = max(run.limit for run in procedure.runs), len(procedure.runs[0].free)
    small = range(min(most, _SMALL) + 1)
    nominees = [
        _confirmed(procedure),
        _tops_of_rankings(procedure, [1])[0],
        *_found_by_runs(procedure, small, 1),
        *_tops_of_rankings(procedure, small)[: len(small)],
        *_found_by_runs(procedure, small, _NOMINEES_OF_RUNS),
        *_found_by_runs(procedure, range(most + 1), 1),
        *_tops_of_rankings(procedure, small),
    ]
    effort = sum(SEARCHES[m.search].effort(m, n_free).candidates for m in procedure.spec.methods)

    def allowed(subsets: Iterable[Subset]) -> list[Subset]:
        return [own for own in subsets if own and size_besides(own, keep) <= most]

    further = [own for own in allowed(dict.fromkeys(nominees)) if own not in swept]
    allowance = np.clip(_SHARE_OF_A_CHEAP_SEARCH * effort, *_FURTHER_SUBSETS_OF_A_CHEAP_SEARCH)
    further = further[: round(max(allowance, _SHARE_OF_THE_SEARCH * effort))]
    return procedure.sweep_setups, (yield from procedure.validate(allowed(sorted(swept)) + further))


def _of_a_blend(
    procedure: Procedure, choice: Choice
) -> Steps[tuple[list[Setup], list[Validation]]]:
    """A quick model picks a subset of each size, and the blend's main model scores it.

    Larger subsets than the choice have lost already, in a fairer test than this one.
    """
    n_splits = min(math.ceil(len(procedure.sweep_setups) / 2), _MOST_SPLITS_OF_A_BLEND)
    quick, model = procedure.sweep_setups[:n_splits], choice.members[0].model
    keep = procedure.dataset.keep
    limit, sure = (size_besides(own, keep) for own in (choice.subset, _confirmed(procedure)))
    sizes = sorted({*_sizes_below(limit), min(sure, limit)} - {limit})
    stepwise = yield from _stepwise(procedure, choice, sizes)
    searched = _found_by_runs(procedure, sizes, _NOMINEES_OF_RUNS)
    nominees = {*_tops_of_rankings(procedure, sizes), *searched, *stepwise} - {0}
    per_size = Counter(subset.bit_count() for subset in nominees)
    subsets = sorted(subset for subset in nominees if per_size[subset.bit_count()] == 1)
    contested = [Candidate(own, _TREES_TO_NOMINATE) for own in sorted(nominees - {*subsets})]
    picked = _best_by_size(procedure, (yield from validate(quick, contested)))
    subsets += [*(own.candidate.subset for own in picked), choice.subset]
    setups = [replace(own, model=model) for own in quick]
    budget = min(model.budget, _TREES_OF_A_BLEND)
    return setups, (yield from validate(setups, [Candidate(own, budget) for own in subsets]))


def _stepwise(procedure: Procedure, choice: Choice, sizes: Sequence[int]) -> Steps[list[Subset]]:
    """A forward search by least squares: the top of a ranking of channels holds near copies."""
    dataset, spec, kept = procedure.dataset, procedure.spec, procedure.dataset.keep.bit_count()
    if dataset.classes or choice.subset.bit_count() <= 2 * _SMALL:
        return []
    model = ModelSpec(name="linear")
    method = Method(search="forward", model=model, max_features=_MOST_STEPS)
    seed = spec.seed % 2**32  # a split takes 32 bits, and a job 63
    setup = setup_for(spec, Split("kfold", _FOLDS_OF_STEPS, seed), model)
    run = Run(dataset, method, setup, False, dataset.keep, choice.subset)
    with suppress(JobError):
        yield from search(run)
    return [subset for size, (_, subset) in run.best_by_size.items() if size - kept in sizes]


def _confirmed(procedure: Procedure) -> Subset:
    assert procedure.screened
    return procedure.dataset.keep | subset_of(procedure.screened.confirmed)


def _sizes_below(limit: int) -> Iterator[int]:
    """0, 1, 2, 3, 4, 6, 9, 13 and so on."""
    size = 0
    while size < limit:
        yield size
        size += max(1, size // 2)


def _tops_of_rankings(procedure: Procedure, sizes: Sequence[int]) -> list[Subset]:
    """The top of each ranking: that of the test of chance, the consensus, each selector's."""
    assert procedure.screened
    keep, overall = procedure.dataset.keep, coarse(procedure.scores())
    free = ranked(members(procedure.dataset.everything & ~keep), overall)
    by_selector = procedure.scores_by_selector().values()
    rankings = [free, *(ranked(free, coarse(own)) for own in by_selector)]
    confirmed = [feature for feature in procedure.screened.confirmed if not has(keep, feature)]
    rankings.insert(0, list(dict.fromkeys([*confirmed, *free])))
    return [keep | subset_of(ranking[:size]) for ranking in rankings for size in sizes]


def _found_by_runs(procedure: Procedure, sizes: Sequence[int], each: int) -> list[Subset]:
    """Of each size besides `keep`, the subsets that most runs found best."""
    kept = procedure.dataset.keep.bit_count()
    votes = defaultdict[int, Counter[Subset]](Counter)
    for run in procedure.runs:
        for size, (_, subset) in run.best_by_size.items():
            votes[size - kept][subset] += 1
    return [subset for size in sizes for subset, _ in votes[size].most_common(each)]


def _best_by_size(procedure: Procedure, found: Sequence[Validation]) -> list[Validation]:
    """Smallest first. One that could not be fitted is left out."""
    errors = coarse(np.array([validation.error(procedure.metric) for validation in found]))
    best: dict[int, Validation] = {}
    for at in np.argsort(errors, kind="stable").tolist():
        if math.isfinite(errors[at]):
            best.setdefault(found[at].candidate.subset.bit_count(), found[at])
    return [best[size] for size in sorted(best)]
