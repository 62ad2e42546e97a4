"""A job's answer for features that the user names, without any search."""

from collections.abc import Sequence

from consift.data.dataset import Dataset
from consift.data.splits import Split, each_fold, n_folds
from consift.data.subsets import subset_of
from consift.selection.explaining import explain, fitted_members
from consift.selection.outer_folds import n_refit_folds, outer_folds_of
from consift.selection.screening.screen import screened
from consift.selection.stack_weights import Option, models_to_stack, stacked
from consift.selection.transforms import Transforms, chosen_transforms, stated_transforms
from consift.spec.resolved import ResolvedSelect
from consift.study.choice import Member
from consift.study.estimate import Estimate, estimate_for
from consift.study.harder import harder_estimates
from consift.study.plan import Findings
from consift.study.steps import Steps


def findings_for(dataset: Dataset, spec: ResolvedSelect, order: Sequence[int]) -> Steps[Findings]:
    """Stack the job's models on the features in `order`, and score them on the job's own folds."""
    subset = subset_of(order)
    transforms = Transforms(stated_transforms(dataset, spec, raw_channels=True), [])
    if spec.procedure == "stacking":
        transforms = yield from chosen_transforms(dataset, spec, None, raw_channels=True)
    screening = yield from screened(dataset, spec, None, transforms.shared, subset, permutes=False)
    outer = outer_folds_of(dataset, spec, screening)
    splits = each_fold(dataset, outer)
    library = [Member(transforms.before(model), subset) for model in models_to_stack(dataset, spec)]
    choice = yield from stacked(
        dataset, spec, splits, [Option(m, [m] * len(splits)) for m in library]
    )

    def estimate_on(split: Split, smaller: int = 0) -> Steps[Estimate]:
        return estimate_for(dataset, spec, split, [choice] * n_folds(dataset, split), smaller)

    estimate = yield from estimate_on(
        outer, n_refit_folds(dataset, spec) if spec.outer_folds else 0
    )
    harder = yield from harder_estimates(dataset, spec, estimate, estimate_on)
    fits = yield from fitted_members(spec, choice)
    document = {
        "selected": [dataset.features[feature].name for feature in order],
        "model": choice.to_json(dataset),
        "transforms": choice.transforms_to_json(dataset),
        "estimate": estimate.to_json() | {"harder": harder.described},
        **(yield from explain(dataset, spec, choice, order, fits, estimate, screening, False)),
    }
    members = [fit and fit["stored"] for fit in fits]
    return Findings(document, estimate.held_out(), [], members, harder.held_out)
