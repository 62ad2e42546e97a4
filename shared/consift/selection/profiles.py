"""The first paper's outputs: baseline, profiles, best subsets and reduction per family."""

from typing import Any

from consift.arrays import Floats
from consift.data.dataset import Dataset
from consift.data.subsets import Subset, size_besides, subset_of
from consift.models.base import Candidate
from consift.models.lookup import model_for
from consift.selection.procedure import Procedure
from consift.selection.sweep import (
    THRESHOLDS,
    Validation,
    smallest_within,
    subsets_by_threshold,
    validate,
)
from consift.study.choice import Choice
from consift.study.steps import Steps, together

OVERALL = "consensus"


def paper_outputs(procedure: Procedure, choice: Choice) -> Steps[dict[str, Any]]:
    """Return those keys of a result. Their scores flatter: the same rows cast the votes."""
    dataset = procedure.dataset
    scores = {OVERALL: procedure.scores()} | procedure.scores_by_selector()
    baseline = yield from _by_tree_count(procedure, dataset.everything)
    by_selector = yield from together(
        _selector(procedure, name, of_selector, choice if name == OVERALL else None)
        for name, of_selector in scores.items()
    )
    best = {row["selector"]: subset for _, row, subset in by_selector}
    return {
        "baseline": [_with_trees(procedure, validation) for validation in baseline],
        "profiles": [profile for profile, _, _ in by_selector],
        "best_subsets": [row for _, row, _ in by_selector],
        "families": [_family(dataset, name, best) for name in dataset.families],
    }


def _selector(
    procedure: Procedure, name: str, scores: Floats, choice: Choice | None
) -> Steps[tuple[dict[str, Any], dict[str, Any], Subset]]:
    """Return one selector's profile, the row for its best subset, and that subset."""
    dataset = procedure.dataset
    subsets = subsets_by_threshold(scores, dataset.keep)
    sweep = yield from procedure.validate(subsets)
    profile = {
        "selector": name,
        "model": procedure.sweep_setups[0].model.name,
        "threshold": list(THRESHOLDS),
        "n_features": [subset.bit_count() for subset in subsets],
        "percent_removed": [_percent_removed(subset, dataset.everything) for subset in subsets],
        "score": [validation.to_json()["score"] for validation in sweep],
    }
    if choice is None:
        best = smallest_within(sweep, procedure.metric)
        choice = Choice.of(procedure.sweep_setups[0].model, subsets[best], THRESHOLDS[best])
    by_trees = yield from _by_tree_count(procedure, choice.subset)
    row = {
        "selector": name,
        "threshold": choice.threshold,
        **_with_trees(procedure, min(by_trees, key=lambda v: v.error(procedure.metric))),
        "percent_removed": _percent_removed(choice.subset, dataset.everything),
        "features": dataset.names(choice.subset),
    }
    return profile, row, choice.subset


def _by_tree_count(procedure: Procedure, subset: Subset) -> Steps[list[Validation]]:
    """Ten sizes of one forest: 10, 20, ... 100 trees."""
    model = procedure.sweep_setups[0].model
    tenths = range(1, 11) if model_for(model).has_budget else [10]
    counts = sorted({-(-model.budget * tenth // 10) for tenth in tenths})
    return validate(procedure.sweep_setups, [Candidate(subset, trees) for trees in counts])


def _with_trees(procedure: Procedure, validation: Validation) -> dict[str, Any]:
    has_budget = model_for(procedure.sweep_setups[0].model).has_budget
    return {"trees": validation.candidate.budget if has_budget else None, **validation.to_json()}


def _family(dataset: Dataset, name: str, best: dict[str, Subset]) -> dict[str, Any]:
    family = subset_of(dataset.families[name])
    removed = {selector: _percent_removed(subset, family) for selector, subset in best.items()}
    return {
        "name": name,
        "features": family.bit_count(),
        "selected": dataset.names(best[OVERALL] & family),
        "percent_removed": removed.pop(OVERALL),
        "percent_removed_by_selector": removed,
    }


def _percent_removed(subset: Subset, among: Subset) -> float | None:
    return 100 * size_besides(among, subset) / among.bit_count() if among else None
