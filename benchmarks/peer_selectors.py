"""The selectors that the default job is measured against. Each returns a mask of features."""

import warnings

import numpy as np
from sklearn.feature_selection import RFECV
from sklearn.linear_model import MultiTaskLassoCV
from sklearn.model_selection import GroupKFold
from sklearn.preprocessing import scale

from consift import ExtraTrees
from consift.data.dataset import Dataset
from consift.data.subsets import as_masks
from consift.execution.local import answers
from consift.metrics import METRICS
from consift.spec.given import parse_spec
from consift.spec.resolved import Resolved
from consift.study.study import Study


def all_features(dataset: Dataset, spec: Resolved) -> np.ndarray:
    return np.ones(len(dataset.features), bool)


def rfecv(dataset: Dataset, spec: Resolved, forest: type = ExtraTrees) -> np.ndarray:
    """scikit-learn's RFECV, dropping 5% of the columns per step."""
    search = RFECV(
        forest(100, random_state=0),
        step=0.05,
        cv=_inner_folds(dataset),
        scoring="neg_root_mean_squared_error",
    )
    return _features(dataset, search.fit(dataset.x, targets_to_fit(dataset, spec)).support_)


def plain_sfs(dataset: Dataset, spec: Resolved) -> np.ndarray:
    """One forward search on five pooled folds, without racing."""
    changes = {"methods": ["forward"], "resampling": "kfold", "racing": False}
    result = run_study(dataset, spec, **changes)
    return mask_of(dataset, result["runs"][0]["selected"])


def lasso(dataset: Dataset, spec: Resolved) -> np.ndarray:
    model = MultiTaskLassoCV(alphas=40, eps=0.005, cv=_inner_folds(dataset))
    with warnings.catch_warnings(action="ignore"):
        model.fit(scale(dataset.x), scale(dataset.y))
    return _features(dataset, model.coef_.any(axis=0))


def run_study(dataset: Dataset, spec: Resolved, cores: int = 1, **changes: object) -> dict:
    """Run a job on a table that is already prepared, without the estimate unless asked."""
    kept = spec.model_dump(include={"targets", "task", "metric"})
    study = Study(dataset, parse_spec(kept | {"outer_folds": 0} | changes))
    for task, answer in answers(study, cores):
        study.deliver(task, answer)
    return study.result().document


def mask_of(dataset: Dataset, names: list[str]) -> np.ndarray:
    return np.isin([feature.name for feature in dataset.features], names)


def targets_to_fit(dataset: Dataset, spec: Resolved) -> np.ndarray:
    """As in a job, targets are standardised if the metric is free of scale."""
    return np.squeeze(scale(dataset.y) if METRICS[spec.metric].scale_free else dataset.y)


def _inner_folds(dataset: Dataset) -> list:
    return list(GroupKFold(5, shuffle=True, random_state=1).split(dataset.x, groups=dataset.groups))


def _features(dataset: Dataset, columns: np.ndarray) -> np.ndarray:
    keep = as_masks([dataset.keep], len(dataset.features))[0]
    return keep | (np.bincount(dataset.feature_of_column, columns) > 0)
