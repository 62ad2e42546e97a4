"""A finished selection, made to predict from other features."""

import time
from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import Any, TypeVar, cast

import numpy as np

from consift.arrays import finite_or_none
from consift.blas import one_blas_thread
from consift.data.dataset import Dataset
from consift.data.subsets import Subset, subset_of
from consift.errors import InputError, suggestion
from consift.metrics.base import mean_of_known
from consift.models.lookup import model_for
from consift.prediction.final_model import installed_model
from consift.results.record import Record, Selection
from consift.selection.given_features import findings_for
from consift.selection.stack_weights import models_to_stack
from consift.spec.resolved import Resolved, ResolvedSelect
from consift.spec.upgrades import upgraded
from consift.study.evaluation import evaluate
from consift.study.plan import Findings, fitted_arrays, provenance
from consift.study.scheduler import Scheduler

Kind = TypeVar("Kind", bound=Record)
Names = str | Iterable[str] | Mapping[str, Any]
"""Features, as a list or a text with commas; a point of the front; or "knee" for that point."""


def with_features(result: Kind, names: Names) -> Kind:
    """Return a result that predicts from `names`. For the job's own selection, that is `result`.

    `result` keeps the last one, so that a service fits it once for many requests.
    """
    if not isinstance(result, Selection):
        raise InputError(
            "A comparison predicts from all its features. Run it again with `ignore`.", "features"
        )
    place = {feature.name: at for at, feature in enumerate(result.dataset.features)}
    listed = _as_list(result, names, place)
    subset = subset_of(_feature(result.dataset, place, name) for name in listed)
    if set(result.dataset.names(subset)) == set(result.selected):
        return result
    known, refitted = result.derived.get(with_features, (None, None))
    if known != subset:
        refitted = _refitted(result, subset, place)
        result.derived[with_features] = subset, refitted
    return cast(Kind, refitted)


def _refitted(result: Selection, subset: Subset, place: Mapping[str, int]) -> Selection:
    dataset, started = result.dataset, time.monotonic()
    chosen = set(dataset.names(subset))
    order = [place[feature["name"]] for feature in result.features if feature["name"] in chosen]
    spec = result.live_spec or _stored_spec(result)
    assert isinstance(spec, ResolvedSelect)
    for model in models_to_stack(dataset, spec):
        model_for(model).check(model, dataset)
    work = Scheduler(findings_for(dataset, spec, order))
    with one_blas_thread():
        while task := work.take():
            work.deliver(task, evaluate(dataset, task))
    findings: Findings = work.returned
    # What describes the job's search, such as `features` and `front`, stays as it is.
    document = result.to_dict() | findings.document
    document |= {
        "estimate": _marked_optimistic(findings.document["estimate"], result),
        "stability": None,
        "threshold": None,
        "warnings": list(dataset.warnings),
        "provenance": provenance(dataset, findings.members),
        "cost": {
            "candidates": work.candidates,
            "cpu_seconds": work.cpu_seconds,
            "wall_seconds": time.monotonic() - started,
        },
    }
    return replace(
        result,
        document=document,
        held_out=findings.held_out,
        harder=findings.harder,
        fitted=fitted_arrays(findings.members),
    )


def _as_list(result: Selection, names: Names, known: Mapping[str, int]) -> list[str]:
    """A feature's own name comes before any other reading of a text."""
    names = names.get("features", []) if isinstance(names, Mapping) else names
    given = list(names) if isinstance(names, Iterable) and not isinstance(names, str) else [names]
    if not given or not all(isinstance(name, str) for name in given):
        raise InputError("Give the names of one or more features.", "features")
    if given == ["knee"] and "knee" not in known:
        if not result.front:
            raise InputError("This result has no front, so no knee. Name the features.", "features")
        return next(point["features"] for point in result.front if point["knee"])
    parts = ([text] if text in known else map(str.strip, text.split(",")) for text in given)
    return [name for part in parts for name in part]


def _feature(dataset: Dataset, place: Mapping[str, int], name: str) -> int:
    if name in place:
        return place[name]
    for feature in dataset.features:
        if name in feature.same_as:
            raise InputError(f"{name!r} is a copy of {feature.name!r}. Name that.", "features")
        if any(dataset.columns[at].source == name for at in feature.columns):
            raise InputError(f"{name!r} is in the bundle {feature.name!r}. Name that.", "features")
    reasons = {column: f"the job dropped it ({why})" for column, why in dataset.dropped}
    reasons |= dict.fromkeys(dataset.targets, "it is a target")
    if name in reasons:
        raise InputError(f"{name!r} is no feature of this job: {reasons[name]}.", "features")
    raise InputError(
        f"The job has no feature {name!r}. {suggestion(name, list(place))}", "features"
    )


def _stored_spec(result: Selection) -> Resolved:
    """Only the final model need be installed here."""
    spec = upgraded(result.spec) | {"methods": ["forward"]}
    if spec["final_model"] != "auto":
        spec["final_model"] = installed_model(result, spec["final_model"])
    return ResolvedSelect.model_validate(spec)


def _marked_optimistic(estimate: dict[str, Any], result: Selection) -> dict[str, Any]:
    """Add the job's own honest score: no list that these rows suggested is trusted beyond it."""
    before: Mapping[str, Any] = result.estimate or {}
    honest = before.get("honest" if before.get("optimistic") else "selected")
    if honest and "rmse" not in honest and not result.dataset.classes:  # as 0.2.0 stored it
        rows, _, predicted = result.held_out
        rmse = np.sqrt(mean_of_known(np.square(result.dataset.y[rows] - predicted).T))
        by_target = zip(result.dataset.targets, map(finite_or_none, rmse), strict=True)
        honest = honest | {"rmse": dict(by_target)}
    shared = {"all_features": before["all_features"]} if "all_features" in before else {}
    shared |= {"signal": estimate["beats_mean"], "selections": [], "stability": None}
    return estimate | shared | {"optimistic": True, "honest": honest}
