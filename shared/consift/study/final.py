"""A job's final models: fitted on all its rows, the same way on a worker and for a prediction."""

from dataclasses import dataclass

import numpy as np
from threadpoolctl import threadpool_limits

from consift.arrays import Floats, with_nulls
from consift.data.dataset import Dataset
from consift.data.splits import Split, folds
from consift.metrics.base import mean_of_known
from consift.models.base import Candidate, Failure, Fitted
from consift.models.chain import Chained
from consift.models.lookup import learner_for, model_for
from consift.study.outputs import Predicted
from consift.study.pooling import problem_for
from consift.study.tasks import Output, Setup, Task

ALL_ROWS = Split("whole")
# Probe i takes feature f from row 7 i + f % 3. Saved results hold the answers, so these must stay.
_PROBES, _ROWS_APART, _ROWS_MIXED = 4, 7, 3


class _Mean(Fitted):
    def __init__(self, y: Floats) -> None:
        self._mean = mean_of_known(y.T)

    def predict(self, x: Floats) -> Floats:
        return np.tile(self._mean, (len(x), 1))


def fit_final(dataset: Dataset, setup: Setup, candidate: Candidate, per_target: bool) -> Fitted:
    """With `per_target`, as in a comparison, each target has a model to itself."""
    if not candidate.subset:
        return _Mean(dataset.y)
    model = setup.model
    code = Chained(learner_for(model)) if per_target else model_for(model)
    code.check(model, dataset)
    with threadpool_limits(1):
        return code.fit(problem_for(dataset, setup, next(folds(dataset, setup.split))), candidate)


def probe(dataset: Dataset, fitted: Fitted, candidate: Candidate) -> Floats:
    """Predict a few made-up rows, which mix real ones, since a forest has memorised those."""
    columns = dataset.columns_of(candidate.subset)
    offsets = dataset.feature_of_column[columns] % _ROWS_MIXED
    rows = (_ROWS_APART * np.arange(_PROBES)[:, None] + offsets) % len(dataset.y)
    return fitted.predict(dataset.x[rows, columns])


@dataclass
class Probes(Output[Predicted]):
    """What a result stores in order to know later that its model still predicts the same."""

    per_target: bool

    def compute(self, dataset: Dataset, task: Task) -> list[Predicted | Failure]:
        def probed(candidate: Candidate) -> Predicted:
            fitted = fit_final(dataset, task.setup, candidate, self.per_target)
            return Predicted(predicted=with_nulls(probe(dataset, fitted, candidate)))

        return task.each(probed)
