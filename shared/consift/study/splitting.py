"""The splits that a spec asks for."""

from consift.data.splits import Split
from consift.foundation.seeds import derive_seed
from consift.spec.resolved import Resolved, ResolvedSelect

_FOLDS_FOR_INTERVALS = 5


def outer_split(spec: ResolvedSelect) -> Split:
    """Without an estimate, these folds still give the errors that intervals come from."""
    return Split("kfold", spec.outer_folds or _FOLDS_FOR_INTERVALS, derive_seed(spec.seed, "outer"))


def inner_splits(spec: Resolved, within: Split | None = None) -> list[Split]:
    plan = spec.resampling
    size = {"holdout": plan.validation_share, "kfold": plan.folds}.get(plan.kind, 0)
    return [
        Split(plan.kind, size, derive_seed(spec.seed, "split", repeat), within=within)
        for repeat in range(plan.repeats)
    ]
