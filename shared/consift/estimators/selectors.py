"""Jobs as scikit-learn feature selectors. Each only translates its arguments into a spec."""

import warnings
from dataclasses import KW_ONLY, dataclass
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, is_classifier
from sklearn.feature_selection import SelectorMixin
from sklearn.model_selection import check_cv
from sklearn.utils import Tags, check_array, check_consistent_length
from sklearn.utils.validation import check_is_fitted, validate_data

from consift.arrays import Mask
from consift.errors import InputError
from consift.estimators.conventions import seed_from
from consift.metrics import METRICS
from consift.reading.limits import MIN_ROWS
from consift.reading.sources import load_table
from consift.running import run_job


@dataclass(eq=False, repr=False)
class _JobSelector(SelectorMixin, BaseEstimator):  # type: ignore[misc]
    """After `fit`: `support_` (a mask), `scores_` (one per column) and `result_` (a Result)."""

    estimator: Any = "extra_trees"
    _: KW_ONLY
    metric: str | None = None
    cv: Any = 5
    keep: Any = None
    random_state: Any = 0
    n_jobs: int | None = None

    def fit(self, X: ArrayLike, y: ArrayLike, groups: ArrayLike | None = None) -> Self:
        """Rows of one of `groups` never straddle a split. `y` may have several columns."""
        features = self._features(X, y)
        targets = _extra_columns(y, "y", features)
        grouping = None if groups is None else _extra_columns(groups, "group", features, targets)
        check_consistent_length(features, targets, grouping)
        table = pd.concat([features, targets, grouping], axis=1)
        spec = {
            "targets": list(targets),
            "group": None if grouping is None else list(grouping),
            "keep": self._kept(features),
            "task": "classification" if self._classifies() else None,
            "metric": self.metric,
            "resampling": self._resampling(X, y, groups),
            "outer_folds": 0,
            "seed": seed_from(self.random_state),
        }
        self.result_ = run_job(table, spec | self._spec(), self.n_jobs or 1)
        self._set_support(features)
        return self

    def _set_support(self, features: pd.DataFrame) -> None:
        # The reader tidies names and skips empty columns.
        filled = features.notna().any().to_numpy()
        names = list(load_table(features.loc[:, filled]).fields)
        varied = dict(zip(names, features.loc[:, filled].nunique() > 1, strict=True))
        for dropped in self.result_.dropped:
            if varied.get(dropped["name"]):
                warnings.warn(f"{dropped['name']} was left out. {dropped['reason']}", stacklevel=3)
        scores = {feature["name"]: feature["score"] for feature in self.result_["features"]}
        self.support_, self.scores_ = np.zeros(len(filled), bool), np.zeros(len(filled))
        self.support_[filled] = np.isin(names, self._selected())
        self.scores_[filled] = [scores.get(name, 0.0) for name in names]

    def _spec(self) -> dict[str, Any]:
        raise NotImplementedError

    def _selected(self) -> list[str]:
        """The one run's own choice, or the consensus of several."""
        runs = self.result_["runs"]
        return list(runs[0]["selected"] if len(runs) == 1 else self.result_["selected"])

    def _features(self, X: Any, y: Any) -> pd.DataFrame:
        if y is None:
            raise ValueError(
                f"{type(self).__name__} requires y to be passed, but the target y is None."
            )
        is_frame = isinstance(X, pd.DataFrame)
        checked = validate_data(
            self,
            X,
            skip_check_array=is_frame,
            ensure_all_finite="allow-nan",
            ensure_min_samples=MIN_ROWS,
        )
        names = getattr(self, "feature_names_in_", [f"x{i}" for i in range(self.n_features_in_)])
        return pd.DataFrame(checked).set_axis(names, axis=1).reset_index(drop=True)

    def _kept(self, features: pd.DataFrame) -> Any:
        keep: Any = [self.keep] if np.isscalar(self.keep) else self.keep
        if keep is None:
            return None
        names = list(features.columns)
        if np.asarray(keep).dtype == bool:
            if len(keep) != len(names):
                raise InputError(f"keep has {len(keep)} flags for {len(names)} columns.", "keep")
            keep = np.flatnonzero(keep)
        if outside := [
            k for k in keep if not isinstance(k, str) and not -len(names) <= k < len(names)
        ]:
            raise InputError(f"keep has {outside[0]}, but X has {len(names)} columns.", "keep")
        return [name if isinstance(name, str) else names[name] for name in keep]

    def _classifies(self) -> bool:
        if self.metric in METRICS:
            return METRICS[str(self.metric)].for_classes
        return hasattr(self.estimator, "__sklearn_tags__") and is_classifier(self.estimator)

    def _resampling(self, X: Any, y: Any, groups: Any) -> Any:
        if isinstance(self.cv, int | np.integer):
            return {"kind": "kfold", "folds": int(self.cv)}
        if self.cv is None or isinstance(self.cv, str | dict):
            return self.cv
        try:
            return {"splits": list(check_cv(self.cv).split(X, y, groups))}
        except (TypeError, ValueError) as error:
            raise InputError(f"cv cannot split these rows: {error}", "resampling") from error

    def _get_support_mask(self) -> Mask:
        check_is_fitted(self)
        return self.support_

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        tags.target_tags.required = True
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags


