"""Explaining a choice: its features' effects, and the features that are like them."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from consift.data.dataset import Dataset
from consift.data.subsets import Subset, members, subset_of
from consift.effects.axes import spread_rows
from consift.evaluation.final import ALL_ROWS
from consift.evaluation.steps import Steps, outcomes, together
from consift.foundation.arrays import Floats, with_nulls
from consift.models.base import Candidate
from consift.models.spec import ModelSpec
from consift.results.record import HeldOut
from consift.spec.resolved import Resolved
from consift.study.choice import Choice, Member, final_setup
from consift.study.splitting import setup_for

# Held-out predictions travel in a task. More of them would narrow bands that are narrow already.
_MOST_ROWS, _FEWEST_ROWS, _MOST_VALUES = 3000, 500, 30_000


class Probed(NamedTuple):
    probes: list[Any]
    """As `choice.probed` returns them."""
    local: Floats | None
    """The blend's `LocalEffects` in one row, unless a member could not be fitted."""


def probed_with_effects(spec: Resolved, choice: Choice) -> Steps[Probed]:
    """Local effects are linear in the predictions, so each member can be asked by itself."""

    def ask(member: Member) -> Steps[dict[str, Any] | None]:
        setup = final_setup(spec, member.model)
        options = setup.options | {"features": members(choice.subset)}
        setup = replace(setup, output="local_effects", options=options)
        (found,) = yield from outcomes(setup, [Candidate(member.subset, member.model.budget)])
        return found if isinstance(found, dict) else None

    found = yield from together(map(ask, choice.members))
    weighted = zip(choice.members, found, strict=True)
    parts = [member.weight * np.array(own["local"]) for member, own in weighted if own]
    local = np.sum(parts, axis=0) if all(found) else None
    return Probed([own and own["predicted"] for own in found], local)


def effects_of(
    dataset: Dataset,
    spec: Resolved,
    order: Sequence[int],
    local: Floats | None,
    held_out: HeldOut,
    labels: Sequence[int],
    confirmed: Sequence[int] = (),
    of_folds: Sequence[Subset] = (),
) -> Steps[dict[str, Any]]:
    """Return `effects`, `interactions`, `stand_ins` and `spectra` for the features in `order`.

    `of_folds` are the outer folds' own selections, if they made the `held_out` predictions.
    """

    def ask(output: str, subset: Subset, **options: Any) -> Steps[dict[str, Any]]:
        setup = setup_for(spec, ALL_ROWS, ModelSpec())
        setup = replace(setup, output=output, options={"labels": list(labels), **options})
        (found,) = yield from outcomes(setup, [Candidate(subset, 1)])
        assert isinstance(found, dict)
        return found

    subset = subset_of(order)
    # A fold that lacks a confirmed feature has another in its place.
    lacking = [subset & ~subset_of(confirmed) & ~own for own in of_folds or [subset]]
    parts = [ask("likeness", subset)]
    if order and local is not None:
        most = int(np.clip(_MOST_VALUES // dataset.y.shape[1], _FEWEST_ROWS, _MOST_ROWS))
        some = spread_rows(len(held_out.rows), most)
        asked = ask(
            "effects",
            subset,
            order=list(order),
            confirmed=list(confirmed),
            local=local.tolist(),
            rows=held_out.rows[some].tolist(),
            predicted=with_nulls(held_out.predicted[some]),
            folds=(held_out.folds[some] % len(lacking)).tolist(),
            lacking=list(map(members, lacking)),
        )
        parts.append(asked)
    found = yield from together(parts)
    return {"effects": [], "interactions": []} | {k: v for own in found for k, v in own.items()}
