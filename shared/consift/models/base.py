"""What the rest of Consift asks of a learner."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import NamedTuple

from consift.arrays import Floats, Ints
from consift.dataset import Dataset
from consift.spec import ModelSpec
from consift.subsets import Subset
from consift.tasks import Candidate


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


class Heat(NamedTuple):
    tree_share: float
    survivor_share: float
    """Of all the race's entrants. At least ten always go on."""


class Model(ABC):
    releases_gil = False
    """Whether threads can evaluate it side by side."""
    has_trees = False
    """Whether a candidate's tree count matters."""
    heats: tuple[Heat, ...] = ()
    """The rounds of a race before the one with whole forests."""
    steps_from_base = False
    """Whether it wants `Problem.base`. Scores are then cached per base."""

    def check(self, model: ModelSpec, dataset: Dataset) -> None:  # noqa: B027
        """Raise an InputError if these settings or this kind of target cannot work."""

    @abstractmethod
    def predict(self, problem: Problem, candidates: Sequence[Candidate]) -> Predictions:
        """Fit each candidate and predict the held-out rows.

        A candidate's values do not depend on the others. No candidate is empty.
        """

    @abstractmethod
    def importances(self, problem: Problem, candidate: Candidate) -> Importances:
        """Fit one candidate on the training rows and say what each column contributes."""