def _extra_columns(values: Any, stem: str, *others: pd.DataFrame) -> pd.DataFrame:
    """Return columns under their own names, or new ones where they have none or one is taken."""
    if not isinstance(values, pd.Series | pd.DataFrame):
        values = check_array(values, dtype=None, ensure_2d=False, ensure_all_finite=False)
    frame = pd.DataFrame(values).reset_index(drop=True).infer_objects()
    taken = {name.strip().casefold() for other in others for name in other.columns}
    names = []
    for at, given in enumerate(frame.columns):
        name = given if isinstance(given, str) else f"{stem}{at}"
        while name.strip().casefold() in taken:
            name += "_"
        taken.add(name.strip().casefold())
        names.append(name)
    return frame.set_axis(names, axis=1)


@dataclass(eq=False, repr=False)
class SequentialSelector(_JobSelector):
    """Forward or backward selection, which finds the number of features by itself.

    Parameters
    ----------
    estimator : name, mapping or scikit-learn estimator, default="extra_trees"
        The model that scores the candidates.
    direction : {"forward", "backward"}, default="forward"
    floating : bool, default=False
        Whether earlier steps are undone when that scores better.
    max_features : int, optional
        The most features to select, besides `keep`.
    racing : bool, default=True
        Whether hopeless candidates are dropped after a few trees.
    metric : str, optional
        As in a spec. A metric for classes makes `y` classes.
    cv : int, splitter, list of splits or a spec's `resampling`, default=5
        How rows are held out. The predictions of all folds are pooled.
    keep : names, positions or a mask, optional
        Features in every subset.
    random_state : int, RandomState or None, default=0
    n_jobs : int, optional
        The cores to use; one by default.

    Examples
    --------
    >>> X = np.random.default_rng(0).normal(size=(40, 5))
    >>> SequentialSelector("linear").fit(X, 3 * X[:, 4]).get_feature_names_out().tolist()
    ['x4']
    """

    _: KW_ONLY
    direction: str = "forward"
    floating: bool = False
    max_features: int | None = None
    racing: bool = True

    def _spec(self) -> dict[str, Any]:
        if self.direction not in ("forward", "backward"):
            raise InputError(f"direction must be 'forward' or 'backward', not {self.direction!r}.")
        method = {"search": self.direction, "model": self.estimator}
        method |= {"floating": self.floating, "max_features": self.max_features}
        return {"methods": [method], "racing": self.racing}


@dataclass(eq=False, repr=False)
class GeneticSelector(_JobSelector):
    """Selection by a genetic algorithm.

    Parameters
    ----------
    population : int, default=50
        The subsets in each generation.
    generations : int, default=40
        The most generations. It stops after 10 without gain.
    estimator, max_features, metric, cv, keep, random_state, n_jobs
        As for `SequentialSelector`.

    Examples
    --------
    >>> X = np.random.default_rng(0).normal(size=(40, 5))
    >>> bool(GeneticSelector("linear", population=8).fit(X, 3 * X[:, 4]).support_[4])
    True
    """

    _: KW_ONLY
    population: int = 50
    generations: int = 40
    max_features: int | None = None

    def _spec(self) -> dict[str, Any]:
        method = {"search": "genetic", "model": self.estimator, "max_features": self.max_features}
        method |= {"population": self.population, "generations": self.generations}
        return {"methods": [method]}


@dataclass(eq=False, repr=False)
class ConsensusSelector(_JobSelector):
    """What `consift.select` selects.

    Parameters
    ----------
    estimator : name, mapping or scikit-learn estimator, optional
        The spec's `final_model`.
    preset, methods, racing
        As in a spec.
    outer_folds : int, default=0
        It makes no estimate unless this is set, as cross-validating a pipeline makes one.
    metric, cv, keep, random_state, n_jobs
        As for `SequentialSelector`.

    Examples
    --------
    >>> X = np.random.default_rng(0).normal(size=(40, 5))
    >>> ConsensusSelector().fit(X, 3 * X[:, 4]).get_feature_names_out().tolist()
    ['x4']
    """

    estimator: Any = None
    _: KW_ONLY
    preset: str = "default"
    methods: Any = None
    outer_folds: int = 0
    racing: bool | None = None
    cv: Any = None

    def _spec(self) -> dict[str, Any]:
        spec = {key: getattr(self, key) for key in ("preset", "methods", "outer_folds", "racing")}
        return spec | {"final_model": self.estimator}

    def _selected(self) -> list[str]:
        return list(self.result_["selected"])
