import numpy as np
import pandas as pd
import pytest


@pytest.fixture
def normal_table():
    """Make a table of independent normal columns x0, x1, ..."""

    def make(rows=80, features=5, seed=0):
        values = np.random.default_rng(seed).normal(size=(rows, features))
        return pd.DataFrame(values, columns=[f"x{at}" for at in range(features)])

    return make
