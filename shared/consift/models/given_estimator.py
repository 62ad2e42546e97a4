"""Any scikit-learn estimator as a model: given from Python, or named by an installed package."""

from typing import Any

from sklearn.base import BaseEstimator, clone
from sklearn.utils import Tags, get_tags

from consift.data.dataset import Dataset
from consift.errors import InputError
from consift.models.refitting import Learner, Training
from consift.models.spec import ModelSpec


class GivenEstimator(Learner):
    """The estimator sees the columns unscaled, with their blanks filled."""

    scaled = False
    relative_cost = 10.0

    def __init__(self, estimator: Any) -> None:
        self._estimator = estimator
        self._tags = _tags(estimator)
        self.joint = self._tags.target_tags.multi_output and not hasattr(estimator, "steps")

    def check(self, model: ModelSpec, dataset: Dataset) -> None:
        if self._tags.estimator_type == "regressor" and dataset.classes:
            raise InputError(
                f"{model.name} predicts numbers, but the targets are classes. Give a classifier.",
                "task",
            )
        if self._tags.estimator_type == "classifier" and not dataset.classes:
            raise InputError(
                f"{model.name} predicts classes, but the targets are numbers. "
                'Give a regressor, or set `task` to "classification".',
                "task",
            )
        if model.estimator is None:
            # Nobody has vetted a plugin's settings, and these may come from the network.
            super().check(model, dataset)
            return
        try:
            self._fresh(model.params, seed=0)
        except (AttributeError, ValueError) as error:
            raise InputError(
                f"{model.name} does not take these params: {error}", "params"
            ) from None

    def fit_regressor(self, training: Training) -> Any:
        y = training.y
        flat = y.shape[1] == 1 and self._tags.target_tags.single_output
        return self._fit(training._replace(y=y[:, 0] if flat else y))

    def fit_classifier(self, training: Training) -> Any:
        return self._fit(training)

    def _fit(self, training: Training) -> Any:
        estimator = self._fresh(training.params, training.seed)
        estimator.fit(training.x.copy(), training.y.copy())  # it may write to them
        return estimator

    def _fresh(self, params: dict[str, Any], seed: int) -> Any:
        """Return an unfitted copy, seeded wherever its owner left that to chance."""
        estimator = clone(self._estimator, safe=False)
        if params:
            estimator.set_params(**params)
        settings = estimator.get_params() if hasattr(estimator, "get_params") else {}
        for name, value in settings.items():
            if name.rpartition("__")[2] == "random_state" and value is None:
                estimator.set_params(**{name: seed})
        return estimator


def _tags(estimator: Any) -> Tags:
    return get_tags(estimator if hasattr(estimator, "__sklearn_tags__") else BaseEstimator())
