"""The `mlp` learner: a neural network, with one hidden layer unless told otherwise."""

from typing import Any

import numpy as np

from consift.arrays import Floats
from consift.models.refitting import Learner, Training
from consift.models.settings import MlpSettings

_USUAL_BATCH = 200


class Mlp(Learner):
    relative_cost = 25.0
    settings = MlpSettings

    def fit_regressor(self, training: Training) -> Any:
        from sklearn.neural_network import MLPRegressor

        return MLPRegressor(**_params(training)).fit(_by_row(training), training.y[:, 0])

    def fit_classifier(self, training: Training) -> Any:
        from sklearn.neural_network import MLPClassifier

        return MLPClassifier(**_params(training)).fit(_by_row(training), training.y)


def _by_row(training: Training) -> Floats:
    return np.ascontiguousarray(training.x)  # each batch gathers rows


def _params(training: Training) -> dict[str, Any]:
    # Shuffling rows that all go into one batch changes nothing, and takes half of the time.
    shuffle = len(training.x) > training.params.get("batch_size", _USUAL_BATCH)
    return {"random_state": training.seed, "shuffle": shuffle} | training.params


MLP = Mlp()
