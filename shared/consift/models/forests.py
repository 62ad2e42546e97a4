"""The two forests as models: from features and folds to the engine's columns."""

from collections.abc import Sequence

import numpy as np

from consift.arrays import Ints
from consift.dataset import Dataset
from consift.errors import InputError
from consift.forest.encoding import SortedTable, encode_targets
from consift.forest.growing import Forest, Grower, predict_all_columns, salts_for
from consift.models.base import Heat, Importances, Model, Predictions, Problem
from consift.models.layout import columns_of
from consift.spec import ModelSpec
from consift.tasks import Candidate


class ForestModel(Model):
    releases_gil = True
    has_trees = True

    def __init__(self, bootstrap: bool, heats: tuple[Heat, ...]) -> None:
        self.bootstrap, self.heats = bootstrap, heats

    def check(self, model: ModelSpec, dataset: Dataset) -> None:
        if model.params:
            message = f"{model.name} takes `trees` and `node_share`, and no `params`."
            raise InputError(message, "methods")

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
            np.array([candidate.trees for candidate in candidates]),
        )
        return Predictions(values, {})

    def importances(self, problem: Problem, candidate: Candidate) -> Importances:
        dataset = problem.dataset
        columns = columns_of(dataset, candidate.subset)
        grower = self._grower(problem._replace(held_out=problem.held_out[:0]), columns, whole=True)
        predict_all_columns(grower, len(columns), candidate.trees)
        found = Importances(*np.zeros((2, len(dataset.columns))))
        found.uses[columns], found.gains[columns] = grower.uses, grower.gains
        return found

    def _grower(self, problem: Problem, columns: Ints, whole: bool) -> Grower:
        dataset = problem.dataset
        # Class indicators stay raw, which makes the squared error the Gini impurity.
        standardise = problem.standardise and not dataset.classes
        return Grower(
            _sorted_table(dataset).fold(columns, problem.train, problem.held_out),
            encode_targets(dataset.y[problem.train], standardise),
            Forest(self.bootstrap, node_share=problem.model.node_share, seed=problem.seed),
            whole,
        )


def _sorted_table(dataset: Dataset) -> SortedTable:
    if SortedTable not in dataset.derived:
        salts = salts_for([repr(tuple(column)) for column in dataset.columns])
        # It stores columns too, so this spares it a copy of its own.
        dataset.derived[SortedTable] = SortedTable(dataset.x_by_column.T, salts)
    table: SortedTable = dataset.derived[SortedTable]
    return table


# A few bagged trees are a poorer guide to the whole forest, so their race is gentler.
BAGGING = ForestModel(bootstrap=True, heats=(Heat(0.2, 0.28),))
EXTRA_TREES = ForestModel(bootstrap=False, heats=(Heat(0.1, 0.25), Heat(0.3, 0.0)))
