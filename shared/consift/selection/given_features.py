"""A job's answer for features that the user names, without any search."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from consift.arrays import Floats
from consift.data.dataset import Dataset
from consift.data.splits import Split, each_fold, folds, looks_ahead, n_folds
from consift.data.subsets import Subset, subset_of
from consift.inspection.explaining import effects_of, probed_with_effects
from consift.models.base import Candidate
from consift.models.spec import ModelSpec
from consift.selection.judging import Judge
from consift.spec.resolved import Resolved
from consift.study.choice import Choice, Member
from consift.study.estimate import Estimate, estimate_for
from consift.study.harder import harder_estimates
from consift.study.outputs import HeldOutPredictions
from consift.study.plan import Findings
from consift.study.splitting import setup_for
from consift.study.steps import Steps, ask, together


def findings_for(
    dataset: Dataset,
    spec: Resolved,
    order: Sequence[int],
    models: Sequence[ModelSpec],
    outer: Split,
    smaller_folds: int,
    labels: list[int],
) -> Steps[Findings]:
    """Blend `models` on the features in `order`. The rest is as for `estimate_for`."""
    # On the estimate's own folds, the chosen models need no further fits. With many of those,
    # the models that are not chosen would cost more than that saves.
    shared = smaller_folds == 2 * outer.size and not looks_ahead(dataset, outer)
    splits = each_fold(dataset, outer._replace(size=smaller_folds) if shared else outer)
    choice = yield from _blend(dataset, spec, subset_of(order), models, splits)

    def estimate_on(split: Split, smaller: int = 0) -> Steps[Estimate]:
        return estimate_for(dataset, spec, split, [choice] * n_folds(dataset, split), smaller)

    usual = yield from estimate_on(outer, smaller_folds)
    harder = yield from harder_estimates(dataset, spec, usual, labels, estimate_on)
    probed = yield from probed_with_effects(spec, choice)
    effects = yield from effects_of(dataset, spec, order, probed, usual.held_out(), labels)
    document: dict[str, Any] = {
        "selected": [dataset.features[feature].name for feature in order],
        "model": choice.to_json(dataset),
        "estimate": usual.to_json() | {"harder": harder.described},
    }
    return Findings(document | effects, usual.held_out(), [], probed.probes, harder.held_out)


def _blend(
    dataset: Dataset,
    spec: Resolved,
    subset: Subset,
    models: Sequence[ModelSpec],
    splits: Sequence[Split],
) -> Steps[Choice]:
    """The weights that suited the job's own features may not suit these."""
    if len(models) == 1:
        return Choice.of(models[0], subset)

    def predict(model: ModelSpec, split: Split) -> Steps[Floats]:
        setup = setup_for(spec, split, model)
        (found,) = yield from ask(setup, HeldOutPredictions(), [Candidate(subset, model.budget)])
        if isinstance(found, dict):
            return np.array(found["predicted"])
        return np.full_like(dataset.y[next(folds(dataset, split)).held_out].T, np.nan)

    found = yield from together(together([predict(m, own) for own in splits]) for m in models)
    judge, predicted = Judge(dataset, spec, splits), [np.hstack(own) for own in found]
    weights = judge.blend(predicted, [subset] * len(models), subset.bit_count())
    blend = (Member(m, subset, weight) for m, weight in zip(models, weights, strict=True) if weight)
    return Choice(tuple(sorted(blend, key=lambda member: -member.weight)))
