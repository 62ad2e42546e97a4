"""The Pareto front of error against the number of features.

Each outer fold makes its own short list of each size, so a point's score is an honest estimate.
"""

import math
from collections.abc import Sequence

from consift.arrays import quantised
from consift.data.splits import Split, n_folds
from consift.data.subsets import members, ranked, size_besides
from consift.errors import JobError
from consift.results.parts import FrontPoint
from consift.selection.procedure import Procedure
from consift.study.choice import Choice
from consift.study.estimate import Estimate, estimate_for
from consift.study.steps import Steps, together

_GAIN_GIVEN_UP, _AS_GOOD = 0.05, 0.01
"""The knee gives up this share of the best point's gain over the mean, or this of its error."""
_MOST_FILTERS = 20
"""The longest short list of raw channels."""

ScoredLists = list[tuple[Choice, Estimate]]


def scored_short_lists(
    whole: Procedure, inside: Sequence[Procedure], outer: Split
) -> Steps[ScoredLists]:
    """Without procedures `inside` the folds, all rows chose the lists, so scores flatter."""
    dataset, spec, keep = whole.dataset, whole.spec, whole.dataset.keep
    if not whole.choice.subset:
        return []
    most = (
        _MOST_FILTERS if whole.choice.preprocesses else size_besides(whole.choice.subset, keep) - 1
    )
    if spec.procedure == "consensus":  # its runs may know larger subsets than it chose
        most = max(
            most,
            *(size - keep.bit_count() for run in whole.runs for size in [0, *run.best_by_size]),
        )
    sizes, has_all = [0] if keep else [1], any(m.search == "exhaustive" for m in spec.methods)
    while sizes[-1] <= min(most, spec.feature_limit):
        sizes.append(sizes[-1] + (1 if has_all else max(1, sizes[-1] // 2)))
    lists, *by_fold = yield from together(p.short_lists(sizes[:-1]) for p in (whole, *inside))
    by_fold = by_fold or [lists] * n_folds(dataset, outer)

    def scored(at: int) -> Steps[ScoredLists]:
        try:
            estimate = yield from estimate_for(dataset, spec, outer, [fold[at] for fold in by_fold])
        except JobError:
            return []
        return [(lists[at], estimate)]

    wanted = [
        at for at, choice in enumerate(lists) if choice.subset not in (0, whole.choice.subset)
    ]
    return [point for points in (yield from together(map(scored, wanted))) for point in points]


def front_of(whole: Procedure, short_lists: ScoredLists, estimate: Estimate) -> list[FrontPoint]:
    """Return the points that beat all smaller ones. `estimate` is that of the job's own choice."""
    if whole.choice.subset and not whole.choice.preprocesses:
        short_lists = [(whole.choice, estimate), *short_lists]
    naive = estimate.error(of_baseline=True)
    least = math.inf
    points = list[tuple[Choice, Estimate]]()
    for choice, scored in sorted(short_lists, key=lambda point: point[0].subset.bit_count()):
        is_larger = not points or choice.subset.bit_count() > points[-1][0].subset.bit_count()
        if is_larger and scored.error() < least - 1e-9 * naive:
            least = scored.error()
            points.append((choice, scored))
    good = least + max(_GAIN_GIVEN_UP * (naive - least), _AS_GOOD * least)
    knee = next((choice for choice, scored in points if scored.error() <= good), None)
    # Within a point, first the features that smaller points have.
    features, merits = whole.dataset.features, quantised(whole.scores())
    for choice, _ in points:
        merits[members(choice.subset)] += 1
    return [
        FrontPoint(
            features=[features[f].name for f in ranked(members(choice.subset), merits)],
            score=score["mean"],
            estimate={"mean": score["mean"], "sd": score["sd"]} if whole.spec.outer_folds else None,
            knee=choice is knee,
            model=choice.members[0].model.name,
        )
        for choice, scored in points
        for score in [scored.to_json()["selected"]]
    ]
