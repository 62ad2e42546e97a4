"""What the rest of Consift asks of a learner."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from consift.arrays import Floats, Ints
from consift.data.dataset import Dataset
from consift.data.subsets import Subset
from consift.errors import JobError
from consift.models.spec import ModelSpec


class Candidate(NamedTuple):
    subset: Subset
    budget: int
    """How much work its fit may take, in the model's own unit: for a forest, trees."""


class Failure(NamedTuple):
    """The outcome of a candidate whose model could not be fitted."""

    cause: str


NOT_FINITE = Failure("the model predicted a value that is not a finite number")


class Problem(NamedTuple):
    """One fold to fit and predict. A model may learn from the `train` rows and no others."""

    dataset: Dataset
    train: Ints
    held_out: Ints
    model: ModelSpec
    seed: int
    standardise: bool
    """Whether targets weigh the same whatever their scale."""
    base: Subset | None = None
    """With `Model.steps_from_base`, the subset that each candidate differs from by one feature."""
    job_seed: int = 0
    """For draws that are the same in every split of a job."""


class Predictions(NamedTuple):
    values: Floats
    """Shape (candidates, outputs, held-out rows)."""
    failures: dict[int, str]
    """Why a candidate could not be fitted, by its position. Its values mean nothing."""


class Importances(NamedTuple):
    """Both of shape (columns,), and 0 outside the candidate."""

    uses: Floats
    """How much the model uses each column: for a forest, its number of splits."""
    gains: Floats
    """How much each column explains: for a forest, its decrease in impurity."""


class Round(NamedTuple):
    """One round of a race, as in successive halving."""

    budget_share: float
    survivor_share: float
    """Of all the race's candidates. At least ten always go on."""


class Fitted(ABC):
    """A model that was fitted once, and can be asked many times.

    `x` has shape (rows, the candidate's columns), as the table has them: NaN is a blank.
    """

    @abstractmethod
    def predict(self, x: Floats) -> Floats:
        """Return shape (rows, outputs), or raise a JobError with the cause."""


class Model(ABC):
    releases_gil = False
    """Whether threads can evaluate it side by side."""
    has_budget = False
    """Whether a candidate's budget matters. A smaller one is then a part of a larger one."""
    racing_rounds: tuple[Round, ...] = ()
    """The rounds of a race before the one with the whole budget."""
    steps_from_base = False
    """Whether it wants `Problem.base`. Scores are then cached per base."""
    relative_cost = 2.0
    """Roughly how long a fit takes, against least squares."""
    rounds_scores = False
    """Whether its scores lose their last bits, which differ between CPUs, before they compete."""

    def check(self, model: ModelSpec, dataset: Dataset) -> None:  # noqa: B027
        """Raise an InputError if these settings or this kind of target cannot work."""

    def fit(self, problem: Problem, candidate: Candidate, once: bool = False) -> Fitted:
        """Fit one candidate on the training rows, or raise a JobError with the cause.

        With `once` it will be asked about few rows, so it need prepare no more than those take.
        """
        return _Refitted(self, problem, candidate)

    @abstractmethod
    def predict(self, problem: Problem, candidates: Sequence[Candidate]) -> Predictions:
        """Fit each candidate and predict the held-out rows.

        A candidate's values do not depend on the others. No candidate is empty.
        """

    @abstractmethod
    def importances(self, problem: Problem, candidate: Candidate) -> Importances:
        """Fit one candidate on the training rows and say what each column contributes."""


class Wrapper(Model):
    """A model around another, whose traits it has."""

    def __init__(self, model: Model) -> None:
        self._model = model
        self.releases_gil, self.has_budget = model.releases_gil, model.has_budget
        self.racing_rounds, self.rounds_scores = model.racing_rounds, model.rounds_scores
        self.relative_cost, self.steps_from_base = model.relative_cost, model.steps_from_base

    def check(self, model: ModelSpec, dataset: Dataset) -> None:
        self._model.check(model, dataset)


class _Refitted(Fitted):
    """For a model that only fits and predicts at once: new rows are held-out rows to it."""

    def __init__(self, model: Model, problem: Problem, candidate: Candidate) -> None:
        self._model, self._problem, self._budget = model, problem, candidate.budget
        self._train = problem.dataset.part(problem.train, candidate.subset)

    def predict(self, x: Floats) -> Floats:
        train, rows = self._train, np.arange(len(self._train.y) + len(x))
        stacked = replace(
            train,
            x=np.vstack([train.x, x]),
            y=np.vstack([train.y, np.full((len(x), train.y.shape[1]), np.nan)]),
            groups=np.append(train.groups, np.full(len(x), train.n_groups)),
            rows=("",) * len(rows),
        )
        known, new = np.split(rows, [len(train.y)])
        problem = self._problem._replace(dataset=stacked, train=known, held_out=new, base=None)
        values, failures = self._model.predict(problem, [Candidate(1, self._budget)])
        if failures:
            raise JobError(failures[0])
        predicted: Floats = values[0].T
        return predicted
