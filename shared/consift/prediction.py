"""Predict new rows from a finished job. The model is refitted, so nothing is pickled."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

from consift.arrays import Floats
from consift.dataset import Dataset
from consift.errors import InputError, JobError
from consift.evaluation import predict_fold
from consift.intervals import half_widths
from consift.kinetics import curve_summary
from consift.metrics import METRICS, f1, f2
from consift.metrics.dissolution import FRACTIONS_UP_TO, SIMILAR_ABOVE
from consift.models import MODELS
from consift.models.base import Problem
from consift.models.chain import Chain, predict_chains, sources_for
from consift.models.layout import TargetCurve, columns_of, curves_of
from consift.models.lookup import learner_for
from consift.result import Result
from consift.seeds import derive_seed
from consift.spec import ModelSpec, Spec, parse_spec
from consift.subsets import Subset, subset_of
from consift.tables.new_rows import encode_new_rows
from consift.tasks import Candidate, Failure

Columns = list[tuple[str, Any]]


def predict(
    result: Result,
    table: Any,
    reference: Any = None,
    *,
    level: float = 0.9,
    dose: Any = None,
    times: Any = None,
) -> pd.DataFrame:
    """Return one row for each row or curve of `table`. docs/curves.md lists the columns.

    `reference` is a profile to compare with by f2 and f1, and `level` is the share of new rows
    that an interval should cover. `times` (of a wide table's targets) and `dose` (one, or one per
    row) are for the curve summaries.
    """
    dataset, spec, subset = result.dataset, _spec(result), _subset(result)
    model = _model(result)
    if not (isinstance(level, float | np.floating) and 0 < level < 1):
        raise InputError(f"The level is a share such as 0.9, but got {level!r}.", "level")
    profile = None if reference is None else reference_profile(reference, dataset)
    curves = _curves(dataset, spec, times, dose)
    new = encode_new_rows(table, dataset, spec, subset)
    predicted = _refit(dataset, spec, model, subset, new.x)

    if dataset.classes:
        columns = _classes(dataset, predicted)
    else:
        columns = _intervals(dataset, predicted, half_widths(result, spec, model, float(level)))
    columns += [
        ("outside_training", [bool(names) for names in new.outside]),
        ("outside", [", ".join(names) for names in new.outside]),
        ("blank", _blanks(dataset, subset, new.x)),
    ]
    if profile is not None:
        similarity = np.asarray(f2(profile, predicted, spec.f2_cutoff))
        difference = f1(profile, predicted, spec.f2_cutoff)
        columns += [("f2", similarity), ("f1", difference), ("similar", similarity > SIMILAR_ABOVE)]
    for curve in curves:
        prefix = f"{curve.target} " if len(curves) > 1 else ""
        columns += _summaries(prefix, curve.times, predicted[:, curve.outputs], dose)
    return pd.DataFrame(_named_apart(columns), index=_index(table, spec, new.rows))


def needed_columns(result: Result) -> list[str]:
    """Return the columns that a table of new rows must have."""
    dataset = result.dataset
    columns = columns_of(dataset, _subset(result)).tolist()
    return list(dict.fromkeys(dataset.columns[column].source for column in columns))


def as_records(predictions: pd.DataFrame) -> list[dict[str, Any]]:
    """Return predictions as JSON data, each with its label as `row`."""
    cells = predictions.astype(object).where(predictions.notna(), None)
    return [
        {"row": str(label), **dict(zip(cells.columns, values, strict=True))}
        for label, values in zip(cells.index, cells.to_numpy().tolist(), strict=True)
    ]


def _spec(result: Result) -> Spec:
    """Return the job's spec without its models, which need not all be installed here."""
    models = {"methods", "models", "final_model"}
    return parse_spec({key: value for key, value in result["spec"].items() if key not in models})


def _subset(result: Result) -> Subset:
    if result["spec"]["kind"] == "compare":
        return result.dataset.everything
    selected = set(result["selected"])
    return subset_of(at for at, f in enumerate(result.dataset.features) if f.name in selected)


def _model(result: Result) -> ModelSpec:
    live = result.live_spec
    if result["spec"]["kind"] == "select":
        saved, estimator = result["spec"]["final_model"], live and live.final_model.estimator
    elif best := result["best"]:
        saved, estimator = best["spec"], live and live.models[best["position"]].estimator
    else:
        raise InputError("No model of this comparison could be fitted, so none can predict.")
    if estimator is None and saved["name"] not in MODELS:
        raise InputError(
            f"This result's model, {saved['name']}, is not installed here. A saved result holds "
            "no Python estimator: predict from the result that the job returned, or name the "
            "estimator through a `consift.models` entry point."
        )
    return ModelSpec.model_validate(saved | {"estimator": estimator})


def _refit(dataset: Dataset, spec: Spec, model: ModelSpec, subset: Subset, x: Floats) -> Floats:
    """Fit on all rows of the job, and return predictions of shape (new rows, outputs)."""
    n_train, rows = len(dataset.y), np.arange(len(dataset.y) + len(x))
    unknown = np.full((len(x), dataset.y.shape[1]), np.nan)
    stacked = replace(
        dataset,
        x=np.vstack([dataset.x, x]),
        y=np.vstack([dataset.y, unknown]),
        groups=rows,
        rows=dataset.rows + ("",) * len(x),
    )
    seed, standardise = derive_seed(spec.seed, "model", 0), METRICS[str(spec.metric)].scale_free
    problem = Problem(stacked, rows[:n_train], rows[n_train:], model, seed, standardise)
    learner, candidate = learner_for(model), Candidate(subset, model.trees)
    learner.check(model, dataset)
    with threadpool_limits(1):
        # A comparison fits one model per target even without a link.
        if subset and (spec.kind == "compare" or model.link != "none"):
            chain = Chain(sources_for(dataset, model.link, model.lags, spec.seed))
            [found] = predict_chains(learner, problem, candidate, [chain])
        else:
            values, failures = predict_fold(problem, [candidate])
            found = Failure(failures[0]) if failures else values[0]
    if isinstance(found, Failure):
        raise JobError(f"{model.label} could not predict these rows: {found.cause}")
    return np.where(np.isfinite(found), found, np.nan).T


def _intervals(dataset: Dataset, predicted: Floats, widths: Floats) -> Columns:
    columns: Columns = list(zip(dataset.targets, predicted.T, strict=True))
    for target, values, width in zip(dataset.targets, predicted.T, widths, strict=True):
        columns += [(f"{target}_lower", values - width), (f"{target}_upper", values + width)]
    return columns


def _classes(dataset: Dataset, predicted: Floats) -> Columns:
    likeliest: Columns = []
    chances: Columns = []
    for target, names, at in zip(
        dataset.targets, dataset.classes, dataset.class_blocks, strict=True
    ):
        likeliest.append((target, [names[code] for code in predicted[:, at].argmax(axis=1)]))
        chances += zip((f"{target}_p_{name}" for name in names), predicted[:, at].T, strict=True)
    return likeliest + chances


def _blanks(dataset: Dataset, subset: Subset, x: Floats) -> list[str]:
    columns = columns_of(dataset, subset)
    sources = np.array([dataset.columns[column].source for column in columns], object)
    return [", ".join(dict.fromkeys(sources[blank])) for blank in np.isnan(x[:, columns])]


def reference_profile(reference: Any, dataset: Dataset) -> Floats:
    """Return a reference in any accepted form as one percent per target, NaN where blank."""
    targets = list(dataset.targets)
    if dataset.classes:
        raise InputError("f2 compares numbers, but this job predicts classes.", "reference")
    if isinstance(reference, pd.DataFrame) and len(reference) == 1:
        reference = reference.iloc[0]
    if isinstance(reference, pd.Series) and set(targets) & set(reference.index):
        reference = reference.to_dict()
    if isinstance(reference, Mapping):
        if missing := [target for target in targets if target not in reference]:
            raise InputError(f"The reference has no value for {missing[0]!r}.", "reference")
        reference = [reference[target] for target in targets]
    profile = _numbers(reference, "reference", targets)
    if np.isnan(profile).all():
        raise InputError("The reference is blank at every point.", "reference")
    if np.nanpercentile(dataset.y, 95) <= FRACTIONS_UP_TO:
        raise InputError(
            "f2 needs percent, but this job's targets look like fractions. "
            "Run it again with `target_scale` 100.",
            "reference",
        )
    if np.nanmax(profile) <= FRACTIONS_UP_TO:
        raise InputError("The reference looks like fractions. Give it in percent.", "reference")
    return profile


def _numbers(given: Any, key: str, targets: list[str]) -> Floats:
    """Read one number per target, from a sequence or from text such as "35,60,85"."""
    items = [item.strip() or None for item in given.split(",")] if isinstance(given, str) else given
    try:
        numbers = np.atleast_1d(np.array(items, float))
    except (TypeError, ValueError, OverflowError):
        numbers = np.array([np.inf])
    if np.isinf(numbers).any() or numbers.ndim != 1:
        raise InputError(
            f"`{key}` must be a list of numbers, such as 35,60,85, but got {repr(given)[:80]}.", key
        )
    if len(numbers) != len(targets):
        raise InputError(
            f"`{key}` has {len(numbers)} values. Give one for each of the {len(targets)} targets: "
            f"{', '.join(targets[:20])}.",
            key,
        )
    return numbers


def _curves(dataset: Dataset, spec: Spec, times: Any, dose: Any) -> list[TargetCurve]:
    if times is None:
        curves = curves_of(dataset, spec)
        if dose is not None and not curves:
            raise InputError("A dose is for curve summaries, which also need `times`.", "dose")
        return curves
    if dataset.classes:
        raise InputError("A curve is numbers, but this job predicts classes.", "times")
    return [TargetCurve("", slice(None), _numbers(times, "times", list(dataset.targets)).tolist())]


def _summaries(prefix: str, times: list[float], curves: Floats, dose: Any) -> Columns:
    doses = list(dose) if pd.api.types.is_list_like(dose) else [dose] * len(curves)
    if len(doses) != len(curves):
        raise InputError(
            f"Give one dose, or one for each of the {len(curves)} rows, not {len(doses)}.", "dose"
        )
    found = pd.DataFrame(map(curve_summary, [times] * len(curves), curves, doses), dtype=float)
    return [(prefix + name, found[name].to_numpy()) for name in found.columns]


def _named_apart(columns: Columns) -> dict[str, Any]:
    """The targets come first and keep their names, even one called "f2"."""
    named: dict[str, Any] = {}
    for name, values in columns:
        while name in named:
            name += "_"
        named[name] = values
    return named


def _index(table: Any, spec: Spec, labels: tuple[str, ...]) -> pd.Index:
    """A DataFrame's rows keep their index, so that the predictions can be joined to it."""
    if isinstance(table, pd.DataFrame) and len(table) == len(labels) and not spec.curve:
        return table.index
    return pd.Index(labels, name="row")
