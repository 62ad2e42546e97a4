"""scikit-learn's conventions, as all our estimators follow them."""

from numbers import Integral
from typing import Any

import numpy as np
from sklearn.utils import check_random_state

WITH_BLANKS = {"dtype": np.float64, "ensure_all_finite": "allow-nan"}
"""Arguments for `validate_data`."""


def seed_from(random_state: Any) -> int:
    """A whole number is the seed itself, so an estimator draws as a job with that seed does."""
    generator = check_random_state(random_state)
    if isinstance(random_state, Integral):
        return int(random_state)
    return int(generator.randint(2**31 - 1))
