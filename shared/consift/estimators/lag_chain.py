"""The lag-one chain as a scikit-learn estimator."""

from dataclasses import dataclass
from numbers import Integral
from typing import Any, Self, get_args

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import MetaEstimatorMixin, clone
from sklearn.linear_model import LinearRegression
from sklearn.metrics import r2_score
from sklearn.utils import check_array, get_tags
from sklearn.utils.validation import check_is_fitted, validate_data

from consift.arrays import Floats, Ints
from consift.data.blanks import medians
from consift.errors import InputError, JobError, suggestion
from consift.estimators.conventions import WITH_BLANKS, RegressorWithBlanks, seed_from
from consift.models.base import Fitted
from consift.models.links import Chain, fit_chains, link_sources
from consift.models.spec import Link

_LINKS = get_args(Link)


@dataclass(eq=False, repr=False)
class LagChainRegressor(MetaEstimatorMixin, RegressorWithBlanks):  # type: ignore[misc]
    """One regressor per time point, each given the features and the previous target.

    The method is from Li et al. 2017, doi:10.1038/srep40652. Each regressor is trained on
    measured earlier targets, and on the chain's own predictions where those are blank.

    Parameters
    ----------
    estimator : regressor, default=None
        Cloned for each target; `LinearRegression()` if None. Blank features get their training
        median, unless its tags say that it takes blanks.
    link : {"previous", "random", "none"}, default="previous"
        Which earlier targets each later one sees.
    lags : int, default=1
        How many of them.
    random_state : int, RandomState or None, default=0
        Draws the `random` link. A `compare` job with this seed draws the same.

    Attributes
    ----------
    estimators_ : list of fitted regressors, one per target
    sources_ : tuple of tuples, the positions of the earlier targets that each one sees

    Examples
    --------
    >>> dose = [[1.0], [2.0], [3.0], [4.0]]
    >>> curves = [[2.0, 1.0], [5.0, 2.5], [5.0, 2.5], [8.0, 4.0]]
    >>> chain = LagChainRegressor().fit(dose, curves)
    >>> chain.predict([[2.5]]).round(2)
    array([[5. , 2.5]])
    >>> chain.predict([[2.5]], measured=[[7.0]]).round(2)
    array([[5. , 3.5]])
    """

    estimator: Any = None
    link: str = "previous"
    lags: int = 1
    random_state: Any = 0

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        """`y` has shape (rows, targets), in time order, and may have blanks."""
        self._check_settings()
        x, targets = self._training_data(X, y)
        self._medians = None if _takes_blanks(self._template()) else medians(x)
        seed = seed_from(self.random_state)
        self.sources_ = link_sources(self.link, int(self.lags), targets.shape[1], seed)
        self.estimators_: list[Any] = []

        def fit_target(target: int, known: Ints, inputs: Floats) -> Fitted:
            self.estimators_.append(clone(self._template()))
            self.estimators_[-1].fit(inputs, targets[known, target])
            return _OneTarget(self.estimators_[-1])

        self._chain = Chain(self.sources_, targets, targets[:0])
        outputs_of = [[target] for target in range(targets.shape[1])]
        fit_chains([self._chain], fit_target, self._filled(x), outputs_of)
        if self._chain.failure:
            raise JobError(f"The chain could not fill a blank: {self._chain.failure.cause}.")
        return self

    def predict(self, X: ArrayLike, measured: ArrayLike | None = None) -> Floats:
        """Predict whole curves, from the features alone or one step ahead.

        `measured` holds the points measured so far, with shape (rows, up to targets) and NaN for
        the others. Each target is predicted from the earlier ones: measured where they are given,
        and predicted otherwise. A target's own measurement never affects its prediction.
        """
        check_is_fitted(self)
        x = self._filled(validate_data(self, X, reset=False, **WITH_BLANKS))
        predicted = self._chain.fitted.predict(x, self._measured(measured, len(x)))
        return predicted[:, 0] if self._flat else predicted

    def score(self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> float:
        """Return the mean R² over targets, from the features alone and without blank cells."""
        predicted = self.predict(X)
        actual = check_array(y, ensure_2d=False, **WITH_BLANKS).reshape(predicted.shape)
        weights = np.ones(len(actual)) if sample_weight is None else np.asarray(sample_weight)
        scores = [
            r2_score(wanted[known], got[known], sample_weight=weights[known])
            for wanted, got in zip(np.atleast_2d(actual.T), np.atleast_2d(predicted.T), strict=True)
            if (known := ~np.isnan(wanted)).sum() > 1
        ]
        return float(np.mean(scores)) if scores else float("nan")

    def _template(self) -> Any:
        return LinearRegression() if self.estimator is None else self.estimator

    def _check_settings(self) -> None:
        if self.link not in _LINKS:
            advice = suggestion(str(self.link), _LINKS)
            raise InputError(f"There is no link {self.link!r}. {advice}", "link")
        if not isinstance(self.lags, Integral) or int(self.lags) < 1:
            raise InputError(f"lags must be a whole number from 1 up, not {self.lags!r}.", "lags")
        if not hasattr(self._template(), "fit"):
            raise InputError(f"estimator must be a regressor, not {self.estimator!r}.", "estimator")

    def _filled(self, x: Floats) -> Floats:
        return x if self._medians is None else np.where(np.isnan(x), self._medians, x)

    def _measured(self, measured: ArrayLike | None, n_rows: int) -> Floats:
        seen = np.full((n_rows, len(self.estimators_)), np.nan)
        if measured is None:
            return seen
        given = check_array(measured, ensure_2d=False, ensure_min_features=0, **WITH_BLANKS)
        if given.ndim == 1:  # one curve's first points, or each curve's first point
            given = given[None] if n_rows == 1 else given[:, None]
        if len(given) != n_rows or given.shape[1] > seen.shape[1]:
            raise InputError(
                f"measured has shape {given.shape}. Give {n_rows} rows, like X, and at most "
                f"{seen.shape[1]} targets.",
                "measured",
            )
        seen[:, : given.shape[1]] = given
        return seen


@dataclass(eq=False)
class _OneTarget(Fitted):
    _estimator: Any

    def predict(self, x: Floats) -> Floats:
        return np.reshape(self._estimator.predict(x), (len(x), 1))


def _takes_blanks(estimator: Any) -> bool:
    return hasattr(estimator, "__sklearn_tags__") and get_tags(estimator).input_tags.allow_nan
