import numpy as np
import pytest

from consift.data.dataset import Column, Dataset, Feature
from consift.models.base import Candidate, Problem
from consift.models.lookup import model_for
from consift.models.spec import ModelSpec


class Fold:
    """Arrays as a model sees them: the last `held` rows are held out."""

    def __init__(self, x, y, model="linear", held=8, sizes=None, classes=(), base=None):
        ends = np.cumsum(sizes or [1] * x.shape[1]).tolist()
        owned = [tuple(range(a, b)) for a, b in zip([0, *ends], ends, strict=False)]
        y = y.reshape(len(x), -1)
        self.dataset = Dataset(
            x=np.ascontiguousarray(x, float),
            y=np.ascontiguousarray(y, float),
            groups=np.arange(len(x)),
            columns=tuple(Column(f"x{at}") for at in range(x.shape[1])),
            features=tuple(Feature(f"f{at}", columns) for at, columns in enumerate(owned)),
            targets=tuple(f"y{at}" for at in range(len(classes) or y.shape[1])),
            rows=tuple(map(str, range(len(x)))),
            classes=classes,
        )
        self.spec = ModelSpec.model_validate(model)
        self.model = model_for(self.spec)
        rows = np.arange(len(x))
        self.problem = Problem(
            self.dataset, rows[:-held], rows[-held:], self.spec, 7, True, base, 7
        )
        self.everything = Candidate(self.dataset.everything, 10)

    def check(self):
        self.model.check(self.spec, self.dataset)

    def batch(self, subsets):
        return self.model.predict(self.problem, [Candidate(subset, 10) for subset in subsets])

    def predict(self):
        """Return shape (held-out rows, outputs), from all features."""
        self.check()
        values, failures = self.model.predict(self.problem, [self.everything])
        assert not failures
        return values[0].T


@pytest.fixture(scope="session")
def fold():
    return Fold


@pytest.fixture
def curves():
    """Forty rows of four features in unlike units, and four targets that drift together."""
    rng = np.random.default_rng(0)
    z = rng.normal(size=(40, 4))
    y = z[:, :2] @ [[2, 3, 2, 1], [1, -1, -2, -2]] + 0.3 * rng.normal(size=(40, 4)).cumsum(axis=1)
    return z * [1, 100, 0.01, 5] + [0, 500, 1, -3], 10 * y + 50
