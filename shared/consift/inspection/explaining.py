"""Explaining a choice: its features' effects, and the features that are like them."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from consift.arrays import with_nulls
from consift.data.dataset import Dataset
from consift.data.subsets import has, members, subset_of
from consift.inspection.axes import checked_rows
from consift.inspection.effect_outputs import EffectCurves, MemberEffects, SimilarFeatures
from consift.inspection.shape import Standing
from consift.models.base import Candidate
from consift.models.spec import ModelSpec
from consift.results.record import HeldOut
from consift.spec.resolved import Resolved
from consift.study.choice import Choice, Member
from consift.study.final import ALL_ROWS
from consift.study.splitting import setup_for
from consift.study.steps import Steps, ask, ask_about, together


class Probed(NamedTuple):
    probes: list[Any]
    """As `choice.probed` returns them."""
    of_blend: dict[str, list[float | None]] | None
    """Its `local` effects and `fitted` values, unless a member could not be fitted."""


def probed_with_effects(spec: Resolved, choice: Choice) -> Steps[Probed]:
    """Fit each member once, for its probe and its local effects. A blend's are the weighted sum."""

    def of_member(member: Member) -> Steps[dict[str, Any]]:
        setup, candidate = (
            setup_for(spec, ALL_ROWS, member.model),
            Candidate(member.subset, member.model.budget),
        )
        (found,) = yield from ask(setup, MemberEffects(members(choice.subset)), [candidate])
        return dict(found) if isinstance(found, dict) else {}

    found = yield from together(map(of_member, choice.members))
    probes = [own.get("predicted") for own in found]
    if not all(found):
        return Probed(probes, None)
    weights = np.array([[member.weight] for member in choice.members])
    of_blend = {
        key: with_nulls((weights * np.array([own[key] for own in found], float)).sum(axis=0))
        for key in ("local", "fitted")
    }
    return Probed(probes, of_blend)


def effects_of(
    dataset: Dataset,
    spec: Resolved,
    order: Sequence[int],
    probed: Probed,
    held_out: HeldOut,
    labels: Sequence[int],
    confirmed: Sequence[int] | None = None,
) -> Steps[dict[str, Any]]:
    """Return `effects`, `interactions`, `stand_ins` and `spectra` for the features in `order`.

    Without `confirmed`, no search has picked them.
    """

    def standing(feature: int) -> Standing:
        is_confirmed = feature in (confirmed or ())
        is_picked = not (confirmed is None or is_confirmed or has(dataset.keep, feature))
        # Benjamini and Yekutieli's allowance for intervals that are reported after a selection.
        strictness = len(order) / len(dataset.features) if is_picked else 1.0
        return Standing(is_confirmed, feature in labels, strictness)

    setup, subset = setup_for(spec, ALL_ROWS, ModelSpec()), subset_of(order)
    parts: list[Steps[Any]] = [ask_about(setup, SimilarFeatures(list(labels)), subset)]
    if order and probed.of_blend:
        predicted = np.full_like(dataset.y, np.nan)
        predicted[held_out.rows] = held_out.predicted
        checked = with_nulls(predicted[checked_rows(dataset)].ravel())
        standings = [(feature, *standing(feature)) for feature in order]
        curves = EffectCurves(
            probed.of_blend["local"], probed.of_blend["fitted"], checked, list(labels), standings
        )
        parts.append(ask_about(setup, curves, subset))
    found = yield from together(parts)
    return {"effects": [], "interactions": []} | {k: v for own in found for k, v in own.items()}
