"""The `boosting` learner: scikit-learn's histogram gradient boosting, set up for small tables."""

from typing import Any

import numpy as np

from consift.blas import one_thread
from consift.models.predictors import Softmax, TreeSums
from consift.models.refitting import Learner, Training
from consift.models.settings import BoostingSettings

_DEFAULTS = {
    "max_leaf_nodes": 10,
    "min_samples_leaf": 5,
    "max_features": 0.5,
    "early_stopping": False,  # its own split would part groups
}


class Boosting(Learner):
    scaled = False
    relative_cost = 100.0
    settings = BoostingSettings

    def fit_regressor(self, training: Training) -> TreeSums:
        from sklearn.ensemble import HistGradientBoostingRegressor

        return _boosted(HistGradientBoostingRegressor, training._replace(y=training.y[:, 0]))

    def fit_classifier(self, training: Training) -> Softmax:
        from sklearn.ensemble import HistGradientBoostingClassifier

        return Softmax(_boosted(HistGradientBoostingClassifier, training))


def _boosted(kind: Any, training: Training) -> TreeSums:
    with one_thread():
        estimator = kind(random_state=training.seed, **_DEFAULTS | training.params)
        estimator.fit(training.x, training.y)
    # scikit-learn has no public view of these trees. A test holds them to its predictions.
    trees = [tree.nodes for iteration in estimator._predictors for tree in iteration]
    nodes, sizes = np.concatenate(trees), np.array([len(tree) for tree in trees])
    roots = sizes.cumsum() - sizes
    children = np.column_stack([nodes["left"], nodes["right"]]) + roots.repeat(sizes)[:, None]
    leaves = np.flatnonzero(nodes["is_leaf"])
    children[leaves] = leaves[:, None]
    return TreeSums(
        baseline=estimator._baseline_prediction.ravel(),
        roots=roots.reshape(len(estimator._predictors), -1),
        column=nodes["feature_idx"].copy(),
        threshold=nodes["num_threshold"].copy(),
        children=children,
        value=nodes["value"].copy(),
    )


BOOSTING = Boosting()
