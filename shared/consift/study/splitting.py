"""The splits that a spec asks for."""

from consift.data.dataset import Dataset
from consift.data.splits import Split, each_fold, folds, looks_ahead, n_folds
from consift.errors import InputError
from consift.models.spec import ModelSpec
from consift.seeds import derive_seed
from consift.spec.resolved import Resolved, ResolvedSelect
from consift.study.tasks import Setup

USUAL_FOLDS = 5


def setup_for(spec: Resolved, split: Split, model: ModelSpec) -> Setup:
    return Setup(split, model, spec.metric, spec.seed, spec.f2_cutoff)


def outer_split(spec: Resolved) -> Split:
    """Without an estimate, these folds still give the errors that intervals come from."""
    asked = spec.outer_folds if isinstance(spec, ResolvedSelect) else 0
    return Split("kfold", asked or USUAL_FOLDS, derive_seed(spec.seed, "outer"))


def sample_of(spec: Resolved, most_rows: int, within: Split | None) -> Split:
    return Split("sample", most_rows, derive_seed(spec.seed, "sample"), within=within)


def inner_splits(spec: Resolved, within: Split | None = None) -> list[Split]:
    plan = spec.resampling
    size = {"holdout": plan.validation_share, "kfold": plan.folds}.get(plan.kind, 0)
    listed = tuple((tuple(train), tuple(scored)) for train, scored in plan.splits)
    # In time there is just one way to deal folds.
    repeats = 1 if spec.order and plan.kind != "holdout" else plan.repeats
    return [
        Split(plan.kind, size, derive_seed(spec.seed, "split", repeat), None, within, None, listed)
        for repeat in range(repeats)
    ]


def remaining_parts(dataset: Dataset, spec: Resolved, within: Split | None) -> list[Split]:
    """Return a fold for each of the table's five parts that `within` trains on, if it has parts.

    Part j inside outer fold i trains on the same rows as part i inside j. The two are one split,
    which holds out both parts, so that its models are fitted once.
    """
    parts = outer_split(spec)._replace(size=USUAL_FOLDS)
    each = [] if looks_ahead(dataset, parts) else each_fold(dataset, parts)
    if within not in each:
        return [] if within else each
    i, n = each.index(within), len(each)
    # Neighbours first, so that two folds that stop early have chosen each other.
    others = sorted(set(range(n)) - {i}, key=lambda j: min((i - j) % n, (j - i) % n))
    return [each[min(i, j)]._replace(also=max(i, j)) for j in others]


def can_split_again(dataset: Dataset, outer: Split) -> bool:
    """Whether each fold has training rows that can be split in their turn."""
    return n_folds(dataset, outer) > 0 and all(
        len(set(dataset.groups[next(folds(dataset, fold)).train].tolist())) > 1
        and n_folds(dataset, Split("kfold", 2, within=fold)) > 0
        for fold in each_fold(dataset, outer)
    )


def check_splits(dataset: Dataset, spec: Resolved) -> None:
    if n_folds(dataset, inner_splits(spec)[0]):
        return
    if spec.resampling.kind == "listed":
        raise InputError("No listed split has both training and scoring rows.", "resampling")
    raise InputError(
        "Every group of rows begins at the same time, so none is later than another. Leave out "
        "`order`, or set `group` to false to predict later rows of the same groups.",
        "order",
    )
