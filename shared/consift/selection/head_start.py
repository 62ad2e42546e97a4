"""Where a search with `start: "consensus"` begins: the best features of the runs before it."""

import math
from collections.abc import Sequence

from consift.arrays import Floats
from consift.data.subsets import Subset, ranked, subset_of
from consift.metrics import METRICS
from consift.models.base import Candidate
from consift.searches.base import Run
from consift.selection.sweep import smallest_within, validate_each
from consift.study.steps import Steps, together
from consift.study.tasks import Setup

_TOLERANCE = 0.01  # a smaller head start may have this much more error
_BUDGET_SHARE = 0.4  # the losses are averaged over all splits, so smaller forests will do
# The error changes ever less with each further feature, so larger sizes are tried more sparsely:
# each one up to 20, then about a seventh apart up to 50, and then half as many again each time.
_EVERY_SIZE_UP_TO, _FINE_UP_TO = 20, 50
_FINE_DIVISOR, _COARSE_DIVISOR = 7, 2


def head_start(
    runs: Sequence[Run], scores: Floats, final_setups: Sequence[Setup], limit: int
) -> Steps[Subset]:
    """Return the top of the consensus: as many features as either of two views needs.

    The first view scores the consensus ranking, on rows that also voted. That favours too few
    features when the signal is weak. The second scores each run's own ranking on rows that it
    never saw, but cannot tell when the consensus fills its top with near-copies.
    """
    sizes = _sizes(limit)
    keep, free = runs[0].dataset.keep, runs[0].free
    budget = math.ceil(final_setups[0].model.budget * _BUDGET_SHARE)

    def prefixes(votes: Floats) -> list[Candidate]:
        order = ranked(free, votes)
        return [Candidate(subset_of(order[:size]) | keep, budget) for size in sizes]

    agreed = prefixes(scores)
    views = [[(setup, agreed) for setup in final_setups]]
    setup_of = {setup.split: setup for setup in final_setups}
    # Weights come from training rows alone. Other votes come from the validation rows.
    if by_run := [
        (setup_of[r.setup.split], prefixes(r.weights)) for r in runs if r.weights is not None
    ]:
        views.append(by_run)
    metric = METRICS[final_setups[0].metric]
    by_view = yield from together(map(validate_each, views))
    return agreed[max(smallest_within(view, metric, _TOLERANCE) for view in by_view)].subset


def _sizes(limit: int) -> list[int]:
    sizes = [min(1, limit)]
    while (size := sizes[-1]) < limit:
        divisor = _FINE_DIVISOR if size < _FINE_UP_TO else _COARSE_DIVISOR
        sizes.append(min(size + (1 if size < _EVERY_SIZE_UP_TO else size // divisor), limit))
    return sizes
