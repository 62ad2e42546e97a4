"""The outer folds of a `select` job."""

from consift.data.dataset import Dataset
from consift.data.splits import Split
from consift.inspection.surfaces import is_small_experiment, n_settings
from consift.selection.screening.outcome import Screening
from consift.spec.resolved import ResolvedSelect
from consift.study.plan import Kind
from consift.study.splitting import USUAL_FOLDS, outer_split

_MOST_FOLDS = 40


def with_outer_folds(dataset: Dataset, spec: Kind) -> Kind:
    """Return the spec with its number of outer folds filled in."""
    if not isinstance(spec, ResolvedSelect) or spec.outer_folds is not None:
        return spec
    return spec.model_copy(update={"outer_folds": _usual_count(dataset, spec)})


def outer_folds_of(dataset: Dataset, spec: ResolvedSelect, screening: Screening | None) -> Split:
    """Where groups are left out singly, replicates that prove independent runs are, too."""
    outer = outer_split(spec)._replace(size=spec.outer_folds or _usual_count(dataset, spec))
    if outer.size < dataset.n_groups or spec.group_columns:
        return outer
    is_independent = screening and screening["replicates_are_runs"]
    if is_independent and dataset.n_groups == n_settings(dataset) < len(dataset.y):
        return outer._replace(size=min(len(dataset.y), _MOST_FOLDS), new="run")
    return outer


def n_refit_folds(dataset: Dataset, spec: ResolvedSelect) -> int:
    """A stack takes several fits for each, and with many groups it gains little from them."""
    if spec.procedure == "consensus":
        return 20
    return 10 if dataset.n_groups <= 2000 and not is_small_experiment(dataset) else 0


def _usual_count(dataset: Dataset, spec: ResolvedSelect) -> int:
    """A small experiment that lacks a fifth of its runs is another design, so it leaves out one."""
    if spec.procedure == "stacking" and is_small_experiment(dataset):
        return min(max(dataset.n_groups, 2), _MOST_FOLDS)
    return USUAL_FOLDS
