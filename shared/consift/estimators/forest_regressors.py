"""The engine's forests as scikit-learn regressors."""

from dataclasses import KW_ONLY, dataclass
from numbers import Integral, Real
from typing import Any, ClassVar, Self

from numpy.typing import ArrayLike
from sklearn.utils.validation import check_is_fitted, validate_data

from consift.arrays import Floats
from consift.errors import InputError
from consift.estimators.conventions import WITH_BLANKS, RegressorWithBlanks, seed_from
from consift.models.forest.growing import Forest, salts_for
from consift.models.forest.kept import FittedForest


@dataclass(eq=False, repr=False)
class _ForestRegressor(RegressorWithBlanks):
    _bootstrap: ClassVar[bool]
    n_estimators: int = 100
    _: KW_ONLY
    node_share: float = 1.0
    random_state: Any = None

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        """Keep the rows and fix the seed. Trees are grown when they are first needed."""
        if not isinstance(self.n_estimators, Integral) or int(self.n_estimators) < 1:
            raise InputError(f"n_estimators must be 1 or more, not {self.n_estimators!r}.")
        if not isinstance(self.node_share, Real) or not 0 < float(self.node_share) <= 1:
            raise InputError(f"node_share must be above 0 and at most 1, not {self.node_share!r}.")
        x, targets = self._training_data(X, y)
        seed = seed_from(self.random_state)
        self.forest_ = Forest(self._bootstrap, int(self.n_estimators), float(self.node_share), seed)
        names = getattr(self, "feature_names_in_", range(self.n_features_in_))
        salts = salts_for([str(name) for name in names])
        self._fitted: FittedForest = FittedForest(x, targets, self.forest_, salts, False)
        return self

    def predict(self, X: ArrayLike) -> Floats:
        check_is_fitted(self)
        rows = validate_data(self, X, reset=False, **WITH_BLANKS)
        predicted = self._fitted.predict(rows)
        return predicted[:, 0] if self._flat else predicted

    @property
    def feature_importances_(self) -> Floats:
        """Each feature's share of the decrease in squared error, over whole trees."""
        check_is_fitted(self)
        gains = self._fitted.impurity_decreases()
        shares: Floats = gains / (gains.sum() or 1.0)
        return shares


class BaggedTrees(_ForestRegressor):
    """Fully grown trees on bootstrap samples, trying every threshold of every feature.

    The model of `RandomForestRegressor(max_features=1.0)`, for any number of targets. A blank
    feature gets the training median, and a blank target cell is left out.

    Parameters
    ----------
    n_estimators : int, default=100
        The number of trees.
    node_share : float, default=1.0
        The chance that a node may use a feature.
    random_state : int, RandomState or None, default=None

    Examples
    --------
    >>> BaggedTrees(random_state=0).fit([[0], [1]] * 10, [5, 7] * 10).predict([[0], [1]])
    array([5., 7.])
    """

    _bootstrap = True


class ExtraTrees(_ForestRegressor):
    """Fully grown trees on all rows, trying one random threshold per feature.

    The model of `ExtraTreesRegressor`. Blanks and parameters are as for `BaggedTrees`.

    >>> ExtraTrees(random_state=0).fit([[0], [1]], [[5, 1], [7, 2]]).predict([[1]])
    array([[7., 2.]])
    """

    _bootstrap = False
