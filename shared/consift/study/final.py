"""A job's final models: fitted on all its rows, the same way on a worker and for a prediction."""

from base64 import b64encode
from dataclasses import dataclass
from typing import TypedDict

import numpy as np

from consift.arrays import Floats, with_nulls
from consift.blas import one_thread
from consift.data.dataset import Dataset
from consift.data.splits import Split, folds
from consift.metrics.base import mean_of_known
from consift.models import storing
from consift.models.base import Candidate, Failure, Fitted
from consift.models.chain import Chained
from consift.models.lookup import learner_for, model_for
from consift.models.storing import storable
from consift.study.choice import Member
from consift.study.pooling import problem_for
from consift.study.tasks import Output, Setup, Task

ALL_ROWS = Split("whole")
# Probe i takes feature f from row 7 i + f % 3. Saved results hold the answers, so these must stay.
_PROBES, _ROWS_APART, _ROWS_MIXED = 4, 7, 3


@storable
@dataclass
class Mean(Fitted):
    values: Floats

    def predict(self, x: Floats) -> Floats:
        return np.tile(self.values, (len(x), 1))


def fit_final(dataset: Dataset, setup: Setup, candidate: Candidate, per_target: bool) -> Fitted:
    """With `per_target`, as in a comparison, each target has a model to itself."""
    if not candidate.subset:
        return Mean(mean_of_known(dataset.y.T))
    model = setup.model
    code = Chained(learner_for(model)) if per_target else model_for(model)
    code.check(model, dataset)
    with one_thread():
        return code.fit(problem_for(dataset, setup, next(folds(dataset, setup.split))), candidate)


def probe(dataset: Dataset, fitted: Fitted, member: Member) -> Floats:
    """Predict a few made-up rows, which mix real ones, since a forest has memorised those."""
    columns = dataset.columns_of(member.needed(dataset))
    offsets = dataset.feature_of_column[columns] % _ROWS_MIXED
    rows = (_ROWS_APART * np.arange(_PROBES)[:, None] + offsets) % len(dataset.y)
    return fitted.predict(dataset.x[rows, columns])


class Stored(TypedDict):
    """What a result keeps of a member."""

    arrays: str | None
    """The fitted model, in base64. None for one that is fitted again when it is needed."""
    probe: list[list[float | None]]
    """To know later that such a model still predicts the same."""


def stored(dataset: Dataset, fitted: Fitted, member: Member) -> Stored:
    arrays = storing.to_bytes(fitted)
    return Stored(
        arrays=b64encode(arrays).decode() if arrays else None,
        probe=with_nulls(probe(dataset, fitted, member)),
    )


@dataclass
class ComparisonFit(Output[Stored]):
    def compute(self, dataset: Dataset, task: Task) -> list[Stored | Failure]:
        def fit(candidate: Candidate) -> Stored:
            fitted = fit_final(dataset, task.setup, candidate, per_target=True)
            return stored(dataset, fitted, Member(task.setup.model, candidate.subset))

        return task.each(fit)
