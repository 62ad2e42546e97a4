"""The model that a finished job stands for.

A result stores its models as plain arrays. Forests, which are exact, and those that have no such
form are fitted again on the job's rows, and must then predict what they did.
"""

from functools import reduce
from itertools import zip_longest
from operator import or_
from typing import Any

import numpy as np

from consift.arrays import Floats
from consift.data.subsets import Subset, subset_of
from consift.errors import InputError, JobError
from consift.models import MODELS, storing
from consift.models.base import Candidate, Fitted
from consift.models.format_2_process import Format2Process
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
    members = []
    for saved in _saved_members(result):
        model = installed_model(result, saved["spec"])
        if result.provenance["format"] == 2 and model.name == "gaussian_process":
            model = model.model_copy(update={"estimator": Format2Process()})
        members.append(Member(model, _subset(result, saved["features"]), saved["weight"]))
    return Choice(tuple(members))


@cached_on_record
def final_subset(result: Record) -> Subset:
    """Return the features that a new row must have: the selected ones, and whole spectra."""
    if not result.transforms:
        return _subset(result, result.document.get("selected"))
    return reduce(or_, (member.needed(result.dataset) for member in final_choice(result).members))


@cached_on_record
def fitted_model(result: Record) -> Fitted:
    """Return the final model, which takes the columns of `final_subset`."""
    return _Stack(result)


def installed_model(result: Record, saved: dict[str, Any]) -> ModelSpec:
    """Return a saved model's spec, with the estimator that the job was given, if any."""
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


class _Stack(Fitted):
    def __init__(self, result: Record) -> None:
        self._result, self._members, dataset = result, final_choice(result).members, result.dataset
        columns = dataset.columns_of(final_subset(result))
        self._columns = [
            np.isin(columns, dataset.columns_of(m.needed(dataset))) for m in self._members
        ]
        saved = zip_longest(self._members, result.fitted, result.provenance.get("probes") or [])
        self._fitted = [
            storing.from_bytes(arrays) if arrays else self._refitted(member, probed)
            for member, arrays, probed in saved
        ]

    def predict(self, x: Floats) -> Floats:
        parts = zip(self._members, self._fitted, self._columns, strict=True)
        try:
            total = np.sum([m.weight * fitted.predict(x[:, used]) for m, fitted, used in parts], 0)
        except JobError as error:
            names = " with ".join(member.model.label for member in self._members)
            raise JobError(f"{names} could not predict these rows: {error}") from error
        return np.where(np.isfinite(total), total, np.nan)

    def _refitted(self, member: Member, probed: list[Any] | None) -> Fitted:
        dataset, spec = self._result.dataset, self._result.resolved
        setup = setup_for(spec, ALL_ROWS, member.model)
        candidate = Candidate(member.subset, member.model.budget)
        fitted = fit_final(dataset, setup, candidate, per_target=spec.kind == "compare")
        moved = np.abs(probe(dataset, fitted, member) - np.array(probed, float))
        if (moved > _SAME_WITHIN * np.nanstd(dataset.y, axis=0)).any():
            made_with = ", ".join(map(" ".join, self._result.provenance["versions"].items()))
            raise JobError(
                "This result's model no longer predicts what it did when the job ended, as the "
                f"code that fits it has changed. Run the job again, or go back to {made_with}."
            )
        return fitted


def _saved_members(result: Record) -> list[dict[str, Any]]:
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
    return subset_of(at for at, f in enumerate(features) if names is None or f.name in wanted)
