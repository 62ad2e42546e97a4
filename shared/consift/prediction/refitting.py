"""The model that a finished job stands for, fitted again on all its rows."""

from dataclasses import replace

import numpy as np
from threadpoolctl import threadpool_limits

from consift.arrays import Floats
from consift.dataset import Dataset
from consift.errors import InputError, JobError
from consift.evaluation.pooling import predict_fold
from consift.metrics import METRICS
from consift.models import MODELS
from consift.models.base import Problem
from consift.models.chain import Chain, predict_chains, sources_for
from consift.models.lookup import learner_for
from consift.result import Result
from consift.seeds import derive_seed
from consift.spec import ModelSpec, Spec, parse_spec
from consift.subsets import Subset, subset_of
from consift.tasks import Candidate, Failure


def saved_spec(result: Result) -> Spec:
    """Return the job's spec without its models, which need not all be installed here."""
    models = {"methods", "models", "final_model"}
    return parse_spec({key: value for key, value in result["spec"].items() if key not in models})


def final_subset(result: Result) -> Subset:
    if result["spec"]["kind"] == "compare":
        return result.dataset.everything
    selected = set(result["selected"])
    return subset_of(at for at, f in enumerate(result.dataset.features) if f.name in selected)


def final_model(result: Result) -> ModelSpec:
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


def refit(dataset: Dataset, spec: Spec, model: ModelSpec, subset: Subset, x: Floats) -> Floats:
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
