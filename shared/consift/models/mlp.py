"""The `mlp` learner: a neural network, with one hidden layer unless told otherwise."""

import warnings
from typing import Any

import numpy as np

from consift.models.predictors import Activation, Line, Pipeline, Softmax
from consift.models.refitting import Learner, Training
from consift.models.settings import MlpSettings

_USUAL_BATCH = 200  # scikit-learn's default


class Mlp(Learner):
    relative_cost = 25.0
    settings = MlpSettings

    def fit_regressor(self, training: Training) -> Any:
        from sklearn.neural_network import MLPRegressor

        return _train(MLPRegressor, training._replace(y=training.y[:, 0]))

    def fit_classifier(self, training: Training) -> Any:
        from sklearn.neural_network import MLPClassifier

        return Softmax(_train(MLPClassifier, training))


def _train(network: type, training: Training) -> Pipeline:
    from sklearn.exceptions import ConvergenceWarning

    x, y, params, seed, *_ = training
    # Shuffling rows that all go into one batch changes nothing, and takes half of the time.
    shuffle = len(x) > params.get("batch_size", _USUAL_BATCH)
    with warnings.catch_warnings():
        if "max_iter" not in params:
            # On small tables the default limit stops it early, which predicts better than going on.
            warnings.simplefilter("ignore", ConvergenceWarning)
        unfitted = network(**{"random_state": seed, "shuffle": shuffle} | params)
        fitted = unfitted.fit(np.ascontiguousarray(x), y)  # each batch gathers rows
    layers = zip(fitted.coefs_, fitted.intercepts_, strict=True)
    steps = [step for w, b in layers for step in (Line(w.T, b), Activation(fitted.activation))]
    return Pipeline(steps[:-1])


MLP = Mlp()
