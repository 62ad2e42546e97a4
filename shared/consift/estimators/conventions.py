"""scikit-learn's conventions, as all our estimators follow them."""

from numbers import Integral
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, MultiOutputMixin, RegressorMixin
from sklearn.utils import Tags, check_consistent_length, check_random_state
from sklearn.utils.validation import validate_data

from consift.arrays import Floats
from consift.errors import InputError

WITH_BLANKS = {"dtype": np.float64, "ensure_all_finite": "allow-nan"}
"""Arguments for `validate_data`."""


def seed_from(random_state: Any) -> int:
    """A whole number is the seed itself, so an estimator draws as a job with that seed does."""
    generator = check_random_state(random_state)
    if isinstance(random_state, Integral):
        return int(random_state)
    return int(generator.randint(2**31 - 1))


class RegressorWithBlanks(MultiOutputMixin, RegressorMixin, BaseEstimator):  # type: ignore[misc]
    """It takes any number of targets, and blanks among the features and the targets."""

    def _training_data(self, X: ArrayLike, y: ArrayLike) -> tuple[Floats, Floats]:
        """Return copies, with a column per target."""
        copied = WITH_BLANKS | {"copy": True}
        checks = copied, copied | {"ensure_2d": False}
        x, targets = validate_data(self, X, y, validate_separately=checks)
        check_consistent_length(x, targets)
        if (empty := np.isnan(targets).all(axis=0)).any():
            raise InputError(f"Column {empty.argmax()} of y is all blank (NaN). Leave it out.", "y")
        self._flat: bool = targets.ndim == 1
        return x, targets.reshape(len(x), -1)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags
