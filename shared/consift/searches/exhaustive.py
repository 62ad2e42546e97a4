"""Score every subset, a batch at a time, and keep only the best of each size."""

import math
from itertools import accumulate, combinations, islice, takewhile

from consift.errors import InputError
from consift.mapped import Mapped
from consift.searches.base import Effort, Run, Search, improves
from consift.spec.method import Method
from consift.study.steps import Steps

MOST_SUBSETS = 2**20
"""For one run: all subsets of 20 features."""
_AT_ONCE = 4000


def exhaustive(run: Run) -> Steps[None]:
    """The smaller subset wins a tie. As in a forward search, one feature always enters."""
    free, keep = run.free, run.keep
    total, done = _cumulative_counts(len(free), run.limit)[-1], 0
    (naive_loss,) = yield from run.losses([0])
    for size in range(0 if keep else 1, run.limit + 1):
        remaining = combinations(free, size)
        while batch := list(islice(remaining, _AT_ONCE)):
            yield from run.losses(Mapped(lambda chosen: keep | sum(1 << f for f in chosen), batch))
            done += len(batch)
            run.fraction = min(done / total, 1.0)
        if best := run.best_by_size.get(size + keep.bit_count()):
            loss, subset = best
            run.note(subset, loss, features=run.dataset.names(subset))
            if improves(loss, run.loss, naive_loss):
                run.loss, run.selected = best


def _cumulative_counts(n_free: int, limit: int) -> list[int]:
    """The number of subsets with up to 0, 1, 2 ... features, for as long as that is allowed."""
    totals = accumulate(math.comb(n_free, size) for size in range(limit + 1))
    return list(takewhile(lambda total: total <= MOST_SUBSETS, totals))


def _effort(method: Method, n_free: int) -> Effort:
    limit = method.limit(n_free)
    counts = _cumulative_counts(n_free, limit)
    if len(counts) <= limit:
        raise InputError(
            f"An exhaustive search for up to {limit:,} of {n_free:,} features would score more "
            f"than {MOST_SUBSETS:,} subsets on every split. Set its `max_features` to "
            f"{max(len(counts) - 1, 1)} or less ({counts[-1] - 1:,} subsets), `ignore` some "
            "columns, or use the forward or the genetic search.",
            "methods",
        )
    return Effort(counts[-1], 1)


EXHAUSTIVE = Search(exhaustive, _effort)
