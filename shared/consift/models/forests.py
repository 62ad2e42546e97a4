"""The two forests as models: from features and folds to the engine's columns.

The engine is imported when it is first used, as loading numba takes a quarter of a second.
"""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from consift.arrays import Floats, Ints
from consift.data.dataset import Dataset
from consift.errors import InputError
from consift.models.base import Candidate, Fitted, Importances, Model, Predictions, Problem, Round
from consift.models.spec import ModelSpec

if TYPE_CHECKING:
    from consift.models.forest.fold_arrays import SortedTable
    from consift.models.forest.growing import Forest, Grower
    from consift.models.forest.kept import FittedForest


class ForestModel(Model):
    releases_gil = True
    has_budget = True

    def __init__(self, bootstrap: bool, racing_rounds: tuple[Round, ...]) -> None:
        self.bootstrap, self.racing_rounds = bootstrap, racing_rounds

    def check(self, model: ModelSpec, dataset: Dataset) -> None:
        if model.params:
            message = f"{model.name} takes `trees` and `node_share`, and no `params`."
            raise InputError(message, "methods")

    def fit(self, problem: Problem, candidate: Candidate, once: bool = False) -> Fitted:
        from consift.models.forest.kept import FittedForest

        train = problem.dataset.part(problem.train, candidate.subset)
        forest = self._forest(problem)._replace(trees=candidate.budget)
        fitted = FittedForest(train.x, train.y, forest, _salts(train), _standardises(problem))
        return _Trees(fitted, may_keep=not once)

    def predict(self, problem: Problem, candidates: Sequence[Candidate]) -> Predictions:
        dataset = problem.dataset
        # Sorted, subsets that are alike land in one batch, where they share the most.
        subsets = sorted({candidate.subset for candidate in candidates})
        place = {subset: at for at, subset in enumerate(subsets)}
        masks = dataset.column_masks(subsets)
        columns = np.flatnonzero(masks.any(axis=0))
        values = self._grower(problem, columns, whole=False).predict(
            masks[:, columns],
            np.array([place[candidate.subset] for candidate in candidates]),
            np.array([candidate.budget for candidate in candidates]),
        )
        return Predictions(values, {})

    def importances(self, problem: Problem, candidate: Candidate) -> Importances:
        from consift.models.forest.growing import predict_all_columns

        dataset = problem.dataset
        columns = dataset.columns_of(candidate.subset)
        grower = self._grower(problem._replace(held_out=problem.held_out[:0]), columns, whole=True)
        predict_all_columns(grower, len(columns), candidate.budget)
        found = Importances(*np.zeros((2, len(dataset.columns))))
        found.uses[columns], found.gains[columns] = grower.uses, grower.gains
        return found

    def _grower(self, problem: Problem, columns: Ints, whole: bool) -> "Grower":
        from consift.models.forest.fold_arrays import encode_targets
        from consift.models.forest.growing import Grower

        dataset = problem.dataset
        return Grower(
            _sorted_table(dataset).fold(columns, problem.train, problem.held_out),
            encode_targets(dataset.y[problem.train], _standardises(problem)),
            self._forest(problem),
            whole,
        )

    def _forest(self, problem: Problem) -> "Forest":
        from consift.models.forest.growing import Forest

        return Forest(self.bootstrap, node_share=problem.model.node_share, seed=problem.seed)


class _Trees(Fitted):
    def __init__(self, forest: "FittedForest", may_keep: bool) -> None:
        self._forest, self._may_keep = forest, may_keep

    def predict(self, x: Floats) -> Floats:
        return self._forest.predict(x, self._may_keep)


def _standardises(problem: Problem) -> bool:
    """Class indicators stay raw, which makes the squared error the Gini impurity."""
    return problem.standardise and not problem.dataset.classes


def _salts(dataset: Dataset) -> NDArray[np.int32]:
    from consift.models.forest.growing import salts_for

    return salts_for([repr(tuple(column)) for column in dataset.columns])


def _sorted_table(dataset: Dataset) -> "SortedTable":
    from consift.models.forest.fold_arrays import SortedTable

    # It stores columns too, so this spares it a copy of its own.
    return dataset.cached(SortedTable, lambda: SortedTable(dataset.x_by_column.T, _salts(dataset)))


# A few bagged trees are a poorer guide to the whole forest, so their race is gentler.
BAGGING = ForestModel(bootstrap=True, racing_rounds=(Round(0.2, 0.28),))
EXTRA_TREES = ForestModel(bootstrap=False, racing_rounds=(Round(0.1, 0.25), Round(0.3, 0.0)))
