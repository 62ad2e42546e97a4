"""Fit one model on all features; a feature's vote is how much the model uses it."""

from consift.data.subsets import ranked, subset_of
from consift.searches.base import Effort, Run, Search
from consift.spec.method import Method
from consift.study.steps import Steps


def importance(run: Run) -> Steps[None]:
    """The run's own selection, which stability counts, is the features used at least on average."""
    uses, _ = yield from run.importances(run.among)
    run.weights = uses
    order, total = ranked(run.free, uses), uses[run.free].sum()
    chosen = [f for f in order[: run.limit] if uses[f] and uses[f] * len(order) >= total]
    run.selected = subset_of(chosen) | run.keep
    (run.loss,) = yield from run.losses([run.selected])


def _effort(method: Method, n_free: int) -> Effort:
    return Effort(2, n_free)


IMPORTANCE = Search(importance, _effort)
