import pytest

import consift


@pytest.fixture(scope="session")
def regression():
    def fit(table, model="linear", targets="y"):
        spec = {"models": model, "links": "none", "resampling": {"folds": 5}, "group": False}
        return consift.compare(table, n_jobs=1, targets=targets, **spec)

    return fit
