"""Explaining a choice: its features' effects and equations, and the features that are like them."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from consift.arrays import with_nulls
from consift.data.dataset import Dataset
from consift.data.subsets import has, members
from consift.inspection.axes import checked_rows
from consift.inspection.describing import Evidence
from consift.inspection.effect_outputs import EffectCurves, MemberEffects, OfMember, SimilarFeatures
from consift.inspection.equations import Equations
from consift.inspection.surfaces import is_small_experiment
from consift.models.base import Candidate, Failure
from consift.models.spec import ModelSpec
from consift.results.parts import Equation
from consift.selection.screening.outcome import Screening
from consift.selection.stack_weights import SURFACE_COLUMNS, SURFACE_ROWS
from consift.spec.resolved import Resolved
from consift.study.choice import Choice, Member
from consift.study.estimate import Estimate
from consift.study.final import ALL_ROWS
from consift.study.splitting import setup_for
from consift.study.steps import Steps, ask, ask_about, together


def fitted_members(spec: Resolved, choice: Choice) -> Steps[list[OfMember | None]]:
    """Fit each member on all rows, once: to store it, and for its local effects."""

    def fit(member: Member) -> Steps[OfMember | None]:
        setup = setup_for(spec, ALL_ROWS, member.model)
        output = MemberEffects(members(choice.subset))
        (outcome,) = yield from ask(setup, output, [Candidate(member.subset, member.model.budget)])
        return None if isinstance(outcome, Failure) else outcome

    return together(map(fit, choice.members))


def explain(
    dataset: Dataset,
    spec: Resolved,
    choice: Choice,
    order: Sequence[int],
    fits: Sequence[OfMember | None],
    estimate: Estimate,
    screening: Screening,
    was_searched: bool = True,
) -> Steps[dict[str, Any]]:
    """Return `effects`, `interactions`, `equations`, `stand_ins` and `spectra`.

    `order` has the choice's features, the most important first.
    """

    def evidence(feature: int) -> tuple[int, Evidence]:
        is_confirmed = feature in screening["confirmed"]
        is_picked = was_searched and not (is_confirmed or has(dataset.keep, feature))
        # Benjamini and Yekutieli's (2005) allowance for intervals that follow a selection.
        share = len(order) / len(dataset.features) if is_picked else 1.0
        return feature, Evidence(is_confirmed, feature in screening["labels"], share)

    setup = setup_for(spec, ALL_ROWS, ModelSpec())
    parts: list[Steps[Any]] = [
        ask_about(setup, SimilarFeatures(screening["labels"]), choice.subset)
    ]
    if order and all(fits):
        weights = np.array([member.weight for member in choice.members])
        held_out = estimate.held_out()
        predicted = np.full_like(dataset.y, np.nan)
        predicted[held_out.rows] = held_out.predicted
        curves = EffectCurves(
            local=with_nulls(weights @ np.array([fit["local"] for fit in fits if fit], float)),
            fitted=with_nulls(weights @ np.array([fit["fitted"] for fit in fits if fit], float)),
            held_out=with_nulls(predicted[checked_rows(dataset, spec.seed)].ravel()),
            labels=[] if is_small_experiment(dataset) else screening["labels"],  # Blocks are fixed.
            evidence=list(map(evidence, order)),
            products=screening["products"],
        )
        setup = setup_for(spec, ALL_ROWS, ModelSpec(transforms=choice.members[0].model.transforms))
        parts += [
            ask_about(setup, curves, choice.subset),
            _equations(dataset, spec, choice, estimate),
        ]
    explained: dict[str, Any] = {"effects": [], "interactions": [], "equations": []}
    for part in (yield from together(parts)):
        explained |= part
    return explained


def _equations(
    dataset: Dataset, spec: Resolved, choice: Choice, estimate: Estimate
) -> Steps[dict[str, list[Equation]]]:
    """Where other models predict, an equation is given if its Q² is no worse than their R²."""
    surfaces = [m.model for m in choice.members if m.model.name == "response_surface"]
    is_the_model = len(surfaces) == len(choice.members)
    width = len(dataset.columns_of(choice.subset))
    is_simple = len(dataset.y) <= SURFACE_ROWS and width <= SURFACE_COLUMNS
    if dataset.classes or choice.preprocesses or not (is_the_model or is_simple):
        return {}
    transforms = min((member.model.transforms for member in choice.members), key=len)
    model = surfaces[0] if surfaces else ModelSpec(transforms=transforms)
    among = dataset.everything if is_small_experiment(dataset) else choice.subset
    output = Equations(members(choice.subset))
    equations = (yield from ask_about(setup_for(spec, ALL_ROWS, model), output, among))["equations"]
    r2 = estimate.to_json()["selected"]["r2"]
    wanted = [
        e for e in equations if is_the_model or (e["q2"] or 0) > max(r2[e["target"]] or 0, 0) - 0.02
    ]
    return {"equations": wanted}
