"""The model that a finished job stands for, fitted again on all its rows."""

from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np
from threadpoolctl import threadpool_limits

from consift.data.subsets import Subset, subset_of
from consift.errors import InputError, JobError
from consift.foundation.arrays import Floats
from consift.foundation.seeds import derive_seed
from consift.metrics import METRICS
from consift.metrics.base import mean_of_known
from consift.models import MODELS
from consift.models.base import Candidate, Fitted, Problem
from consift.models.chain import Chained
from consift.models.lookup import learner_for, model_for
from consift.models.spec import ModelSpec
from consift.results.record import Record
from consift.spec.resolved import ResolvedCompare, ResolvedSelect


def final_subset(result: Record) -> Subset:
    if result["spec"]["kind"] == "compare":
        return result.dataset.everything
    selected = set(result["selected"])
    return subset_of(at for at, f in enumerate(result.dataset.features) if f.name in selected)


def final_model(result: Record) -> ModelSpec:
    live = result.live_spec
    if result["spec"]["kind"] == "select":
        saved = result["spec"]["final_model"]
        estimator = live.final_model.estimator if isinstance(live, ResolvedSelect) else None
    elif best := result["best"]:
        saved, at = best["spec"], best["position"]
        estimator = live.models[at].estimator if isinstance(live, ResolvedCompare) else None
    else:
        raise InputError("No model of this comparison could be fitted, so none can predict.")
    if estimator is None and saved["name"] not in MODELS:
        raise InputError(
            f"This result's model, {saved['name']}, is not installed here. A saved result holds "
            "no Python estimator: predict from the result that the job returned, or name the "
            "estimator through a `consift.models` entry point."
        )
    return ModelSpec.model_validate(saved | {"estimator": estimator})


def fitted_model(result: Record) -> Fitted:
    """Return the final model, fitted on all rows of the job. The result keeps it."""
    if Fitted not in result.derived:
        result.derived[Fitted] = _FinalModel(result)
    fitted: Fitted = result.derived[Fitted]
    return fitted


class _FinalModel(Fitted):
    def __init__(self, result: Record) -> None:
        dataset, spec, subset = result.dataset, result.resolved, final_subset(result)
        self._model = model = final_model(result)
        rows, seed = np.arange(len(dataset.y)), derive_seed(spec.seed, "model", 0)
        standardise = METRICS[spec.metric].scale_free
        problem = Problem(dataset, rows, rows[:0], model, seed, standardise, job_seed=spec.seed)
        # A comparison fits one model per target even without a link.
        code = Chained(learner_for(model)) if spec.kind == "compare" else model_for(model)
        code.check(model, dataset)
        self._mean, self._fitted = mean_of_known(dataset.y.T), None
        if subset:
            with threadpool_limits(1), self._naming_the_model():
                self._fitted = code.fit(problem, Candidate(subset, model.trees))

    def predict(self, x: Floats) -> Floats:
        if self._fitted is None:
            return np.tile(self._mean, (len(x), 1))
        with self._naming_the_model():
            found = self._fitted.predict(x)
        return np.where(np.isfinite(found), found, np.nan)

    @contextmanager
    def _naming_the_model(self) -> Iterator[None]:
        try:
            yield
        except JobError as error:
            raise JobError(f"{self._model.label} could not predict these rows: {error}") from error
