"""The model that a finished job stands for, fitted again on all its rows."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np

from consift.arrays import Floats
from consift.data.subsets import Subset, subset_of
from consift.errors import InputError, JobError
from consift.models import MODELS
from consift.models.base import Candidate, Fitted
from consift.models.spec import ModelSpec
from consift.results.record import Record, cached_on_record
from consift.spec.resolved import ResolvedCompare, ResolvedSelect
from consift.spec.upgrades import upgraded_model
from consift.study.choice import Choice, Member
from consift.study.final import ALL_ROWS, fit_final, probe
from consift.study.splitting import setup_for

_SAME_WITHIN = 0.01
"""How far a refit may differ, in SDs of the target. Another CPU's rounding stays far below it."""


@cached_on_record
def final_choice(result: Record) -> Choice:
    """Return the models that predict, each with its features and its weight."""
    members = (
        Member(_model(result, own["spec"]), _subset(result, own["features"]), own["weight"])
        for own in _stored_members(result)
    )
    return Choice(tuple(members))


@cached_on_record
def final_subset(result: Record) -> Subset:
    """Return the features that a new row must have."""
    return _subset(result, result.document.get("selected"))


def final_model(result: Record) -> ModelSpec:
    """Return the model with the most weight."""
    return final_choice(result).members[0].model


@cached_on_record
def fitted_model(result: Record) -> Fitted:
    """Return the final model, which takes the columns of `final_subset`."""
    blend = Blend(result, final_choice(result))
    blend.check_against(result.provenance.get("probes") or [])
    return blend


class Blend(Fitted):
    """A choice, fitted on all rows of a job. It takes the columns of `choice.subset`."""

    def __init__(self, result: Record, choice: Choice) -> None:
        self._result, self._members, dataset = result, choice.members, result.dataset
        columns = dataset.columns_of(choice.subset)
        self._columns = [np.isin(columns, dataset.columns_of(m.subset)) for m in choice.members]
        self._candidates = [Candidate(m.subset, m.model.budget) for m in choice.members]
        with self._naming_the_model():
            self._fitted = [
                fit_final(
                    dataset,
                    setup_for(result.resolved, ALL_ROWS, member.model),
                    candidate,
                    result.resolved.kind == "compare",
                )
                for member, candidate in zip(choice.members, self._candidates, strict=True)
            ]

    def predict(self, x: Floats) -> Floats:
        parts = zip(self._members, self._fitted, self._columns, strict=True)
        with self._naming_the_model():
            found = np.sum([m.weight * fitted.predict(x[:, own]) for m, fitted, own in parts], 0)
        return np.where(np.isfinite(found), found, np.nan)

    def check_against(self, probes: list[Any]) -> None:
        """Refuse to go on if a member no longer predicts what it did when the job ended."""
        dataset = self._result.dataset
        allowed = _SAME_WITHIN * np.nanstd(dataset.y, axis=0)
        for fitted, candidate, stored in zip(self._fitted, self._candidates, probes, strict=False):
            if stored is None:
                continue
            moved = np.abs(probe(dataset, fitted, candidate) - np.array(stored, float))
            if (moved > allowed).any():
                made_with = ", ".join(map(" ".join, self._result.provenance["versions"].items()))
                raise JobError(
                    "This result's model no longer predicts what it did when the job ended, as the "
                    f"code that fits it has changed. Run the job again, or go back to {made_with}."
                )

    @contextmanager
    def _naming_the_model(self) -> Iterator[None]:
        try:
            yield
        except JobError as error:
            names = " with ".join(member.model.label for member in self._members)
            raise JobError(f"{names} could not predict these rows: {error}") from error


def _stored_members(result: Record) -> list[dict[str, Any]]:
    if result.spec["kind"] == "compare" and not result["best"]:
        raise InputError("No model of this comparison could be fitted, so none can predict.")
    if result.provenance["format"] > 1:
        return list(result["model"])
    saved = result["best"]["spec"] if "best" in result.document else result.spec["final_model"]
    features = result.document.get("selected")
    return [{"spec": upgraded_model(saved), "features": features, "weight": 1.0}]


def _subset(result: Record, names: list[str] | None) -> Subset:
    """A comparison names no features, as it uses them all."""
    wanted, features = set(names or ()), result.dataset.features
    return subset_of(at for at, own in enumerate(features) if names is None or own.name in wanted)


def _model(result: Record, saved: dict[str, Any]) -> ModelSpec:
    live, given = result.live_spec, None
    if isinstance(live, ResolvedSelect):
        given = live.final_model
    elif isinstance(live, ResolvedCompare):
        given = live.models[result["best"]["position"]]
    estimator = given.estimator if isinstance(given, ModelSpec) else None
    if estimator is None and saved["name"] not in MODELS:
        raise InputError(
            f"This result's model, {saved['name']}, is not installed here. A saved result holds "
            "no Python estimator: predict from the result that the job returned, or name the "
            "estimator through a `consift.models` entry point."
        )
    return ModelSpec.model_validate(saved | {"estimator": estimator})
